"""What people add to a conversation outside a run: a second message, a handoff, and what staff write.

Only a run's owner appends to the log while that run is active. Whatever arrives meanwhile is committed to a
table of its own, the queue, under the lock on the conversation's row. The commit that ends the run holds the
same lock, and so it sees whether anything is queued. If so, it leaves the row as "running" with no owner.
Any replica then claims it like a run that was handed over, and `move_to_log` empties the queue and starts the
next run in one commit. So a row that is not active has an empty queue, no message can overtake a queued one,
and no crash can lose a message or give it to two runs.

A handoff marks the row at once, and stops the run. From then on the journal stores no step of that run, and
no start of a write. The run keeps its epoch, so that a write under way is recorded with its real result.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from sqlalchemy import bindparam, delete, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.domain import codec
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import (
    ACTIVE,
    ApprovalRequested,
    Approver,
    Arrival,
    Entry,
    Handler,
    HandoffEnded,
    HandoffStarted,
    UserMessage,
)
from ninefold.domain.jsontext import Json
from ninefold.domain.state import ConversationState
from ninefold.domain.tenant import Tenant
from ninefold.errors import not_found
from ninefold.ids import new_id
from ninefold.store.conversations.attachments import Uploads
from ninefold.store.conversations.rows import ENTRY, QUEUED_ENTRY, add_entries
from ninefold.store.conversations.user_bytes import UserBytes, stored_size
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import byte_length, now
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import conversations, entries, queued_entries
from ninefold.store.outbox.events import events_of
from ninefold.store.outbox.subscribers import Outbox
from ninefold.store.runs.idempotency import (
    IdempotencyRecord,
    WriteConflict,
    earlier_request,
    keep_record,
    retry_commit,
)
from ninefold.store.runs.leases import Lease
from ninefold.store.tenants import quotas

_row = conversations.c
_IS_THIS = (_row.id == bindparam("which")) & (_row.tenant == bindparam("whose"))
_LOCK = Prepared(select(conversations).where(_IS_THIS).with_for_update())
_CHANGE = Prepared(update(conversations).where(_IS_THIS))

# What a feature checks and stores in the same commit, under the row's lock. If it raises, nothing is stored.
# It may give what a repeat of the request is to be told.
Also = Callable[[AsyncConnection], Awaitable[Json | None]]


class LockedConversation(NamedTuple):
    """How a conversation stands, under its row's lock."""

    handler: Handler
    head: int
    is_active: bool
    is_cancelled: bool
    waits_for: Approver | None
    queued: int
    queued_bytes: int


class EntriesToAdd(NamedTuple):
    entries: Sequence[Arrival]  # They are given their seqs here.
    answer: Json  # What a repeat of the request is told. It outlives erasure, so it holds no text.
    stops_run: bool = False
    uploads: Uploads | None = None
    wakes_run: bool = False  # The run that waits for approval is taken up, and can no longer be approved.


@dataclass(frozen=True)
class Queue:
    database: Database
    outbox: Outbox
    user_bytes: UserBytes

    async def add(
        self,
        conversation: Conversation,
        choose: Callable[[LockedConversation], EntriesToAdd],
        record: IdempotencyRecord | None = None,
        also: Also | None = None,
    ) -> EntriesToAdd:
        """If `choose` raises, nothing is stored. What was stored before comes back with no entries."""
        # A record of its own shows a retry that the first try was stored.
        kept = record or IdempotencyRecord(new_id("own"), "")
        return await retry_commit(self.database, lambda _: self._add(conversation, choose, kept, also))

    async def _add(
        self,
        conversation: Conversation,
        choose: Callable[[LockedConversation], EntriesToAdd],
        record: IdempotencyRecord,
        also: Also | None,
    ) -> EntriesToAdd:
        this = {"which": conversation.id, "whose": conversation.tenant}
        async with self.database.transaction() as connection:
            if not (rows := await _LOCK.run(connection, this)):
                raise not_found("conversation")
            [row] = rows
            if earlier := await earlier_request(connection, record):
                if earlier.request != record.request or earlier.answer is None:
                    raise WriteConflict
                return EntriesToAdd([], earlier.answer)
            to_add = choose(locked := await _locked(connection, row))
            if also and (answer := await also(connection)):
                to_add = to_add._replace(answer=answer)
            if to_add.entries:
                changes = await self._store(connection, conversation, row, to_add, locked.waits_for)
                # What staff write takes none of the user's room.
                size = stored_size([each for each in to_add.entries if isinstance(each, UserMessage)])
                await _CHANGE.run(connection, this | changes | {"stored_bytes": row.stored_bytes + size})
                if to_add.uploads:
                    await to_add.uploads.store(connection, conversation, self.user_bytes)
                elif size and not self.user_bytes.is_on_credit(conversation, size):
                    await self.user_bytes.require_room(connection, conversation)
            if to_add.entries or also:
                await keep_record(self.database, connection, record, conversation.id, row.head, to_add.answer)
        return to_add

    async def _store(
        self,
        connection: AsyncConnection,
        conversation: Conversation,
        row: AnyRow,
        to_add: EntriesToAdd,
        waits_for: Approver | None,
    ) -> Json:
        """Gives the changes to the conversation's row."""
        handler, is_active = row.handler, row.status in ACTIVE
        for entry in to_add.entries:
            if isinstance(entry, HandoffStarted | HandoffEnded):
                handler = "staff" if isinstance(entry, HandoffStarted) else "agent"
        changes: Json = {"handler": handler, "updated_at": clock.now()}
        needs_run = handler == "agent" and isinstance(to_add.entries[-1], UserMessage)
        first = row.queued if is_active or needs_run else row.head
        added = [replace(entry, seq=seq) for seq, entry in enumerate(to_add.entries, first)]
        await self.outbox.add(connection, events_of(conversation, added))
        if not (is_active or needs_run):
            await add_entries(connection, [(row.number, entry) for entry in added])
            return changes | {"head": first + len(added)}
        names = [column.name for column in QUEUED_ENTRY]
        await connection.execute(
            insert(queued_entries).values(conversation=row.number),
            [dict(zip(names, codec.encode(entry), strict=False)) for entry in added],
        )
        changes["queued"] = first + len(added)
        if not is_active:  # The run that it was to wait for has just ended.
            return changes | {"status": "running", "owner": None, "expires_at": 0}
        if to_add.stops_run and row.handler == "agent":
            # A run that waits for staff is only woken, and then sets its approval aside.
            is_cancelled = row.cancel or waits_for != "staff"
            return changes | {"cancel": is_cancelled, "wake_at": 0 if waits_for else None}
        return changes | {"wake_at": 0} if to_add.wakes_run else changes

    async def add_between_runs(self, conversation: Conversation, entry: Entry) -> None:
        """For an entry that is no message. Raises WriteConflict unless the log is as the caller read it."""
        growing = (
            update(conversations)
            .where(_row.id == conversation.id, _row.head == entry.seq, _row.status != "running")
            .values(head=entry.seq + 1, updated_at=clock.now())
        )
        async with self.database.transaction() as connection:
            if (number := await connection.scalar(growing.returning(_row.number))) is None:
                raise WriteConflict
            await add_entries(connection, [(number, entry)])
            await self.outbox.add(connection, events_of(conversation, [entry]))

    async def move_to_log(
        self,
        lease: Lease,
        tenant: Tenant,
        state: ConversationState,
        append: Callable[[list[Arrival]], None],
    ) -> None:
        """For a claimed conversation whose last run has ended. `append` applies the queue to `state`.

        The lease is kept if that has started a run.
        """
        head = state.head
        ours = (_row.id == lease.conversation.id) & (_row.epoch == lease.epoch) & (_row.head == head)
        async with self.database.transaction() as connection:
            if (number := await connection.scalar(select(_row.number).where(ours).with_for_update())) is None:
                raise WriteConflict
            taking = delete(queued_entries).where(queued_entries.c.conversation == number)
            rows = sorted(await connection.execute(taking.returning(*QUEUED_ENTRY)))
            append(cast("list[Arrival]", codec.decode(rows)))
            await add_entries(connection, [(number, entry) for entry in state.between(head)])
            moved = (
                update(conversations)
                .where(ours)
                .values(
                    status=state.run.status,
                    head=state.head,
                    queued=0,
                    crashes=0,
                    cancel=False,
                    updated_at=clock.now(),
                )
            )
            if state.run.ending:
                moved = moved.values(owner=None, expires_at=now())
            else:
                await quotas.count_start(connection, tenant)
            await connection.execute(moved)


async def _locked(connection: AsyncConnection, row: AnyRow) -> LockedConversation:
    waits_for, size = None, 0
    if row.status == "awaiting_approval":
        asked = select(*ENTRY).where(
            entries.c.conversation == row.number, entries.c.kind == codec.APPROVAL_REQUESTED
        )
        [request] = codec.decode(
            (await connection.execute(asked.order_by(entries.c.seq.desc()).limit(1))).all()
        )
        waits_for = cast("ApprovalRequested", request).approver
    if row.queued:
        sizes = select(func.sum(byte_length(queued_entries.c.body)))
        size = await connection.scalar(sizes.where(queued_entries.c.conversation == row.number)) or 0
    return LockedConversation(
        row.handler, row.head, row.status in ACTIVE, row.cancel, waits_for, row.queued, size
    )
