"""The ledger: a row for each write that has started, which outlasts its conversation.

A row changes only in the commit that records the write's start, its result or its settlement. So it is never
behind, and an erasure need not bring it up to date. The arguments and the summary stay in the log, to which
the row points. `schema.py` says how it loses its user.
"""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Update, func, select, update

from ninefold.domain import codec
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import CallResult, CallStarted, Entry, Fate, Resolution
from ninefold.domain.jsontext import Json
from ninefold.domain.receipts import FATE_OF_UNKNOWN, fate_of
from ninefold.domain.runs import RunState, StepState, call_key
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import conversations, entries, ledger
from ninefold.store.paging import Page, Paging, newest_first, not_before

_WRITES_AT_ONCE = 200
_AMOUNTS_AT_ONCE = 2000

_row = ledger.c
_IS_ITS_START = (entries.c.conversation == _row.conversation) & (entries.c.seq == _row.seq)
# These are subqueries and not joins, so that no plan reads more of the other tables than a page needs.
_WRITES = select(
    _row.id,
    func.coalesce(_row.sent_key, _row.id),
    *_row["created_at", "tool", "outcome", "state", "fate", "amounts", "currency"],
    func.coalesce(_row.consented_by, _row.approved_by),
    _row.user_id,
    select(conversations.c.id).where(conversations.c.number == _row.conversation).scalar_subquery(),
    select(entries.c.facts).where(_IS_ITS_START).scalar_subquery(),
)


class Write(NamedTuple):
    id: str
    idempotency_key: str
    created_at: float
    tool: str
    outcome: str | None
    state: Resolution | None
    fate: Fate
    amounts: dict[str, str]
    currency: str | None
    approved_by: str | None
    # An erased write has none of these.
    user: str | None
    conversation_id: str | None
    start: CallStarted | None


@dataclass(frozen=True)
class Ledger:
    """Those of a tenant's writes that pass the filters."""

    database: Database
    tenant: str
    user: str | None = None
    conversation_id: str | None = None
    tool: str | None = None
    since: float | None = None
    until: float | None = None

    async def page(self, paging: Paging) -> Page[Write]:
        return (await newest_first(self.database.read, _WRITES.where(*self._filters()), paging)).map(_read)

    async def pages(self) -> AsyncIterator[list[Write]]:
        """No connection is held between two of them."""
        async for rows in self._pages(_WRITES, _WRITES_AT_ONCE):
            yield list(map(_read, rows))

    async def cap_names(self) -> list[str]:
        pages = self._pages(select(_row.id, _row.created_at, _row.amounts), _AMOUNTS_AT_ONCE)
        return sorted({name async for rows in pages for row in rows for name in row.amounts})

    async def _pages(self, query: Select[*tuple[Any, ...]], most: int) -> AsyncIterator[list[AnyRow]]:
        paging = Paging(most)
        while True:
            page = await newest_first(self.database.read, query.where(*self._filters()), paging)
            yield page.items
            if not page.next:
                return
            paging = replace(paging, cursor=page.next)

    def _filters(self) -> Iterator[ColumnElement[bool]]:
        yield _row.tenant == self.tenant
        if self.conversation_id is not None:
            its_number = select(conversations.c.number).where(conversations.c.id == self.conversation_id)
            yield _row.conversation == its_number.scalar_subquery()
        # Only the narrowest filter may choose the index. An expression hides the others' columns from theirs.
        is_narrowed = self.conversation_id is not None
        for column, wanted in (_row.user_id, self.user), (_row.tool, self.tool):
            if wanted is not None:
                yield (column.concat("") if is_narrowed else column) == wanted
                is_narrowed = True
        if self.since is not None:
            yield not_before(_row.created_at, self.since)
        if self.until is not None:
            yield ~not_before(_row.created_at, self.until)


def _read(row: AnyRow) -> Write:
    start = row[-1] and codec.decode([(0, codec.CALL_STARTED, 0, row[-1], None)])[0]
    return Write._make((*row[:-1], start))


def recording_writes(database: Database) -> Prepared:
    """Run it on `ledger_rows`, before their entries are added. Of an existing row, only the fate changes."""
    adding = database.insert(ledger)
    news = {name: adding.excluded[name] for name in ("outcome", "state", "fate")}
    recording = adding.on_conflict_do_update(index_elements=["id"], set_=news)
    # On PostgreSQL, a trigger fills the ledger in the commits of older replicas. This tells it to stand by.
    stand_by = func.set_config("ninefold.keeps_ledger", "on", True)
    return Prepared(recording if database.is_sqlite else recording.returning(stand_by))


def ledger_rows(
    conversation: Conversation, number: int, run: RunState, new: Sequence[Entry]
) -> Iterator[Json]:
    """One for each of these entries that starts or ends a write."""
    for entry in new:
        if not isinstance(entry, CallStarted | CallResult) or entry.effect == "read":
            continue
        step = next(each for each in reversed(run.steps) if each.reply.seq < entry.seq)
        start, result = step.starts.get(entry.position), step.results.get(entry.position)
        # One that is unknown may have been started as a read, before a deploy.
        is_unknown = result and result.ran == "unknown"
        if start and (start.effect != "read" or is_unknown):
            staff, consent = _approvers(step, start.position)
            yield {
                "id": call_key(conversation.id, run.id, step.reply, step.reply.calls[start.position]),
                "tenant": conversation.tenant,
                "created_at": start.at,
                "tool": start.tool,
                "sent_key": start.sent_key,
                "outcome": result.outcome if result else None,
                "state": "unknown" if is_unknown else None,
                "fate": fate_of(start, result, "unknown"),
                "amounts": start.amounts or {},
                "currency": start.currency,
                "approved_by": staff or (consent and "user"),
                "consented_by": None if staff else consent,
                "user_id": conversation.user,
                "conversation": number,
                "seq": start.seq,
            }


def _approvers(step: StepState, position: int) -> tuple[str | None, str | None]:
    """Who last approved the call as staff, and who gave the user's consent."""
    names = {
        each.request.approver: each.decision.by or each.decision.actor.label
        for each in step.approvals_of(position)
        if each.decision and each.decision.actor
    }
    return names.get("staff"), names.get("user")


def settling(write_id: str, state: Resolution) -> Update:
    return update(ledger).where(_row.id == write_id).values(state=state, fate=FATE_OF_UNKNOWN[state])
