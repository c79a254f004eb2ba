"""Work that is due at a time, and that any replica may do.

Its table has the columns `id`, `due_at` and `tries`. A claim counts the try and moves `due_at` on by as long
as the try can take, so no other replica takes the row meanwhile. If the replica dies, the row simply comes
due again. So a piece of work is tried at least once, and may be tried twice. There is no scheduler: each
replica asks now and then.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, Table, update

from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now


@dataclass(frozen=True)
class DueWork:
    database: Database
    table: Table

    async def claim(self, due: Select[*tuple[Any, ...]], most: int, seconds: float) -> list[AnyRow]:
        """`due` selects the ids of the rows that are due. They are ours for so many seconds."""
        return await self.take(due, most, seconds) if await self.database.read(due.limit(1)) else []

    async def take(self, due: Select[*tuple[Any, ...]], most: int, seconds: float) -> list[AnyRow]:
        """Like `claim`, for a caller who has seen that something is due."""
        row = self.table.c
        chosen = due.limit(most).with_for_update(skip_locked=True, of=self.table).correlate(None)
        claiming = update(self.table).where(row.id.in_(chosen))
        return await self.database.write(
            claiming.values(due_at=now() + seconds, tries=row.tries + 1).returning(self.table)
        )

    async def put_off(self, row_id: str, tries: int, seconds: float) -> None:
        """Sets the time of the next try, unless another replica has claimed the row since."""
        is_ours = (self.table.c.id == row_id) & (self.table.c.tries == tries)
        await self.database.write(update(self.table).where(is_ours).values(due_at=now() + seconds))
