"""Folds the store's counts into the health of each agent."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from ninefold import clock
from ninefold.agents.agent import Agent
from ninefold.agents.config import Config
from ninefold.engine.resources import Resources
from ninefold.features.reports import answers
from ninefold.features.reports.store.tallies import Tally, add_tallies, count_alike
from ninefold.ids import timestamp
from ninefold.loop.endings import CAUSES
from ninefold.settings import Settings
from ninefold.store.db.database import Database
from ninefold.store.reports.reader import ReportTable
from ninefold.tools.results import NO_FAULT

_WEEK = 7 * 86400


@asynccontextmanager
async def start(_: Settings, __: Config, resources: Resources) -> AsyncIterator[None]:
    resources.reports.tables.append(ReportTable(add_tallies))
    yield


async def stats(
    database: Database, tenant: str, agents: Mapping[str, Agent], since: float | None, variant: str | None
) -> answers.Stats:
    # The default is to the minute, so that requests that wait together can share an answer.
    start = (clock.now() - _WEEK) // 60 * 60 if since is None else max(since, 0)
    counts = await count_alike(database, tenant, start)
    return answers.Stats(timestamp(min(start, clock.now())), _by_agent(counts, agents, variant))


def _by_agent(
    tally: list[Tally], agents: Mapping[str, Agent], variant: str | None
) -> list[answers.AgentStats]:
    """With a `variant`, only what that definition served is counted."""
    tally = [row for row in tally if variant in (None, row.variant)]
    found = []
    for name in sorted({*agents, *(row.agent for row in tally)}):
        rows = [row for row in tally if row.agent == name]
        definitions = {each.name: each for each in agents[name].definitions} if name in agents else {}
        names = {*definitions, *(row.variant for row in rows)}
        variants = []
        for each in sorted(names, key=lambda each: (each != name, each)):
            if names != {name} and variant in (None, each):
                figures = _figures(definitions.get(each), [row for row in rows if row.variant == each])
                variants.append(answers.VariantStats(**vars(figures), variant=each))
        figures = _figures(definitions.get(variant or name, agents.get(name)), rows)
        found.append(answers.AgentStats(**vars(figures), agent=name, variants=variants))
    return found


def _figures(agent: Agent | None, tally: list[Tally]) -> answers.RunStats:
    steps: Counter[int] = Counter()
    cut_off: Counter[int] = Counter()
    failures: Counter[str] = Counter()
    causes: dict[str, int] = dict.fromkeys(CAUSES, 0)
    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in tally:
        if row.tool is not None:
            outcomes[row.tool][row.code or "ok"] += row.number
            continue
        steps[row.steps or 0] += row.number
        if row.code:
            failures[row.code] += row.number
        if row.cause:
            causes[row.cause] += row.number
            cut_off[row.steps or 0] += row.number
    return answers.RunStats(
        max_steps=agent.config.max_steps if agent else None,
        runs=steps.total(),
        steps={str(count): steps[count] for count in sorted(steps)},
        cut_off={str(count): cut_off[count] for count in sorted(cut_off)},
        failures=dict(failures.most_common()),
        causes=causes,
        tools=[
            answers.ToolStats(
                tool, codes.total(), {c: n for c, n in codes.most_common() if c not in NO_FAULT}
            )
            for tool, codes in sorted(outcomes.items())
        ],
    )
