"""The Prometheus metrics. Labels come from the configuration and from fixed codes, never from a model."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector

MAX_OWN_CODES = 20

_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
_WAITS = (10, 30, 60, 120, 300, 600, 1800, 3600, 14400, 86400)
_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30, 50)


_Labelled = TypeVar("_Labelled", Counter, Gauge, Histogram)


def _with_cached_labels(metric: _Labelled) -> _Labelled:
    """The library checks the labels and takes a lock each time, and a turn counts many things."""
    metric.labels = cache(metric.labels)  # type: ignore[method-assign]
    return metric


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.source: Callable[[], Iterable[Metric]] = self.own  # `workers.py` may put a sum in its place.
        self._own_codes: defaultdict[str, set[str]] = defaultdict(set)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return _with_cached_labels(Counter(f"agent_{name}_total", text, labels, registry=registry))

        def gauge(name: str, text: str) -> Gauge:
            return _with_cached_labels(Gauge(f"agent_{name}", text, ["agent"], registry=registry))

        def seconds(name: str, text: str, *labels: str) -> Histogram:
            made = Histogram(f"agent_{name}_seconds", text, labels, registry=registry, buckets=_SECONDS)
            return _with_cached_labels(made)

        self.steps = counter("steps", "Model calls that gave a reply.", "agent", "model")
        self.ceiling_hits = counter("step_ceiling_hits", "Runs stopped at the ceiling.", "agent", "model")
        self.ceiling_causes = counter("step_ceiling_causes", "The same runs, by cause.", "agent", "cause")
        self.step_ceiling = gauge("step_ceiling", "The configured max_steps.")
        self.run_steps = Histogram(
            "agent_run_steps", "Steps in a run.", ["agent"], registry=registry, buckets=_STEPS
        )
        self.run_seconds = seconds("run_duration", "Work in a run, without waits for approval.", "agent")
        self.runs_active = gauge("runs_active", "Runs that this replica is driving.")
        self.runs_recovered = counter("runs_recovered", "Runs taken over from a silent owner.", "agent")
        self.runs = counter("runs", "Runs that ended.", "agent", "status", "code")
        self.tool_calls = counter("tool_calls", "Calls that a model made, run or refused.", "agent", "tool")
        self.repeated_calls = counter("repeated_calls", "Calls refused as repeats.", "agent", "tool")
        self.tool_seconds = seconds("tool_duration", "Time in a tool, retries included.", "agent", "tool")
        self.tool_errors = counter("tool_errors", "Calls that did not end ok.", "agent", "tool", "code")
        self.tool_recoveries = counter(
            "tool_recoveries", "Uses of a recovery strategy.", "agent", "tool", "strategy"
        )
        self.cap_hits = counter("cap_hits", "Writes that would have passed a cap.", "agent", "cap", "action")
        self.rule_verdicts = counter("rule_verdicts", "What rules said of calls.", "agent", "rule", "verdict")
        self.reply_checks = counter(
            "reply_checks", "Texts that a check or a reply rule objected to.", "agent", "check", "verdict"
        )
        self.reconcile_tries = counter(
            "reconcile_tries", "Tries to settle an unknown outcome.", "agent", "tool", "verdict"
        )
        self.unsettled_writes = counter(
            "unsettled_writes", "Unknown outcomes that staff must resolve.", "agent", "tool"
        )
        self.handoffs = counter("handoffs", "Conversations given to staff.", "agent", "cause")
        self.waiting_messages = counter(
            "waiting_messages", "Users' messages that started no run at once.", "agent", "status"
        )
        self.summaries = counter("summaries", "Tries to summarise older turns.", "agent", "outcome")
        self.feedback = counter("feedback", "Verdicts on answers.", "agent", "verdict")
        self.outcomes = counter("outcomes", "Conversations that settled.", "agent", "variant", "outcome")
        self.staff_wait_seconds = Histogram(
            "agent_staff_wait_seconds", "First waits for staff.", ["agent"], registry=registry, buckets=_WAITS
        )
        self.topic_labels = counter("topic_labels", "Tries to label a conversation.", "agent", "outcome")
        self.searches = counter("article_searches", "Agents' searches of articles.", "outcome")
        self.index_builds = counter("article_index_builds", "Tenants' indexes that were built anew.")
        self.embedded = counter("embedded_passages", "Passages that were to be embedded.", "outcome")
        # Only an agent with a canary has these. They split some of the counts above by definition.
        sides = ("agent", "variant")
        self.variant_runs = counter("variant_runs", "Runs that ended.", *sides, "status", "code")
        self.variant_steps = counter("variant_steps", "Steps of the runs that ended.", *sides)
        self.variant_seconds = seconds("variant_run_duration", "Work in a run.", *sides)
        self.variant_calls = counter("variant_tool_calls", "Their calls.", *sides, "failed")
        self.variant_handoffs = counter("variant_handoffs", "Runs that ended in a handoff.", *sides)
        self.variant_feedback = counter("variant_feedback", "Verdicts on answers.", *sides, "verdict")
        self.webhook_tries = counter("webhook_deliveries", "Tries to deliver an event.", "webhook", "outcome")
        self.webhook_pauses = counter("webhook_pauses", "Answers that paused a webhook for long.", "webhook")
        self.incoming = counter("channel_incoming", "Messages that came by a channel.", "kind", "outcome")
        self.outgoing = counter("channel_outgoing", "Tries to send by a channel.", "kind", "outcome")
        self.undelivered = counter("channel_undelivered", "Messages that did not arrive.", "kind", "reason")
        self.provider_errors = counter("provider_errors", "Failed provider attempts.", "provider", "code")
        self.tenant_key_errors = counter(
            "tenant_key_errors", "Attempts that failed for a tenant's own key.", "provider", "code"
        )
        self.provider_seconds = seconds("provider_duration", "One provider attempt.", "provider", "model")
        self.tokens = counter("tokens", "Tokens, as the provider reports them.", "agent", "model", "kind")
        self.cost = counter(
            "cost", "What runs' steps cost, where that is known.", "agent", "variant", "model"
        )
        self.repairs = counter(
            "transcript_repairs", "Repairs in requests that were sent.", "provider", "kind"
        )
        self.database_errors = counter("database_errors", "Uses of the database that failed.", "reason")
        self.requests_refused = counter("requests_refused", "Requests refused at a limit.", "code")
        self.telemetry_faults = counter("telemetry_faults", "Records that were lost.", "kind")
        for kind in ("log", "metric", "trace"):
            self.telemetry_faults.labels(kind)

    def collect(self) -> Iterable[Metric]:
        return self.source()

    def own(self) -> Iterator[Metric]:
        """This process's: all but the `_created` series, which would double their number.

        The library can leave them out too, but only for the whole process, which may be a host's.
        """
        for metric in self.registry.collect():
            metric.samples = [each for each in metric.samples if not each.name.endswith("_created")]
            yield metric

    def lost(self, kind: str) -> None:
        with suppress(Exception):
            self.telemetry_faults.labels(kind).inc()

    @contextmanager
    def harmless(self, kind: str = "metric") -> Iterator[None]:
        """For code that only reports: its fault is counted, and goes no further."""
        try:
            yield
        except Exception:
            self.lost(kind)

    def own_code(self, tool: str, code: str) -> str:
        """The label for a code that a tool chose: itself, until the tool has used too many."""
        known = self._own_codes[tool]
        if len(known) < MAX_OWN_CODES:
            known.add(code)
        return code if code in known else "other"
