"""Chooses what comes next when more of a reader's events are due than it can take at once.

Tenants take turns, and so do the users of each tenant. Each user's events form a lane. The queries jump from
one tenant or lane to the next in an index, so they do not read through a backlog.
"""

from itertools import chain, zip_longest
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, literal, select

from ninefold.store.db.database import Database
from ninefold.store.db.schema import deliveries

_TENANTS_AT_ONCE = 8

_row = deliveries.c
_MOST = bindparam("most", type_=_row.tries.type)


def _first(column: ColumnElement[Any], *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
    query = select(column).where(*conditions).order_by(_row.tenant, _row.lane, _row.due_at)
    return query.limit(1).correlate_except(deliveries).scalar_subquery()


def _due_tenants(is_due: ColumnElement[bool]) -> Select[Any]:
    found = select(_first(_row.tenant, is_due).label("tenant")).cte(recursive=True)
    later = select(_first(_row.tenant, is_due, _row.tenant > found.c.tenant))
    found = found.union_all(later.where(found.c.tenant.is_not(None)))
    return select(found.c.tenant).where(found.c.tenant.is_not(None))


def _heads_of_lanes(is_tenants: ColumnElement[bool]) -> Select[Any, Any]:
    """The oldest event in each of a tenant's lanes, from the lane `start` on. It gives one over `most`."""
    first = _first(_row.lane, is_tenants, _row.lane >= bindparam("start"))
    found = select(first.label("lane"), literal(0).label("place")).cte(recursive=True)
    later = select(_first(_row.lane, is_tenants, _row.lane > found.c.lane), found.c.place + 1)
    found = found.union_all(later.where(found.c.lane.is_not(None), found.c.place < _MOST))
    head = _first(_row.id, is_tenants, _row.lane == found.c.lane).label("id")
    return select(head, found.c.lane).where(found.c.lane.is_not(None)).order_by(found.c.place)


class FairShare:
    """For the events of one reader. Each replica keeps its own turns."""

    def __init__(self, database: Database, is_due: ColumnElement[bool]) -> None:
        is_tenants = is_due & (_row.tenant == bindparam("tenant"))
        self._database = database
        self._due_tenants = _due_tenants(is_due)
        self._heads_of_lanes = _heads_of_lanes(is_tenants)
        # Every lane passes its condition. Without it, SQLite would sort the backlog and not use the index.
        self._any_of_tenant = (
            select(_row.id).where(is_tenants, _row.lane >= "").order_by(_row.lane, _row.due_at).limit(_MOST)
        )
        self._next_lanes: dict[str, str] = {}  # By tenant. The tenant whose turn is next comes first.

    async def choose(self, most: int) -> list[str]:
        """The ids of at most so many events."""
        due = {row.tenant for row in await self._database.read(self._due_tenants)}
        waiting = {tenant: lane for tenant, lane in self._next_lanes.items() if tenant in due}
        self._next_lanes = lanes = waiting | dict.fromkeys(due - waiting.keys(), "")
        tenants = list(lanes)[: min(most, _TENANTS_AT_ONCE)]
        offers = [await self._offer(tenant, lanes[tenant], most) for tenant in tenants]
        chosen = list(filter(None, chain.from_iterable(zip_longest(*offers))))[:most]
        for tenant, offer in zip(tenants, offers, strict=True):
            del lanes[tenant]
            lanes[tenant] = next((lane for event, lane in offer.items() if event not in chosen), "")
        return chosen

    async def _offer(self, tenant: str, start: str, most: int) -> dict[str, str]:
        """A tenant's events in the order of their turns, each with the lane at which to go on from it."""
        values = {"tenant": tenant, "most": most}
        offer = {
            row.id: row.lane
            for row in await self._database.read(self._heads_of_lanes, values | {"start": start})
        }
        for row in await self._database.read(self._any_of_tenant, values) if len(offer) < most else ():
            offer.setdefault(row.id, "")
        return offer
