"""A replica's indexes. They are only copies: the database is the record, and each search checks it first.

An index is built at a tenant's first search, and later reads only what has changed. Once the indexes are
over their limit, those that have gone unused for longest are dropped.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ninefold.engine.chores import cancel_all, spawn
from ninefold.features.knowledge.store import ROWS_AT_ONCE, Passages
from ninefold.features.knowledge.word_index import WordIndex
from ninefold.store.db.database import AnyRow
from ninefold.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from ninefold.features.knowledge.embedder import Embedder
    from ninefold.features.knowledge.vector_index import VectorIndex

_UPDATES_AT_ONCE = 2  # Of each kind: short, and long.
_BYTES_OF_AN_INDEX = 100_000  # Of an empty one.


@dataclass
class Index:
    vectors: "VectorIndex | None"
    words: WordIndex = field(default_factory=WordIndex)
    revision: str | None = None
    articles: set[int] = field(default_factory=set)
    removed: int = 0  # Articles. The engine keeps their room, and counts their words, for a long while.
    last_passage: int = 0
    last_vector: int = 0
    size: int = _BYTES_OF_AN_INDEX
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Indexes:
    def __init__(self, most_bytes: int, embedder: "Embedder | None", metrics: Metrics) -> None:
        self._most_bytes, self._embedder, self._metrics = most_bytes, embedder, metrics
        self._by_tenant = OrderedDict[str, Index]()
        self._short, self._long = asyncio.Semaphore(_UPDATES_AT_ONCE), asyncio.Semaphore(_UPDATES_AT_ONCE)
        self._tasks = set[asyncio.Task[None]]()

    async def current(self, stored: Passages) -> Index | None:
        """It has every change that was committed before this call. None if the tenant has no article."""
        if (revision := await stored.revision()) is None:
            self._by_tenant.pop(stored.tenant, None)
            return None
        index = self._by_tenant.get(stored.tenant)
        if index is None or index.removed > len(index.articles) / 4:
            index = self._by_tenant[stored.tenant] = Index(
                self._embedder.new_index() if self._embedder else None
            )
            self._metrics.index_builds.inc()
        self._by_tenant.move_to_end(stored.tenant)
        if index.revision != revision:
            # A thread cannot be cancelled, so an update goes on even if its search is given up.
            await asyncio.shield(spawn(self._tasks, self._update(index, stored)))
        return index

    async def close(self) -> None:
        await cancel_all(self._tasks)

    async def _update(self, index: Index, stored: Passages) -> None:
        """One that needs more than a batch goes on in a queue of its own, so short ones never wait for it."""
        async with index.lock:
            async with self._short:
                if (revision := await stored.revision()) == index.revision:
                    return
                await _remove(index, index.articles - await stored.article_numbers())
                has_more = await self._add_batch(index, stored)
            if has_more:
                async with self._long:
                    while await self._add_batch(index, stored):
                        pass
            index.revision = revision

    async def _add_batch(self, index: Index, stored: Passages) -> bool:
        """True if there may be more."""
        vectors: Sequence[AnyRow] = ()
        if passages := await stored.after(index.last_passage):
            self._grow(index, await asyncio.to_thread(index.words.change, passages, ()))
            index.last_passage = passages[-1].number
            index.articles.update(row.article for row in passages)
        if index.vectors and (vectors := await stored.vectors_after(index.last_vector, index.vectors.model)):
            await asyncio.to_thread(index.vectors.change, vectors, ())
            self._grow(index, sum(len(row.vector) for row in vectors))
            index.last_vector = vectors[-1].number
            index.articles.update(row.article for row in vectors)
        return ROWS_AT_ONCE in (len(passages), len(vectors))

    def _grow(self, index: Index, size: int) -> None:
        index.size += size
        total = sum(each.size for each in self._by_tenant.values())
        for tenant, other in list(self._by_tenant.items()):
            if total > self._most_bytes and not other.lock.locked():
                total -= self._by_tenant.pop(tenant).size


async def _remove(index: Index, gone: set[int]) -> None:
    if gone:
        await asyncio.to_thread(index.words.change, [], gone)
        if index.vectors:
            await asyncio.to_thread(index.vectors.change, [], gone)
        index.articles -= gone
        index.removed += len(gone)
