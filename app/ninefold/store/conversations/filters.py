"""Which conversations a list holds, and which of their runs or calls put them there."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, exists, false, literal, or_

from ninefold.domain import codec
from ninefold.store.conversations.rows import VARIANT
from ninefold.store.db.schema import FROM_USER, conversations, entries, feedback
from ninefold.store.scope import not_before

ITS_ENTRY = entries.c.conversation == conversations.c.number
ENDS_IN_FAILURE = (entries.c.kind == codec.RUN_ENDED) & entries.c.code.is_not(None)


@dataclass(frozen=True)
class Filter:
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

    @property
    def may_scan(self) -> bool:
        """No index narrows these filters, so a page may cost a look at all of a tenant's conversations."""
        return not (self.user or self.external_id) and (
            self.matching is not None
            or any((self.agent, self.since, self.feedback, self.variant, self.check, self.channel))
        )

    @property
    def matching(self) -> ColumnElement[bool] | None:
        """The entries that are asked for, if any are: the results of calls, or else the endings of runs."""
        results = self._results()
        return self._endings() if results is None else results

    def conditions(self, *, for_user: bool = False) -> list[ColumnElement[bool]]:
        exact = {"user_id": self.user, "agent": self.agent, "status": self.status}
        exact |= {"external_id": self.external_id, "channel": self.channel}
        found = [conversations.c[name] == value for name, value in exact.items() if value]
        has_entry = exists().where(ITS_ENTRY)
        for moment in (self.since, self.ended_since):
            if moment is not None:
                found.append(not_before(conversations.c.updated_at, moment))
        if self.handler:
            found.append(is_with(self.handler))
        if self.feedback:
            is_its = feedback.c.conversation_id == conversations.c.id
            given = exists().where(is_its, feedback.c.good == (self.feedback == "good"))
            found.append(given.where(feedback.c.given_by == FROM_USER) if for_user else given)
        if self.variant and self.ended_since is None:
            found.append(has_entry.where(entries.c.kind == codec.RUN_STARTED, VARIANT.in_([self.variant])))
        if self.check:
            signs = (
                entries.c.facts.contains(each, autoescape=True)
                for each in codec.in_facts_if_found_by(self.check)
            )
            found.append(has_entry.where(entries.c.kind == codec.STEP, false() if for_user else or_(*signs)))
        return found + [
            has_entry.where(each) for each in (self._endings(), self._results()) if each is not None
        ]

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


def is_with(handler: str) -> ColumnElement[bool]:
    """The handler is a literal, or a prepared statement could not use the index of those with staff."""
    return conversations.c.handler == literal(handler, literal_execute=True)
