"""How a tenant's runs and calls have gone, counted from the logs of its conversations."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, case, exists, func, literal_column, select

from ninefold.domain import codec
from ninefold.store.conversations.rows import VARIANT
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import name_fact
from ninefold.store.db.schema import conversations, entries
from ninefold.store.scope import not_before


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
    cause: str | None  # of an ending at the step ceiling
    number: int


async def tally(database: Database, tenant: str, since: float) -> list[Tally]:
    alike = (conversations.c.agent, VARIANT.label("variant"), entries.c.tool, entries.c.code, entries.c.steps)
    rows = (
        select(*alike, _ceiling_cause().label("cause"))
        .join_from(conversations, entries)
        .where(conversations.c.tenant == tenant, not_before(conversations.c.updated_at, since))
        .where(not_before(entries.c.at, since), entries.c.tool.is_not(None) | entries.c.steps.is_not(None))
        .subquery()
    )
    query = select(rows, func.count()).group_by(*rows.c)
    return [Tally(*row) for row in await database.report(tenant, query, ("tally", since))]
