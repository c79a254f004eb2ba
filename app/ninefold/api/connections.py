"""Closes a connection whose request does not arrive, or whose answer is not read. Uvicorn would wait."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def protocol_with_deadline(
    seconds: float, max_header_bytes: int, send_seconds: float
) -> type[asyncio.Protocol]:
    """A request has `seconds` from its first byte to its last, even if it has been refused meanwhile.

    An answer may take any time, but its client must not stop reading for `send_seconds`.
    """

    class Protocol(HttpToolsProtocol):
        _timer: asyncio.TimerHandle | None = None
        _unread_timer: asyncio.TimerHandle | None = None
        _is_arriving = False
        _head_bytes: int | None = None  # while its headers are arriving

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._watch()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_timer()
            if self._unread_timer:
                self._unread_timer.cancel()
            super().connection_lost(exc)

        def pause_writing(self) -> None:
            super().pause_writing()
            self._unread_timer = self.loop.call_later(send_seconds, self.transport.abort)

        def resume_writing(self) -> None:
            if self._unread_timer:
                self._unread_timer.cancel()
            super().resume_writing()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            if self._head_bytes is not None:
                self._head_bytes += len(data)
                if self._head_bytes > max_header_bytes and not self.transport.is_closing():
                    self.send_400_response(f"The headers are over the limit of {max_header_bytes:,} bytes.")
            self._watch()

        def on_message_begin(self) -> None:
            self._stop_timer()
            self._is_arriving, self._head_bytes = True, 0
            super().on_message_begin()

        def on_headers_complete(self) -> None:
            self._head_bytes = None
            super().on_headers_complete()

        def on_message_complete(self) -> None:
            self._stop_timer()
            self._is_arriving = False
            super().on_message_complete()

        def _watch(self) -> None:
            is_idle = self.cycle is None or self.cycle.response_complete
            if self._timer is None and (self._is_arriving or is_idle):
                wait = seconds if self._is_arriving else self.timeout_keep_alive
                self._timer = self.loop.call_later(wait, self.transport.close)

        def _stop_timer(self) -> None:
            if self._timer:
                self._timer.cancel()
                self._timer = None

    return Protocol
