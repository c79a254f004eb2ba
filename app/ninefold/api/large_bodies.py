"""Reads a body that is over the usual limit because it holds attachments.

AG-UI and the AI SDK post their whole history each time, with every photo that it ever had, stored or
refused. Only the last message counts. So once such a body is full, its oldest stretches of base64 are
dropped as more arrives, and a mark is left for each. If a mark is then found anywhere but in an earlier
message's attachment, the body was too large after all.
"""

import secrets
import string
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ninefold.domain.attachments import MOST_BYTES
from ninefold.domain.jsontext import as_object, dump
from ninefold.errors import RequestError

ENCODED_BYTES = MOST_BYTES * 3 // 2  # Room for one message's files in base64, with line breaks.
REFUSED_BYTES = 32 * 2**20  # Room in a history for files that were never stored.

_BLOCK = 4096
_BASE64 = (string.ascii_letters + string.digits + "+/=-_\\").encode()
# Its first letters complete any escape that the block before it has begun.
_MARK = f"bbbb{secrets.token_hex(6)}"
_FILE_PARTS = ("file", "image", "document", "audio", "video", "binary")


def too_large(limit: int, more: str = "") -> RequestError:
    size = f"{limit / 2**20:.3g} MiB ({limit:,} bytes)"
    return RequestError("body_too_large", f"The body is over the limit of {size}{more}.")


def too_slow(seconds: float) -> RequestError:
    return RequestError("body_timeout", f"The body did not arrive within {seconds:g} s.")


@dataclass
class LargeBody:
    text_limit: int
    files_limit: int  # How much more may be kept, if it is base64.
    history_limit: int  # How much more may arrive, and be dropped.
    kept: int = 0
    _arrived: int = 0
    _text: int = 0
    _rest: bytes = b""
    _blocks: list[bytes] = field(default_factory=list)
    _droppable: deque[int] = field(default_factory=deque)

    @property
    def limit(self) -> int:
        return self.text_limit + self.files_limit + self.history_limit

    def refusal(self) -> RequestError:
        return too_large(self.text_limit, ", beside 10 MB of attachments" if self.files_limit else "")

    def add(self, chunk: bytes) -> None:
        data, self._arrived = self._rest + chunk, self._arrived + len(chunk)
        end = len(data) - len(data) % _BLOCK
        for start in range(0, end, _BLOCK):
            block = data[start : start + _BLOCK]
            if block.translate(None, _BASE64):
                self._text += _BLOCK
            elif self.history_limit and not block.endswith(b"\\"):
                self._droppable.append(len(self._blocks))
            self._blocks.append(block)
        self._rest, self.kept = data[end:], self.kept + len(chunk)
        room, mark = self.text_limit + self.files_limit, _MARK.encode()
        while self.kept > room and self._droppable:
            self._blocks[self._droppable.popleft()] = mark
            self.kept -= _BLOCK - len(mark)
        if self.kept > room or self._text > self.text_limit or self._arrived > self.limit:
            raise self.refusal()

    def take(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join([*blocks, self._rest])

    def require_whole(self, parsed: Any) -> None:
        if self.kept < self._arrived and _MARK in dump(parsed):
            raise self.refusal()


def forget_earlier_files(parsed: Any) -> None:
    """They are stored already, or were refused. Either way, they must not fail the newest message."""
    messages = as_object(parsed).get("messages")
    for message in map(as_object, messages[:-1] if isinstance(messages, list) else ()):
        for key in ("content", "parts"):
            if isinstance(parts := message.get(key), list):
                message[key] = [each for each in parts if as_object(each).get("type") not in _FILE_PARTS]
