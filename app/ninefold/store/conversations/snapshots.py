"""Agents as they were, by content hash. An id is only ever learnt from a log that the caller may read."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import select

from ninefold.prompt.snapshot import Snapshot
from ninefold.store.db.database import Database
from ninefold.store.db.schema import snapshots


@dataclass(frozen=True)
class Snapshots:
    database: Database
    _stored: set[str] = field(default_factory=set)

    async def keep(self, snapshot: Snapshot) -> None:
        if snapshot.id not in self._stored:
            adding = self.database.insert(snapshots).values(id=snapshot.id, body=snapshot.text)
            await self.database.write(adding.on_conflict_do_nothing())
            self._stored.add(snapshot.id)

    async def get(self, ids: Collection[str]) -> dict[str, Snapshot]:
        rows = await self.database.read(select(snapshots).where(snapshots.c.id.in_(ids)))
        return {row.id: Snapshot.from_text(row.body) for row in rows}
