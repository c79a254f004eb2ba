"""A tenant's articles. Each is stored with its passages, and counts against the tenant's limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import delete, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.errors import RequestError, not_found
from ninefold.features.knowledge import answers
from ninefold.features.knowledge.passages import Passage
from ninefold.ids import new_id, timestamp
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.schema import articles, help_centres, passages
from ninefold.store.paging import Page, Paging
from ninefold.store.tenants.profiles import require_still_there

MOST_PASSAGES = 100_000  # Of one tenant. It bounds the size of an index, however short they are.

ROW = [articles.c[name] for name in ("id", "title", "url", "language", "size", "updated_at")]
_centre = help_centres.c


class Draft(NamedTuple):
    """An article that is ready to be stored."""

    title: str
    url: str | None
    language: str | None
    text: str
    size: int
    passages: Sequence[Passage]


def row_fields(row: AnyRow) -> tuple[str, str, str | None, str | None, int, str]:
    return row.id, row.title, row.url, row.language, row.size, timestamp(row.updated_at)


@dataclass(frozen=True)
class Articles:
    database: Database
    tenant: str

    async def page(self, paging: Paging) -> Page[answers.ArticleRow]:
        [after] = paging.position(str) or [""]
        query = select(*ROW).where(articles.c.tenant == self.tenant, articles.c.id > after)
        rows = await self.database.read(query.order_by(articles.c.id).limit(paging.limit + 1))
        return paging.cut([answers.ArticleRow(*row_fields(row)) for row in rows], lambda each: [each.id])

    async def find(self, article_id: str) -> answers.Article | None:
        query = select(*ROW, articles.c.text).filter_by(tenant=self.tenant, id=article_id)
        rows = await self.database.read(query)
        return answers.Article(*row_fields(rows[0]), rows[0].text) if rows else None

    async def get(self, article_id: str) -> answers.Article:
        if not (article := await self.find(article_id)):
            raise not_found("article")
        return article

    async def put(
        self, article_id: str, draft: Draft, most_bytes: int, replaces: str | None
    ) -> answers.Article:
        values = draft._asdict() | {"passages": len(draft.passages), "updated_at": clock.now()}
        adding = insert(articles).values(tenant=self.tenant, id=article_id, **values)
        async with self.database.transaction() as connection:
            await self._begin_change(connection)
            freed = await self._remove(connection, article_id, replaces) or (0, 0)
            more_bytes, more_passages = draft.size - freed[0], len(draft.passages) - freed[1]
            size, count = await self._count(connection, more_bytes, more_passages)
            if (size > most_bytes and more_bytes > 0) or count > MOST_PASSAGES:
                limits = f"{most_bytes:,} bytes or {MOST_PASSAGES:,} passages"
                raise RequestError(
                    "knowledge_full", f"The tenant's articles would pass the limit of {limits}."
                )
            row = (await connection.execute(adding.returning(articles.c.number, *ROW))).one()
            its = {"tenant": self.tenant, "article": row.number}
            await connection.execute(insert(passages), [its | each._asdict() for each in draft.passages])
        return answers.Article(*row_fields(row), draft.text)

    async def delete(self, article_id: str, replaces: str | None) -> None:
        async with self.database.transaction() as connection:
            await self._begin_change(connection)
            if not (freed := await self._remove(connection, article_id, replaces)):
                raise not_found("article")
            await self._count(connection, -freed[0], -freed[1])

    async def _begin_change(self, connection: AsyncConnection) -> None:
        """Locks the tenant's row, and tells every replica that its index is out of date."""
        await require_still_there(connection, self.tenant)
        change = {"revision": new_id("rev"), "embedded_with": None}
        adding = self.database.insert(help_centres).values(
            id=self.tenant, size=0, passages=0, due_at=0, tries=0
        )
        await connection.execute(
            adding.values(change).on_conflict_do_update(index_elements=["id"], set_=change)
        )

    async def _remove(
        self, connection: AsyncConnection, article_id: str, replaces: str | None
    ) -> tuple[int, int] | None:
        removing = delete(articles).filter_by(tenant=self.tenant, id=article_id)
        row = (await connection.execute(removing.returning(*ROW, articles.c.passages))).first()
        if replaces not in (None, timestamp(row.updated_at) if row else "nothing"):
            raise RequestError("article_changed", "Somebody has just changed this article. Read it again.")
        return (row.size, row.passages) if row else None

    async def _count(self, connection: AsyncConnection, size: int, count: int) -> tuple[int, int]:
        counting = update(help_centres).filter_by(id=self.tenant)
        counting = counting.values(size=_centre.size + size, passages=_centre.passages + count)
        row = (await connection.execute(counting.returning(_centre.size, _centre.passages))).one()
        return row.size, row.passages
