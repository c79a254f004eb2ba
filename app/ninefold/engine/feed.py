"""What a run has produced on this replica, for those who follow it.

Readers share one list and keep only a position in it, so a slow one holds up nothing and costs no memory.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Literal

from ninefold.checks.reading import Gate
from ninefold.domain.entries import Entry
from ninefold.loop.visible import VisibleText

IDLE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Delta:
    text: str


# "reset": drop this step's deltas. "idle": nothing for a while. "stalled": the database is away.
# "queued": the shared poll has seen the queue grow.
Item = Entry | Delta | Literal["reset", "idle", "stalled", "queued"]


class Feed:
    def __init__(self) -> None:
        self._items: list[Item] = []
        self._changed = asyncio.Event()
        self._closed_or_stalled = asyncio.Event()
        self.queue_length = 0
        self.closed = False
        self.stalled = False

    def add(self, *items: Item) -> None:
        self._items += items
        self._changed.set()
        self._changed.clear()

    def note_queue(self, length: int) -> None:
        if length > self.queue_length and not self.closed:
            self.queue_length = length
            self.add("queued")

    def close(self) -> None:
        self.closed = True
        self._wake_everyone()

    def stall(self, stalled: bool) -> None:
        if stalled != self.stalled:
            self.stalled = stalled
            self._wake_everyone()

    def _wake_everyone(self) -> None:
        self.add()
        self._closed_or_stalled.set()
        self._closed_or_stalled.clear()

    async def read(self, *, is_live: bool = True) -> AsyncIterator[Item]:
        """A reader that only wants the run's outcome is not live, and is not woken for each item."""
        position, news = 0, self._changed if is_live else self._closed_or_stalled
        while position < len(self._items) or not self.closed:
            if position < len(self._items):
                position += 1
                yield self._items[position - 1]
                continue
            try:
                async with asyncio.timeout(IDLE_SECONDS):
                    await news.wait()
            except TimeoutError:
                yield "idle"
            if self.stalled:
                yield "stalled"


class StepText:
    """Passes one step's text to the feed as it arrives, and as far as its checks let it through."""

    def __init__(self, feed: Feed, new_gate: Callable[[], Gate | None] = lambda: None) -> None:
        self._feed = feed
        self._new_gate = new_gate
        self._gate: Gate | None = None
        self._thinks_first = self._is_held = False
        self._visible = VisibleText()
        self._sent: list[str] = []

    @property
    def sent(self) -> str:
        return "".join(self._sent)

    def begin(self, *, thinks_first: bool, is_held: bool) -> None:
        """A model is about to be asked. Text that is held is sent only by `settle`."""
        self._thinks_first, self._is_held = thinks_first, is_held
        self.reset()

    def add(self, text: str) -> None:
        if self._is_held:
            return
        shown = self._visible.add(text)
        if self._visible.is_void:
            self._visible.is_void = False
            self._take_back()
        self._send(self._gate.add(shown) if self._gate else shown)

    def reset(self) -> None:
        self._take_back()
        self._visible = VisibleText(thinks_first=self._thinks_first)

    def _take_back(self) -> None:
        if self._sent:
            self._feed.add("reset")
        self._sent, self._gate = [], self._new_gate()

    def settle(self, text: str) -> None:
        """Makes the deltas add up to the step's final text."""
        if not text.startswith(self.sent):
            self.reset()
        self._send(text[sum(map(len, self._sent)) :])

    def _send(self, text: str) -> None:
        if text:
            self._sent.append(text)
            self._feed.add(Delta(text))
