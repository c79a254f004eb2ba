"""Adds a tenant's usage up, by day or by month, and by agent or by model."""

from collections import defaultdict
from typing import Literal

from ninefold.domain.cost import total_cost
from ninefold.domain.runs import total_tokens
from ninefold.features.reports import answers
from ninefold.features.reports.store.usage import UsageLine, usage_lines
from ninefold.store.db.database import Database
from ninefold.store.paging import Page, Paging

By = Literal["agent", "model"]
Period = Literal["day", "month"]

_FIELDS: dict[By | None, tuple[str, ...]] = {None: (), "agent": ("agent",), "model": ("provider", "model")}


async def usage_page(
    database: Database, tenant: str, paging: Paging, by: By | None, period: Period
) -> Page[answers.Day]:
    """The newest period comes first. Inside a period, the order is by name."""
    fields = _FIELDS[by]
    after = paging.position(*[str] * (1 + len(fields)))
    groups: defaultdict[tuple[str, ...], list[UsageLine]] = defaultdict(list)
    for line in await usage_lines(database, tenant):
        if line.has_steps or by != "model":
            day = line.day if period == "day" else f"{line.day[:7]}-01"
            groups[day, *(getattr(line, name) or "" for name in fields)].append(line)
    keys = sorted(sorted(groups), key=lambda key: key[0], reverse=True)
    if after:
        keys = [key for key in keys if key[0] < after[0] or (key[0] == after[0] and list(key) > after)]
    return paging.cut(keys, list).map(lambda key: _item(key[0], groups[key], fields))


def _item(day: str, lines: list[UsageLine], fields: tuple[str, ...]) -> answers.Day:
    priced = [(line.tokens, line.prices, line.own_key) for line in lines if line.prices]
    known = total_cost((tokens, prices) for tokens, prices, _ in priced) if priced else None
    return answers.Day(
        *total_tokens([line.tokens for line in lines]),
        day=day,
        runs=sum(line.runs for line in lines),
        cost=known if all(line.prices for line in lines if line.has_steps) else None,
        known_cost=known,
        own_key_cost=known and total_cost((tokens, prices) for tokens, prices, is_own in priced if is_own),
        **{name: getattr(lines[0], name) for name in fields},
    )
