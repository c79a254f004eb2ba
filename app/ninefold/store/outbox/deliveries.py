"""The rows of the outbox, for every tenant: claiming those that are due, and recording how each try went.

A delivery is "pending" until its first try has ended, and then "delivered" or "failed". A failed one has a
`due_at` for as long as it is still to be tried again.
"""

from typing import Literal, NamedTuple

from sqlalchemy import bindparam, exists, null, select, tuple_, update

from ninefold.store.db.batches import Batches
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import deliveries
from ninefold.store.outbox.fair_share import FairShare
from ninefold.store.runs.due_work import DueWork

DeliveryState = Literal["pending", "delivered", "failed"]

_row, _other = deliveries.c, deliveries.alias().c
_MUST_WAIT = (
    exists()
    .where(_other.conversation_id == _row.conversation_id, _other.webhook == _row.webhook)
    .where(
        _other.due_at.is_not(None), tuple_(_other.created_at, _other.id) < tuple_(_row.created_at, _row.id)
    )
    .correlate(deliveries)
)
_DELIVERED = Prepared(
    update(deliveries)
    .where(_row.id.in_(bindparam("ids", expanding=True)))
    .values(state="delivered", due_at=null(), error=null())
)


class Delivery(NamedTuple):
    id: str
    webhook: str  # Its reader's name.
    tenant: str
    conversation_id: str
    type: str
    body: str
    state: DeliveryState
    created_at: float
    due_at: float | None
    tries: int
    error: str | None
    lane: str


class Deliveries:
    """Those of one reader."""

    def __init__(self, database: Database, reader: str, *, in_order: bool) -> None:
        self._database = database
        self._work = DueWork(database, deliveries)
        is_due = (_row.webhook == reader) & (_row.due_at <= now())
        self._is_due = is_due & ~_MUST_WAIT if in_order else is_due
        self._fair_share = FairShare(database, self._is_due)
        self.mark_delivered = Batches(self._mark_delivered)

    async def claim(self, most: int, seconds: float) -> list[Delivery]:
        oldest = select(_row.id).where(self._is_due).order_by(_row.due_at).limit(most + 1)
        if not (ids := [row.id for row in await self._database.read(oldest)]):
            return []
        if len(ids) > most:
            ids = list(dict.fromkeys(await self._fair_share.choose(most) + ids))[:most]
        still_due = select(_row.id).where(_row.id.in_(ids), _row.due_at <= now())
        rows = await self._work.take(still_due, most, seconds)
        return [Delivery(**row._mapping) for row in rows]

    async def mark_failed(self, delivery: Delivery, error: str, seconds: float | None) -> None:
        """It is tried again in so many seconds, or never. A try that has begun or succeeded since stands."""
        is_ours = (_row.id == delivery.id) & (_row.tries == delivery.tries) & (_row.state != "delivered")
        due_at = None if seconds is None else now() + seconds
        await self._database.write(
            update(deliveries).where(is_ours).values(state="failed", error=error, due_at=due_at)
        )

    async def _mark_delivered(self, ids: list[str]) -> list[None]:
        await self._database.write(_DELIVERED, {"ids": ids})
        return [None] * len(ids)
