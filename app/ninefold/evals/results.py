"""What came of each attempt, each case and the whole suite."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from ninefold.domain.entries import Tokens
from ninefold.domain.runs import total_tokens
from ninefold.evals.case_files import FiledCase
from ninefold.evals.transcript import Line, Objected
from ninefold.telemetry.secrets import Redactor


class Spent(NamedTuple):
    """One reply of a model, or the sum of many."""

    tokens: Tokens
    cost: str | None  # None if any part of it is unknown.


def total(items: Iterable[Spent]) -> Spent:
    spent = list(items)
    costs = [Decimal(each.cost) for each in spent if each.cost is not None]
    cost = f"{sum(costs, Decimal()).normalize():f}" if len(costs) == len(spent) else None
    return Spent(total_tokens([each.tokens for each in spent]), cost)


@dataclass(frozen=True)
class Failure:
    place: str  # The file and line of the check.
    turn: int | None  # None for a check on the whole conversation.
    check: str  # A key of the case; or "run", if the run itself failed.
    detail: str
    is_error: bool = False  # It says nothing about the agent: a provider, the judge or the customer failed.


@dataclass
class Attempt:
    failures: list[Failure] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    tracebacks: list[str] = field(default_factory=list)
    by_agent: list[Spent] = field(default_factory=list)
    by_others: list[Spent] = field(default_factory=list)  # The judge and the simulated customer.


@dataclass(frozen=True)
class CaseResult:
    filed: FiledCase
    attempts: list[Attempt]

    @property
    def failed(self) -> list[Attempt]:
        return [each for each in self.attempts if each.failures]

    @property
    def objected(self) -> list[Attempt]:
        """Those in which a reply check fired. They may well have passed, by the model's second try."""
        return [each for each in self.attempts if any(isinstance(line, Objected) for line in each.lines)]

    @property
    def passes(self) -> int:
        return len(self.attempts) - len(self.failed)

    @property
    def outcome(self) -> str:
        """`error`: no check was seen to fail, but not every attempt could be judged."""
        failures = [failure for each in self.attempts for failure in each.failures]
        return "passed" if not failures else "error" if all(each.is_error for each in failures) else "failed"

    @property
    def spent(self) -> Spent:
        return total(spent for each in self.attempts for spent in each.by_agent + each.by_others)


@dataclass(frozen=True)
class SuiteResult:
    cases: list[CaseResult]
    repeat: int
    is_live: bool
    redact: Redactor  # A report ends up in a log, so it must lose all that a log would.

    @property
    def attempts(self) -> list[Attempt]:
        return [attempt for case in self.cases for attempt in case.attempts]

    @property
    def passes(self) -> int:
        return sum(case.passes for case in self.cases)

    @property
    def cases_passed(self) -> int:
        """A case counts only if all of its attempts passed."""
        return sum(not case.failed for case in self.cases)

    @property
    def is_ok(self) -> bool:
        return self.cases_passed == len(self.cases)

    @property
    def spent(self) -> Spent:
        return total(case.spent for case in self.cases)

    @property
    def spent_by_others(self) -> Spent:
        return total(spent for attempt in self.attempts for spent in attempt.by_others)
