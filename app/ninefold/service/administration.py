"""What the operator can do with the admin key: manage tenants and their keys, and look after webhooks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ninefold.agents.agent import Agent
from ninefold.auth.keys import issue_key
from ninefold.domain.tenant import Tenant
from ninefold.errors import RequestError, not_found
from ninefold.service import answers
from ninefold.service.views import delivery_answer, timestamp
from ninefold.store.scope import Page, Paging
from ninefold.store.tenants import Tenants
from ninefold.store.webhooks.deliveries import Deliveries


@dataclass(frozen=True)
class Administration:
    tenants: Tenants
    agents: Mapping[str, Agent]

    async def put_tenant(self, tenant: Tenant) -> answers.Tenant:
        _require_known("agents", tenant.agents, self.agents)
        _require_known(
            "tools", tenant.tools, {name for agent in self.agents.values() for name in agent.tools}
        )
        caps = {name for agent in self.agents.values() for each in agent.caps.values() for name in each}
        _require_known("caps", list(tenant.caps), caps, wildcard=None)
        await self.tenants.put(tenant)
        return await self.tenant(tenant.id)

    async def tenant(self, tenant_id: str) -> answers.Tenant:
        [answer] = await self._with_keys([await self._find(tenant_id)])
        return answer

    async def page(self, paging: Paging) -> Page[answers.Tenant]:
        [after] = paging.position(str) or [""]
        page = paging.cut(await self.tenants.after(after, paging.limit + 1), lambda tenant: [tenant.id])
        return Page(await self._with_keys(page.items), page.next)

    async def add_key(self, tenant_id: str) -> answers.NewKey:
        await self._find(tenant_id)
        return answers.NewKey(*await issue_key(self.tenants, tenant_id))

    async def revoke_key(self, tenant_id: str, key_id: str) -> None:
        if not await self.tenants.remove_key(tenant_id, key_id):
            raise not_found("key")

    async def deliveries(self, paging: Paging, **wanted: str | None) -> Page[answers.Delivery]:
        return (await Deliveries(self.tenants.database).page(paging, **wanted)).map(delivery_answer)

    async def retry_delivery(self, delivery_id: str) -> answers.Delivery:
        return delivery_answer(await Deliveries(self.tenants.database).retry(delivery_id))

    async def _find(self, tenant_id: str) -> Tenant:
        if not (tenant := await self.tenants.get(tenant_id)):
            raise not_found("tenant")
        return tenant

    async def _with_keys(self, shown: list[Tenant]) -> list[answers.Tenant]:
        keys: dict[str, list[answers.KeyRecord]] = {tenant.id: [] for tenant in shown}
        for tenant_id, key_id, created_at in await self.tenants.keys_of(list(keys)):
            keys[tenant_id].append(answers.KeyRecord(key_id, timestamp(created_at)))
        return [
            answers.Tenant(
                each.id, each.agents, each.tools, each.context, each.limits, keys[each.id], each.caps
            )
            for each in shown
        ]


def _require_known(field: str, names: list[str], known: Collection[str], wildcard: str | None = "*") -> None:
    for name in names:
        if name != wildcard and name not in known:
            has = ", ".join(sorted(known)) or "none"
            detail = f"{field}: {name!r} is not in the configuration, which has: {has}."
            raise RequestError("invalid_request", detail)
