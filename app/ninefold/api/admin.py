"""The operator's routes: tenants and their keys."""

from collections.abc import Collection
from typing import Annotated

from fastapi import Path, Query, Response

from ninefold.api import inputs, outputs
from ninefold.api.access import Admin
from ninefold.api.wire import JsonResponse, new_router
from ninefold.auth.keys import TENANT_ID, issue_key
from ninefold.errors import Refusal, not_found
from ninefold.runs.views import timestamp
from ninefold.store.tenants import Tenant, Tenants
from ninefold.transcript.jsontext import Json

router = new_router("Admin")


@router.put("/tenants/{tenant_id}", response_model=outputs.Tenant)
async def put_tenant(
    tenant_id: Annotated[str, Path(pattern=TENANT_ID)], body: inputs.TenantProfile, service: Admin
) -> Response:
    """Create a tenant, or replace what it may use. `["*"]` means all."""
    agents = service.replica.resources.agents
    _require_known("agents", body.agents, agents)
    _require_known("tools", body.tools, {name for agent in agents.values() for name in agent.tools})
    limits = body.limits.model_dump(exclude_none=True) if body.limits else {}
    await service.gate.tenants.put(Tenant(tenant_id, body.agents, body.tools, body.context or {}, limits))
    return await read_tenant(tenant_id, service)


@router.get("/tenants", response_model=outputs.Page[outputs.Tenant])
async def list_tenants(service: Admin, query: Annotated[inputs.PageQuery, Query()]) -> Response:
    tenants, paging = service.gate.tenants, query.paging
    [after] = paging.position(str) or [""]
    page = paging.cut(await tenants.after(after, paging.limit + 1), lambda tenant: [tenant.id])
    return JsonResponse({"items": await _views(tenants, page.items), "next": page.next})


@router.get("/tenants/{tenant_id}", response_model=outputs.Tenant)
async def read_tenant(tenant_id: str, service: Admin) -> Response:
    [view] = await _views(service.gate.tenants, [await _find(service.gate.tenants, tenant_id)])
    return JsonResponse(view)


@router.post("/tenants/{tenant_id}/keys", status_code=201, response_model=outputs.NewKey)
async def add_key(tenant_id: str, service: Admin, body: inputs.NewKey | None = None) -> Response:
    """The key is shown only this once."""
    await _find(service.gate.tenants, tenant_id)
    key_id, key = await issue_key(service.gate.tenants, tenant_id)
    return JsonResponse({"id": key_id, "key": key}, 201, {"Cache-Control": "no-store"})


@router.delete("/tenants/{tenant_id}/keys/{key_id}", status_code=204)
async def revoke_key(tenant_id: str, key_id: str, service: Admin) -> None:
    """Ends the key, and every token that it minted, at once."""
    if not await service.gate.tenants.remove_key(tenant_id, key_id):
        raise not_found("key")


async def _find(tenants: Tenants, tenant_id: str) -> Tenant:
    if not (tenant := await tenants.get(tenant_id)):
        raise not_found("tenant")
    return tenant


async def _views(tenants: Tenants, shown: list[Tenant]) -> list[Json]:
    keys: dict[str, list[Json]] = {tenant.id: [] for tenant in shown}
    for tenant_id, key_id, created_at in await tenants.keys_of(list(keys)):
        keys[tenant_id].append({"id": key_id, "created_at": timestamp(created_at)})
    return [{"id": tenant.id, **tenant.profile, "keys": keys[tenant.id]} for tenant in shown]


def _require_known(field: str, names: list[str], known: Collection[str]) -> None:
    for name in names:
        if name != "*" and name not in known:
            detail = f"{field}: {name!r} is not in the configuration, which has: {', '.join(sorted(known))}."
            raise Refusal(422, "invalid_request", detail)
