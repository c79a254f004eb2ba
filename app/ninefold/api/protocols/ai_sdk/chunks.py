"""Spells the service's events as the chunks of a UI message. One message answers one turn."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, assert_never

from ninefold.api.protocols.call_ids import CallIds
from ninefold.domain.jsontext import Json, LongNumber, parse
from ninefold.service import events
from ninefold.service.answers import Source, as_json
from ninefold.tools.results import NO_FAULT

_VOID = {"ninefold": {"void": True}}
_FROM_STAFF = {"ninefold": {"author": "staff"}}


@dataclass
class Translation:
    """It must be given every event from a state at rest on, even those whose chunks are not sent."""

    version: int  # Of the client's `ai` package. Version 6 fails on the chunks that 7 added.
    _ids: CallIds = field(default_factory=CallIds)
    _inputs: dict[str, Any] = field(default_factory=dict)  # What each call has been shown with.
    _asked: set[str] = field(default_factory=set)  # The calls and approvals that the client was asked about.
    _step: int | None = None  # The seq of the open step.
    _text_id: str | None = None  # Of the open text part.
    _sent: str = ""  # What that part holds.
    _again: str | None = None  # After a reset, the new text for as long as it repeats that.

    def of(self, event: events.Event) -> Iterator[Json]:
        match event:
            case events.TextDelta():
                yield from self._text(event.reply_seq, event.text)
            case events.TextReset() if self.version >= 7 and self._text_id:
                self._text_id, self._sent = None, ""
                yield {"type": "reset-step"}
            case events.TextReset():
                self._again = "" if self._text_id else None
            case events.AgentSpoke() | events.OtherSpoke():
                yield from self._whole_text(event.seq, event.message.content)
                yield from self._end_text(_FROM_STAFF if event.message.author == "staff" else None)
                yield from map(_source, event.message.sources)
            case events.ToolStarted():
                yield from self._call(event.call)
            case events.ApprovalRequested():
                yield from self._approval(event)
            case events.ApprovalDecided() if self.version >= 7 and event.approval_id in self._asked:
                yield {
                    "type": "tool-approval-response",
                    "approvalId": event.approval_id,
                    "approved": event.approve,
                }
            case events.ToolFinished():
                yield from () if event.call in self._ids else self._call(event.call)
                yield self._result(event)
            case events.ReceiptChanged():  # The client replaces the part that has this id.
                yield {"type": "data-receipt", "id": event.receipt.id, "data": as_json(event.receipt)}
            case events.HandoffStarted():
                yield {"type": "data-handoff", "data": as_json(event.handoff)}
            case events.RunFinished() | events.UserSpoke():
                yield from self.end_step()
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

    def end_step(self) -> Iterator[Json]:
        yield from self._end_text(_VOID)  # No stored message has confirmed it.
        if self._step is not None:
            yield {"type": "finish-step"}
        self._step = None

    def _enter_step(self, seq: int) -> Iterator[Json]:
        if self._step != seq:
            yield from self.end_step()
            self._step = seq
            yield {"type": "start-step"}

    def _text(self, seq: int, text: str) -> Iterator[Json]:
        """Version 6 cannot take text back. A part goes on if a retry repeats it, and else is marked void."""
        if self._again is not None:
            self._again = text = self._again + text
            if self._sent.startswith(text) and text != self._sent:
                return
            if text.startswith(self._sent):
                self._again, text = None, text.removeprefix(self._sent)
            else:
                yield from self._end_text(_VOID)
        if self._text_id is None:
            yield from self._enter_step(seq)
            self._text_id = f"text-{seq}"
            yield {"type": "text-start", "id": self._text_id}
        if text:
            self._sent += text
            yield {"type": "text-delta", "id": self._text_id, "delta": text}

    def _whole_text(self, seq: int, text: str) -> Iterator[Json]:
        """It may have been streamed here, on another replica, or not at all."""
        if not text.startswith(self._sent):
            yield from self._end_text(_VOID)
        self._again = None
        yield from self._text(seq, text.removeprefix(self._sent))

    def _end_text(self, metadata: Json | None) -> Iterator[Json]:
        if self._text_id:
            yield {"type": "text-end", "id": self._text_id} | (
                {"providerMetadata": metadata} if metadata else {}
            )
        self._text_id, self._sent, self._again = None, "", None

    def _call(self, call: events.Call) -> Iterator[Json]:
        """Sent again, it also takes the part out of `approval-responded`, in which clients post again."""
        yield from self._end_text(_VOID)
        yield from self._enter_step(call.reply_seq)
        call_id = self._ids.of(call)
        shown = self._inputs[call_id] = self._inputs.get(call_id) or call.arguments or {}
        chunk = {"type": "tool-input-available", "toolCallId": call_id, "toolName": call.name, "input": shown}
        yield chunk | {"providerExecuted": True} | ({"title": call.summary} if call.summary else {})

    def _approval(self, event: events.ApprovalRequested) -> Iterator[Json]:
        """A user is not asked about what staff must decide. An approver sees what is to run."""
        [approval], call_id = event.run.approvals, self._ids.of(event.call)
        self._inputs[call_id] = event.call.arguments or self._inputs.get(call_id)
        yield from self._call(event.call)
        if event.call.is_shown:
            self._asked |= {call_id, approval.id}
            yield {"type": "tool-approval-request", "approvalId": approval.id, "toolCallId": call_id}

    def _result(self, event: events.ToolFinished) -> Json:
        call = {"toolCallId": self._ids.of(event.call)}
        if event.outcome == "denied" and call["toolCallId"] in self._asked:
            return {"type": "tool-output-denied"} | call
        if event.outcome not in NO_FAULT:
            return {"type": "tool-output-error", "errorText": event.result or event.outcome} | call
        output: Any = {"outcome": event.outcome} if event.result is None else event.result
        with contextlib.suppress(ValueError):
            output = parse(event.result or "")
        return {"type": "tool-output-available", "output": output} | call


def _source(source: Source) -> Json:
    kind = {"type": "source-url", "url": source.url}
    if not source.url:
        kind = {"type": "source-document", "mediaType": "text/markdown"}
    return kind | {"sourceId": source.id, "title": source.title}


def for_javascript(value: Any) -> Any:
    """The client would round a long number, even on the card of an approval. It gets a string instead."""
    if isinstance(value, dict):
        return {name: for_javascript(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(for_javascript, value))
    is_long = isinstance(value, LongNumber) or (isinstance(value, int) and abs(value) >= 2**53)
    return str(value) if is_long else value
