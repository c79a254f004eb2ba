"""The one stream of events that every protocol is made from.

An entry gives at most one event, and before it a receipt if it changes a write's fate. Both carry that
entry's seq. What the caller may not see is already left out here, so an adapter in `api/protocols/` only has
to spell each event in its protocol's way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, assert_never

from ninefold.domain import entries
from ninefold.domain.conversation import Conversation
from ninefold.domain.receipts import Receipt, receipt_of, settled_receipt
from ninefold.domain.state import ConversationState
from ninefold.service import answers, views


@dataclass(frozen=True)
class RunStarted:
    seq: int
    run: answers.Run


@dataclass(frozen=True)
class RunFinished:
    seq: int
    run: answers.Run
    detail: str | None  # Why it failed, if it did.


@dataclass(frozen=True)
class Place:
    """The step that an event belongs to. Between runs there is none."""

    conversation_id: str
    run_id: str | None
    step: int | None


@dataclass(frozen=True)
class _Spoke:
    seq: int
    place: Place
    message: answers.VisibleMessage


class UserSpoke(_Spoke):
    """A message from the user."""


class AgentSpoke(_Spoke):
    """A message that a run made."""


class OtherSpoke(_Spoke):
    """A message to the user that no run made: it is staff's, an opening, or part of an imported history."""


@dataclass(frozen=True)
class HandoffStarted:
    seq: int
    conversation_id: str
    handoff: answers.Handoff


@dataclass(frozen=True)
class HandoffEnded:
    seq: int
    conversation_id: str


@dataclass(frozen=True)
class MessageQueued:
    """It comes again, with a seq, when it joins the log."""

    conversation_id: str
    message: answers.VisibleMessage


@dataclass(frozen=True)
class HandoffQueued:
    """Staff have the conversation, but the run that this stopped has yet to end."""

    conversation_id: str
    handoff: answers.Handoff


@dataclass(frozen=True)
class Call:
    place: Place
    reply_seq: int  # The seq of the step that made it.
    id: str | None
    position: int
    name: str
    is_shown: bool  # If not, its arguments and its result are None.
    arguments: Any
    summary: str | None = None  # It is meant for the customer, so it is always shown.


@dataclass(frozen=True)
class ToolStarted:
    seq: int
    call: Call


@dataclass(frozen=True)
class ToolFinished:
    seq: int
    call: Call
    outcome: str
    recoveries: list[str] | None  # None for a user.
    result: str | None


@dataclass(frozen=True)
class ApprovalRequested:
    seq: int
    run: answers.Run
    call: Call


@dataclass(frozen=True)
class ApprovalDecided:
    seq: int
    run: answers.Run
    approval_id: str
    approve: bool
    expired: bool


@dataclass(frozen=True)
class ApprovalWithdrawn:
    seq: int
    conversation_id: str
    approval_id: str


@dataclass(frozen=True)
class ReceiptChanged:
    seq: int
    conversation_id: str
    run_id: str
    receipt: answers.Receipt
    is_alone: bool  # Its entry gives no other event, so a client can resume after this one.
    is_late: bool  # The run that made the call had ended.


@dataclass(frozen=True)
class TextDelta:
    reply_seq: int  # The seq that the step will have.
    text: str


@dataclass(frozen=True)
class TextReset:
    """The text of the open step is void. Its deltas start again from the beginning."""


@dataclass(frozen=True)
class KeepAlive:
    """Nothing has happened for a while."""


StoredEvent = (
    RunStarted
    | RunFinished
    | UserSpoke
    | AgentSpoke
    | OtherSpoke
    | HandoffStarted
    | HandoffEnded
    | ToolStarted
    | ToolFinished
    | ApprovalRequested
    | ApprovalDecided
    | ApprovalWithdrawn
    | ReceiptChanged
)
Event = StoredEvent | MessageQueued | HandoffQueued | TextDelta | TextReset | KeepAlive


def events_of(
    conversation: Conversation, state: ConversationState, *, for_user: bool
) -> Iterator[StoredEvent]:
    """The events for the entry that was last applied to `state`."""
    event = _event_of(conversation, state, for_user=for_user)
    if receipt := _changed_receipt(state):
        answer = views.receipt_answer(conversation.id, receipt)
        is_late = receipt.reply_seq < state.run.start.seq or bool(state.run.ending)
        yield ReceiptChanged(
            state.log[-1].seq, conversation.id, receipt.run_id, answer, event is None, is_late
        )
    if event:
        yield event


def _changed_receipt(state: ConversationState) -> Receipt | None:
    entry = state.log[-1]
    if isinstance(entry, entries.OutcomeSettled):
        return settled_receipt(entry)
    if isinstance(entry, entries.ApprovalWithdrawn):
        approval = state.approvals[entry.request_seq]
        run, position = state.run_at(entry.request_seq), approval.request.position
        return receipt_of(run, run.steps[-1], position, state.settled) if approval.is_set_aside else None
    if not isinstance(entry, entries.ApprovalRequested | entries.CallStarted | entries.CallResult):
        return None
    step = state.run.steps[-1]
    if isinstance(entry, entries.ApprovalRequested) and len(step.approvals_of(entry.position)) > 1:
        return None
    if step.set_aside and step.set_aside.request.position == entry.position:
        return None  # It goes on waiting.
    return receipt_of(state.run, step, entry.position, state.settled)


def _event_of(conversation: Conversation, state: ConversationState, *, for_user: bool) -> StoredEvent | None:
    entry, run = state.log[-1], state.run
    place = (
        Place(conversation.id, None, None) if run.ending else Place(conversation.id, run.id, len(run.steps))
    )

    def run_now() -> answers.Run:
        return views.run_answer(conversation, run, state.settled, for_user=for_user)

    def call_at(position: int, *, is_public: bool, arguments: Any = None) -> Call:
        """A user sees what is public, and what is theirs to approve, but nothing that was for staff."""
        step = run.steps[-1]
        call, approvals = step.reply.calls[position], step.approvals_of(position)
        is_withheld = bool(approvals) and views.is_withheld(approvals[-1].request, for_user=for_user)
        is_shown = not for_user or (is_public and not is_withheld)
        shown = (call.arguments if arguments is None else arguments) if is_shown else None
        return Call(
            place, step.reply.seq, call.id, position, call.name, is_shown, shown, step.call_label(position)
        )

    match entry:
        case entries.RunStarted():
            return RunStarted(entry.seq, run_now())
        case entries.UserMessage():
            message = views.visible_message(conversation.id, entry)
            return UserSpoke(entry.seq, place, message) if message else None
        case entries.Step() | entries.ServiceMessage():
            message = views.visible_message(conversation.id, entry)
            return AgentSpoke(entry.seq, place, message) if message else None
        case entries.StaffMessage() | entries.Opening() | entries.ImportedReply():
            message = views.visible_message(conversation.id, entry, for_user=for_user)
            return OtherSpoke(entry.seq, place, message) if message else None
        case entries.HandoffStarted():
            return HandoffStarted(entry.seq, conversation.id, views.handoff_answer(entry, for_user=for_user))
        case entries.HandoffEnded():
            return HandoffEnded(entry.seq, conversation.id)
        case entries.CallStarted():
            return ToolStarted(entry.seq, call_at(entry.position, is_public=entry.public))
        case entries.CallResult():
            call = call_at(entry.position, is_public=entry.public)
            recoveries = None if for_user else list(entry.recoveries)
            result = entry.message["content"] if call.is_shown else None
            return ToolFinished(entry.seq, call, entry.outcome, recoveries, result)
        case entries.ApprovalRequested():
            call = call_at(entry.position, is_public=True, arguments=entry.arguments)
            return ApprovalRequested(entry.seq, run_now(), call)
        case entries.ApprovalDecided():
            approval_id = entries.approval_id(conversation.id, entry.request_seq)
            return ApprovalDecided(entry.seq, run_now(), approval_id, entry.approve, entry.expired)
        case entries.ApprovalWithdrawn():
            approval_id = entries.approval_id(conversation.id, entry.request_seq)
            return ApprovalWithdrawn(entry.seq, conversation.id, approval_id)
        case entries.RunEnded():
            return RunFinished(entry.seq, run_now(), views.failure_text(run, for_user=for_user))
        case (
            entries.ConversationOpened()
            | entries.ImportedSystem()
            | entries.ImportedResult()
            | entries.ApprovalSetAside()
            | entries.OutcomeSettled()
            | entries.RunRecovered()
            | entries.HistorySummary()
        ):
            return None
        case _:
            assert_never(entry)
