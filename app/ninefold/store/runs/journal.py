"""The journal: appends for the runs that this replica owns, in shared commits.

A run does not open a transaction of its own. It hands its new entries to the journal and waits. The journal
stores the appends of all runs that are waiting in one transaction, and then tells each how it went. That
commit never waits for a lock, because one stuck row would hold up all the others. An append whose row is
locked is left out, and is tried again shortly.

Each append is checked under its row's lock. The epoch must still be the run's own, or another replica has
taken the run over. The head must be where the run left it, or somebody else has added entries that the run
has not seen. The one exception is a commit whose acknowledgement was lost: the journal compares the stored
rows with the append, and accepts them if they are the very same entries.

An append that starts a write carries the write's charges, and is stored only if they fit (see `caps.py`).
It is also refused while the queue holds a message that nobody has read, which may say "Wait, don't".
A write's start and its result each take the write's row in the ledger with them (see `ledger.py`).
Once staff have the conversation, an append in which the agent speaks is refused. A run that ends with entries
in the queue leaves its row due, so that the next claim takes them up (see `queue.py`).
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.backoff import backoff
from ninefold.domain import codec
from ninefold.domain.entries import BlockedDuringHandoff, CallResult, Entry, Step
from ninefold.domain.jsontext import Json
from ninefold.domain.runs import RunState
from ninefold.store.conversations.rows import ENTRY, add_entries, is_stored_as
from ninefold.store.conversations.user_bytes import stored_size
from ninefold.store.db.batches import Batches
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now
from ninefold.store.db.outages import Unavailable
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import conversations, entries, queued_entries, unknown_outcomes
from ninefold.store.outbox.events import events_of
from ninefold.store.outbox.subscribers import Outbox
from ninefold.store.runs.caps import Caps, Charge, Overruns, give_back
from ninefold.store.runs.knowledge_gaps import ADD_GAPS, gap_rows
from ninefold.store.runs.leases import Lease
from ninefold.store.runs.ledger import ledger_rows, recording_writes
from ninefold.store.tenants.usage import NewUsage, adding_usage

# After "conflict" nothing is stored, and the lease has ended, so that the run is recovered from the store.
# After "with_staff", "unread" or overruns nothing is stored either, and the run keeps its lease.
AppendResult = Literal["stored", "lost", "cancelled", "conflict", "with_staff", "unread"] | Overruns

_row = conversations.c
_LOCK = Prepared(
    select(_row.id, _row.number, _row.epoch, _row.head, _row.cancel, _row.handler, _row.queued)
    .where(_row.id.in_(bindparam("ids", expanding=True)), _row.owner == bindparam("me"))
    .with_for_update(skip_locked=True)
)
_ADVANCE = Prepared(
    update(conversations)
    .where(_row.id == bindparam("which"))
    .values(expires_at=now() + bindparam("lease"), stored_bytes=_row.stored_bytes + bindparam("size"))
)
_ADD_UNKNOWN = Prepared(insert(unknown_outcomes))
_EXPIRE = Prepared(update(conversations).where(_row.id == bindparam("which")).values(expires_at=0))


@dataclass
class Append:
    lease: Lease
    head: int  # How many entries the run knows to be stored.
    added: list[Entry]  # It may be empty, which only confirms the lease.
    run: RunState  # As it stands with them.
    unless_cancelled: bool = False
    hand_over: bool = False
    charges: Sequence[Charge] = ()  # Those of the write that its last entry starts.
    without_effect: str | None = None  # The key of a write whose charges are given back.
    unused: Sequence[Step] = ()  # Replies that were paid for and are not stored. They count as usage.
    messages_read: int | None = None  # If it is given, the queue must be no longer than this.
    leaves_queue: bool = False  # The journal sets it, if the run ends with entries in the queue.

    @property
    def keeps_lease(self) -> bool:
        return self.run.status == "running" and not self.hand_over


class Journal:
    def __init__(self, database: Database, owner: str, lease_seconds: float, outbox: Outbox) -> None:
        self.database = database
        self._outbox = outbox
        self.owner = owner
        self.lease_seconds = lease_seconds
        self._add_usage = adding_usage(database)
        self._record_writes = recording_writes(database)
        self.caps = Caps(database)
        self._appends = Batches(self._commit)

    async def append(self, append: Append) -> AppendResult:
        """Returns once it is committed. Safe to repeat after Unavailable, even if it was in fact stored."""
        deadline, attempt = clock.monotonic() + self.database.deadlines.work, 0
        while (outcome := await self._appends(append)) is None:
            if clock.monotonic() > deadline:
                raise Unavailable("timeout")
            await asyncio.sleep(backoff(0.005, attempt := attempt + 1, longest=0.1))
        return outcome

    async def _commit(self, batch: list[Append]) -> list[AppendResult | None]:
        """None stands for an append whose row, or the subject of one of whose charges, is locked."""
        async with self.database.transaction() as connection:
            return await self._write(connection, batch)

    async def _write(self, connection: AsyncConnection, batch: list[Append]) -> list[AppendResult | None]:
        ids = [append.lease.conversation.id for append in batch]
        rows = {row.id: row for row in await _LOCK.run(connection, {"ids": ids, "me": self.owner})}
        outcomes = await self._judge_all(connection, batch, rows)
        advances, conflicts, added, unknown, freed, events = [], [], [], [], [], []
        used, variants, gaps, writes = NewUsage(), {}, list[Json](), list[Json]()
        for append, outcome in zip(batch, outcomes, strict=True):
            conversation = append.lease.conversation
            if outcome == "conflict":
                conflicts.append({"which": conversation.id})
            if outcome != "stored" or not (row := _own_row(append, rows)):
                continue
            new = append.added[row.head - append.head :]
            append.leaves_queue = bool(row.queued and append.run.ending)
            advances.append(self._advance(append, row) | {"size": stored_size(new)})
            events.append(events_of(conversation, new, append.run.id))
            added += [(row.number, entry) for entry in new]
            variants[row.number] = append.run.start.variant
            writes += ledger_rows(conversation, row.number, append.run, new)
            unknown += [
                _unknown_outcome_row(append, entry)
                for entry in new
                if isinstance(entry, CallResult) and entry.ran == "unknown"
            ]
            if append.without_effect:
                freed.append(append.without_effect)
            if new:
                _count(used, append)
                gaps += gap_rows(conversation, append.run) if append.run.ending else ()
        await self._record_writes.run_many(connection, writes)
        await add_entries(connection, added, variants)
        for statement, values in (
            (_ADVANCE, advances),
            (_EXPIRE, conflicts),
            (_ADD_UNKNOWN, unknown),
            (ADD_GAPS, gaps),
            (self._add_usage, used.rows),
        ):
            await statement.run_many(connection, values)
        if freed:
            await give_back(connection, freed)
        await self._outbox.add(connection, chain.from_iterable(events))
        return outcomes

    async def _judge_all(
        self, connection: AsyncConnection, batch: list[Append], rows: dict[str, AnyRow]
    ) -> list[AppendResult | None]:
        """It also takes the charges of the appends that are to be stored."""
        outcomes: list[AppendResult | None] = []
        charged = {}
        for index, append in enumerate(batch):
            row = _own_row(append, rows)
            outcomes.append(
                await (_judge(connection, append, row) if row else self._why_not_ours(connection, append))
            )
            # After a lost acknowledgement the start is there already, and so are its charges.
            if append.charges and row and outcomes[-1] == "stored" and row.head <= append.added[-1].seq:
                charged[index] = append.charges
        if charged:
            answers = await self.caps.take(connection, list(charged.values()))
            for index, overruns in zip(charged, answers, strict=True):
                outcomes[index] = "stored" if overruns == {} else overruns
        return outcomes

    async def _why_not_ours(self, connection: AsyncConnection, append: Append) -> AppendResult | None:
        query = select(_row.number, _row.owner, _row.epoch).where(_row.id == append.lease.conversation.id)
        row = (await connection.execute(query)).first()
        if row and (row.owner, row.epoch) == (self.owner, append.lease.epoch):
            return None
        if not row or append.keeps_lease:
            return "lost"
        # An append that gives the lease up may have been stored already, with its acknowledgement lost.
        return "stored" if await _are_stored(connection, row.number, append.added) else "lost"

    def _advance(self, append: Append, row: AnyRow) -> Json:
        waiting, keeps = append.run.open_approval, append.keeps_lease
        return {
            "which": append.lease.conversation.id,
            "status": "running" if append.leaves_queue else append.run.status,
            "handler": "staff" if append.run.handed_off else row.handler,
            "head": append.head + len(append.added),
            "owner": self.owner if keeps else None,
            "lease": self.lease_seconds if keeps else -1,
            "wake_at": waiting.request.expires_at if waiting else None,
            "updated_at": clock.now(),
        }


def _own_row(append: Append, rows: dict[str, AnyRow]) -> AnyRow | None:
    row = rows.get(append.lease.conversation.id)
    return row if row and row.epoch == append.lease.epoch else None


async def _judge(connection: AsyncConnection, append: Append, row: AnyRow) -> AppendResult:
    if ahead := row.head - append.head:
        if not (
            0 < ahead <= len(append.added) and await _are_stored(connection, row.number, append.added[:ahead])
        ):
            return "conflict"
        if ahead == len(append.added):
            return "stored"
    if row.handler == "staff" and any(isinstance(entry, BlockedDuringHandoff) for entry in append.added):
        return "with_staff"
    if row.cancel and append.unless_cancelled:
        return "cancelled"
    if append.messages_read is None or row.queued <= append.messages_read:
        return "stored"
    # What staff write does not stop the write that they have just approved.
    from_user = select(queued_entries.c.seq).filter_by(conversation=row.number, kind=codec.USER).limit(1)
    return "stored" if row.handler == "staff" and await connection.scalar(from_user) is None else "unread"


async def _are_stored(connection: AsyncConnection, conversation: int, ours: list[Entry]) -> bool:
    seqs = [entry.seq for entry in ours]
    query = select(*ENTRY).where(entries.c.conversation == conversation, entries.c.seq.in_(seqs))
    rows = (await connection.execute(query.order_by(entries.c.seq))).all()
    return len(rows) == len(ours) and all(map(is_stored_as, ours, rows))


def _count(used: NewUsage, append: Append) -> None:
    """A run's steps count when it ends or waits."""
    run, tenant, agent = append.run, append.lease.conversation.tenant, append.lease.conversation.agent
    used.add_steps(tenant, agent, append.unused)
    if run.status != "running":
        used.add_steps(tenant, agent, run.uncounted_steps)
    if run.ending:
        used.add_run(tenant, agent, run.steps[-1].reply if run.steps else None)


def _unknown_outcome_row(append: Append, result: CallResult) -> Json:
    lease = append.lease
    return {
        "id": result.idempotency_key,
        "conversation_id": lease.conversation.id,
        "tenant": lease.conversation.tenant,
        "user_id": lease.conversation.user,
        "tool": result.tool,
        "arguments": result.arguments,
        "state": "unknown",
        "created_at": result.at,
        "variant": append.run.start.variant,
    }
