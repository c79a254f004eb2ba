"""Starting a run: its first entries, its lease, its idempotency record and its quota, in one commit."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from weakref import WeakValueDictionary

from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.backoff import backoff
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, RunStarted
from ninefold.domain.tenant import Tenant
from ninefold.errors import RequestError
from ninefold.store.conversations.rows import ENTRY, add_entries, is_stored_as
from ninefold.store.db.batches import Batches
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.engines import QUEUE_SECONDS
from ninefold.store.db.outages import Unavailable, outages
from ninefold.store.db.schema import conversations, entries, receipts
from ninefold.store.runs.leases import Lease
from ninefold.store.tenants import quotas

IDEMPOTENCY_SECONDS = 24 * 3600

_ATTEMPTS = 5


class WriteConflict(Exception):
    """Another request got there first, and nothing was stored. Look again."""


@dataclass(frozen=True)
class IdempotencyRecord:
    """An Idempotency-Key and the request that it came with, both hashed."""

    id: str
    request: str


_NewConversation = tuple[Conversation, list[Entry]]


class RunStarts:
    def __init__(self, database: Database, owner: str, lease_seconds: float) -> None:
        self.database = database
        self._owner = owner
        self._lease_seconds = lease_seconds
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._creations = Batches(self._create_together)
        self._creating = (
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
            .returning(conversations.c.id, conversations.c.number)
        )

    async def start(
        self, tenant: Tenant, conversation: Conversation, added: list[Entry], record: IdempotencyRecord | None
    ) -> Lease | None:
        """Stores entries that begin a conversation, begin a run, or decide an approval.

        A commit can be applied although its acknowledgement is lost. The next attempt then finds its own
        entries in the way, and takes the run up. None means that another owner has taken it up already.
        """
        in_doubt, attempt, began = False, 0, time.monotonic()
        while True:
            try:
                store = self._try_again if in_doubt else self._try
                return await store(tenant, conversation, added, record)
            except Unavailable as error:
                in_doubt, attempt = in_doubt or error.in_doubt, attempt + 1
                if attempt == _ATTEMPTS or time.monotonic() - began > 2 * self.database.deadlines.work:
                    given_up = Unavailable(error.reason)  # the error itself may be a whole batch's
                    given_up.in_doubt = in_doubt
                    raise given_up from error
                await asyncio.sleep(backoff(0.1, attempt, longest=0.5))

    async def _try_again(
        self, tenant: Tenant, conversation: Conversation, added: list[Entry], record: IdempotencyRecord | None
    ) -> Lease | None:
        """After a commit that may have been applied, whose own entries may now be what refuses this one."""
        try:
            return await self._try(tenant, conversation, added, record)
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
        row = conversations.c
        taking = (
            update(conversations)
            .where(row.id == conversation.id, row.owner == self._owner, row.head == added[-1].seq + 1)
            .values(epoch=row.epoch + 1, expires_at=now() + self._lease_seconds)
        )
        taken = await self.database.write(taking.returning(row.epoch))
        return Lease(conversation, taken[0].epoch) if taken else None

    async def _try(
        self, tenant: Tenant, conversation: Conversation, added: list[Entry], record: IdempotencyRecord | None
    ) -> Lease:
        is_new, is_limited = added[0].seq == 0, bool(tenant.limits) and isinstance(added[0], RunStarted)
        if is_new and not (is_limited or record):  # nothing can refuse it, so it may share a transaction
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
            if record and not await self._keep(connection, record, conversation, added):
                raise WriteConflict
        return lease

    @asynccontextmanager
    async def _turn_of(self, tenant_id: str) -> AsyncIterator[None]:
        """A tenant's starts queue for its row. They queue here, where they hold no connection."""
        turn = self._turns.setdefault(tenant_id, asyncio.Lock())
        with outages():
            async with asyncio.timeout(QUEUE_SECONDS) as waiting, turn:
                waiting.reschedule(None)
                yield

    async def earlier(self, record: IdempotencyRecord) -> tuple[str, str | None, int] | None:
        """The request that used this key, its conversation, and the first entry that it added."""
        query = select(receipts.c.request, receipts.c.conversation_id, receipts.c.seq).where(
            receipts.c.id == record.id, receipts.c.created_at > now() - IDEMPOTENCY_SECONDS
        )
        return next((tuple(row) for row in await self.database.read(query)), None)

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
                "head": len(added),
                "created_at": new.created_at,
                "updated_at": new.created_at,
            }
            for new, added in batch
        ]
        numbers = {row.id: row.number for row in await connection.execute(self._creating, values)}
        if len(numbers) < len(batch):
            raise WriteConflict
        await add_entries(connection, [(numbers[new.id], entry) for new, added in batch for entry in added])
        return [Lease(new, 1) for new, _ in batch]

    async def _continue(self, connection: AsyncConnection, old: Conversation, added: list[Entry]) -> Lease:
        row = conversations.c
        # The caller chose these entries by the log that it read, so an unchanged head is the whole check.
        taking = update(conversations).where(
            row.id == old.id, row.tenant == old.tenant, row.head == added[0].seq, row.status != "running"
        )
        if isinstance(added[0], RunStarted):
            taking = taking.values(crashes=0, cancel=False)
        else:
            taking = taking.where(row.wake_at > now())
        taking = taking.values(
            status="running",
            head=added[-1].seq + 1,
            owner=self._owner,
            epoch=row.epoch + 1,
            expires_at=now() + self._lease_seconds,
            wake_at=None,
            updated_at=time.time(),
        )
        if not (taken := (await connection.execute(taking.returning(row.number, row.epoch))).first()):
            raise WriteConflict
        await add_entries(connection, [(taken.number, entry) for entry in added])
        return Lease(old, taken.epoch)

    async def _keep(
        self,
        connection: AsyncConnection,
        record: IdempotencyRecord,
        conversation: Conversation,
        added: list[Entry],
    ) -> bool:
        values = {
            "request": record.request,
            "conversation_id": conversation.id,
            "seq": added[0].seq,
            "created_at": now(),
        }
        keeping = (
            self.database.insert(receipts)
            .values(id=record.id, **values)
            .on_conflict_do_update(
                index_elements=["id"], set_=values, where=receipts.c.created_at <= now() - IDEMPOTENCY_SECONDS
            )
        )
        return await connection.scalar(keeping.returning(receipts.c.id)) is not None
