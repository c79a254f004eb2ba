"""Which conversations a list holds, and which of their runs or calls put them there."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Select, and_, false, literal, literal_column, or_, select

from ninefold.domain import codec
from ninefold.domain.entries import ACTIVE
from ninefold.store.conversations.rows import VARIANT
from ninefold.store.db.schema import FROM_USER, conversations, entries, feedback, outcomes
from ninefold.store.paging import not_before
from ninefold.store.reports.search import has_words
from ninefold.store.scope import Scope

ITS_ENTRY = entries.c.conversation == conversations.c.number
ENDS_IN_FAILURE = (entries.c.kind == codec.RUN_ENDED) & entries.c.code.is_not(None)
NONE = "(none)"  # As a filter's `topic` or `channel`, it finds those that have none.

Had = Literal["wait_for_staff", "stopped_reply", "knowledge_gap"]
_HAD = {
    "wait_for_staff": outcomes.c.wait_class >= 0,
    "stopped_reply": outcomes.c.stopped > 0,
    "knowledge_gap": outcomes.c.gaps > 0,
}


@dataclass(frozen=True)
class Filter:
    id: str | None = None
    user: str | None = None
    agent: str | None = None
    status: str | None = None
    code: str | None = None
    tool: str | None = None
    tool_code: str | None = None
    since: float | None = None
    handler: str | None = None
    feedback: str | None = None
    variant: str | None = None
    check: str | None = None
    external_id: str | None = None
    channel: str | None = None
    any_failed: bool = False
    # With this, runs and calls are chosen as `GET /stats` counts them.
    ended_since: float | None = None
    # And with these, conversations are chosen as `GET /outcomes` counts them.
    started_since: float | None = None
    started_until: float | None = None
    outcome: str | None = None
    topic: str | None = None
    last_variant: str | None = None
    had: Had | None = None
    words: tuple[str, ...] | None = None  # A search without any finds nothing.

    @property
    def has_own_index(self) -> bool:
        """One on the conversations themselves leads to few enough, or to just those that are asked for."""
        if self.id or self.user or self.external_id or self.status in ACTIVE or self.handler == "staff":
            return True
        return not (self.label or self.words or self.matching is not None or self.changed_since is not None)

    @property
    def needs_reader(self) -> bool:
        """It finds a conversation only once the log reader has been through it."""
        return any((self.outcome, self.topic, self.last_variant, self.had, self.words))

    @property
    def label(self) -> str | None:
        """Of the labels that every match must have, the one that is likely to be the rarest."""
        error = None if self.tool_code == "ok" else self.tool_code
        rarest_first = {
            "check": self.check,
            "call": self.tool and error and f"{self.tool} {error}",
            "tool_code": error,
            "code": self.code,
            "failed": (self.any_failed or self.status == "failed") and "run",
            "had": self.had,
            "feedback": self.feedback,
            "topic": None if self.topic == NONE else self.topic,
            "outcome": self.outcome,
            "channel": None if self.channel == NONE else self.channel,
            "tool": self.tool,
            "variant": self.variant or self.last_variant,
            "agent": self.agent,
        }
        return next((f"{name} {value}" for name, value in rarest_first.items() if value), None)

    @property
    def changed_since(self) -> float | None:
        return max((each for each in (self.since, self.ended_since) if each is not None), default=None)

    @property
    def matching(self) -> ColumnElement[bool] | None:
        """The entries that are asked for, if any are: the results of calls, or else the endings of runs."""
        results = self._results()
        return self._endings() if results is None else results

    def started(self, created_at: ColumnElement[float]) -> list[ColumnElement[bool]]:
        found = [] if self.started_since is None else [not_before(created_at, self.started_since)]
        return found if self.started_until is None else [*found, ~not_before(created_at, self.started_until)]

    def conditions(self, scope: Scope) -> list[ColumnElement[bool]]:
        """All but those of `started`. A user finds nothing by what only staff are shown."""
        row, is_user = conversations.c, scope.user is not None
        exact = {"id": self.id, "user_id": self.user, "agent": self.agent, "status": self.status}
        found = [
            row[name] == value for name, value in (exact | {"external_id": self.external_id}).items() if value
        ]
        if self.channel:
            found.append(row.channel == (None if self.channel == NONE else self.channel))
        if self.changed_since is not None:
            found.append(not_before(row.updated_at, self.changed_since))
        if self.handler:
            found.append(is_with(self.handler))
        if self.feedback:
            given = [feedback.c.conversation_id == row.id, feedback.c.good == (self.feedback == "good")]
            found.append(_has(*given, *[feedback.c.given_by == FROM_USER] * is_user))
        if self.variant and self.ended_since is None:
            found.append(_has(ITS_ENTRY, entries.c.kind == codec.RUN_STARTED, VARIANT.in_([self.variant])))
        if self.check:
            signs = (
                entries.c.facts.contains(each, autoescape=True)
                for each in codec.in_facts_if_found_by(self.check)
            )
            found.append(false() if is_user else _has(ITS_ENTRY, entries.c.kind == codec.STEP, or_(*signs)))
        if counted := self._as_counted():
            found.append(false() if is_user else _has(outcomes.c.number == row.number, *counted))
        if self.words is not None:
            found.append(has_words(scope.tenant, self.words) if self.words else false())
        return found + [
            _has(ITS_ENTRY, each) for each in (self._endings(), self._results()) if each is not None
        ]

    def _as_counted(self) -> list[ColumnElement[bool]]:
        exact = {"outcome": self.outcome, "topic": self.topic, "variant": self.last_variant}
        found = [
            outcomes.c[name] == ("" if value == NONE else value) for name, value in exact.items() if value
        ]
        return [*found, _HAD[self.had]] if self.had else found

    def _endings(self) -> ColumnElement[bool] | None:
        if self.code:
            return self._in_period(ENDS_IN_FAILURE & (entries.c.code == self.code))
        if self.any_failed:
            return self._in_period(ENDS_IN_FAILURE)
        # A call can end in the period although its run has not.
        if self.ended_since is None or self.tool or self.tool_code:
            return None
        return self._in_period(entries.c.kind == codec.RUN_ENDED)

    def _results(self) -> ColumnElement[bool] | None:
        if not (self.tool or self.tool_code):
            return None
        found = entries.c.tool == self.tool if self.tool else entries.c.tool.is_not(None)
        if self.tool_code:
            found &= entries.c.code == (None if self.tool_code == "ok" else self.tool_code)
        return self._in_period(found)

    def _in_period(self, found: ColumnElement[bool]) -> ColumnElement[bool]:
        if self.ended_since is None:
            return found
        served = [VARIANT.in_([self.variant])] if self.variant else []
        return and_(found, not_before(entries.c.at, self.ended_since), *served)


def _has(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Like EXISTS. But PostgreSQL could turn that into a join, and begin with all the rows of this table."""
    found: Select[int] = select(literal_column("1")).where(*conditions).limit(1)
    return found.correlate(conversations).scalar_subquery().is_not(None)


def is_with(handler: str) -> ColumnElement[bool]:
    """The handler is a literal, or a prepared statement could not use the index of those with staff."""
    return conversations.c.handler == literal(handler, literal_execute=True)
