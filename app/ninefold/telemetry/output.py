"""Writes log lines so that a full disk, or a reader that has stopped, never reaches the code that logs."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable
from typing import TextIO

_MOST_WAITING = 10_000


class Output:
    """A line that cannot be written is dropped, and `on_drop` is told.

    A file is written at once, so that a killed process leaves its last lines. A pipe, socket or terminal
    blocks when its reader stops, so a thread writes to it.
    """

    def __init__(self, stream: TextIO, on_drop: Callable[[], None]) -> None:
        self._stream, self._on_drop = stream, on_drop
        self._waiting: queue.Queue[str | None] = queue.Queue(_MOST_WAITING)
        self._thread = None if stream.seekable() else threading.Thread(target=self._pump, daemon=True)
        if self._thread:
            self._thread.start()

    def write(self, line: str) -> None:
        try:
            if self._thread:
                self._waiting.put_nowait(line)
            else:
                self._stream.write(line + "\n")
                self._stream.flush()
        except Exception:
            self._on_drop()

    info = warning = error = write  # structlog calls the method that is named after the level

    def close(self) -> None:
        """Gives the lines that still wait a second to get out."""
        if self._thread:
            with contextlib.suppress(queue.Full):
                self._waiting.put(None, timeout=1)
            self._thread.join(1)

    def _pump(self) -> None:
        # Past the stream's own buffer, whose lock Python needs in order to exit.
        while (line := self._waiting.get()) is not None:
            rest = f"{line}\n".encode()
            try:
                while rest:
                    rest = rest[os.write(self._stream.fileno(), rest) :]
            except (OSError, ValueError):
                self._on_drop()
