"""Server-sent events. Whatever can refuse a request is checked before a stream begins."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from fastapi import Response
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from ninefold.domain.jsontext import Json, dump
from ninefold.errors import RequestError

_EVENT = {"type": "object", "properties": {name: {"type": "string"} for name in ("event", "id", "data")}}
DOCUMENTED: dict[str, Any] = {"content": {"text/event-stream": {"schema": _EVENT}}}


class Frame(NamedTuple):
    name: str | None
    data: Json
    id: int | None = None


def event_stream(frames: AsyncIterator[Frame | None], *, last_data: str | None = None) -> Response:
    """None among the frames is a keep-alive."""

    async def encoded() -> AsyncIterator[bytes]:
        # The status has been sent. A stream without its last event tells the client to reconnect.
        with contextlib.suppress(RequestError):
            async for frame in frames:
                if frame is None:
                    yield KEEPALIVE_COMMENT
                else:
                    event_id = None if frame.id is None else str(frame.id)
                    yield format_sse_event(data_str=dump(frame.data), event=frame.name, id=event_id)
        if last_data:
            yield format_sse_event(data_str=last_data)

    return EventSourceResponse(encoded(), headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"})
