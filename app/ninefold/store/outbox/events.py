"""The events that readers are given. They hold ids, names and codes, but no text and no arguments."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, assert_never

from ninefold.domain import entries
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, approval_id, author_of, message_id
from ninefold.domain.jsontext import Json
from ninefold.loop.replies import is_visible

EventType = Literal[
    "approval.requested",
    "approval.decided",
    "approval.withdrawn",
    "run.finished",
    "effect.unknown",
    "effect.resolved",
    "handoff.started",
    "handoff.ended",
    "message.created",
    "conversation.assigned",
    "conversation.closed",
]


class Event(NamedTuple):
    conversation: Conversation
    type: EventType
    at: float
    data: Json


def events_of(conversation: Conversation, added: Sequence[Entry], run_id: str = "") -> Iterator[Event]:
    """For entries that are stored together. Of an imported history, only the last turn is news.

    `run_id` is needed if the entries come from a run's own journal.
    """
    imported = [each.seq for each in added if isinstance(each, entries.ImportedReply)]
    for entry in added:
        if not (imported and entry.seq < imported[-1]) and (
            found := _event_of(conversation.id, entry, run_id)
        ):
            yield Event(conversation, found[0], entry.at, found[1])


def _event_of(conversation_id: str, entry: Entry, run_id: str) -> tuple[EventType, Json] | None:
    match entry:
        case (
            entries.UserMessage()
            | entries.Step()
            | entries.StaffMessage()
            | entries.ServiceMessage()
            | entries.Opening()
        ):
            data: Json = {"message_id": message_id(conversation_id, entry), "author": author_of(entry)}
            return ("message.created", data) if is_visible(entry) else None
        case entries.ApprovalRequested():
            asked = {"run_id": run_id, "approval_id": approval_id(conversation_id, entry.seq)}
            return "approval.requested", asked | {"tool": entry.tool, "approver": entry.approver}
        case entries.ApprovalDecided():
            asked = {"approval_id": approval_id(conversation_id, entry.request_seq)}
            return "approval.decided", asked | {"approve": entry.approve, "expired": entry.expired}
        case entries.ApprovalWithdrawn():
            return "approval.withdrawn", {"approval_id": approval_id(conversation_id, entry.request_seq)}
        case entries.CallResult():
            data = {"run_id": run_id, "effect_id": entry.idempotency_key, "tool": entry.tool}
            return ("effect.unknown", data) if entry.ran == "unknown" else None
        case entries.RunEnded():
            return "run.finished", {"run_id": run_id, "status": entry.status, "code": entry.code}
        case entries.HandoffStarted():
            return "handoff.started", {"cause": entry.cause, "code": entry.code}
        case entries.HandoffEnded():
            return "handoff.ended", {}
        case (
            entries.ConversationOpened()
            | entries.RunStarted()
            | entries.HistorySummary()
            | entries.CallStarted()
            | entries.ApprovalSetAside()
            | entries.OutcomeSettled()
            | entries.RunRecovered()
            | entries.ImportedSystem()
            | entries.ImportedReply()
            | entries.ImportedResult()
        ):
            return None
        case _:
            assert_never(entry)
