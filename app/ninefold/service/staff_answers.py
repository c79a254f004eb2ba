"""The answers that only a key is given, and that bring together what a person at work needs at once."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ninefold.domain.entries import Handler, HandoffCause
from ninefold.service import answers
from ninefold.service.answers import Timestamp

ApprovalState = Literal["open", "approved", "refused", "expired", "withdrawn"]


@dataclass(frozen=True)
class ImportedCall:
    id: str | None
    name: str
    arguments: Any
    result_index: int | None  # Of the tool message that answers it, in the run's `input`.


@dataclass(frozen=True)
class InputDetail:
    created_at: Timestamp
    calls: list[ImportedCall]


@dataclass(frozen=True)
class HandlerChange:
    handler: Handler  # Who has the conversation from then on.
    created_at: Timestamp
    key_id: str | None
    key_name: str | None
    cause: HandoffCause | None = None
    code: str | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class TimelineRun(answers.RunDetail):
    ended_at: Timestamp | None
    input_details: list[InputDetail]  # One for each message of `input`.
    handler_changes: list[HandlerChange]  # Those from its start to the next run's.


@dataclass(frozen=True)
class Timeline(answers.AtTheDesk):
    messages_before: list[answers.VisibleMessage]  # An opening, and what else came before the first run.
    runs: list[TimelineRun]
    queued: list[answers.VisibleMessage]
    handoff: answers.Handoff | None
    cost: str | None
    feedback: list[answers.Feedback] = field(default_factory=list)
    approvals: list[answers.Approval] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ApprovalDetail(answers.Approval):
    state: ApprovalState
    decision: answers.Decision | None  # None while it is open, or if it was withdrawn.
    withdrawn_by: answers.Colleague | None
    call: answers.CallDetail
    run: answers.Run
