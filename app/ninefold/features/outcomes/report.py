"""Adds the stored sums up into the items of `GET /outcomes`."""

from bisect import bisect_right
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import accumulate
from typing import Literal, get_args

from ninefold.domain.entries import Outcome
from ninefold.domain.jsontext import Json
from ninefold.features.outcomes import answers
from ninefold.features.outcomes.counting import COST_PLACES
from ninefold.features.outcomes.store.sums import OutcomeCounts, Sums
from ninefold.ids import day_of
from ninefold.store.paging import Page, Paging
from ninefold.store.reports.totals import DAY

By = Literal["day", "topic", "agent", "variant", "channel"]


async def outcomes_page(
    counts: OutcomeCounts, by: By, since: float, until: float, agent: str | None, paging: Paging
) -> answers.Outcomes:
    """Days come newest first, and the other keys by name."""
    if by == "day":
        [before] = paging.position(int) or [until / DAY]
        until = min(until, max(before, 0) * DAY)
        since, has_more = await _last_days(counts, since, until, paging.limit)
    groups = defaultdict[str | int, list[Sums]](list)
    for sums in await counts.sums(by, since, until, agent):
        groups[sums.key].append(sums)
    if by == "day":
        page = Page(sorted(groups, reverse=True), paging.after([int(since // DAY)]) if has_more else None)
    else:
        page = paging.by_name(list(groups), lambda key: f"={key}")
    items = [
        _item(groups[key], {by: day_of(int(key) * DAY) if by == "day" else key or None}) for key in page.items
    ]
    total = _item([sums for key in page.items for sums in groups[key]], {})
    return answers.Outcomes(items, page.next, total, await counts.unread())


async def _last_days(counts: OutcomeCounts, since: float, until: float, most: int) -> tuple[float, bool]:
    """Where a page of so many days begins, and whether any is left before that."""
    days = await counts.days(since, until, most + 1)
    return (days[most - 1], True) if len(days) > most else (since, False)


def _item(group: list[Sums], key: dict[str, object]) -> answers.OutcomeCounts:
    outcomes = {name: [each for each in group if each.outcome == name] for name in get_args(Outcome)}
    fields: Json = key | {name: sum(each.amount for each in its) for name, its in outcomes.items()}
    waited = [each for each in group if each.wait_class >= 0]
    return answers.OutcomeCounts(
        **fields,
        runs=sum(each.runs for each in group),
        cost=_cost(group),
        costs={name: _cost(its) for name, its in outcomes.items()},
        median_wait_seconds=_median_seconds(waited),
        wait_for_staff=sum(each.amount for each in waited),
        stopped_reply=sum(each.stopped for each in group),
        knowledge_gap=sum(each.gaps for each in group),
    )


def _cost(group: list[Sums]) -> str | None:
    known = f"{Decimal(sum(each.cost for each in group)).scaleb(-COST_PLACES).normalize():f}"
    return None if any(each.unpriced for each in group) else known


def _median_seconds(waited: list[Sums]) -> float | None:
    """Each wait is taken as the mean of its class, which is within a tenth of it."""
    amounts, totals = Counter[int](), Counter[int]()
    for each in waited:
        amounts[each.wait_class] += each.amount
        totals[each.wait_class] += each.wait_ms
    classes, count = sorted(amounts), amounts.total()
    ends = list(accumulate(amounts[each] for each in classes))
    middle = [classes[bisect_right(ends, place)] for place in ((count - 1) // 2, count // 2) if count]
    return round(sum(totals[each] / amounts[each] for each in middle) / 2000, 3) if count else None
