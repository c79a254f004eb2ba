"""What a replica remembers of the conversations that it has just served, so that a turn loads only its news.

A log only grows, so what was made from its beginning stays true. Each thing is kept with the last entry that
it was made from, and is used only if the store still has that very entry. So a conversation that was erased
and begun again under its id, or a database that was restored, is read afresh.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

from cachetools import TTLCache

from ninefold import clock
from ninefold.domain.entries import Entry

_BYTES = 64 * 2**20
_SECONDS = 900
_FEWEST_ENTRIES = 20  # A shorter log is loaded as quickly.
_BYTES_OF_AN_ENTRY = 1000  # Beside its text, which is held both as JSON and parsed.


class Kept(NamedTuple):
    value: Any
    last: Entry
    text_size: int
    size: int


class Recent:
    def __init__(self) -> None:
        self._kept = TTLCache[Hashable, Kept](_BYTES, _SECONDS, clock.monotonic, lambda each: each.size)

    def get(self, key: Hashable) -> Kept | None:
        return self._kept.get(key)

    def take(self, key: Hashable) -> Kept | None:
        """For a caller who is going to change it."""
        return self._kept.pop(key, None)

    def keep(self, key: Hashable, value: object, log: list[Entry], text_size: int) -> None:
        size = 2 * text_size + _BYTES_OF_AN_ENTRY * len(log)
        if len(log) >= _FEWEST_ENTRIES and size <= _BYTES // 8:
            self._kept[key] = Kept(value, log[-1], text_size, size)
