"""What a tenant has used, and how its runs have gone. Usage holds no text, and outlives erasure."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Executable, func, select

from ninefold.store.database import Database
from ninefold.store.schema import conversations, entries, usage
from ninefold.store.scope import Page, Paging
from ninefold.transcript.entries import TOKENS
from ninefold.transcript.jsontext import Json

COUNTS = ("runs", *TOKENS)


def day_of(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def adding_usage(database: Database) -> Executable:
    adding = database.insert(usage)
    sums = {name: usage.c[name] + adding.excluded[name] for name in COUNTS}
    return adding.on_conflict_do_update(index_elements=["tenant", "day", "shard"], set_=sums)


def usage_row(tenant: str, shard: int, counts: Mapping[str, int]) -> Json:
    today = {"tenant": tenant, "day": day_of(time.time()), "shard": shard}
    return today | {name: counts.get(name, 0) for name in COUNTS}


@dataclass(frozen=True)
class Tally:
    """How many results (with a tool) or endings (with steps) were alike."""

    agent: str
    tool: str | None
    code: str | None
    steps: int | None
    number: int


@dataclass(frozen=True)
class Usage:
    database: Database
    tenant: str

    async def add(self, counts: Mapping[str, int]) -> None:
        async with self.database.transaction() as connection:
            await connection.execute(adding_usage(self.database), usage_row(self.tenant, 0, counts))

    async def days(self, paging: Paging) -> Page[Json]:
        query = select(usage.c.day, *(func.sum(usage.c[name]) for name in COUNTS))
        rows = await self.database.read(query.where(usage.c.tenant == self.tenant).group_by(usage.c.day))
        [before] = paging.position(str) or ["9"]
        days = [
            {"day": day} | dict(zip(COUNTS, map(int, counts), strict=True))
            for day, *counts in sorted(rows, reverse=True)
            if day < before
        ]
        return paging.cut(days, lambda each: [each["day"]])

    async def tally(self, since: float) -> list[Tally]:
        groups = (conversations.c.agent, entries.c.tool, entries.c.code, entries.c.steps)
        query = (
            select(*groups, func.count())
            .join_from(conversations, entries)
            .where(conversations.c.tenant == self.tenant, conversations.c.updated_at >= since)
            .where(entries.c.at >= since, entries.c.tool.is_not(None) | entries.c.steps.is_not(None))
            .group_by(*groups)
        )
        return [Tally(*row) for row in await self.database.read(query)]
