"""The answers of `/usage` and `/stats`."""

from dataclasses import dataclass, field

from ninefold.service.answers import LEFT_OUT, Date, Timestamp, Tokens


@dataclass(frozen=True)
class Day(Tokens):
    day: Date  # For a month, its first day.
    runs: int
    cost: str | None = None  # None if any part of it is unknown.
    known_cost: str | None = None  # The part that is known, if any is.
    own_key_cost: str | None = None  # What the tenant's own provider keys paid of the known part.
    agent: str | None = LEFT_OUT
    provider: str | None = LEFT_OUT
    model: str | None = LEFT_OUT


@dataclass(frozen=True)
class ToolStats:
    tool: str
    calls: int
    errors: dict[str, int]


@dataclass(frozen=True)
class RunStats:
    max_steps: int | None
    runs: int
    steps: dict[str, int]
    cut_off: dict[str, int]  # Those of `steps` that ended with `step_limit`.
    failures: dict[str, int]
    causes: dict[str, int]
    tools: list[ToolStats]


@dataclass(frozen=True)
class VariantStats(RunStats):
    variant: str


@dataclass(frozen=True)
class AgentStats(RunStats):
    agent: str
    # One for each definition, if a canary serves the agent or has done.
    variants: list[VariantStats] = field(default_factory=list)


@dataclass(frozen=True)
class Stats:
    since: Timestamp
    agents: list[AgentStats]
