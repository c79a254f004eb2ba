"""The rules that give a conversation its outcome. They have no I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ninefold.domain import entries
from ninefold.domain.cost import add_costs, total_cost
from ninefold.domain.entries import ACTIVE, EndStatus, Entry, Outcome, Status


@dataclass
class Course:
    """What a log amounts to. It is stored, so that each entry is read only once."""

    variant: str | None = None  # The canary that served its last run.
    last_run: str | None = None
    opened_seq: int = -1  # Of the last message of the customer's, handoff or late decision. Each opens it.
    opened_at: float = 0
    last_at: float = 0
    runs: int = 0
    ending: EndStatus | None = None  # Of its last run.
    has_expired: bool = False  # A request has, since it was last opened.
    had_staff: bool = False
    waiting_since: float | None = None
    wait: float | None = None  # The seconds of its first wait for staff, once that has ended.
    has_stopped_reply: bool = False
    cost: str = "0"  # The part that is known.
    is_priced: bool = True

    def follow(self, log: Iterable[Entry]) -> "Course":
        paid = []
        for entry in log:
            match entry:
                case entries.Step() if not isinstance(entry, entries.ResumedCall):
                    paid.append(entry)
                    self.has_stopped_reply |= entry.is_stopped
                case entries.HistorySummary() if entry.step:
                    paid.append(entry.step)
                case entries.UserMessage():
                    self._open(entry)
                    self.has_expired = False
                case entries.RunStarted():
                    self.variant, self.last_run, self.runs = entry.variant, entry.run_id, self.runs + 1
                    if entry.resumes is not None:
                        self._open(entry)
                case entries.RunEnded():
                    self.ending, self.last_at = entry.status, max(self.last_at, entry.at)
                case entries.ApprovalDecided():
                    self.has_expired |= entry.expired
                case entries.HandoffStarted():
                    self._open(entry)
                    self.had_staff, self.waiting_since = True, self.waiting_since or entry.at
                case entries.StaffMessage() | entries.HandoffEnded():
                    # Staff who take over by writing do both in one moment, and nobody has waited.
                    if self.wait is None and self.waiting_since and entry.at > self.waiting_since:
                        self.wait = entry.at - self.waiting_since
                    self.waiting_since, self.last_at = None, max(self.last_at, entry.at)
        if priced := [(step.usage, step.prices) for step in paid if step.prices]:
            self.cost = add_costs([self.cost, total_cost(priced)])
        self.is_priced &= len(priced) == len(paid)
        return self

    def _open(self, entry: Entry) -> None:
        self.opened_seq, self.opened_at, self.last_at = entry.seq, entry.at, max(self.last_at, entry.at)


class BesideTheLog(NamedTuple):
    """What else bears on it."""

    status: Status
    has_pending_approval: bool
    has_gap: bool
    has_lost_write: bool  # Its outcome is unknown, or it has been found not to have happened.
    liked_at: float | None  # These three are of the customer's own last feedback of each kind.
    disliked_at: float | None
    disliked_run: str | None
    closed_seq: int | None  # These four are of the last closing by staff.
    closed_at: float | None
    closed_outcome: Outcome | None
    closed_topic: str | None
    labelled_seq: int | None  # These three are of the model's last label.
    label: str | None
    label_cost: str | None


class Standing(NamedTuple):
    outcome: Outcome
    topic: str | None
    settled_at: float | None = None
    quiet_since: float | None = None  # It is given if only more silence is needed to settle it.
    lacks_topic: bool = False  # It has settled, and nobody has been asked for a topic since it was opened.


def standing(
    course: Course, beside: BesideTheLog, topics: Sequence[str], now: float, idle_seconds: float
) -> Standing:
    closed_seq, labelled_seq = (
        beside.closed_seq or 0,
        -1 if beside.labelled_seq is None else beside.labelled_seq,
    )
    from_staff = beside.closed_topic if closed_seq > labelled_seq or not beside.label else None
    topic = topic_named(from_staff, topics) if from_staff else beside.label
    is_closed = beside.closed_seq is not None and closed_seq > course.opened_seq
    liked_at, disliked_at = beside.liked_at or 0, beside.disliked_at or 0
    rated_at = max(liked_at, disliked_at)
    is_rated = rated_at > 0 and rated_at >= course.opened_at and not beside.has_pending_approval

    if beside.status in ACTIVE and not (is_closed and beside.status != "running"):
        return Standing("open", topic)
    if is_closed or is_rated:
        settled_at = max(course.last_at, (is_closed and beside.closed_at) or 0, rated_at * is_rated)
    elif beside.has_pending_approval or course.opened_seq < 0:
        return Standing("open", topic)
    elif (settled_at := course.last_at + idle_seconds) > now:
        return Standing("open", topic, quiet_since=course.last_at)

    # A bad verdict stands until a good one follows, so that an angry goodbye does not pass for a success.
    has_complained = disliked_at > liked_at or (bool(disliked_at) and beside.disliked_run == course.last_run)
    outcome: Outcome
    if is_closed and beside.closed_outcome:
        outcome = beside.closed_outcome
    elif beside.closed_outcome == "unresolved" and (beside.closed_at or 0) > liked_at:
        outcome = "unresolved"
    elif course.had_staff:
        outcome = "handed_off"
    elif course.ending != "completed" or course.has_expired or beside.has_lost_write or has_complained:
        outcome = "unresolved"
    else:
        outcome = "confirmed" if is_rated else "assumed"
    lacks_topic = labelled_seq < course.opened_seq and not (is_closed and beside.closed_topic)
    return Standing(outcome, topic, settled_at, lacks_topic=lacks_topic)


def topic_named(text: str, topics: Sequence[str]) -> str:
    """The agent's own spelling of a topic, if it has that one."""
    text = " ".join(text.split())
    return next((each for each in topics if each.casefold() == text.casefold()), text)
