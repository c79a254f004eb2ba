"""The events of a stream. An entry gives at most one, and its seq is that event's id."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from ninefold.runs.feed import Delta
from ninefold.runs.following import Follower
from ninefold.runs.views import call_view, failure_text, message_view, run_view
from ninefold.store.rows import Conversation
from ninefold.transcript.entries import Entry, Log
from ninefold.transcript.jsontext import Json

_RUN_EVENTS = {
    "run_started": "run.started",
    "approval_requested": "approval.requested",
    "approval_decided": "approval.decided",
    "run_ended": "run.finished",
}


@dataclass(frozen=True)
class Event:
    name: str | None
    data: Json
    id: int | None = None


async def events(
    follower: Follower, *, for_user: bool, rejoined: bool = False
) -> AsyncIterator[Event | None]:
    """None is a keep-alive. A client that has `rejoined` gets the open step's text again, from its start."""
    has_text = False
    async for item in follower.items():
        if isinstance(item, Delta):
            if rejoined:
                yield Event("text.reset", {})
            rejoined, has_text = False, True
            yield Event("text.delta", {"text": item.text})
        elif item == "reset" or (isinstance(item, Entry) and item.kind == "run_recovered"):
            if has_text or rejoined:
                yield Event("text.reset", {})
            rejoined = has_text = False
        elif not isinstance(item, Entry):
            yield None
        elif event := _event(follower.conversation, follower.log, item, for_user=for_user):
            rejoined = has_text = False
            yield event


def _event(conversation: Conversation, log: Log, entry: Entry, *, for_user: bool) -> Event | None:
    if entry.imported or entry.kind == "user":
        return None
    run = log.run_at(entry.seq)
    if name := _RUN_EVENTS.get(entry.kind):
        data = run_view(conversation, run, for_user=for_user)
        if run.status == "failed":
            data["detail"] = failure_text(run, for_user=for_user)
        return Event(name, data, entry.seq)
    ids = {"conversation_id": conversation.id, "run_id": run.id, "step": len(run.steps)}
    if entry.kind == "assistant":
        message = message_view(entry)
        return Event("message", ids | message, entry.seq) if message else None
    name = "tool.started" if entry.kind == "call_started" else "tool.finished"
    return Event(name, ids | call_view(run, entry, for_user=for_user), entry.seq)
