"""Adds up a tenant's usage, and counts its runs and calls in the logs of its conversations."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, case, exists, func, literal_column, select

from ninefold.domain import codec
from ninefold.domain.entries import Prices, Tokens
from ninefold.store.conversations.rows import VARIANT
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import name_fact
from ninefold.store.db.schema import conversations, entries, usage_by_model
from ninefold.store.scope import not_before
from ninefold.store.tenants.usage import COUNTS, KIND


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


async def count_alike(database: Database, tenant: str, since: float) -> list[Tally]:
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


class UsageLine(NamedTuple):
    """What was used on one day in one way. The first release recorded no agent, provider or model."""

    day: str
    agent: str | None
    provider: str | None
    model: str | None
    prices: Prices | None
    own_key: bool
    runs: int
    tokens: Tokens

    @property
    def has_steps(self) -> bool:
        return bool(self.model) or any(self.tokens)


async def usage_lines(database: Database, tenant: str) -> list[UsageLine]:
    alike = [usage_by_model.c[name] for name in ("day", *KIND)]
    query = select(*alike, *(func.sum(usage_by_model.c[name]) for name in COUNTS)).group_by(*alike)
    rows = await database.report(tenant, query.where(usage_by_model.c.tenant == tenant), "usage")
    return [
        UsageLine(
            day,
            agent or None,
            provider or None,
            model or None,
            Prices(*prices.split()) if prices else None,
            bool(own_key),
            int(runs),
            Tokens(*map(int, tokens)),
        )
        for day, agent, provider, model, prices, own_key, runs, *tokens in rows
    ]
