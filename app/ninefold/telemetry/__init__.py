"""Logs, metrics and traces. Knows names and numbers, and nothing of how a run works."""

from dataclasses import dataclass

from ninefold.telemetry.logs import Logger
from ninefold.telemetry.metrics import Metrics
from ninefold.telemetry.traces import Traces


@dataclass(frozen=True)
class Telemetry:
    logger: Logger
    metrics: Metrics
    traces: Traces
