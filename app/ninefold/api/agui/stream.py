"""A run as AG-UI events. The protocol cannot take text back, so a reset sends the whole thread again."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from ag_ui import core

from ninefold.api.agui.thread import ABOUT_A_CALL, Thread
from ninefold.errors import Refusal
from ninefold.loop.replies import shown_text
from ninefold.runs.events import Event
from ninefold.runs.feed import Delta, Item
from ninefold.runs.following import Follower
from ninefold.runs.views import approval_view, failure_text, run_view
from ninefold.transcript.entries import Entry

_ANSWER = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["approved"],
}


async def run_events(
    follower: Follower, given: core.RunAgentInput, *, for_user: bool
) -> AsyncIterator[Event | None]:
    thread = Thread(follower.conversation.id, follower.log, for_user)
    translation = _Translation(thread)
    yield _framed(core.RunStartedEvent(thread_id=given.thread_id, run_id=given.run_id))
    held, stored = {each.id: each.content for each in given.messages}, thread.messages()
    if any(each.id not in held or (held[each.id] or None) != each.content for each in stored):
        yield _framed(core.MessagesSnapshotEvent(messages=stored))
    try:
        async for item in follower.new_items():
            if item in ("idle", "stalled"):
                yield None
            for event in translation.of(item):
                yield _framed(event)
    except Refusal as refusal:
        yield _framed(core.RunErrorEvent(message=refusal.detail, code=refusal.code))
    else:
        yield _framed(_ending(follower, thread, given))


@dataclass
class _Translation:
    thread: Thread
    _open: str | None = None  # the message whose text is arriving

    def of(self, item: Item) -> Iterator[core.BaseEvent]:
        if isinstance(item, Delta):
            yield from self._text(len(self.thread.log), item.text)
        elif isinstance(item, Entry) and item.kind == "assistant":
            if not self._open and (
                text := shown_text(item)
            ):  # it was streamed on another replica, or not at all
                yield from self._text(item.seq, text)
            yield from self._close()
        elif isinstance(item, Entry) and item.kind in ABOUT_A_CALL:
            yield from self._call(item)
        elif self._open and item not in ("idle", "stalled"):
            yield from self._close()
            yield core.MessagesSnapshotEvent(messages=self.thread.messages())

    def _text(self, seq: int, text: str) -> Iterator[core.BaseEvent]:
        if self._open is None:
            self._open = self.thread.message_id(seq)
            yield core.TextMessageStartEvent(message_id=self._open, role="assistant")
        yield core.TextMessageContentEvent(message_id=self._open, delta=text)

    def _close(self) -> Iterator[core.BaseEvent]:
        if self._open:
            yield core.TextMessageEndEvent(message_id=self._open)
        self._open = None

    def _call(self, entry: Entry) -> Iterator[core.BaseEvent]:
        if call := self.thread.new_call(entry):
            parent = self.thread.message_id(self.thread.step_of(entry).seq)
            yield core.ToolCallStartEvent(
                tool_call_id=call.id, tool_call_name=call.function.name, parent_message_id=parent
            )
            yield core.ToolCallArgsEvent(tool_call_id=call.id, delta=call.function.arguments)
            yield core.ToolCallEndEvent(tool_call_id=call.id)
        if entry.kind == "tool":
            result = self.thread.result(entry)
            yield core.ToolCallResultEvent(
                message_id=result.id, tool_call_id=result.tool_call_id, content=result.content, role="tool"
            )


def _ending(follower: Follower, thread: Thread, given: core.RunAgentInput) -> core.BaseEvent:
    run, for_user = follower.run, thread.for_user
    if run.status == "failed":
        return core.RunErrorEvent(message=failure_text(run, for_user=for_user), code=run.ending["code"])
    outcome: core.RunFinishedOutcome = core.RunFinishedSuccessOutcome()
    if run.status == "cancelled":
        outcome = core.RunFinishedCancelledOutcome()
    elif run.status == "awaiting_approval":
        approval = approval_view(follower.conversation, run.entries[-1], for_user=for_user)
        is_theirs = approval["arguments"] is not None
        interrupt = core.Interrupt(
            id=approval["id"],
            reason="tool_call" if is_theirs else "ninefold:staff_approval",
            message=f"Approve {approval['tool']}?"
            if is_theirs
            else "This is waiting for our staff's approval.",
            tool_call_id=thread.call_id(run.entries[-1]),
            response_schema=_ANSWER if is_theirs else None,
            expires_at=approval["expires_at"],
        )
        outcome = core.RunFinishedInterruptOutcome(interrupts=[interrupt])
    result = run_view(follower.conversation, run, for_user=for_user)
    return core.RunFinishedEvent(
        thread_id=given.thread_id, run_id=given.run_id, outcome=outcome, result=result
    )


def _framed(event: core.BaseEvent) -> Event:
    return Event(
        None, event.model_dump(by_alias=True)
    )  # the protocol's own encoder fails on a lone surrogate
