"""Writes whose outcome is unknown, and what has since been found out about them.

A write's start is committed before the tool runs. If the tool is then cut off, by a timeout, a lost
connection or a crash, nobody knows whether the money moved. We assume that it did, and never run the call
again on a guess. Its result is `outcome_unknown`, and the commit that stores that result also adds a row
here. While the row's state is "unknown", the tool is blocked in that conversation and for that user. Staff
look the write up by its idempotency key, or the tool's `reconcile` function does, and the first to resolve it
decides. After "happened", the same call is a repeat. After "not_happened", the model may make it again, and
what it took of any cap is given back. The API and the table call these rows effects.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, false, func, or_, select, update

from ninefold import clock
from ninefold.domain.actor import Actor
from ninefold.domain.entries import Resolution
from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError, not_found
from ninefold.store.conversations.rows import CONVERSATION, read_conversation
from ninefold.store.conversations.settlements import Settlements
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import conversations, unknown_outcomes
from ninefold.store.outbox.events import Event
from ninefold.store.outbox.subscribers import NO_READERS, Outbox
from ninefold.store.paging import Page, Paging, newest_first, oldest_first
from ninefold.store.runs.caps import give_back
from ninefold.store.runs.due_work import DueWork
from ninefold.store.runs.ledger import settling


class UnknownOutcome(NamedTuple):
    id: str  # The call's idempotency key.
    conversation_id: str
    user_id: str | None
    tool: str
    arguments: Json
    state: Resolution
    created_at: float
    resolved_at: float | None
    resolved_by: str | None
    tries: int = 0  # Of the tool's `reconcile`.
    variant: str | None = None  # The canary whose tool it was.
    needs_follow_up: bool = False  # It did not happen, and the customer may still be waiting for it.
    actor: Actor | None = None  # Who resolved it, unless `reconcile` did.


_ROWS = select(unknown_outcomes)


def _read(row: AnyRow) -> UnknownOutcome:
    stored = {name: getattr(row, name) for name in UnknownOutcome._fields[:-1]}
    return UnknownOutcome(**stored, actor=row.key_id and Actor(row.key_id, row.key_name))


@dataclass(frozen=True)
class UnknownOutcomes:
    database: Database
    tenant: str
    outbox: Outbox = NO_READERS  # Resolving needs the real one.

    async def page(
        self,
        state: Resolution,
        paging: Paging,
        conversation_id: str | None = None,
        *,
        longest_first: bool = False,
        to_follow_up: bool = False,
    ) -> Page[UnknownOutcome]:
        query = _ROWS.where(unknown_outcomes.c.tenant == self.tenant, unknown_outcomes.c.state == state)
        if conversation_id:
            query = query.where(unknown_outcomes.c.conversation_id == conversation_id)
        if to_follow_up:
            query = query.where(unknown_outcomes.c.needs_follow_up)
        if longest_first:
            page = await oldest_first(self.database.read, query, unknown_outcomes.c.created_at, paging)
        else:
            page = await newest_first(self.database.read, query, paging)
        return page.map(_read)

    async def get(self, effect_id: str) -> UnknownOutcome:
        rows = await self.database.read(_ROWS.where(self._is(effect_id)))
        if not rows:
            raise not_found("effect")
        return _read(rows[0])

    async def by_key(self, conversation_id: str) -> dict[str, UnknownOutcome]:
        query = _ROWS.where(
            unknown_outcomes.c.tenant == self.tenant, unknown_outcomes.c.conversation_id == conversation_id
        )
        return {row.id: _read(row) for row in await self.database.read(query)}

    async def states(self, keys: Collection[str]) -> dict[str, Resolution]:
        query = select(unknown_outcomes.c.id, unknown_outcomes.c.state).where(
            unknown_outcomes.c.tenant == self.tenant, unknown_outcomes.c.id.in_(keys)
        )
        return {row.id: row.state for row in await self.database.read(query)}

    async def resolve(
        self, effect_id: str, *, happened: bool, by: str, actor: Actor | None = None
    ) -> UnknownOutcome:
        state: Resolution = "happened" if happened else "not_happened"
        key_id, key_name = actor or (None, None)
        async with self.database.transaction() as connection:
            resolving = update(unknown_outcomes).where(
                self._is(effect_id), unknown_outcomes.c.state == "unknown"
            )
            resolving = resolving.values(
                state=state, resolved_at=clock.now(), resolved_by=by, key_id=key_id, key_name=key_name
            ).values(needs_follow_up=not happened)
            if resolved := (await connection.execute(resolving.returning(unknown_outcomes))).first():
                await connection.execute(settling(effect_id, state))
                its = select(*CONVERSATION).where(conversations.c.id == resolved.conversation_id)
                about = read_conversation((await connection.execute(its)).one())
                data = {"effect_id": effect_id, "tool": resolved.tool, "state": state}
                await self.outbox.add(
                    connection, [Event(about, "effect.resolved", resolved.resolved_at, data)]
                )
                if not happened:
                    await give_back(connection, [effect_id])
        found = await self.get(effect_id)
        if resolved:
            await Settlements(self.database).log(self.tenant, found.conversation_id)
        if found.state != state:
            raise RequestError("already_resolved", f"This effect was already resolved as {found.state}.")
        return found

    async def mark_followed_up(self, effect_id: str) -> UnknownOutcome:
        marking = update(unknown_outcomes).where(self._is(effect_id))
        await self.database.write(marking.values(needs_follow_up=False))
        return await self.get(effect_id)

    def _is(self, effect_id: str) -> ColumnElement[bool]:
        return and_(unknown_outcomes.c.tenant == self.tenant, unknown_outcomes.c.id == effect_id)


class DueOutcomes:
    """The unknown outcomes, of every tenant, whose tool's `reconcile` is due to be tried."""

    def __init__(self, database: Database, delays: Mapping[tuple[str, str], float], max_age: float) -> None:
        """`delays` has the seconds before the first try, by agent and tool."""
        self._work, row = DueWork(database, unknown_outcomes), unknown_outcomes.c
        is_due = [
            and_(
                func.coalesce(row.variant, conversations.c.agent) == agent,
                row.tool == tool,
                func.coalesce(row.due_at, row.created_at + delay) <= now(),
            )
            for (agent, tool), delay in delays.items()
        ]
        self._due = (
            select(row.id)
            .join(conversations)
            .where(row.created_at > now() - max_age, row.state == "unknown", or_(false(), *is_due))
            .order_by(row.tries, row.created_at)
        )

    async def claim(self, most: int, seconds: float) -> list[tuple[str, UnknownOutcome]]:
        """Each comes with its tenant."""
        return [(row.tenant, _read(row)) for row in await self._work.claim(self._due, most, seconds)]

    async def put_off(self, write: UnknownOutcome, seconds: float) -> None:
        await self._work.put_off(write.id, write.tries, seconds)
