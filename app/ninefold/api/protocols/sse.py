"""Server-sent events. Whatever can refuse a request is checked before a stream begins."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from fastapi import Response
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event
from starlette.types import Receive, Scope, Send

from ninefold.domain.jsontext import Json, dump
from ninefold.errors import RequestError

_EVENT = {"type": "object", "properties": {name: {"type": "string"} for name in ("event", "id", "data")}}
DOCUMENTED: dict[str, Any] = {"content": {"text/event-stream": {"schema": _EVENT}}}


class Frame(NamedTuple):
    name: str | None
    data: Json
    id: int | None = None


class _Stream(EventSourceResponse):
    """Starlette's own way to notice that the client has left takes several kilobytes for each open stream."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sending = asyncio.create_task(self.stream_response(send))
        listening = asyncio.create_task(self.listen_for_disconnect(receive))
        listening.add_done_callback(lambda _: sending.cancel())
        try:
            await sending
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise  # It is the request that was cancelled, and not only the sending.
        finally:
            listening.cancel()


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

    return _Stream(encoded(), headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"})
