"""Reads a tenant's usage, added up for each day."""

from typing import NamedTuple

from sqlalchemy import func, select

from ninefold.domain.entries import Prices, Tokens
from ninefold.store.db.database import Database
from ninefold.store.db.schema import usage_by_model
from ninefold.store.tenants.usage import COUNTS, KIND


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
