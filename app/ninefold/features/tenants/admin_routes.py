"""The operator's routes: tenants, their keys and their credentials."""

from typing import Annotated

from fastapi import Path, Query, Response

from ninefold.api.access import Admin
from ninefold.api.inputs import PageQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.replica import Service
from ninefold.auth.keys import TENANT_ID
from ninefold.features.tenants import answers, inputs
from ninefold.features.tenants.administration import Administration
from ninefold.store.paging import Page

_ERASING_SECONDS = 1

router = new_router("Admin")


def administration(service: Service) -> Administration:
    resources = service.resources
    return Administration(service.gate.tenants, resources.agents, resources.cipher, resources.providers)


@router.put("/tenants/{tenant_id}", response_model=answers.Tenant)
async def put_tenant(
    tenant_id: Annotated[str, Path(pattern=TENANT_ID)], body: inputs.TenantProfile, service: Admin
) -> Response:
    """Create a tenant, or replace what it may use. `["*"]` means all. Caps and limits that it omits stay."""
    return JsonResponse(await administration(service).put_tenant(tenant_id, body.mentioned))


@router.patch("/tenants/{tenant_id}", response_model=answers.Tenant)
async def patch_tenant(tenant_id: str, body: inputs.ProfileChange, service: Admin) -> Response:
    """Change only what the body mentions."""
    return JsonResponse(await administration(service).patch_tenant(tenant_id, body.mentioned))


@router.get("/tenants", response_model=Page[answers.Tenant])
async def list_tenants(service: Admin, query: Annotated[PageQuery, Query()]) -> Response:
    return JsonResponse(await administration(service).page(query.paging))


@router.get("/tenants/{tenant_id}", response_model=answers.Tenant)
async def read_tenant(tenant_id: str, service: Admin) -> Response:
    return JsonResponse(await administration(service).tenant(tenant_id))


@router.delete(
    "/tenants/{tenant_id}", status_code=204, responses={202: {"description": "It is being erased"}}
)
async def delete_tenant(tenant_id: str, service: Admin) -> Response:
    """Ends its keys at once, and erases all that it has. After a 202, `GET` finds it until that is done."""
    is_erased = await administration(service).delete_tenant(tenant_id, _ERASING_SECONDS)
    service.telemetry.logger.info("tenant_deleted", tenant=tenant_id)
    if is_erased:
        service.telemetry.logger.info("tenant_erased", tenant=tenant_id)
    return Response(status_code=204 if is_erased else 202)


@router.post("/tenants/{tenant_id}/keys", status_code=201, response_model=answers.NewKey)
async def add_key(tenant_id: str, service: Admin, body: inputs.NewKey | None = None) -> Response:
    """The key is shown only this once."""
    body = body or inputs.NewKey()
    expires_at = body.expires_at.timestamp() if body.expires_at else None
    made = await administration(service).add_key(tenant_id, body.name, body.role or "owner", expires_at)
    return JsonResponse(made, 201, {"Cache-Control": "no-store"})


@router.delete("/tenants/{tenant_id}/keys/{key_id}", status_code=204)
async def revoke_key(tenant_id: str, key_id: str, service: Admin) -> None:
    """Ends the key, and every token that it minted, at once."""
    await administration(service).revoke_key(tenant_id, key_id)


@router.put("/tenants/{tenant_id}/providers/{provider}", status_code=204)
async def put_provider_key(tenant_id: str, provider: str, body: inputs.ProviderKey, service: Admin) -> None:
    """The tenant's own key for that provider. It is stored encrypted, and never shown again."""
    await administration(service).put_provider_key(tenant_id, provider, body.api_key)


@router.delete("/tenants/{tenant_id}/providers/{provider}", status_code=204)
async def remove_provider_key(tenant_id: str, provider: str, service: Admin) -> None:
    """From its next run on, the tenant uses the operator's key again."""
    await administration(service).remove_provider_key(tenant_id, provider)


@router.put("/tenants/{tenant_id}/connections/{toolset}", status_code=204)
async def put_connection(tenant_id: str, toolset: str, body: inputs.NewConnection, service: Admin) -> None:
    """The tenant's own address and credentials for a `per_tenant` toolset. It holds from the next call on."""
    await administration(service).put_connection(tenant_id, toolset, body.connection)


@router.get("/tenants/{tenant_id}/connections/{toolset}", response_model=answers.Connection)
async def read_connection(tenant_id: str, toolset: str, service: Admin) -> Response:
    return JsonResponse(await administration(service).connection(tenant_id, toolset))


@router.delete("/tenants/{tenant_id}/connections/{toolset}", status_code=204)
async def remove_connection(tenant_id: str, toolset: str, service: Admin) -> None:
    """From its next call on, the tenant no longer has that toolset."""
    await administration(service).remove_connection(tenant_id, toolset)
