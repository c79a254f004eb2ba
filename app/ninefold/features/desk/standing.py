"""How a conversation stands for staff: whether their view of it is out of date, and what leaving it does."""

from collections.abc import Sequence

from ninefold.auth.callers import Caller
from ninefold.domain.actor import Actor
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import (
    Arrival,
    Entry,
    HandoffEnded,
    HandoffStarted,
    Spoken,
    StaffMessage,
    UserMessage,
)
from ninefold.domain.jsontext import Json
from ninefold.domain.state import ConversationState
from ninefold.engine.resources import Resources
from ninefold.features.desk.answers import colleague
from ninefold.features.desk.store.closings import Closing, assignee_and_closing
from ninefold.ids import timestamp
from ninefold.service import answers, views


def has_later_message(conversation_id: str, latest: Sequence[Entry], after: str) -> bool:
    shown = views.visible_messages(conversation_id, latest, for_user=False)
    return bool(shown) and shown[-1].id != after


def has_missed_release(
    conversation_id: str, latest: Sequence[Entry], after: str | None, sender: Actor
) -> bool:
    """Without `after`, a sender is taken to know of their own release, and of none by a colleague."""
    for entry in reversed(latest):
        if isinstance(entry, HandoffEnded):
            return after is not None or entry.actor.id != sender.id
        if isinstance(entry, HandoffStarted | UserMessage):
            return False
        if after is not None and isinstance(entry, Spoken) and views.visible_message(conversation_id, entry):
            return False
    return False


def agent_must_answer(state: ConversationState, queued: Sequence[Arrival] = (), *, closes: bool) -> bool:
    """Would the customer be left waiting, if staff gave the conversation back now?

    Closing is how staff say that a request for them needs no written answer, so only messages count then.
    """
    is_owed, have_written = bool(state.unanswered) or state.is_cut_short, state.staff_have_answered
    for entry in queued:
        if isinstance(entry, StaffMessage):
            is_owed, have_written = False, True
        is_owed |= isinstance(entry, UserMessage) or (isinstance(entry, HandoffStarted) and entry.stops_run)
    handoff = views.handoff_now(state, queued)
    return is_owed or not (closes or have_written or not handoff or handoff.cause == "staff")


def is_still_closed(closing: Closing, state: ConversationState, queued: Sequence[Arrival] = ()) -> bool:
    since = state.between(max(closing.seq, state.first))
    return not any(isinstance(each, UserMessage | HandoffStarted) for each in (*since, *queued))


async def conversation_fields(
    resources: Resources,
    conversation: Conversation,
    caller: Caller,
    state: ConversationState,
    queued: Sequence[Arrival],
) -> Json:
    if caller.is_user:
        return {}
    assignee, closing = await assignee_and_closing(resources.database, conversation)
    fields: Json = dict.fromkeys(("closed", "on_release", "on_close"))
    if views.handoff_now(state, queued):
        for name, closes in (("on_release", False), ("on_close", True)):
            fields[name] = "agent_answers" if agent_must_answer(state, queued, closes=closes) else "nothing"
    elif closing and is_still_closed(closing, state, queued):
        at = timestamp(closing.closed_at)
        fields["closed"] = answers.Closed(closing.outcome, closing.topic, at, closing.key_name)
    return fields | {"assignee": colleague(assignee) if assignee else None}
