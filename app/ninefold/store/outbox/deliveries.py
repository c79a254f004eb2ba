"""The rows of the outbox, for every tenant: claiming those that are due, and recording how each try went.

A delivery is "pending" until its first try has ended, and then "delivered" or "failed". A failed one has a
`due_at` for as long as it is still to be tried again.
"""

from typing import Literal, NamedTuple

from sqlalchemy import bindparam, null, select, update

from ninefold.errors import not_found
from ninefold.store.db.batches import Batches
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import deliveries
from ninefold.store.outbox.fair_share import FairShare
from ninefold.store.runs.due_work import DueWork
from ninefold.store.scope import Page, Paging, newest_first

DeliveryState = Literal["pending", "delivered", "failed"]

_row = deliveries.c
_DELIVERED = Prepared(
    update(deliveries)
    .where(_row.id.in_(bindparam("ids", expanding=True)))
    .values(state="delivered", due_at=null(), error=null())
)


class Delivery(NamedTuple):
    id: str
    webhook: str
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
    def __init__(self, database: Database) -> None:
        self._database = database
        self._work = DueWork(database, deliveries)
        self._fair_shares: dict[str, FairShare] = {}
        self.mark_delivered = Batches(self._mark_delivered)

    async def claim(self, webhook: str, most: int, seconds: float) -> list[Delivery]:
        due = select(_row.id).where(_row.due_at <= now())
        oldest = due.where(_row.webhook == webhook).order_by(_row.due_at).limit(most + 1)
        if not (ids := [row.id for row in await self._database.read(oldest)]):
            return []
        if len(ids) > most:
            fair_share = self._fair_shares.setdefault(webhook, FairShare(self._database, webhook))
            ids = list(dict.fromkeys(await fair_share.choose(most) + ids))[:most]
        return list(map(_read, await self._work.take(due.where(_row.id.in_(ids)), most, seconds)))

    async def mark_failed(self, delivery: Delivery, error: str, seconds: float | None) -> None:
        """It is tried again in so many seconds, or never. A try that has begun or succeeded since stands."""
        is_ours = (_row.id == delivery.id) & (_row.tries == delivery.tries) & (_row.state != "delivered")
        due_at = None if seconds is None else now() + seconds
        await self._database.write(
            update(deliveries).where(is_ours).values(state="failed", error=error, due_at=due_at)
        )

    async def retry(self, delivery_id: str) -> Delivery:
        """Makes it due at once, with the whole schedule of retries ahead of it."""
        again = update(deliveries).values(state="pending", due_at=now(), tries=0)
        if not (
            rows := await self._database.write(again.where(_row.id == delivery_id).returning(deliveries))
        ):
            raise not_found("delivery")
        return _read(rows[0])

    async def page(self, paging: Paging, **wanted: str | None) -> Page[Delivery]:
        query = select(deliveries).filter_by(**{name: value for name, value in wanted.items() if value})
        return (await newest_first(self._database.read, query, paging)).map(_read)

    async def _mark_delivered(self, ids: list[str]) -> list[None]:
        await self._database.write(_DELIVERED, {"ids": ids})
        return [None] * len(ids)


def _read(row: AnyRow) -> Delivery:
    return Delivery(**row._mapping)
