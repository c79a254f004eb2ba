"""What the logs and the metrics say about steps, calls, runs and the database."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import wraps
from typing import Concatenate, ParamSpec

from ninefold.agents.agent import Agent
from ninefold.loop.endings import CAUSES, FAILURES, ceiling_cause
from ninefold.provider import faults
from ninefold.runs.owned import OwnedRun
from ninefold.runs.views import is_degraded, messages_left_out
from ninefold.store.outages import REASONS, Unavailable
from ninefold.telemetry.logs import Logger
from ninefold.telemetry.metrics import Metrics
from ninefold.tools import results
from ninefold.tools.definition import UNKNOWN
from ninefold.tools.executor import STRATEGIES
from ninefold.transcript.entries import Entry
from ninefold.transcript.messages import Call
from ninefold.transcript.outgoing import REPAIRS

_TOKEN_KINDS = ("prompt", "completion", "cached")
_QUIET_SECONDS = 10

_More = ParamSpec("_More")
_Report = Callable[Concatenate[OwnedRun, _More], None]


def _harmless(report: _Report[_More]) -> _Report[_More]:
    """A fault in reporting must not reach the run."""

    @wraps(report)
    def guarded(owned: OwnedRun, /, *more: _More.args, **named: _More.kwargs) -> None:
        with owned.resources.telemetry.metrics.harmless():
            report(owned, *more, **named)

    return guarded


@dataclass
class DatabaseFaults:
    """Counts each fault of the database, and logs each reason at most once in a while."""

    log: Logger
    metrics: Metrics
    _quiet_until: dict[str, float] = field(default_factory=dict)

    def __call__(self, fault: Unavailable) -> None:
        if time.monotonic() >= self._quiet_until.get(fault.reason, 0):
            self._quiet_until[fault.reason] = time.monotonic() + _QUIET_SECONDS
            self.log.error(
                "database_unavailable", reason=fault.reason, detail=fault.detail, error=fault.__cause__
            )
        with self.metrics.harmless():
            self.metrics.database_errors.labels(fault.reason).inc()


def start_at_zero(metrics: Metrics, agents: Iterable[Agent]) -> None:
    """A series that first appears at 1 shows no increase, so an alert would miss the first incident."""
    for reason in REASONS:
        metrics.database_errors.labels(reason)
    for agent in agents:
        for cause in CAUSES:
            metrics.ceiling_causes.labels(agent.name, cause)
        metrics.step_ceiling.labels(agent.name).set(agent.config.max_steps)
        for metric in (metrics.run_steps, metrics.run_seconds, metrics.runs_active, metrics.runs_recovered):
            metric.labels(agent.name)
        for status, code in (("completed", ""), ("cancelled", ""), *(("failed", code) for code in FAILURES)):
            metrics.runs.labels(agent.name, status, code)
        for model in agent.models:
            metrics.steps.labels(agent.name, model.name)
            metrics.ceiling_hits.labels(agent.name, model.name)
            metrics.provider_seconds.labels(model.provider.name, model.name)
            for kind in _TOKEN_KINDS:
                metrics.tokens.labels(agent.name, model.name, kind)
            for code in faults.CODES:
                metrics.provider_errors.labels(model.provider.name, code)
            for repair in REPAIRS:
                metrics.repairs.labels(model.provider.name, repair)
        metrics.tool_calls.labels(agent.name, UNKNOWN)
        metrics.tool_errors.labels(agent.name, UNKNOWN, "unknown_tool")
        for tool in agent.tools:
            metrics.tool_calls.labels(agent.name, tool)
            metrics.repeated_calls.labels(agent.name, tool)
            for code in results.CODES:
                metrics.tool_errors.labels(agent.name, tool, code)
            for strategy in STRATEGIES:
                metrics.tool_recoveries.labels(agent.name, tool, strategy)


@_harmless
def report_active(owned: OwnedRun, change: int) -> None:
    owned.resources.telemetry.metrics.runs_active.labels(owned.conversation.agent).inc(change)


@_harmless
def report_takeover(owned: OwnedRun, recoveries: int) -> None:
    owned.logger.warning("run_recovered", recoveries=recoveries)
    owned.resources.telemetry.metrics.runs_recovered.labels(owned.conversation.agent).inc()


@_harmless
def report_step(owned: OwnedRun, step: Entry) -> None:
    metrics, agent, facts = owned.resources.telemetry.metrics, owned.conversation.agent, step.facts
    metrics.steps.labels(agent, facts["model"]).inc()
    for kind, count in zip(_TOKEN_KINDS, facts["usage"], strict=True):
        if count:
            metrics.tokens.labels(agent, facts["model"], kind).inc(count)
    for repair, count in facts.get("repairs", {}).items():
        metrics.repairs.labels(facts["provider"], repair).inc(count)
    owned.logger.info(
        "step_finished",
        step=len(owned.run.steps),
        model=facts["model"],
        seconds=facts["seconds"],
        fault=facts.get("fault"),
        repairs=facts.get("repairs"),
        content={"message": step.message},
    )


@_harmless
def report_recovery(owned: OwnedRun, tool: str, strategy: str) -> None:
    owned.resources.telemetry.metrics.tool_recoveries.labels(owned.conversation.agent, tool, strategy).inc()


@_harmless
def report_result(owned: OwnedRun, call: Call, entry: Entry, content: str) -> None:
    metrics, agent, facts = owned.resources.telemetry.metrics, owned.conversation.agent, entry.facts
    tool, outcome = facts["tool"], facts["outcome"]
    metrics.tool_calls.labels(agent, tool).inc()
    if "seconds" in facts:
        metrics.tool_seconds.labels(agent, tool).observe(facts["seconds"])
    if outcome != "ok":
        code = outcome if outcome in results.CODES else metrics.own_code(tool, outcome)
        metrics.tool_errors.labels(agent, tool, code).inc()
    if outcome == "repeated_call":
        metrics.repeated_calls.labels(agent, tool).inc()
    logger = owned.logger
    write = logger.info if outcome == "ok" else logger.error if "key" in facts else logger.warning
    write(
        "tool_call_finished",
        tool=tool,
        call_id=call.id and call.id[:64],
        outcome=outcome,
        seconds=facts.get("seconds"),
        idempotency_key=facts.get("key"),
        content={"name": call.name, "arguments": call.raw_arguments, "result": content},
    )


@_harmless
def report_run(owned: OwnedRun) -> None:
    metrics, agent, run = owned.resources.telemetry.metrics, owned.conversation.agent, owned.run
    code, cause, seconds = run.ending.get("code"), ceiling_cause(run), run.seconds_worked
    metrics.runs.labels(agent, run.status, code or "").inc()
    metrics.run_steps.labels(agent).observe(len(run.steps))
    metrics.run_seconds.labels(agent).observe(seconds)
    if code == "step_limit":
        model = run.steps[-1].facts["model"]
        metrics.ceiling_hits.labels(agent, model).inc()
        metrics.ceiling_causes.labels(agent, cause).inc()
        owned.logger.error("step_ceiling_hit", model=model, cause=cause, steps=len(run.steps))
    calls = [
        {"tool": entry.facts["tool"], "outcome": entry.facts["outcome"]}
        for entry in run.entries
        if entry.kind == "tool" and not entry.imported
    ]
    posted = [entry.message for entry in run.entries if entry.kind == "user" and not entry.imported]
    (owned.logger.error if code else owned.logger.info)(
        "run_finished",
        status=run.status,
        code=code,
        cause=cause,
        messages_left_out=messages_left_out(run),
        steps=len(run.steps),
        tool_calls=calls,
        repeats_refused=sum(call["outcome"] == "repeated_call" for call in calls),
        ceiling_hit=code == "step_limit",
        degraded=is_degraded(run),
        seconds=round(seconds, 3),
        **run.usage,
        content={"messages": posted},
    )
