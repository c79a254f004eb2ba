"""Lists the deliveries of every tenant, sends one again, and forgets those that have arrived."""

from typing import get_args

from sqlalchemy import select, update

from ninefold.domain.jsontext import Json
from ninefold.engine.chores import Chore
from ninefold.errors import not_found
from ninefold.store.conversations.retention import delete_in_batches
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import deliveries
from ninefold.store.outbox.deliveries import Delivery, DeliveryState
from ninefold.store.paging import Page, Paging, newest_of_all

_KEEP_DELIVERED_SECONDS = 7 * 86400

_row = deliveries.c


async def page(database: Database, paging: Paging, wanted: Json) -> Page[Delivery]:
    """Each index of the list has the state before the time, so each state is read by itself."""
    states = [wanted["state"]] if "state" in wanted else get_args(DeliveryState)
    queries = [select(deliveries).filter_by(**wanted | {"state": state}) for state in states]
    rows = await newest_of_all(database.read, queries, paging)
    return rows.map(lambda row: Delivery(**row._mapping))


async def retry(database: Database, delivery_id: str) -> Delivery:
    """Makes it due at once, with the whole schedule of retries ahead of it."""
    again = update(deliveries).values(state="pending", due_at=now(), tries=0)
    if not (rows := await database.write(again.where(_row.id == delivery_id).returning(deliveries))):
        raise not_found("delivery")
    return Delivery(**rows[0]._mapping)


def chores(database: Database) -> list[Chore]:
    async def forget_delivered() -> None:
        is_old = _row.created_at < now() - _KEEP_DELIVERED_SECONDS
        await delete_in_batches(
            database, deliveries, select(_row.id).where(_row.state == "delivered", is_old)
        )

    return [Chore(600, forget_delivered)]
