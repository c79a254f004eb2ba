"""Adds up a tenant's stored outcomes."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import exists, func, literal_column, select, union_all

from ninefold.store.db.database import Database
from ninefold.store.db.dialects import whole_part
from ninefold.store.db.schema import conversations, outcome_totals, outcomes
from ninefold.store.reports.batch import IS_UNREPORTED
from ninefold.store.reports.totals import DAY, OUTCOMES, SPANS

_row = conversations.c


class Sums(NamedTuple):
    """Of the conversations that have the same key, outcome and class of wait."""

    key: Any
    outcome: str
    wait_class: int
    amount: int
    runs: int
    cost: int
    unpriced: int
    wait_ms: int
    stopped: int
    gaps: int


@dataclass(frozen=True)
class OutcomeCounts:
    database: Database
    tenant: str

    async def sums(self, by: str, since: float, until: float, agent: str | None) -> list[Sums]:
        """A day's key is its number since 1970."""
        rows = union_all(
            *OUTCOMES.between(self.tenant, since, until, DAY if by == "day" else SPANS[0])
        ).subquery()
        key = whole_part(rows.c.at / literal_column(str(DAY))) if by == "day" else rows.c[by]
        alike = key, rows.c.outcome, rows.c.wait_class
        query = select(*alike, *(func.sum(rows.c[name]) for name in OUTCOMES.sums)).group_by(*alike)
        found = await self.database.report(
            self.tenant, query.where(rows.c.agent == agent) if agent else query
        )
        return [Sums(row[0], row[1], *map(int, row[2:])) for row in found if row[3]]

    async def days(self, since: float, until: float, most: int) -> list[int]:
        """The starts of the last days in that period on which a conversation began."""
        total = outcome_totals.c
        query = select(total.start).distinct().filter_by(tenant=self.tenant, span=DAY)
        query = query.where(total.start > math.floor(since - DAY), total.start < math.ceil(until))
        return [
            row.start
            for row in await self.database.report(self.tenant, query.order_by(total.start.desc()).limit(most))
        ]

    async def unread(self) -> int:
        query = (
            select(func.count()).select_from(conversations).where(_row.tenant == self.tenant, IS_UNREPORTED)
        )
        uncounted = query.where(~exists().where(outcomes.c.number == _row.number))
        return int((await self.database.report(self.tenant, uncounted))[0][0])
