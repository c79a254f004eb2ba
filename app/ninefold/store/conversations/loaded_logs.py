"""Bounds the memory that requests hold for large conversations, until their answers have been read.

The size of a log is known only once its rows have been read. A request that then finds no room drops them,
and waits for as long as its caller's other requests make progress. A user's tokens read one log at a time,
so that they cannot take the memory before it is counted. Keys have a share of their own, so that no number
of customers can keep staff out.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakValueDictionary

from ninefold import clock
from ninefold.backoff import jitter
from ninefold.errors import RequestError
from ninefold.shares import Holder, Shares
from ninefold.store.conversations.recent import Recent

_Rows = TypeVar("_Rows")

_SMALL_BYTES = 2**20  # Less than this is not counted: the limits on requests and streams bound it.
_STUCK_SECONDS = 3


@dataclass
class _Reader:
    """What the requests of one user's tokens, or of one tenant's keys, have in common."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    progressed_at: float = field(default_factory=clock.monotonic)
    too_large: dict[Hashable, int] = field(default_factory=dict)  # The last read that found no room.


class LoadedLogs:
    def __init__(self, capacity: int, tenant_share: float) -> None:
        things = "bytes of conversations being read"
        self.of_tokens = Shares(things, capacity, tenant_share, capacity // 4)
        self.of_keys = Shares(things, capacity, tenant_share, capacity // 4)
        self.readers: WeakValueDictionary[Holder, _Reader] = WeakValueDictionary()
        self.recent = Recent()


class LogMemory:
    """One request's part. It counts the largest thing that the request has loaded."""

    def __init__(self, logs: LoadedLogs, holder: Holder) -> None:
        self.recent = logs.recent
        self._readers = logs.readers
        self._shares = logs.of_tokens if holder.has_token else logs.of_keys
        self._holder = holder
        self._reader: _Reader | None = None
        self._held = 0

    async def load(
        self, what: Hashable, read: Callable[[], Awaitable[_Rows]], size_of: Callable[[_Rows], int]
    ) -> _Rows:
        """Reads of the same `what` are expected to have the same size."""
        reader = self._reader = self._readers.setdefault(self._holder, _Reader())
        while True:
            async with reader.turn if self._holder.has_token else nullcontext():
                size = reader.too_large.get(what, 0)
                if not self.try_to_hold(size):
                    rows = await read()
                    if not self.try_to_hold(size := size_of(rows)):
                        return rows
                    del rows
                    reader.too_large = {what: size}
            while refusal := self.try_to_hold(size):
                if clock.monotonic() - reader.progressed_at > _STUCK_SECONDS:
                    raise refusal
                await asyncio.sleep(jitter(0.05))

    def try_to_hold(self, size: int) -> RequestError | None:
        """Gives the refusal if there is no room. A user has room for three of the largest."""
        # The rows are decoded and then encoded, so there is more than one copy of their text.
        if (more := min(size * 3 // 2, self._shares.per_token // 3) - self._held) < _SMALL_BYTES:
            return None
        if not (refusal := self._shares.refusal(self._holder, more)):
            self._add(more)
        return refusal

    def release(self) -> None:
        if self._held:
            self._add(-self._held)
        self._reader = None

    def _add(self, amount: int) -> None:
        self._shares.add(self._holder, amount)
        self._held += amount
        if self._reader:
            self._reader.progressed_at = clock.monotonic()
