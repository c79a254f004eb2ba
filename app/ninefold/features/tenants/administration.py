"""What the operator can do: make, change and delete tenants, and give them keys and credentials."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ninefold.agents.agent import Agent, all_caps
from ninefold.auth.keys import issue_key
from ninefold.auth.provider_keys import KeyCipher
from ninefold.domain.connection import Connection
from ninefold.domain.jsontext import Json
from ninefold.domain.tenant import Role, Tenant
from ninefold.errors import RequestError, not_found
from ninefold.features.tenants import answers
from ninefold.features.tenants.connections import Connections
from ninefold.features.tenants.erasing import erase
from ninefold.features.tenants.store import Erasure
from ninefold.ids import timestamp
from ninefold.store.paging import Page, Paging
from ninefold.store.tenants import Tenants
from ninefold.tools.definition import Tool


@dataclass(frozen=True)
class Administration:
    tenants: Tenants
    agents: Mapping[str, Agent]
    cipher: KeyCipher = field(default_factory=KeyCipher)
    providers: Collection[str] = ()

    @property
    def _connections(self) -> Connections:
        return Connections(self.tenants, self.agents, self.cipher)

    async def put_tenant(self, tenant_id: str, profile: Json) -> answers.Tenant:
        """The context is replaced. Caps and limits are merged, so that none is lifted by being forgotten."""
        context = profile.get("context") or {}
        await self.tenants.change_profile(
            tenant_id, lambda held: replace(self._merged(held, profile), context=context)
        )
        return await self.tenant(tenant_id)

    async def patch_tenant(self, tenant_id: str, change: Json) -> answers.Tenant:
        await self._find(tenant_id)
        await self.tenants.change_profile(tenant_id, lambda held: self._merged(held, change))
        return await self.tenant(tenant_id)

    async def tenant(self, tenant_id: str) -> answers.Tenant:
        [answer] = await self._with_keys([await self._find(tenant_id)])
        return answer

    async def delete_tenant(self, tenant_id: str, seconds: float) -> bool:
        """True if all of it was erased in that time. If not, the replicas go on."""
        await self._find(tenant_id)
        await (erasure := Erasure(self.tenants.database, tenant_id)).begin()
        return await erase(erasure, seconds)

    async def page(self, paging: Paging) -> Page[answers.Tenant]:
        [after] = paging.position(str) or [""]
        page = paging.cut(await self.tenants.after(after, paging.limit + 1), lambda tenant: [tenant.id])
        return Page(await self._with_keys(page.items), page.next)

    async def add_key(
        self, tenant_id: str, name: str | None = None, role: Role = "owner", expires_at: float | None = None
    ) -> answers.NewKey:
        tenant = await self._find(tenant_id)
        # A write that was under way at the deletion may have become unknown, and somebody must resolve it.
        if tenant.deleted_at and not await Erasure(self.tenants.database, tenant_id).has_unknown_outcome():
            _require_staying(tenant)
        key_id, key = await issue_key(self.tenants, tenant_id, name=name, role=role, expires_at=expires_at)
        return answers.NewKey(key_id, key, name, role, _shown(expires_at))

    async def revoke_key(self, tenant_id: str, key_id: str) -> None:
        if not await self.tenants.remove_key(tenant_id, key_id):
            raise not_found("key")

    async def put_provider_key(self, tenant_id: str, provider: str, api_key: str) -> None:
        _require_staying(await self._find(tenant_id))
        self._require_provider(provider)
        added = {provider: self.cipher.encrypt(tenant_id, provider, api_key)}
        await self.tenants.change_encrypted(
            tenant_id, "provider_keys", lambda held: held.provider_keys | added
        )

    async def remove_provider_key(self, tenant_id: str, provider: str) -> None:
        """A key can be removed even if its provider has left the configuration."""
        if provider not in (await self._find(tenant_id)).provider_keys:
            self._require_provider(provider)
        await self.tenants.change_encrypted(
            tenant_id,
            "provider_keys",
            lambda held: {name: key for name, key in held.provider_keys.items() if name != provider},
        )

    async def put_connection(
        self, tenant_id: str, toolset: str, connection: Connection, tools: Sequence[Tool] = ()
    ) -> None:
        _require_staying(await self._find(tenant_id))
        await self._connections.put(tenant_id, toolset, connection, tools)

    async def connection(self, tenant_id: str, toolset: str) -> answers.Connection:
        return self._connections.get(await self._find(tenant_id), toolset)

    async def remove_connection(self, tenant_id: str, toolset: str) -> None:
        await self._connections.remove(await self._find(tenant_id), toolset)

    def _merged(self, held: Tenant, change: Json) -> Tenant:
        _require_staying(held)
        _require_known("agents", change.get("agents", []), self.agents)
        tools = {
            name
            for agent in self.agents.values()
            for tool in agent.tools.values()
            for name in (tool.name, *tool.options.was)
        }
        _require_known("tools", change.get("tools", []), tools)
        caps = {each for name, cap in all_caps(self.agents.values()).items() for each in cap.names(name)}
        # A maximum can be lifted even if its cap has left the configuration.
        named = [
            name
            for name, most in (change.get("caps") or {}).items()
            if most is not None or name not in held.caps
        ]
        _require_known("caps", named, caps, wildcard=None)
        return held.merged(change)

    def _require_provider(self, name: str) -> None:
        if name not in self.providers:
            raise RequestError(
                "not_found", f"No such provider. There is: {', '.join(sorted(self.providers))}."
            )

    async def _find(self, tenant_id: str) -> Tenant:
        if not (tenant := await self.tenants.get(tenant_id)):
            raise not_found("tenant")
        return tenant

    async def _with_keys(self, shown: list[Tenant]) -> list[answers.Tenant]:
        keys: dict[str, list[answers.KeyRecord]] = {tenant.id: [] for tenant in shown}
        for tenant_id, key in await self.tenants.keys_of(list(keys)):
            keys[tenant_id].append(
                answers.KeyRecord(
                    key.id, timestamp(key.created_at), key.name, key.role, _shown(key.expires_at)
                )
            )
        return [
            answers.Tenant(
                each.id,
                each.agents,
                each.tools,
                each.context,
                each.limits,
                keys[each.id],
                each.caps,
                sorted(each.provider_keys),
                each.locale,
                each.timezone,
                sorted(each.connections),
                self._connections.missing(each),
                sorted(each.channels),
                _shown(each.deleted_at),
            )
            for each in shown
        ]


def _shown(moment: float | None) -> str | None:
    return None if moment is None else timestamp(moment)


def _require_staying(tenant: Tenant) -> None:
    if tenant.deleted_at:
        raise RequestError("being_deleted", "This tenant is being erased. Its id is free again afterwards.")


def _require_known(field: str, names: list[str], known: Collection[str], wildcard: str | None = "*") -> None:
    for name in names:
        if name != wildcard and name not in known:
            has = ", ".join(sorted(known)) or "none"
            detail = f"{field}: {name!r} is not in the configuration, which has: {has}."
            raise RequestError("invalid_request", detail)
