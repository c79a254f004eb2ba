"""Folds the store's counts into the health of each agent."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ninefold.agents.agent import Agent
from ninefold.loop.endings import CAUSES
from ninefold.service import answers
from ninefold.store.tenants.usage import Tally
from ninefold.tools.results import NO_ERROR


def agent_stats(tally: list[Tally], agents: Mapping[str, Agent]) -> list[answers.AgentStats]:
    names = sorted({*agents, *(row.agent for row in tally)})
    return [_one(name, agents.get(name), [row for row in tally if row.agent == name]) for name in names]


def _one(name: str, agent: Agent | None, tally: list[Tally]) -> answers.AgentStats:
    steps: Counter[int] = Counter()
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
    return answers.AgentStats(
        agent=name,
        max_steps=agent.config.max_steps if agent else None,
        runs=steps.total(),
        steps={str(count): steps[count] for count in sorted(steps)},
        failures=dict(failures.most_common()),
        causes=causes,
        tools=[
            answers.ToolStats(
                tool, codes.total(), {c: n for c, n in codes.most_common() if c not in NO_ERROR}
            )
            for tool, codes in sorted(outcomes.items())
        ],
    )
