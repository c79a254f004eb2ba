"""Tenants and their keys. A key is stored only as its hash."""

from collections.abc import Callable, Collection
from typing import Literal

from sqlalchemy import BindParameter, ColumnElement, Select, bindparam, delete, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain.jsontext import Json
from ninefold.domain.tenant import Key, Tenant
from ninefold.errors import RequestError
from ninefold.store.db.batches import Batches
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import Name, keys, sign_ins, tenants

_WANTED: BindParameter[str] = bindparam("wanted", type_=Name, expanding=True)
_KEY = [keys.c[name].label(f"key_{name}") for name in Key._fields]
_BY_KEY = Prepared(
    select(*_KEY, keys.c.hash, tenants).join(tenants).where(keys.c.hash.in_(_WANTED) | keys.c.id.in_(_WANTED))
)

Encrypted = Literal["provider_keys", "connections", "channels"]


def key_of_sign_in(sign_in_id: str, tenant_id: str) -> str:
    """What stands for a key's id while a person's stream is open."""
    return f"{sign_in_id} {tenant_id}"


def still_there(tenant_id: ColumnElement[str] | str) -> Select[str]:
    """The tenant's id, unless it has been deleted. Its erasure waits for the transaction that asks this."""
    there = select(tenants.c.id).where(tenants.c.id == tenant_id, tenants.c.deleted_at.is_(None))
    return there.with_for_update(read=True, key_share=True)


def tenant_deleted() -> RequestError:
    """For a request that was let in just before its tenant was deleted."""
    return RequestError("unauthorized", "This tenant has been deleted.")


async def require_still_there(connection: AsyncConnection, tenant_id: str) -> None:
    if not await connection.scalar(still_there(tenant_id)):
        raise tenant_deleted()


class Tenants:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.by_key = Batches(self._by_keys)

    async def change_profile(self, tenant_id: str, change: Callable[[Tenant], Tenant]) -> None:
        """`change` is given the tenant, or a new one, under the row's lock, so it undoes no other change."""
        adding = self.database.insert(tenants).values(id=tenant_id, profile=Tenant(tenant_id, [], []).profile)
        async with self.database.transaction() as connection:
            await connection.execute(adding.on_conflict_do_nothing())
            await _change(connection, tenant_id, "profile", lambda held: change(held).profile)

    async def add(self, tenant: Tenant) -> bool:
        """False if it exists already."""
        adding = self.database.insert(tenants).values(id=tenant.id, profile=tenant.profile)
        return bool(await self.database.write(adding.on_conflict_do_nothing().returning(tenants.c.id)))

    async def get(self, tenant_id: str) -> Tenant | None:
        rows = await self.database.read(select(tenants).where(tenants.c.id == tenant_id))
        return _read(rows[0]) if rows else None

    async def after(self, tenant_id: str, limit: int) -> list[Tenant]:
        query = select(tenants).where(tenants.c.id > tenant_id).order_by(tenants.c.id).limit(limit)
        return [_read(row) for row in await self.database.read(query)]

    async def change_encrypted(
        self, tenant_id: str, which: Encrypted, change: Callable[[Tenant], dict[str, str]]
    ) -> None:
        """`change` is given the tenant under the row's lock, so it undoes no other change."""
        async with self.database.transaction() as connection:
            await _change(connection, tenant_id, which, change)

    async def add_key(self, tenant_id: str, key: Key, key_hash: str) -> None:
        await self.database.write(insert(keys).values(tenant=tenant_id, hash=key_hash, **key._asdict()))

    async def remove_key(self, tenant_id: str, key_id: str) -> bool:
        removing = delete(keys).where(keys.c.tenant == tenant_id, keys.c.id == key_id)
        return bool(await self.database.write(removing.returning(keys.c.id)))

    async def keys_of(self, tenant_ids: list[str]) -> list[tuple[str, Key]]:
        """Each key with its tenant's id, oldest first."""
        query = select(keys.c.tenant, *_KEY).where(keys.c.tenant.in_(tenant_ids)).order_by(keys.c.created_at)
        return [(tenant_id, Key(*key)) for tenant_id, *key in await self.database.read(query)]

    async def live_ids(self, among: Collection[str], limit: int | None = None) -> list[str]:
        """Those that exist and have not been deleted, in order. `*` stands for all."""
        query = select(tenants.c.id).where(tenants.c.deleted_at.is_(None)).order_by(tenants.c.id).limit(limit)
        query = query if "*" in among else query.where(tenants.c.id.in_(list(among)))
        return [row.id for row in await self.database.read(query)]

    async def live_keys(self, key_ids: list[str]) -> set[str]:
        """Those that have not been revoked. One from `key_of_sign_in` ends with its sign-in or its tenant."""
        found: set[str] = set()
        if plain := [each for each in key_ids if " " not in each]:
            found.update(
                row.id for row in await self.database.read(select(keys.c.id).where(keys.c.id.in_(plain)))
            )
        if pairs := [each.split(" ", 1) for each in key_ids if " " in each]:
            query = select(sign_ins.c.id).where(sign_ins.c.id.in_({sign_in for sign_in, _ in pairs}))
            open_ids = {row.id for row in await self.database.read(query)}
            there = await self.live_ids({tenant for _, tenant in pairs})
            found.update(key_of_sign_in(*each) for each in pairs if each[0] in open_ids and each[1] in there)
        return found

    async def _by_keys(self, wanted: list[str]) -> list[tuple[Key, Tenant] | None]:
        """For each key's hash or id: the key, and its tenant."""
        found = {}
        for row in await self.database.read(_BY_KEY, {"wanted": list(set(wanted))}):
            found[row.key_id] = found[row.hash] = (Key(*row[: len(_KEY)]), _read(row))
        return [found.get(each) for each in wanted]


async def _change(
    connection: AsyncConnection, tenant_id: str, column: str, change: Callable[[Tenant], Json]
) -> None:
    this = tenants.c.id == tenant_id
    if held := (
        await connection.execute(select(tenants).where(this).with_for_update(key_share=True))
    ).first():
        await connection.execute(update(tenants).where(this).values({column: change(_read(held))}))


def _read(row: AnyRow) -> Tenant:
    return Tenant(
        row.id,
        **row.profile,
        instruction_versions=row.instruction_versions or {},
        provider_keys=row.provider_keys or {},
        connections=row.connections or {},
        channels=row.channels or {},
        deleted_at=row.deleted_at,
    )
