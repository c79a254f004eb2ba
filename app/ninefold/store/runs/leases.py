"""Leases: how replicas agree on which of them drives a run.

A running conversation's row names its owner, the time at which the owner's lease expires, and an epoch. The
owner renews all of its leases in one statement, several times in each lease. If it dies or stalls, the lease
expires, and any replica may claim the run. A claim adds one to the epoch. Every append checks the epoch, so
an old owner that wakes up can store nothing, and a write never starts before an append has been stored. All
times are by the database's clock. A run that waits for approval has no owner: its row has a `wake_at`, and
it is claimed at that time, or at once if it is cancelled. A conversation whose queue is due is claimed too.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import and_, bindparam, case, func, or_, select, update

from ninefold.domain.conversation import Conversation
from ninefold.store.conversations.rows import CONVERSATION, read_conversation
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import conversations, entries

_row = conversations.c
_DUE = or_(and_(_row.status == "running", _row.expires_at < now()), _row.wake_at <= now())
_STORED = select(func.max(entries.c.seq) + 1).where(entries.c.conversation == _row.number).scalar_subquery()
_ANY_DUE = Prepared(select(_row.id).where(_DUE).limit(1))
_CANCELLED = Prepared(
    select(_row.id, _row.epoch).where(_row.status == "running", _row.owner == bindparam("me"), _row.cancel)
)


@dataclass(frozen=True)
class Lease:
    """The right to append to one conversation, for as long as its epoch is still this one."""

    conversation: Conversation
    epoch: int


@dataclass(frozen=True)
class Claim:
    lease: Lease
    crashed: bool  # its last owner went silent, rather than handing it over
    crashes: int
    cancel: bool


@dataclass(frozen=True)
class Leases:
    database: Database
    owner: str
    lease_seconds: float

    async def renew(self, conversation_ids: list[str]) -> set[tuple[str, int]]:
        """One heartbeat for all. Gives the id and epoch of each lease that is still ours."""
        # A locked row is passed over, or one stuck transaction would cost every other run its lease.
        is_ours = _row.id.in_(conversation_ids) & (_row.owner == self.owner)
        unlocked = select(_row.id).where(is_ours).with_for_update(skip_locked=True).correlate(None)
        renewing = (
            update(conversations).where(_row.id.in_(unlocked)).values(expires_at=now() + self.lease_seconds)
        )
        kept = await self.database.write(renewing.returning(_row.id, _row.epoch))
        if len(kept) < len(conversation_ids):
            kept = await self.database.read(select(_row.id, _row.epoch).where(is_ours))
        return {tuple(row) for row in kept}

    async def cancelled(self) -> set[tuple[str, int]]:
        return {tuple(row) for row in await self.database.read(_CANCELLED, {"me": self.owner})}

    async def put_off(self, lease: Lease, seconds: float) -> None:
        """Gives a claim back, for any replica to take after so many seconds."""
        is_ours = (_row.id == lease.conversation.id) & (_row.epoch == lease.epoch)
        await self.database.write(
            update(conversations).where(is_ours).values(owner=None, expires_at=now() + seconds)
        )

    async def claim(self, most: int, but_tenants: Collection[str] = ()) -> list[Claim]:
        wanted = _DUE & _row.tenant.not_in(but_tenants) if but_tenants else _DUE
        if not await self.database.read(_ANY_DUE):
            return []
        async with self.database.transaction() as connection:
            due = select(_row.id, _row.owner).where(wanted).limit(most).with_for_update(skip_locked=True)
            owners = {row.id: row.owner for row in await connection.execute(due)}
            taken = await connection.execute(
                update(conversations)
                .where(_row.id.in_(owners))
                .values(
                    status="running",
                    owner=self.owner,
                    epoch=_row.epoch + 1,
                    expires_at=now() + self.lease_seconds,
                    head=_STORED,  # The new owner starts from the rows, whoever wrote them.
                    wake_at=None,
                    crashes=_row.crashes + case((_row.owner.is_(None), 0), else_=1),
                )
                .returning(*CONVERSATION, _row.epoch, _row.crashes, _row.cancel)
            )
            return [
                Claim(
                    Lease(read_conversation(row), row.epoch),
                    owners[row.id] is not None,
                    row.crashes,
                    row.cancel,
                )
                for row in taken
            ]
