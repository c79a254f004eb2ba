"""What the logs and the metrics say about steps, calls, runs and the database."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import wraps
from typing import Concatenate, Literal, ParamSpec

from ninefold import clock
from ninefold.domain.conversation import Conversation
from ninefold.domain.cost import cost_of_steps
from ninefold.domain.entries import (
    ApprovalRequested,
    CallResult,
    Entry,
    HandoffEnded,
    HandoffStarted,
    Step,
    UserMessage,
)
from ninefold.domain.messages import Call
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.observe.variant_metrics import count_run
from ninefold.loop.endings import ceiling_cause
from ninefold.prompt.notes import RULE_CRASHED
from ninefold.store.db.outages import Unavailable
from ninefold.telemetry import Telemetry
from ninefold.telemetry.logs import Logger
from ninefold.telemetry.metrics import Metrics
from ninefold.tools import results

ReconcileVerdict = Literal["happened", "not_happened", "undecided", "failed", "disagreed"]

TOKEN_KINDS = ("prompt", "completion", "cached")
_QUIET_SECONDS = 10

_More = ParamSpec("_More")
_Report = Callable[Concatenate[LeasedRun, _More], None]


def _harmless(report: _Report[_More]) -> _Report[_More]:
    """A fault in reporting must not reach the run."""

    @wraps(report)
    def guarded(leased: LeasedRun, /, *more: _More.args, **named: _More.kwargs) -> None:
        try:
            report(leased, *more, **named)
        except Exception:
            leased.resources.telemetry.metrics.lost("metric")

    return guarded


@dataclass
class DatabaseFaults:
    """Counts each fault of the database, and logs each reason at most once in a while."""

    logger: Logger
    metrics: Metrics
    _quiet_until: dict[str, float] = field(default_factory=dict)

    def __call__(self, fault: Unavailable) -> None:
        if clock.monotonic() >= self._quiet_until.get(fault.reason, 0):
            self._quiet_until[fault.reason] = clock.monotonic() + _QUIET_SECONDS
            self.logger.error(
                "database_unavailable", reason=fault.reason, detail=fault.detail, error=fault.__cause__
            )
        with self.metrics.harmless():
            self.metrics.database_errors.labels(fault.reason).inc()


@_harmless
def report_active(leased: LeasedRun, change: int) -> None:
    leased.resources.telemetry.metrics.runs_active.labels(leased.conversation.agent).inc(change)


@_harmless
def report_takeover(leased: LeasedRun, recoveries: int) -> None:
    leased.logger.warning("run_recovered", recoveries=recoveries)
    leased.resources.telemetry.metrics.runs_recovered.labels(leased.conversation.agent).inc()


def count_tokens(metrics: Metrics, agent: str, variant: str, step: Step) -> None:
    model = step.request.model
    for kind, count in zip(TOKEN_KINDS, step.usage, strict=True):
        if count:
            metrics.tokens.labels(agent, model, kind).inc(count)
    if cost := cost_of_steps([step]):
        metrics.cost.labels(agent, variant, model).inc(float(cost))


@_harmless
def report_step(leased: LeasedRun, step: Step) -> None:
    metrics, agent, request = leased.resources.telemetry.metrics, leased.conversation.agent, step.request
    metrics.steps.labels(agent, request.model).inc()
    count_tokens(metrics, agent, leased.variant, step)
    for repair, count in request.repairs.items():
        metrics.repairs.labels(request.recipient.provider, repair).inc(count)
    for check, verdict, detail in step.checks:
        metrics.reply_checks.labels(agent, check, verdict).inc()
        if detail == RULE_CRASHED:
            metrics.rule_verdicts.labels(agent, check, "failed").inc()
        leased.logger.warning("reply_check", check=check, verdict=verdict, content={"detail": detail})
    leased.logger.info(
        "step_finished",
        step=len(leased.run.steps),
        model=request.model,
        seconds=step.seconds,
        fault=step.fault,
        repairs=request.repairs or None,
        content={"message": step.message},
    )


@_harmless
def report_recovery(leased: LeasedRun, tool: str, strategy: str) -> None:
    leased.resources.telemetry.metrics.tool_recoveries.labels(leased.conversation.agent, tool, strategy).inc()


@_harmless
def report_approval(leased: LeasedRun, request: ApprovalRequested) -> None:
    for cap in request.caps:
        leased.resources.telemetry.metrics.cap_hits.labels(leased.conversation.agent, cap, "asked").inc()
    leased.logger.info(
        "approval_requested", tool=request.tool, approver=request.approver, caps=list(request.caps) or None
    )


@_harmless
def report_result(leased: LeasedRun, call: Call, entry: CallResult, content: str) -> None:
    metrics, agent = leased.resources.telemetry.metrics, leased.conversation.agent
    tool, outcome = entry.tool, entry.outcome
    metrics.tool_calls.labels(agent, tool).inc()
    if entry.seconds is not None:
        metrics.tool_seconds.labels(agent, tool).observe(entry.seconds)
    if outcome not in results.NO_FAULT:
        code = outcome if outcome in results.CODES else metrics.own_code(tool, outcome)
        metrics.tool_errors.labels(agent, tool, code).inc()
    if outcome == "repeated_call":
        metrics.repeated_calls.labels(agent, tool).inc()
    for cap in entry.over_caps:
        metrics.cap_hits.labels(agent, cap, "denied").inc()
    for rule, verdict in (entry.rules or {}).items():
        metrics.rule_verdicts.labels(agent, rule, verdict).inc()
    if entry.ran == "unknown" and not leased.resources.reconciling_tool(leased.variant, tool):
        metrics.unsettled_writes.labels(agent, tool).inc()
    logger = leased.logger
    write = logger.error if entry.idempotency_key else logger.warning
    if outcome in results.NO_FAULT:
        write = logger.info
    write(
        "tool_call_finished",
        tool=tool,
        call_id=call.id and call.id[:64],
        outcome=outcome,
        seconds=entry.seconds,
        idempotency_key=entry.idempotency_key,
        rules=entry.rules,
        caps=entry.over_caps or None,
        content={"name": call.name, "arguments": call.raw_arguments, "result": content},
    )


@_harmless
def report_run(leased: LeasedRun) -> None:
    metrics, agent, run = leased.resources.telemetry.metrics, leased.conversation.agent, leased.run
    code, cause, seconds = run.code, ceiling_cause(run), run.seconds_worked
    metrics.runs.labels(agent, run.status, code or "").inc()
    metrics.run_steps.labels(agent).observe(len(run.steps))
    metrics.run_seconds.labels(agent).observe(seconds)
    count_run(metrics, leased.resources.agents, agent, run)
    if code == "step_limit":
        model = run.steps[-1].reply.request.model
        metrics.ceiling_hits.labels(agent, model).inc()
        metrics.ceiling_causes.labels(agent, cause).inc()
        leased.logger.error("step_ceiling_hit", model=model, cause=cause, steps=len(run.steps))
    if run.handed_off and leased.state.handoff:
        report_handler(leased.resources.telemetry, leased.conversation, [leased.state.handoff])
    calls = [{"tool": result.tool, "outcome": result.outcome} for result in run.results]
    posted = [entry.message for entry in run.posted if isinstance(entry, UserMessage)]
    (leased.logger.error if code else leased.logger.info)(
        "run_finished",
        status=run.status,
        code=code,
        cause=cause,
        messages_left_out=run.messages_left_out,
        steps=len(run.steps),
        tool_calls=calls,
        repeats_refused=sum(call["outcome"] == "repeated_call" for call in calls),
        ceiling_hit=code == "step_limit",
        degraded=run.is_degraded,
        seconds=round(seconds, 3),
        **run.usage._asdict(),
        cost=run.cost,
        instructions_version=run.start.instructions_version,
        content={"messages": posted},
    )


def report_handler(telemetry: Telemetry, conversation: Conversation, stored: Iterable[Entry]) -> None:
    """Reports those of the entries that hand a conversation off or give it back."""
    agent = conversation.agent
    logger = telemetry.logger.bind(tenant=conversation.tenant, agent=agent, conversation_id=conversation.id)
    for entry in stored:
        if isinstance(entry, HandoffEnded):
            logger.info("handoff_ended", key_id=entry.actor.id)
        elif isinstance(entry, HandoffStarted):
            logger.info(
                "handoff_started", cause=entry.cause, code=entry.code, content={"reason": entry.reason}
            )
            with telemetry.metrics.harmless():
                telemetry.metrics.handoffs.labels(agent, entry.cause).inc()
