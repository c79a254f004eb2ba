"""The answer of a replay."""

from dataclasses import dataclass
from typing import Any, Literal

from ninefold.domain.jsontext import Json
from ninefold.service.answers import LEFT_OUT, Tokens


@dataclass(frozen=True)
class ReplayedStep:
    step: int
    verdict: str
    # These are hashes of the request when verifying, and the model's decisions in a rerun.
    recorded: Json | str | None = LEFT_OUT
    replayed: Json | str | None = LEFT_OUT
    code: str | None = LEFT_OUT
    detail: str | None = LEFT_OUT
    # In a backtest of rules, each call that has a rule is a step.
    rule: str | None = LEFT_OUT  # The one that decided.
    rules: dict[str, str] = LEFT_OUT  # Each one's own verdict.
    call_id: str | None = LEFT_OUT
    tool: str = LEFT_OUT
    arguments: Any = LEFT_OUT
    outcome: str | None = LEFT_OUT  # What became of it at the time. None if it is open or imported.
    run_id: str = LEFT_OUT
    not_compared: list[str] = LEFT_OUT  # What changed and did not count: "reply", or "TOOL.NAME".
    # In a backtest of checks, each of the assistant's messages that has text is a step.
    text: str = LEFT_OUT
    check: str | None = LEFT_OUT  # The first that would stop it.


@dataclass(frozen=True)
class RunWith:
    agent: str  # The definition, which may be a canary.
    model: str
    instructions_version: int | None  # Of the tenant's own text. None if no stored version was used.
    drafts: list[str]  # Which of "instructions" and "tenant_instructions" the request replaced.
    judge_model: str | None


@dataclass(frozen=True)
class Replay:
    mode: Literal["verify", "rerun", "rules", "checks"]
    ok: bool
    steps: list[ReplayedStep]
    usage: Tokens | None = LEFT_OUT
    cost: str | None = LEFT_OUT
    not_compared: list[str] = LEFT_OUT  # Sentences that say what a rerun does not prove.
    run_with: RunWith = LEFT_OUT  # In a rerun.
    summaries: list[ReplayedStep] = LEFT_OUT  # When verifying. Each has the number of the step after it.
