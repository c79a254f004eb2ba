"""Sums of a table's rows over spans of time, so that a report costs the same however many rows it covers.

A period is covered by the longest spans that fit in it. Only the few minutes left at each end are read from
the rows themselves, so the answer is exact for any period.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    Table,
    bindparam,
    delete,
    func,
    literal_column,
    select,
    true,
    union_all,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.store.db.dialects import Insert, whole_part
from ninefold.store.db.prepared import Prepared, PreparedInsert
from ninefold.store.db.schema import outcome_totals, outcomes, reported_logs, tallies, tally_totals
from ninefold.store.paging import ROUNDING
from ninefold.store.reports.batch import NUMBERS

DAY = 86400
# Each is a multiple of the next. They are stored, so a change needs a rebuild.
SPANS = (30 * DAY, DAY, 7200, 300)
NEVER = 100_000 * SPANS[0]

_PERIOD = ("tenant", "span", "start")
_ALL_SPANS = union_all(*(select(literal_column(str(each)).label("span")) for each in SPANS)).subquery()

Query = Select[*tuple[Any, ...]]


class Totals:
    """`rows` has `number`, `tenant` and `at`, and each other column of `totals`. `amount` counts the rows."""

    def __init__(self, rows: Table, totals: Table) -> None:
        self.tables = self._rows, self._totals = rows, totals
        self.kinds = [each.name for each in totals.primary_key if each.name not in _PERIOD]
        self.sums = [each.name for each in totals.c if not each.primary_key]
        self._in_batch = rows.c.number.in_(NUMBERS)
        self._subtracting = self.changing(self._in_batch, -1)
        self._drop_empty = Prepared(
            delete(totals).filter_by(
                **{each.name: bindparam(f"its_{each.name}") for each in totals.primary_key}
            )
        )
        self._drop_rows = Prepared(delete(rows).where(self._in_batch))

    def changing(self, which: ColumnElement[bool], sign: int = 1) -> Prepared:
        """The statement that adds these rows to the totals, or subtracts them."""
        row, span = self._rows.c, _ALL_SPANS.c.span
        alike = [row.tenant, span, whole_part(row.at / span) * span, *(row[name] for name in self.kinds)]
        sums = (func.sum(each) for each in self._values(sign))
        changes = (
            select(*alike, *sums).join_from(self._rows, _ALL_SPANS, true()).where(which).group_by(*alike)
        )
        total, key = self._totals.c, self._totals.primary_key

        def finish(insert: Insert) -> Any:
            added = {name: total[name] + insert.excluded[name] for name in self.sums}
            adding = insert.from_select(list(total), changes).on_conflict_do_update(
                index_elements=key, set_=added
            )
            return adding.returning(*key, total.amount) if sign < 0 else adding

        return PreparedInsert(self._totals, finish)

    async def remove(self, connection: AsyncConnection, numbers: list[int]) -> None:
        """Deletes these conversations' rows, and takes them out of the totals."""
        left = await self._subtracting.run(connection, {"numbers": numbers})
        names = [f"its_{each.name}" for each in self._totals.primary_key]
        await self._drop_empty.run_many(
            connection, [dict(zip(names, each, strict=False)) for each in left if not each.amount]
        )
        await self._drop_rows.run(connection, {"numbers": numbers})

    def between(
        self, tenant: str, since: float, until: float = NEVER, longest: int = SPANS[0]
    ) -> list[Query]:
        """Queries of `at`, the kinds and the sums. Their union, added up, is the count for that period."""
        since, until = max(since - ROUNDING, 0), until if until >= NEVER else until - ROUNDING
        row, total = self._rows.c, self._totals.c
        stored = select(total.start.label("at"), *(total[name] for name in (*self.kinds, *self.sums)))
        found = [
            stored.where(total.tenant == tenant, total.span == span, total.start >= start, total.start < end)
            if span
            else self._of_rows(1).where(row.tenant == tenant, row.at >= start, row.at < end)
            for span, start, end in _cover(since, until, [each for each in SPANS if each <= longest])
        ]
        erased = select(reported_logs.c.number).filter_by(conversation=None, tenant=tenant)
        at = row.at + 0  # So they are found by their numbers, and not by a search of the whole period.
        return [*found, self._of_rows(-1).where(row.number.in_(erased), at >= since, at < until)]

    def _of_rows(self, sign: int) -> Query:
        row = self._rows.c
        values = (each.label(name) for name, each in zip(self.sums, self._values(sign), strict=True))
        return select(row.at, *(row[name] for name in self.kinds), *values)

    def _values(self, sign: int) -> list[ColumnElement[Any]]:
        one = literal_column(str(sign), type_=self._totals.c.amount.type)
        return [one if name == "amount" else self._rows.c[name] * one for name in self.sums]


def _cover(start: float, end: float, spans: Sequence[int]) -> Iterator[tuple[int | None, float, float]]:
    """The pieces of a period, each with its span. What no span fits has none."""
    if start >= end:
        return
    if not spans:
        yield None, start, end
        return
    span, *shorter = spans
    first, last = math.ceil(start / span) * span, math.floor(end / span) * span
    if first >= last:
        yield from _cover(start, end, shorter)
        return
    yield span, first, last
    yield from _cover(start, first, shorter)
    yield from _cover(last, end, shorter)


TALLIES, OUTCOMES = Totals(tallies, tally_totals), Totals(outcomes, outcome_totals)
