"""Tenants and their keys. A key is stored only as its hash."""

import time

from sqlalchemy import BindParameter, bindparam, delete, insert, select

from ninefold.domain.tenant import Tenant
from ninefold.store.db.batches import Batches
from ninefold.store.db.database import Database
from ninefold.store.db.schema import Name, keys, tenants

_WANTED: BindParameter[str] = bindparam("wanted", type_=Name, expanding=True)
_BY_KEY = (
    select(keys.c.id.label("key_id"), keys.c.hash, tenants)
    .join(tenants)
    .where(keys.c.hash.in_(_WANTED) | keys.c.id.in_(_WANTED))
)


class Tenants:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.by_key = Batches(self._by_keys)

    async def put(self, tenant: Tenant) -> None:
        adding = self.database.insert(tenants).values(id=tenant.id, profile=tenant.profile)
        await self.database.write(
            adding.on_conflict_do_update(index_elements=["id"], set_={"profile": tenant.profile})
        )

    async def add(self, tenant: Tenant) -> bool:
        """False if it exists already."""
        adding = self.database.insert(tenants).values(id=tenant.id, profile=tenant.profile)
        return bool(await self.database.write(adding.on_conflict_do_nothing().returning(tenants.c.id)))

    async def get(self, tenant_id: str) -> Tenant | None:
        rows = await self.database.read(select(tenants).where(tenants.c.id == tenant_id))
        return Tenant(tenant_id, **rows[0].profile) if rows else None

    async def after(self, tenant_id: str, limit: int) -> list[Tenant]:
        query = select(tenants).where(tenants.c.id > tenant_id).order_by(tenants.c.id).limit(limit)
        return [Tenant(row.id, **row.profile) for row in await self.database.read(query)]

    async def add_key(self, tenant_id: str, key_id: str, key_hash: str) -> None:
        await self.database.write(
            insert(keys).values(id=key_id, tenant=tenant_id, hash=key_hash, created_at=time.time())
        )

    async def remove_key(self, tenant_id: str, key_id: str) -> bool:
        removing = delete(keys).where(keys.c.tenant == tenant_id, keys.c.id == key_id)
        return bool(await self.database.write(removing.returning(keys.c.id)))

    async def keys_of(self, tenant_ids: list[str]) -> list[tuple[str, str, float]]:
        """Each key's tenant, id and time of making."""
        query = select(keys.c.tenant, keys.c.id, keys.c.created_at).where(keys.c.tenant.in_(tenant_ids))
        return [tuple(row) for row in await self.database.read(query.order_by(keys.c.created_at))]

    async def live_keys(self, key_ids: list[str]) -> set[str]:
        return {row.id for row in await self.database.read(select(keys.c.id).where(keys.c.id.in_(key_ids)))}

    async def _by_keys(self, wanted: list[str]) -> list[tuple[str, Tenant] | None]:
        """For each key's hash or id: the key's id, and its tenant."""
        found = {}
        for row in await self.database.read(_BY_KEY, {"wanted": list(set(wanted))}):
            found[row.key_id] = found[row.hash] = (row.key_id, Tenant(row.id, **row.profile))
        return [found.get(each) for each in wanted]
