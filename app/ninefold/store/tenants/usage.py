"""What a tenant has used, and how its runs have gone. Usage holds no text, and outlives erasure."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Executable, case, exists, func, select

from ninefold.domain import codec
from ninefold.domain.entries import Tokens
from ninefold.domain.jsontext import Json
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import free_shard
from ninefold.store.db.schema import conversations, entries, usage
from ninefold.store.scope import Page, Paging, not_before

COUNTS = ("runs", *Tokens._fields)


def day_of(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def adding_usage(database: Database) -> Executable:
    adding = database.insert(usage).values(shard=free_shard())
    sums = {name: usage.c[name] + adding.excluded[name] for name in COUNTS}
    return adding.on_conflict_do_update(index_elements=["tenant", "day", "shard"], set_=sums)


def usage_row(tenant: str, counts: Mapping[str, int]) -> Json:
    today = {"tenant": tenant, "day": day_of(time.time())}
    return today | {name: counts.get(name, 0) for name in COUNTS}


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
    return case((is_ceiling, case((exists(repeats.correlate(entries)), "looping"), else_="progressing")))


@dataclass(frozen=True)
class Tally:
    """How many results (with a tool) or endings (with steps) were alike."""

    agent: str
    tool: str | None
    code: str | None
    steps: int | None
    cause: str | None  # of an ending at the step ceiling
    number: int


class DayUsage(NamedTuple):
    day: str
    runs: int
    tokens: Tokens


@dataclass(frozen=True)
class Usage:
    database: Database
    tenant: str

    async def add(self, tokens: Tokens) -> None:
        async with self.database.transaction() as connection:
            await connection.execute(adding_usage(self.database), usage_row(self.tenant, tokens._asdict()))

    async def days(self, paging: Paging) -> Page[DayUsage]:
        query = select(usage.c.day, *(func.sum(usage.c[name]) for name in COUNTS))
        rows = await self.database.report(
            self.tenant, query.where(usage.c.tenant == self.tenant).group_by(usage.c.day), "days"
        )
        [before] = paging.position(str) or ["9"]
        days = [
            DayUsage(day, int(runs), Tokens(*map(int, tokens)))
            for day, runs, *tokens in sorted(rows, reverse=True)
            if day < before
        ]
        return paging.cut(days, lambda each: [each.day])

    async def tally(self, since: float) -> list[Tally]:
        alike = (conversations.c.agent, entries.c.tool, entries.c.code, entries.c.steps)
        rows = (
            select(*alike, _ceiling_cause().label("cause"))
            .join_from(conversations, entries)
            .where(conversations.c.tenant == self.tenant, not_before(conversations.c.updated_at, since))
            .where(
                not_before(entries.c.at, since), entries.c.tool.is_not(None) | entries.c.steps.is_not(None)
            )
            .subquery()
        )
        query = select(rows, func.count()).group_by(*rows.c)
        return [Tally(*row) for row in await self.database.report(self.tenant, query, ("tally", since))]
