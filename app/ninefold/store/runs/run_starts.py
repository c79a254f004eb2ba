"""Starting a run: its first entries, its lease, its idempotency record and its quota, in one commit."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from weakref import WeakValueDictionary

from sqlalchemy import bindparam, literal_column, null, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import (
    ApprovalDecided,
    ApprovalSetAside,
    ApprovalWithdrawn,
    Entry,
    RunStarted,
)
from ninefold.domain.tenant import Tenant
from ninefold.errors import RequestError
from ninefold.store.conversations.attachments import Uploads
from ninefold.store.conversations.pending_approvals import take_to_decide
from ninefold.store.conversations.rows import ENTRY, add_entries, is_stored_as
from ninefold.store.conversations.user_bytes import CONVERSATION_BYTES, UserBytes, stored_size
from ninefold.store.db.batches import Batches
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.engines import QUEUE_SECONDS
from ninefold.store.db.outages import Unavailable, outages
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import conversations, entries
from ninefold.store.outbox.events import events_of
from ninefold.store.outbox.subscribers import Outbox
from ninefold.store.runs.idempotency import IdempotencyRecord, WriteConflict, keep_record, retry_commit
from ninefold.store.runs.leases import Lease
from ninefold.store.runs.queue import Also
from ninefold.store.tenants import quotas
from ninefold.store.tenants.profiles import still_there, tenant_deleted

_NewConversation = tuple[Conversation, list[Entry]]

_row = conversations.c
# The caller chose its entries by the log that it read, so an unchanged head is the whole check.
_TAKE = (
    update(conversations)
    .where(_row.id == bindparam("which"), _row.tenant == bindparam("whose"))
    .where(_row.head == bindparam("head_then"), _row.status != "running")
    .values(status="running", epoch=_row.epoch + 1, expires_at=now() + bindparam("lease"), wake_at=null())
    .values(stored_bytes=_row.stored_bytes + bindparam("size"))
    .returning(_row.number, _row.epoch)
)
# A request may have been let in just before its tenant was deleted, and must leave nothing behind.
_TENANT_IS_THERE = still_there(literal_column("conversations.tenant")).scalar_subquery().label("tenant")
_TAKE_TO_DECIDE = Prepared(_TAKE.where(_row.wake_at > now()))
_TAKE_TO_RESUME = Prepared(_TAKE.values(crashes=0, cancel=False))
_TAKE_FOR_A_RUN = Prepared(_TAKE.values(crashes=0, cancel=False, handler="agent"))


class RunStarts:
    def __init__(
        self, database: Database, owner: str, lease_seconds: float, outbox: Outbox, user_bytes: UserBytes
    ) -> None:
        self.database = database
        self._outbox = outbox
        self._user_bytes = user_bytes
        self._owner = owner
        self._lease_seconds = lease_seconds
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._creations = Batches(self._create_together)
        self._creating = Prepared(
            database.insert(conversations)
            .values(
                status="running",
                owner=owner,
                epoch=1,
                expires_at=now() + lease_seconds,
                crashes=0,
                cancel=False,
            )
            .on_conflict_do_nothing()
            .returning(_row.id, _row.number, _TENANT_IS_THERE)
        )

    async def start(
        self,
        tenant: Tenant,
        conversation: Conversation,
        added: list[Entry],
        record: IdempotencyRecord | None,
        uploads: Uploads | None = None,
        also: Also | None = None,
    ) -> Lease | None:
        """Stores entries that begin a conversation, begin a run, or end a run's wait for approval.

        A commit can be applied although its acknowledgement is lost. The next attempt then finds its own
        entries in the way, and takes the run up. None means that another owner has taken it up already.
        """
        attempt = partial(self._try, tenant, conversation, added, record, uploads, also)
        again = partial(self._try_again, attempt, conversation, added)
        return await retry_commit(self.database, lambda in_doubt: again() if in_doubt else attempt())

    async def open(self, new: Conversation, added: list[Entry], record: IdempotencyRecord | None) -> None:
        """Stores a conversation that has no run."""

        async def commit(in_doubt: bool) -> None:
            if in_doubt and await self._is_stored(new, added):
                return
            async with self.database.transaction() as connection:
                await self._create(connection, [(new, added)])
                at_rest = update(conversations).values(status="completed", owner=None)
                await connection.execute(at_rest.where(_row.id == new.id))
                await self._user_bytes.require_room(connection, new)
                if record:
                    await keep_record(self.database, connection, record, new.id, 0)

        await retry_commit(self.database, commit)

    async def _try_again(
        self, attempt: Callable[[], Awaitable[Lease]], conversation: Conversation, added: list[Entry]
    ) -> Lease | None:
        """After a commit that may have been applied, whose own entries may now be what refuses this one."""
        try:
            return await attempt()
        except Unavailable:
            raise
        except (WriteConflict, RequestError):
            if not await self._is_stored(conversation, added):
                raise
        return await self._take_up(conversation, added)

    async def _is_stored(self, conversation: Conversation, added: list[Entry]) -> bool:
        query = select(*ENTRY).join(conversations)
        rows = await self.database.read(
            query.where(conversations.c.id == conversation.id, entries.c.seq == added[0].seq)
        )
        return bool(rows) and is_stored_as(added[0], rows[0])

    async def _take_up(self, conversation: Conversation, added: list[Entry]) -> Lease | None:
        """With a new epoch, since this replica may have claimed the run for itself meanwhile."""
        taking = (
            update(conversations)
            .where(_row.id == conversation.id, _row.owner == self._owner, _row.head == added[-1].seq + 1)
            .values(epoch=_row.epoch + 1, expires_at=now() + self._lease_seconds)
        )
        taken = await self.database.write(taking.returning(_row.epoch))
        return Lease(conversation, taken[0].epoch) if taken else None

    async def _try(
        self,
        tenant: Tenant,
        conversation: Conversation,
        added: list[Entry],
        record: IdempotencyRecord | None,
        uploads: Uploads | None,
        also: Also | None,
    ) -> Lease:
        # A decision or a release is counted, but is never refused.
        may_be_refused = isinstance(added[0], RunStarted) and added[0].resumes is None
        is_new, is_limited = added[0].seq == 0, bool(tenant.limits) and may_be_refused
        may_be_full = may_be_refused and not self._user_bytes.is_on_credit(conversation, _size_of(added))
        if is_new and not (
            is_limited or record or uploads or also or may_be_full or conversation.external_id
        ):
            # Nothing can refuse it, so it may share a commit.
            return await self._creations((conversation, added))
        if is_limited:
            # First without the lock, so that a tenant's refused requests do not queue on connections.
            await quotas.check(self.database.read, tenant)
        turn = self._turn_of(tenant.id) if is_limited else nullcontext()
        async with turn, self.database.transaction() as connection:
            if is_limited:
                await quotas.admit(connection, tenant)
            if is_new:
                [lease] = await self._create(connection, [(conversation, added)])
            else:
                lease = await self._continue(connection, conversation, added)
            if uploads:
                await uploads.store(connection, conversation, self._user_bytes)
            elif may_be_full:
                await self._user_bytes.require_room(connection, conversation)
            if also:
                await also(connection)
            if record:
                await keep_record(self.database, connection, record, conversation.id, added[0].seq)
        return lease

    @asynccontextmanager
    async def _turn_of(self, tenant_id: str) -> AsyncIterator[None]:
        """A tenant's starts queue for its row. They queue here, where they hold no connection."""
        turn = self._turns.setdefault(tenant_id, asyncio.Lock())
        with outages():
            async with asyncio.timeout(QUEUE_SECONDS) as waiting, turn:
                waiting.reschedule(None)
                yield

    async def _create_together(self, batch: list[_NewConversation]) -> list[Lease]:
        async with self.database.transaction() as connection:
            return await self._create(connection, batch)

    async def _create(self, connection: AsyncConnection, batch: list[_NewConversation]) -> list[Lease]:
        values = [
            {
                "id": new.id,
                "tenant": new.tenant,
                "agent": new.agent,
                "user_id": new.user,
                "context": new.context,
                "channel": new.channel,
                "external_id": new.external_id,
                "head": len(added),
                "stored_bytes": _size_of(added),
                "created_at": new.created_at,
                "updated_at": new.created_at,
            }
            for new, added in batch
        ]
        rows = await self._creating.run_many(connection, values)
        if not all(row.tenant for row in rows):
            raise tenant_deleted()
        numbers = {row.id: row.number for row in rows}
        if len(numbers) < len(batch):
            raise WriteConflict
        await add_entries(connection, [(numbers[new.id], entry) for new, added in batch for entry in added])
        await self._add_events(connection, batch)
        return [Lease(new, 1) for new, _ in batch]

    async def _continue(self, connection: AsyncConnection, old: Conversation, added: list[Entry]) -> Lease:
        values = {
            "which": old.id,
            "whose": old.tenant,
            "head_then": added[0].seq,
            "head": added[-1].seq + 1,
            "size": _size_of(added),
            "owner": self._owner,
            "lease": self._lease_seconds,
            "updated_at": clock.now(),
        }
        taking, last = _TAKE_FOR_A_RUN, added[-1]
        if isinstance(last, ApprovalDecided | ApprovalSetAside | ApprovalWithdrawn):
            taking = _TAKE_TO_RESUME if isinstance(added[0], RunStarted) else _TAKE_TO_DECIDE
        if not (rows := await taking.run(connection, values)):
            raise WriteConflict
        [taken] = rows
        if taking is _TAKE_TO_RESUME:
            assert isinstance(last, ApprovalDecided)
            if not await take_to_decide(connection, taken.number, last):
                raise WriteConflict
        await add_entries(connection, [(taken.number, entry) for entry in added])
        await self._add_events(connection, [(old, added)])
        return Lease(old, taken.epoch)

    async def _add_events(self, connection: AsyncConnection, batch: list[_NewConversation]) -> None:
        await self._outbox.add(connection, (each for pair in batch for each in events_of(*pair)))


def _size_of(added: list[Entry]) -> int:
    return stored_size(added) + (CONVERSATION_BYTES if added[0].seq == 0 else 0)
