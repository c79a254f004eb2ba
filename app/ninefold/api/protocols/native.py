"""Ninefold's own event stream, as `docs/frontend.md` lists it."""

from collections.abc import AsyncIterator
from typing import assert_never

from fastapi import Response

from ninefold.api.protocols.sse import Frame, event_stream
from ninefold.domain.jsontext import Json
from ninefold.service import events
from ninefold.service.answers import as_json


def stream_response(stream: AsyncIterator[events.Event], *, every_message: bool = False) -> Response:
    """Clients that do not ask for `every_message` take each `message` event for the agent's."""
    left_out = () if every_message else (events.UserSpoke, events.OtherSpoke)
    return event_stream(_frame(event) async for event in stream if not isinstance(event, left_out))


def _frame(event: events.Event) -> Frame | None:
    match event:
        case events.TextDelta():
            return Frame("text.delta", {"text": event.text})
        case events.TextReset():
            return Frame("text.reset", {})
        case events.RunStarted():
            return Frame("run.started", as_json(event.run), event.seq)
        case events.AgentSpoke() | events.UserSpoke() | events.OtherSpoke():
            return Frame("message", vars(event.place) | as_json(event.message), event.seq)
        case events.MessageQueued():
            return Frame(
                "message.queued", {"conversation_id": event.conversation_id} | as_json(event.message)
            )
        case events.HandoffStarted():
            return Frame(
                "handoff.started", {"conversation_id": event.conversation_id} | vars(event.handoff), event.seq
            )
        case events.HandoffQueued():
            return Frame("handoff.queued", {"conversation_id": event.conversation_id} | vars(event.handoff))
        case events.HandoffEnded():
            return Frame("handoff.ended", {"conversation_id": event.conversation_id}, event.seq)
        case events.ToolStarted():
            return Frame("tool.started", _call(event.call), event.seq)
        case events.ToolFinished():
            data = _call(event.call) | {"outcome": event.outcome}
            data |= _without_nulls(recoveries=event.recoveries, result=event.result)
            return Frame("tool.finished", data, event.seq)
        case events.ApprovalRequested():
            return Frame("approval.requested", as_json(event.run), event.seq)
        case events.ApprovalDecided():
            decision = {"approval_id": event.approval_id, "approve": event.approve, "expired": event.expired}
            return Frame("approval.decided", as_json(event.run) | decision, event.seq)
        case events.ApprovalWithdrawn():
            data = {"conversation_id": event.conversation_id, "approval_id": event.approval_id}
            return Frame("approval.withdrawn", data, event.seq)
        case events.RunFinished():
            return Frame("run.finished", as_json(event.run) | _without_nulls(detail=event.detail), event.seq)
        case events.ReceiptChanged():
            data = {"conversation_id": event.conversation_id, "run_id": event.run_id} | vars(event.receipt)
            return Frame("receipt", data, event.seq if event.is_alone else None)
        case events.KeepAlive():
            return None
        case _:
            assert_never(event)


def _call(call: events.Call) -> Json:
    data = vars(call.place) | {"id": call.id, "position": call.position, "name": call.name}
    data |= _without_nulls(summary=call.summary)
    return data | {"arguments": call.arguments} if call.is_shown else data


def _without_nulls(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
