"""A tenant's articles, their passages and embeddings, and its gaps. Only a claim looks at other tenants."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import delete, exists, func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.errors import RequestError, not_found
from ninefold.features.knowledge import answers
from ninefold.features.knowledge.passages import Passage
from ninefold.ids import new_id, timestamp
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import articles, embeddings, help_centres, knowledge_gaps, passages
from ninefold.store.runs.due_work import DueWork
from ninefold.store.runs.knowledge_gaps import wording_of
from ninefold.store.scope import Page, Paging
from ninefold.store.tenants.profiles import require_still_there

ROWS_AT_ONCE = 500
MOST_PASSAGES = 100_000  # Of one tenant. It bounds the size of an index, however short they are.

_SHOWN_LENGTH = 4000  # Of the first article's passages. The second gets half as much, the third a third.
_CONVERSATIONS_OF_A_GAP = 20
_ROW = [articles.c[name] for name in ("id", "title", "url", "language", "size", "updated_at")]
_centre = help_centres.c


class Draft(NamedTuple):
    """An article that is ready to be stored."""

    title: str
    url: str | None
    language: str | None
    text: str
    size: int
    passages: Sequence[Passage]


class Found(NamedTuple):
    article: answers.ArticleRow
    passages: list[str]  # The best, and then others in the article's order.


def _fields(row: AnyRow) -> tuple[str, str, str | None, str | None, int, str]:
    return row.id, row.title, row.url, row.language, row.size, timestamp(row.updated_at)


@dataclass(frozen=True)
class Articles:
    database: Database
    tenant: str

    async def page(self, paging: Paging) -> Page[answers.ArticleRow]:
        [after] = paging.position(str) or [""]
        query = select(*_ROW).where(articles.c.tenant == self.tenant, articles.c.id > after)
        rows = await self.database.read(query.order_by(articles.c.id).limit(paging.limit + 1))
        return paging.cut([answers.ArticleRow(*_fields(row)) for row in rows], lambda each: [each.id])

    async def find(self, article_id: str) -> answers.Article | None:
        query = select(*_ROW, articles.c.text).filter_by(tenant=self.tenant, id=article_id)
        rows = await self.database.read(query)
        return answers.Article(*_fields(rows[0]), rows[0].text) if rows else None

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
            row = (await connection.execute(adding.returning(articles.c.number, *_ROW))).one()
            its = {"tenant": self.tenant, "article": row.number}
            await connection.execute(insert(passages), [its | each._asdict() for each in draft.passages])
        return answers.Article(*_fields(row), draft.text)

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
        row = (await connection.execute(removing.returning(*_ROW, articles.c.passages))).first()
        if replaces not in (None, timestamp(row.updated_at) if row else "nothing"):
            raise RequestError("article_changed", "Somebody has just changed this article. Read it again.")
        return (row.size, row.passages) if row else None

    async def _count(self, connection: AsyncConnection, size: int, count: int) -> tuple[int, int]:
        counting = update(help_centres).filter_by(id=self.tenant)
        counting = counting.values(size=_centre.size + size, passages=_centre.passages + count)
        row = (await connection.execute(counting.returning(_centre.size, _centre.passages))).one()
        return row.size, row.passages


@dataclass(frozen=True)
class Passages:
    """What a replica reads to keep its index up to date, and to show what the index has found."""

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
        query = select(*_ROW, passages.c.number, passages.c.headings, passages.c.text).join_from(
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
            found.append(Found(answers.ArticleRow(*_fields(rows[best])), shown))
        return found


@dataclass(frozen=True)
class Vectors:
    """The work of embedding every tenant's passages with one model. A tenant's row is claimed for a batch."""

    database: Database
    model: str

    async def claim(self, seconds: float) -> list[AnyRow]:
        """The tenant that has waited longest, if any has passages to embed."""
        due = select(_centre.id).where(
            _centre.embedded_with.is_distinct_from(self.model), _centre.due_at <= now()
        )
        return await DueWork(self.database, help_centres).claim(due.order_by(_centre.due_at), 1, seconds)

    async def missing(self, tenant: str, most: int) -> list[AnyRow]:
        """Passages are embedded in the order of their numbers, so only the later ones need be looked at."""
        row, its = embeddings.c, (embeddings.c.tenant == tenant) & (embeddings.c.model == self.model)
        last = select(row.passage).where(its).order_by(row.number.desc()).limit(1).scalar_subquery()
        is_done = exists().where(row.passage == passages.c.number, row.model == self.model)
        query = select(passages).where(
            passages.c.tenant == tenant, passages.c.number > func.coalesce(last, 0), ~is_done
        )
        return await self.database.read(query.order_by(passages.c.number).limit(most))

    async def size(self, tenant: str) -> int | None:
        """That of the tenant's vectors so far."""
        length = func.length(embeddings.c.vector)
        query = select(length).filter_by(tenant=tenant, model=self.model).where(length > 0)
        return next(
            (row[0] for row in await self.database.read(query.order_by(embeddings.c.number).limit(1))), None
        )

    async def add(self, tenant: str, vectors: Mapping[int, bytes]) -> None:
        async with self.database.transaction() as connection:
            await connection.execute(update(help_centres).filter_by(id=tenant).values(revision=new_id("rev")))
            kept = select(passages.c.number).where(passages.c.number.in_(vectors)).order_by(passages.c.number)
            its = {"tenant": tenant, "model": self.model}
            if rows := [
                its | {"passage": each, "vector": vectors[each]} for each in await connection.scalars(kept)
            ]:
                await connection.execute(self.database.insert(embeddings).on_conflict_do_nothing(), rows)

    async def release(self, claim: AnyRow, *, is_complete: bool) -> None:
        """The tenant goes to the back of the queue. It leaves it if nothing has changed since the claim."""
        releasing = update(help_centres).filter_by(id=claim.id)
        if is_complete:
            await self.database.write(
                releasing.filter_by(revision=claim.revision).values(embedded_with=self.model)
            )
        await self.database.write(releasing.values(due_at=now(), tries=0))

    async def put_off(self, claim: AnyRow, seconds: float) -> None:
        await DueWork(self.database, help_centres).put_off(claim.id, claim.tries, seconds)


@dataclass(frozen=True)
class Gaps:
    database: Database
    tenant: str

    async def page(self, paging: Paging) -> Page[answers.Gap]:
        row, times = knowledge_gaps.c, func.count().label("times")
        query = select(row.wording, times).filter_by(tenant=self.tenant).group_by(row.wording)
        if after := paging.position(int, str):
            count = min(max(after[0], 0), 2**31)
            query = query.having((times < count) | ((times == count) & (row.wording > after[1])))
        query = query.order_by(times.desc(), row.wording).limit(paging.limit + 1)
        page = paging.cut(
            await self.database.report(self.tenant, query), lambda each: [each.times, each.wording]
        )
        newest = await self._newest([each.wording for each in page.items])
        gaps = [
            answers.Gap(
                rows[0].query,
                each.times,
                list(dict.fromkeys(one.conversation_id for one in rows)),
                timestamp(rows[0].created_at),
            )
            for each in page.items
            if (rows := newest[each.wording])
        ]
        return Page(gaps, page.next)

    async def _newest(self, wordings: list[str]) -> Mapping[str, list[AnyRow]]:
        row, newest = knowledge_gaps.c, defaultdict[str, list[AnyRow]](list)
        place = (
            func.row_number().over(partition_by=row.wording, order_by=row.created_at.desc()).label("place")
        )
        rows = (
            select(knowledge_gaps, place)
            .where(row.tenant == self.tenant, row.wording.in_(wordings))
            .subquery()
        )
        query = select(rows).where(rows.c.place <= _CONVERSATIONS_OF_A_GAP).order_by(rows.c.place)
        for each in await self.database.report(self.tenant, query):
            newest[each.wording].append(each)
        return newest

    async def dismiss(self, query: str) -> None:
        its = delete(knowledge_gaps).filter_by(tenant=self.tenant, wording=wording_of(query))
        await self.database.write(its, slow=True)
