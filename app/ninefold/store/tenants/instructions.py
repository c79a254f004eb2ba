"""The versions of a tenant's own instructions for one agent."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, insert, select, update

from ninefold import clock
from ninefold.domain.actor import Actor
from ninefold.store.db.database import Database
from ninefold.store.db.schema import instructions, tenants
from ninefold.store.paging import Page, Paging
from ninefold.store.tenants.profiles import require_still_there

_row = instructions.c


class Version(NamedTuple):
    version: int
    text: str
    note: str | None
    created_at: float
    actor: Actor


@dataclass(frozen=True)
class Instructions:
    database: Database
    tenant: str
    agent: str

    async def add(self, text: str, note: str | None, actor: Actor) -> Version:
        """The lock on the tenant's row gives two edits at once a number each."""
        this, column = tenants.c.id == self.tenant, tenants.c.instruction_versions
        async with self.database.transaction() as connection:
            await require_still_there(connection, self.tenant)
            newest = await connection.scalar(select(column).where(this).with_for_update(key_share=True)) or {}
            added = Version(newest.get(self.agent, 0) + 1, text, note, clock.now(), actor)
            adding = insert(instructions).values(tenant=self.tenant, agent=self.agent, version=added.version)
            adding = adding.values(text=text, note=note, created_at=added.created_at)
            await connection.execute(adding.values(key_id=actor.id, key_name=actor.name))
            await connection.execute(
                update(tenants).where(this).values(instruction_versions=newest | {self.agent: added.version})
            )
        return added

    async def text(self, version: int | None) -> str:
        return (await self.texts([version]))[version]

    async def texts(self, versions: Collection[int | None]) -> dict[int | None, str]:
        """None stands for the time before the first version, when the text is empty."""
        found: dict[int | None, str] = {None: ""}
        if wanted := set(filter(None, versions)):
            query = select(_row.version, _row.text).where(self._are_ours, _row.version.in_(wanted))
            found |= {row.version: row.text for row in await self.database.read(query)}
        return found

    async def page(self, paging: Paging) -> Page[Version]:
        query = select(instructions).where(self._are_ours)
        if before := paging.position(int):
            query = query.where(_row.version < min(max(before[0], 0), 2**31 - 1))
        rows = await self.database.read(query.order_by(_row.version.desc()).limit(paging.limit + 1))
        return paging.cut(rows, lambda row: [row.version]).map(
            lambda row: Version(
                row.version, row.text, row.note, row.created_at, Actor(row.key_id, row.key_name)
            )
        )

    @property
    def _are_ours(self) -> ColumnElement[bool]:
        return (_row.tenant == self.tenant) & (_row.agent == self.agent)
