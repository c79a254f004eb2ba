"""One tenant's embeddings, in memory. A search compares the query with all of them, by cosine."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ninefold.features.knowledge.ranking import Hit
from ninefold.store.db.database import AnyRow

_LEAST_SIMILARITY = 0.2  # Below it, texts have nothing to do with each other by any model.


class _Block(NamedTuple):
    articles: NDArray[np.int64]
    passages: NDArray[np.int64]
    vectors: NDArray[np.int8]
    lengths: NDArray[np.float32]


def as_bytes(vector: Sequence[float]) -> bytes:
    """A byte for each dimension is a quarter of the size, and changes a cosine by about a thousandth."""
    values = np.array(vector)
    return bytes(np.round(values / (np.abs(values).max() or 1) * 127).astype(np.int8).tobytes())


class VectorIndex:
    """One thread at a time may change it, while others search it."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._blocks: list[_Block] = []

    def change(self, rows: Sequence[AnyRow], gone: Collection[int]) -> None:
        blocks = [_without(block, gone) for block in self._blocks] if gone else list(self._blocks)
        for size, group in groupby((row for row in rows if row.vector), lambda row: len(row.vector)):
            articles, passages, stored = zip(
                *((row.article, row.passage, row.vector) for row in group), strict=True
            )
            vectors = np.frombuffer(b"".join(stored), np.int8).reshape(-1, size)
            lengths = np.linalg.norm(vectors.astype(np.float32), axis=1).clip(1)
            blocks.append(_Block(np.array(articles), np.array(passages), vectors, lengths))
        self._blocks = [each for each in blocks if len(each.articles)]

    def fits(self, query: bytes) -> bool:
        return all(each.vectors.shape[1] == len(query) for each in self._blocks)

    def search(self, query: bytes, most: int) -> list[Hit]:
        if not (blocks := [each for each in self._blocks if each.vectors.shape[1] == len(query)]):
            return []
        wanted = np.frombuffer(query, np.int8).astype(np.float32)
        wanted /= np.linalg.norm(wanted) or 1
        scores = np.concatenate(
            [np.einsum("ij,j->i", each.vectors, wanted) / each.lengths for each in blocks]
        )
        articles = np.concatenate([each.articles for each in blocks])
        passages = np.concatenate([each.passages for each in blocks])
        best = (place for place in np.argsort(-scores)[:most] if scores[place] > _LEAST_SIMILARITY)
        return [Hit(int(articles[place]), int(passages[place]), float(scores[place])) for place in best]


def _without(block: _Block, gone: Collection[int]) -> _Block:
    kept = ~np.isin(block.articles, list(gone))
    return block if kept.all() else _Block._make(each[kept] for each in block)
