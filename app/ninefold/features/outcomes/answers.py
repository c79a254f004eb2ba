"""The answer of `GET /outcomes`."""

from dataclasses import dataclass

from ninefold.service.answers import LEFT_OUT, Date


@dataclass(frozen=True, kw_only=True)
class OutcomeCounts:
    # It has the one of these five that was asked for.
    day: Date = LEFT_OUT
    topic: str | None = LEFT_OUT
    agent: str = LEFT_OUT
    variant: str = LEFT_OUT
    channel: str | None = LEFT_OUT

    open: int
    confirmed: int
    assumed: int
    handed_off: int
    unresolved: int
    runs: int
    cost: str | None  # None if any part of it is unknown.
    costs: dict[str, str | None]  # By outcome.
    median_wait_seconds: float | None
    # How many conversations had each of these.
    wait_for_staff: int
    stopped_reply: int
    knowledge_gap: int


@dataclass(frozen=True)
class Outcomes:
    items: list[OutcomeCounts]
    next: str | None
    total: OutcomeCounts  # Of this page's items.
    uncounted: int  # How many of the tenant's conversations have not been read yet, as after an upgrade.
