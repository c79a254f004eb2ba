"""Writes whose outcome is unknown, and what staff have since found out about them.

A write's start is committed before the tool runs. If the tool is then cut off, by a timeout, a lost
connection or a crash, nobody knows whether the money moved. We assume that it did, and never run the call
again on a guess. Its result is `outcome_unknown`, and the commit that stores that result also adds a row
here. While the row's state is "unknown", the tool is blocked in that conversation and for that user. Staff
look the write up by its idempotency key, and resolve it. After "happened", the same call is a repeat. After
"not_happened", the model may make it again. The API and the table call these rows effects.
"""

import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import and_, select, update

from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError, not_found
from ninefold.store.db.database import Database
from ninefold.store.db.schema import effects
from ninefold.store.scope import Page, Paging, newest_first

State = Literal["unknown", "happened", "not_happened"]


class UnknownOutcome(NamedTuple):
    id: str  # The call's idempotency key.
    conversation_id: str
    user_id: str | None
    tool: str
    arguments: Json
    state: State
    created_at: float
    resolved_at: float | None
    resolved_by: str | None


_ROWS = select(*(effects.c[name] for name in UnknownOutcome._fields))


@dataclass(frozen=True)
class UnknownOutcomes:
    database: Database
    tenant: str

    async def page(self, state: State, paging: Paging) -> Page[UnknownOutcome]:
        query = _ROWS.where(effects.c.tenant == self.tenant, effects.c.state == state)
        page = await newest_first(self.database.read, query, paging)
        return page.map(UnknownOutcome._make)

    async def by_key(self, conversation_id: str) -> dict[str, UnknownOutcome]:
        query = _ROWS.where(effects.c.tenant == self.tenant, effects.c.conversation_id == conversation_id)
        return {row.id: UnknownOutcome(*row) for row in await self.database.read(query)}

    async def resolve(self, effect_id: str, *, happened: bool, by: str) -> UnknownOutcome:
        state = "happened" if happened else "not_happened"
        this = and_(effects.c.tenant == self.tenant, effects.c.id == effect_id)
        await self.database.write(
            update(effects)
            .where(this, effects.c.state == "unknown")
            .values(state=state, resolved_at=time.time(), resolved_by=by)
        )
        rows = await self.database.read(_ROWS.where(this))
        if not rows:
            raise not_found("effect")
        if rows[0].state != state:
            raise RequestError("already_resolved", f"This effect was already resolved as {rows[0].state}.")
        return UnknownOutcome(*rows[0])
