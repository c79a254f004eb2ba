"""Starts each series of the metrics at zero, for every label that the configuration can give it."""

from collections.abc import Iterable
from typing import get_args

from ninefold.agents.agent import Agent
from ninefold.domain.entries import HandoffCause, RuleVerdict
from ninefold.engine.observe.instrumentation import TOKEN_KINDS, ReconcileVerdict
from ninefold.engine.observe.variant_metrics import start_variants_at_zero
from ninefold.loop.endings import CAUSES, ENDINGS
from ninefold.prompt.outgoing import REPAIRS
from ninefold.providers import faults
from ninefold.store.db.outages import REASONS
from ninefold.telemetry.metrics import Metrics
from ninefold.tools import results
from ninefold.tools.definition import UNKNOWN
from ninefold.tools.executor import STRATEGIES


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
        for status, code in ENDINGS:
            metrics.runs.labels(agent.name, status, code)
        for definition in agent.definitions:
            _start_work_at_zero(metrics, agent.name, definition)
            _start_money_at_zero(metrics, agent.name, definition)
        start_variants_at_zero(metrics, agent)
        for handoff_cause in get_args(HandoffCause):
            metrics.handoffs.labels(agent.name, handoff_cause)
        for status in ("queued", "with_staff"):
            metrics.waiting_messages.labels(agent.name, status)
        for outcome in ("ok", "failed"):
            metrics.summaries.labels(agent.name, outcome)
        for verdict in ("good", "bad"):
            metrics.feedback.labels(agent.name, verdict)


def _start_work_at_zero(metrics: Metrics, name: str, definition: Agent) -> None:
    for model in definition.models:
        metrics.steps.labels(name, model.name)
        metrics.ceiling_hits.labels(name, model.name)
        metrics.provider_seconds.labels(model.provider.recipient.provider, model.name)
        if model.name in model.prices:
            metrics.cost.labels(name, definition.name, model.name)
        for kind in TOKEN_KINDS:
            metrics.tokens.labels(name, model.name, kind)
        for code in faults.CODES:
            metrics.provider_errors.labels(model.provider.recipient.provider, code)
        for code in faults.KEY_CODES:
            metrics.tenant_key_errors.labels(model.provider.recipient.provider, code)
        for repair in REPAIRS:
            metrics.repairs.labels(model.provider.recipient.provider, repair)
    rules = {each.name: "observe" if each.only_observes else "enforce" for each in definition.reply_rules}
    for check, mode in (*definition.checks.items(), *rules.items()):
        metrics.reply_checks.labels(name, check, "stopped" if mode == "enforce" else "would_stop")
    for rule in rules:
        metrics.rule_verdicts.labels(name, rule, "failed")
    metrics.tool_calls.labels(name, UNKNOWN)
    metrics.tool_errors.labels(name, UNKNOWN, "unknown_tool")
    for tool in (*definition.tools, *(each.name for each in definition.feature_tools)):
        metrics.tool_calls.labels(name, tool)
        metrics.repeated_calls.labels(name, tool)
        for code in results.CODES:
            metrics.tool_errors.labels(name, tool, code)
        for strategy in STRATEGIES:
            metrics.tool_recoveries.labels(name, tool, strategy)


def _start_money_at_zero(metrics: Metrics, name: str, definition: Agent) -> None:
    for tool in definition.tools.values():
        if not tool.is_read:
            metrics.unsettled_writes.labels(name, tool.name)
        for verdict in get_args(ReconcileVerdict) if tool.reconcile else ():
            metrics.reconcile_tries.labels(name, tool.name, verdict)
        for cap_name, cap in definition.caps.get(tool.name, {}).items():
            metrics.cap_hits.labels(name, cap_name, "denied" if cap.over == "deny" else "asked")
        for rule in definition.rules.get(tool.name, ()):
            for verdict in get_args(RuleVerdict):
                metrics.rule_verdicts.labels(name, rule.name, verdict)
