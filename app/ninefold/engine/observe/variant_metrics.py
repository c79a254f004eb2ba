"""The metrics that put a canary beside its agent. An agent without a canary has none of them."""

from collections.abc import Mapping

from ninefold.agents.agent import Agent
from ninefold.domain.runs import RunState
from ninefold.loop.endings import ENDINGS
from ninefold.telemetry.metrics import Metrics
from ninefold.tools.results import NO_FAULT


def start_variants_at_zero(metrics: Metrics, agent: Agent) -> None:
    for definition in agent.definitions if agent.canary else ():
        sides = agent.name, definition.name
        for metric in (metrics.variant_steps, metrics.variant_seconds, metrics.variant_handoffs):
            metric.labels(*sides)
        for status, code in ENDINGS:
            metrics.variant_runs.labels(*sides, status, code)
        for failed in ("true", "false"):
            metrics.variant_calls.labels(*sides, failed)
        for verdict in ("good", "bad"):
            metrics.variant_feedback.labels(*sides, verdict)


def count_run(metrics: Metrics, agents: Mapping[str, Agent], agent: str, run: RunState) -> None:
    if sides := variant_labels(agents, agent, run):
        metrics.variant_runs.labels(*sides, run.status, run.code or "").inc()
        metrics.variant_steps.labels(*sides).inc(len(run.steps))
        metrics.variant_seconds.labels(*sides).observe(run.seconds_worked)
        metrics.variant_handoffs.labels(*sides).inc(run.handed_off)
        for result in run.results:
            metrics.variant_calls.labels(*sides, "false" if result.outcome in NO_FAULT else "true").inc()


def variant_labels(agents: Mapping[str, Agent], agent: str, run: RunState) -> tuple[str, str] | None:
    if run.start.variant or (agent in agents and agents[agent].canary):
        return agent, run.variant(agent)
    return None
