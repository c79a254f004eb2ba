"""Keeps the counts of a tenant's runs and calls."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Text, case, exists, func, insert, literal_column, select, union_all
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain import codec
from ninefold.store.conversations.rows import VARIANT
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import name_fact
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import conversations, entries, tallies
from ninefold.store.paging import not_before
from ninefold.store.reports.batch import IN_BATCH, IS_UNREPORTED, ITS_NEW_ENTRY, NUMBERS, read_until
from ninefold.store.reports.totals import TALLIES


def _ceiling_cause() -> ColumnElement[str]:
    """`ceiling_cause` of `loop/endings.py`, in SQL, for an entry that ends a run."""
    start, result = entries.alias(), entries.alias()
    run_start = select(func.max(start.c.seq)).where(
        start.c.conversation == entries.c.conversation,
        start.c.seq < entries.c.seq,
        start.c.kind == codec.RUN_STARTED,
    )
    repeats = (
        select(result.c.code)
        .where(result.c.conversation == entries.c.conversation, result.c.code != "step_limit")
        .where(result.c.seq.between(run_start.correlate(entries).scalar_subquery(), entries.c.seq))
        .group_by(result.c.tool, result.c.code)
        .having((func.count() > 1) | (result.c.code == "repeated_call"))
    )
    is_ceiling = (entries.c.kind == codec.RUN_ENDED) & (entries.c.code == "step_limit")
    stored = func.nullif(name_fact(entries.c.facts, literal_column("'cause'")), "")
    by_errors = case((exists(repeats.correlate(entries)), "looping"), else_="progressing")
    return case((is_ceiling, func.coalesce(stored, by_errors)))


@dataclass(frozen=True)
class Tally:
    """How many results (with a tool) or endings (with steps) were alike."""

    agent: str
    variant: str
    tool: str | None
    code: str | None
    steps: int | None
    cause: str | None  # Of an ending at the step ceiling.
    number: int


_EMPTY = literal_column("''", Text)
_NEW_TALLIES = (
    select(
        conversations.c.number,
        entries.c.seq,
        conversations.c.tenant,
        entries.c.at,
        conversations.c.agent,
        VARIANT,
        *(func.coalesce(each, _EMPTY) for each in (entries.c.tool, entries.c.code, _ceiling_cause())),
        func.coalesce(entries.c.steps, literal_column("-1")),
    )
    .join_from(conversations, entries, ITS_NEW_ENTRY)
    .where(entries.c.tool.is_not(None) | entries.c.steps.is_not(None))
)
_ADD = Prepared(insert(tallies).from_select(list(tallies.c), _NEW_TALLIES.where(IN_BATCH)))
_ADD_TO_TOTALS = TALLIES.changing(
    tallies.c.number.in_(NUMBERS) & (tallies.c.seq >= read_until(tallies.c.number))
)


async def add_tallies(connection: AsyncConnection, numbers: list[int]) -> None:
    for statement in (_ADD, _ADD_TO_TOTALS):
        await statement.run(connection, {"numbers": numbers})


async def count_alike(database: Database, tenant: str, since: float) -> list[Tally]:
    """What the log reader has not come to yet is counted in the logs, so the answer is never behind them."""
    unread = _NEW_TALLIES.with_only_columns(*list(_NEW_TALLIES.selected_columns)[3:], literal_column("1"))
    unread = unread.where(conversations.c.tenant == tenant, IS_UNREPORTED, not_before(entries.c.at, since))
    rows = union_all(*TALLIES.between(tenant, since), unread).subquery()
    alike = [rows.c[name] for name in TALLIES.kinds]
    found = await database.report(
        tenant, select(*alike, func.sum(rows.c.amount)).group_by(*alike), ("tally", since)
    )
    return [
        Tally(agent, variant, tool if steps < 0 else None, code or None, steps, cause or None, int(number))
        for agent, variant, tool, code, cause, steps, number in found
        if number
    ]
