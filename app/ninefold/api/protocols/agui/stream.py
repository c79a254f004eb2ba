"""A run as AG-UI events. The protocol cannot take text back, so a reset sends the whole thread again."""

from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from typing import assert_never

from ag_ui import core

from ninefold.api.protocols.agui.thread import Thread
from ninefold.api.protocols.sse import Frame
from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError
from ninefold.service import events
from ninefold.service.answers import Accepted, Receipt, as_json
from ninefold.service.subscription import Subscription
from ninefold.store.conversations.recent import Recent
from ninefold.texts import words

_ANSWER = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["approved"],
}


async def run_frames(
    subscription: Subscription,
    given: core.RunAgentInput,
    recent: Recent,
    is_its_turn: Callable[[], bool] | None,
) -> AsyncIterator[Frame | None]:
    """If the client's message was queued, the stream waits until `is_its_turn`, and has the run then."""
    run = subscription.answer
    yield _started(given, {"locale": run.locale, "disclosure": run.disclosure})
    try:
        if is_its_turn:
            async for _ in subscription.new_events(until=is_its_turn):
                yield None
            subscription.through_last_run()
        async for frame in _frames_of_run(subscription, given, recent):
            yield frame
    except RequestError as error:
        yield _frame(core.RunErrorEvent(message=error.detail, code=error.code))


async def refusal_frames(given: core.RunAgentInput, error: RequestError) -> AsyncIterator[Frame | None]:
    yield _started(given)
    yield _frame(core.RunErrorEvent(message=error.detail, code=error.code))


def _started(given: core.RunAgentInput, metadata: Json | None = None) -> Frame:
    version = core.PROTOCOL_VERSION
    return _frame(
        core.RunStartedEvent(
            thread_id=given.thread_id, run_id=given.run_id, protocol_version=version, metadata=metadata
        )
    )


def _text_of(message: core.Message) -> object:
    if isinstance(message.content, list):
        return "".join(part.text for part in message.content if isinstance(part, core.TextPart)) or None
    return message.content or None


async def _frames_of_run(
    subscription: Subscription, given: core.RunAgentInput, recent: Recent
) -> AsyncIterator[Frame | None]:
    conversation, state = subscription.conversation, subscription.state
    key = conversation.id, "ag-ui", subscription.for_user
    thread, first = Thread(conversation.id), 0
    if (kept := recent.take(key)) and state.between(kept.last.seq, kept.last.seq + 1) == [kept.last]:
        thread, first = kept.value, kept.last.seq + 1
    translation = _Translation(thread)
    for stored in subscription.history(first):
        list(translation.of(stored))  # This builds the thread. The client gets that as a snapshot.
    if has_queue := subscription.conversation.queued and subscription.run.status != "running":
        for queued in await subscription.queued_messages():
            thread.add_message(queued.message)
    held = {each.id: _text_of(each) for each in given.messages}
    if any(each.id not in held or held[each.id] != _text_of(each) for each in thread.messages):
        yield _frame(core.MessagesSnapshotEvent(messages=thread.messages))
    for receipt in thread.late_receipts:  # Any of them may be news.
        yield _frame(_receipt(receipt))
    async for event in subscription.new_events():
        if isinstance(event, events.KeepAlive):
            yield None
        for translated in translation.of(event):
            yield _frame(translated)
    for receipt in subscription.answer.receipts if subscription.failure else ():
        yield _frame(_receipt(receipt))  # The event that ends a failed run has no place for these.
    ending = _frame(_ending(subscription, thread, given))
    if state.is_at_rest and not (has_queue or state.refused):
        recent.keep(key, thread, state.log, conversation.loaded_bytes)
    yield ending


@dataclass
class _Translation:
    """Adds each event to the thread, and gives what AG-UI says about it."""

    thread: Thread
    _open: str | None = None  # The message whose text is arriving.

    def of(self, event: events.Event) -> Iterator[core.BaseEvent]:
        match event:
            case events.TextDelta():
                yield from self._text(event.reply_seq, event.text)
            case events.AgentSpoke():
                reply = self.thread.reply(event.seq)
                reply.content = event.message.content
                if not self._open:  # It was streamed on another replica, or not at all.
                    yield from self._text(event.seq, event.message.content)
                sources = as_json(event.message.sources)
                reply.metadata = {"sources": sources} if sources else None
                yield from self._close(reply.metadata)
                if sources:
                    yield core.CustomEvent(name="sources", value={"message_id": reply.id, "sources": sources})
            case events.UserSpoke() | events.OtherSpoke():
                self.thread.add_message(event.message)
            case events.HandoffStarted():
                yield core.CustomEvent(name="handoff.started", value=as_json(event.handoff))
            case events.ReceiptChanged():
                self.thread.late_receipts += [event.receipt] * event.is_late
                yield _receipt(event.receipt)
            case events.ToolStarted():
                yield from self._call(event.call)
            case events.ApprovalRequested():
                yield from self._call(event.call)
                self.thread.asked_about = self.thread.call_id(event.call)
            case events.ToolFinished():
                yield from self._call(event.call)
                result = self.thread.add_result(event)
                yield core.ToolCallResultEvent(
                    message_id=result.id,
                    tool_call_id=result.tool_call_id,
                    content=result.content,
                    role="tool",
                )
            case events.TextReset() | events.RunFinished():
                if self._open:
                    yield from self._close()
                    yield core.MessagesSnapshotEvent(messages=self.thread.messages)
            case (
                events.RunStarted()
                | events.ApprovalDecided()
                | events.ApprovalWithdrawn()
                | events.HandoffEnded()
                | events.MessageQueued()
                | events.HandoffQueued()
                | events.KeepAlive()
            ):
                pass
            case _:
                assert_never(event)

    def _text(self, seq: int, text: str) -> Iterator[core.BaseEvent]:
        if self._open is None:
            self._open = self.thread.message_id(seq)
            yield core.TextMessageStartEvent(message_id=self._open, role="assistant")
        yield core.TextMessageContentEvent(message_id=self._open, delta=text)

    def _close(self, metadata: Json | None = None) -> Iterator[core.BaseEvent]:
        """The client adds `metadata` to its message."""
        if self._open:
            yield core.TextMessageEndEvent(message_id=self._open, metadata=metadata)
        self._open = None

    def _call(self, call: events.Call) -> Iterator[core.BaseEvent]:
        if new := self.thread.add_call(call):
            parent = self.thread.message_id(call.reply_seq)
            yield core.ToolCallStartEvent(
                tool_call_id=new.id, tool_call_name=call.name, parent_message_id=parent
            )
            yield core.ToolCallArgsEvent(tool_call_id=new.id, delta=new.function.arguments)
            yield core.ToolCallEndEvent(tool_call_id=new.id)


def _receipt(receipt: Receipt) -> core.BaseEvent:
    return core.CustomEvent(name="receipt", value=as_json(receipt))


def _ending(subscription: Subscription, thread: Thread, given: core.RunAgentInput) -> core.BaseEvent:
    run = subscription.answer
    outcome: core.RunFinishedOutcome = core.RunFinishedSuccessOutcome()
    result: object = run
    if subscription.is_outdated:  # How that run ended is no news.
        result = Accepted(run.conversation_id, None, "with_staff") if subscription.is_with_staff else run
    elif failure := subscription.failure:
        return core.RunErrorEvent(message=failure, code=run.code)
    elif run.status == "cancelled":
        outcome = core.RunFinishedCancelledOutcome()
    elif run.status == "awaiting_approval":
        [approval] = run.approvals
        is_theirs = approval.arguments is not None
        said = words(run.locale)
        question = said["approve" if approval.summary else "approve_tool"].format(
            approval.summary or approval.tool
        )
        interrupt = core.Interrupt(
            id=approval.id,
            reason="tool_call" if is_theirs else "ninefold:staff_approval",
            message=question if is_theirs else said["waits_for_staff"],
            tool_call_id=thread.asked_about,
            response_schema=_ANSWER if is_theirs else None,
            expires_at=approval.expires_at,
        )
        outcome = core.RunFinishedInterruptOutcome(interrupts=[interrupt])
    return core.RunFinishedEvent(
        thread_id=given.thread_id, run_id=given.run_id, outcome=outcome, result=as_json(result)
    )


def _frame(event: core.BaseEvent) -> Frame:
    # The protocol's own encoder fails on a lone surrogate.
    return Frame(None, event.model_dump(by_alias=True))
