"""What a replica reads to keep its index up to date, and to show what the index has found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import select

from ninefold.features.knowledge import answers
from ninefold.features.knowledge.store.articles import ROW, row_fields
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.schema import articles, embeddings, help_centres, passages

ROWS_AT_ONCE = 500

_SHOWN_LENGTH = 4000  # Of the first article's passages. The second gets half as much, the third a third.
_centre = help_centres.c


class Found(NamedTuple):
    article: answers.ArticleRow
    passages: list[str]  # The best, and then others in the article's order.


@dataclass(frozen=True)
class Passages:
    database: Database
    tenant: str

    async def revision(self) -> str | None:
        """None if the tenant has no article."""
        query = select(_centre.revision).where(_centre.id == self.tenant, _centre.passages > 0)
        return next((row.revision for row in await self.database.read(query)), None)

    async def article_numbers(self) -> set[int]:
        query = select(articles.c.number).filter_by(tenant=self.tenant)
        return {row.number for row in await self.database.read(query)}

    async def after(self, number: int) -> list[AnyRow]:
        query = select(passages, articles.c.id).join_from(passages, articles)
        query = query.where(passages.c.tenant == self.tenant, passages.c.number > number)
        return await self.database.read(query.order_by(passages.c.number).limit(ROWS_AT_ONCE))

    async def vectors_after(self, number: int, model: str) -> list[AnyRow]:
        row = embeddings.c
        query = select(row.number, row.passage, row.vector, passages.c.article).join_from(
            embeddings, passages
        )
        query = query.where(row.tenant == self.tenant, row.model == model, row.number > number)
        return await self.database.read(query.order_by(row.number).limit(ROWS_AT_ONCE))

    async def found(self, ranked: Mapping[int, Sequence[int]]) -> list[Found]:
        """Takes each article's passages, the best first. An article that has gone meanwhile is left out."""
        query = select(*ROW, passages.c.number, passages.c.headings, passages.c.text).join_from(
            articles, passages
        )
        wanted = passages.c.number.in_([number for each in ranked.values() for number in each])
        query = query.where(articles.c.tenant == self.tenant, wanted)
        rows, found = {row.number: row for row in await self.database.read(query)}, list[Found]()
        for best, *others in (each for each in ranked.values() if each[0] in rows):
            texts = {each: f"{rows[each].headings}\n{rows[each].text}" for each in (best, *others)}
            lengths = zip(texts, accumulate(map(len, texts.values())), strict=True)
            fitting = {each for each, length in lengths if length <= _SHOWN_LENGTH / (len(found) + 1)}
            shown = [texts[each] for each in (best, *sorted(fitting - {best}))]
            found.append(Found(answers.ArticleRow(*row_fields(rows[best])), shown))
        return found
