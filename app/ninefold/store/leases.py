"""Keeping this replica's leases, and claiming the runs that have no live owner."""

from dataclasses import dataclass

from sqlalchemy import and_, case, or_, select, update

from ninefold.store.database import Database, now
from ninefold.store.rows import CONVERSATION, Lease, read_conversation
from ninefold.store.schema import conversations

_row = conversations.c
_DUE = or_(and_(_row.status == "running", _row.expires_at < now()), _row.wake_at <= now())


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
        # Locked in the journal's order, so that the two cannot deadlock.
        ours = select(_row.id).where(_row.id.in_(conversation_ids), _row.owner == self.owner)
        renewing = (
            update(conversations)
            .where(_row.id.in_(ours.order_by(_row.id).with_for_update()), _row.owner == self.owner)
            .values(expires_at=now() + self.lease_seconds)
        )
        return {tuple(row) for row in await self.database.write(renewing.returning(_row.id, _row.epoch))}

    async def cancelled(self) -> set[tuple[str, int]]:
        query = select(_row.id, _row.epoch).where(
            _row.status == "running", _row.owner == self.owner, _row.cancel
        )
        return {tuple(row) for row in await self.database.read(query)}

    async def claim(self, most: int) -> list[Claim]:
        if not await self.database.read(select(_row.id).where(_DUE).limit(1)):
            return []
        async with self.database.transaction() as connection:
            due = select(_row.id, _row.owner).where(_DUE).limit(most).with_for_update(skip_locked=True)
            owners = {row.id: row.owner for row in await connection.execute(due)}
            taken = await connection.execute(
                update(conversations)
                .where(_row.id.in_(owners))
                .values(
                    status="running",
                    owner=self.owner,
                    epoch=_row.epoch + 1,
                    expires_at=now() + self.lease_seconds,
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
