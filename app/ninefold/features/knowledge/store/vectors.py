"""The work of embedding every tenant's passages with one model. A tenant's row is claimed for a batch."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import exists, func, select, update

from ninefold.ids import new_id
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import embeddings, help_centres, passages
from ninefold.store.runs.due_work import DueWork

_centre = help_centres.c


@dataclass(frozen=True)
class Vectors:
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
