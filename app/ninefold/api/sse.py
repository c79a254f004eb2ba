"""Server-sent events. Whatever can refuse a request is checked before a stream begins."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from fastapi import Response
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from ninefold.errors import Refusal
from ninefold.runs.events import Event
from ninefold.transcript.jsontext import dump

_EVENT = {"type": "object", "properties": {name: {"type": "string"} for name in ("event", "id", "data")}}
DOCUMENTED: dict[str, Any] = {"content": {"text/event-stream": {"schema": _EVENT}}}


def event_stream(events: AsyncIterator[Event | None]) -> Response:
    async def frames() -> AsyncIterator[bytes]:
        # The status has been sent. A stream without its last event tells the client to reconnect.
        with contextlib.suppress(Refusal):
            async for event in events:
                if event is None:
                    yield KEEPALIVE_COMMENT
                else:
                    event_id = None if event.id is None else str(event.id)
                    yield format_sse_event(data_str=dump(event.data), event=event.name, id=event_id)

    return EventSourceResponse(frames(), headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"})
