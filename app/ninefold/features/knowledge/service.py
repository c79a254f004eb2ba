"""Stores a tenant's articles, and searches them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice
from typing import TYPE_CHECKING

from ninefold.agents.agent import Model
from ninefold.agents.config import Config
from ninefold.domain.jsontext import without_half_characters
from ninefold.engine.chores import Chore
from ninefold.engine.resources import Resources
from ninefold.errors import RequestError
from ninefold.features.knowledge import answers
from ninefold.features.knowledge.indexes import Index, Indexes
from ninefold.features.knowledge.inputs import NewArticle, check_id
from ninefold.features.knowledge.passages import lines_of, prose_of, split
from ninefold.features.knowledge.ranking import best_articles
from ninefold.features.knowledge.store import Articles, Draft, Found, Passages
from ninefold.settings import Settings
from ninefold.words import guess_language, stemmed_as

if TYPE_CHECKING:
    from ninefold.features.knowledge.embedder import Embedder

FOUND_ARTICLES = 5

_MOST_PASSAGES = 2000  # Of one article.
_MOST_LINES = 20_000
_TRIES = 5
_HITS = (300, 10_000)  # Of passages. The second is for when a few long articles have filled the first.


class Knowledge:
    def __init__(self, settings: Settings, resources: Resources, embedder: "Embedder | None") -> None:
        self.embedder, self.metrics = embedder, resources.telemetry.metrics
        self.indexes = Indexes(settings.max_index_bytes, embedder, self.metrics)
        self._settings, self._database = settings, resources.database
        self._reading = asyncio.Lock()  # Reading an article takes the processor, so only one thread does it.

    async def put(
        self, tenant: str, article_id: str, new: NewArticle, replaces: str | None = None
    ) -> answers.Article:
        """An article that is put again unchanged keeps its row, and so its embeddings."""
        try:
            check_id(article_id)
        except ValueError as error:
            raise RequestError("invalid_request", f"id: {error}.") from None
        text, most = new.text or "", self._settings.max_article_bytes
        if new.html is not None:
            _require_size(new.html, 2 * most)
            async with self._reading:
                text = await asyncio.to_thread(_from_html, new.html)
        size, articles = _require_size(text, most), Articles(self._database, tenant)
        old = await articles.find(article_id)
        if old and (old.title, old.url, old.language, old.text) == (new.title, new.url, new.language, text):
            return old
        async with self._reading:
            draft = await asyncio.to_thread(_draft, new, text, size)
        return await articles.put(article_id, draft, self._settings.max_knowledge_bytes, replaces)

    async def search(self, tenant: str, query: str, most: int = FOUND_ARTICLES) -> tuple[list[Found], bool]:
        """The best articles, and whether the search by meaning has failed."""
        stored, query = Passages(self._database, tenant), without_half_characters(query).strip()
        if not (query and (index := await self.indexes.current(stored))):
            return [], False
        embedder, found = self.embedder, list[Found]()
        vector = await embedder.of_query(tenant, query, index.vectors) if embedder and index.vectors else None
        for _ in range(_TRIES):
            ranked = await asyncio.to_thread(_ranked, index, query, vector, most)
            if len(found := await stored.found(ranked)) == len(ranked):
                break
            # An article has just been replaced or deleted.
            index = await self.indexes.current(stored) or index
        return found, bool(embedder and not vector)


def _ranked(index: Index, query: str, vector: bytes | None, most: int) -> dict[int, list[int]]:
    for limit in _HITS:
        by_words = index.words.search(query, limit)
        by_meaning = index.vectors.search(vector, limit) if index.vectors and vector else []
        if all(
            len(hits) < limit or len({each.article for each in hits}) >= most
            for hits in (by_words, by_meaning)
        ):
            break
    return best_articles([by_words, by_meaning], most)


def _too_large(limit: str) -> RequestError:
    return RequestError(
        "article_too_large", f"The article is over the limit of {limit}. Split it into several."
    )


def _require_size(text: str, most: int) -> int:
    if (size := len(text.encode(errors="replace"))) > most:
        raise _too_large(f"{most:,} bytes")
    return size


def _from_html(html: str) -> str:
    from ninefold.web_pages import as_markdown  # Most replicas never need its libraries.

    try:
        return as_markdown(html)
    except ValueError as error:
        raise RequestError("invalid_request", f"html: {error}.") from None


def _draft(new: NewArticle, text: str, size: int) -> Draft:
    if len(lines_of(text)) > _MOST_LINES:
        raise _too_large(f"{_MOST_LINES:,} lines")
    language = (
        stemmed_as(new.language) if new.language else guess_language(f"{new.title} {prose_of(text[:5000])}")
    )
    if not (passages := list(islice(split(new.title, text, new.url, language), _MOST_PASSAGES + 1))):
        raise RequestError("invalid_request", "The article has no text that a reader would see.")
    if len(passages) > _MOST_PASSAGES:
        raise _too_large(f"{_MOST_PASSAGES:,} passages")
    return Draft(new.title, new.url, new.language, text, size, passages)


def chores(resources: Resources) -> list[Chore]:
    embedder = resources.features[Knowledge].embedder
    return [Chore(1, embedder.fill)] if embedder else []


@asynccontextmanager
async def start(settings: Settings, config: Config, resources: Resources) -> AsyncIterator[Knowledge]:
    embedder, metrics = None, resources.telemetry.metrics
    if chosen := config.knowledge.embeddings:
        from ninefold.features.knowledge.embedder import Embedder  # NumPy takes memory, so only now.

        prices = config.providers[chosen.provider].price_list
        embedder = Embedder(
            Model(resources.providers[chosen.provider], chosen.model, prices=prices), resources
        )
    for outcome in ("found", "nothing"):
        metrics.searches.labels(outcome)
    for outcome in ("ok", "refused", "put_off"):
        metrics.embedded.labels(outcome)
    knowledge = Knowledge(settings, resources, embedder)
    try:
        yield knowledge
    finally:
        await knowledge.indexes.close()
