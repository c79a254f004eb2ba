"""The operator's routes: tenants, their keys and usage, and the deliveries of webhooks."""

from typing import Annotated

from fastapi import Path, Query, Response

from ninefold.api import inputs
from ninefold.api.access import Admin
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.auth.keys import TENANT_ID
from ninefold.service import tenant_answers
from ninefold.store.scope import Page

router = new_router("Admin")


@router.put("/tenants/{tenant_id}", response_model=tenant_answers.Tenant)
async def put_tenant(
    tenant_id: Annotated[str, Path(pattern=TENANT_ID)], body: inputs.TenantProfile, admin: Admin
) -> Response:
    """Create a tenant, or replace what it may use. `["*"]` means all. Caps and limits that it omits stay."""
    return JsonResponse(await admin.put_tenant(tenant_id, body.mentioned))


@router.patch("/tenants/{tenant_id}", response_model=tenant_answers.Tenant)
async def patch_tenant(tenant_id: str, body: inputs.ProfileChange, admin: Admin) -> Response:
    """Change only what the body mentions."""
    return JsonResponse(await admin.patch_tenant(tenant_id, body.mentioned))


@router.get("/tenants", response_model=Page[tenant_answers.Tenant])
async def list_tenants(admin: Admin, query: Annotated[inputs.PageQuery, Query()]) -> Response:
    return JsonResponse(await admin.page(query.paging))


@router.get("/tenants/{tenant_id}", response_model=tenant_answers.Tenant)
async def read_tenant(tenant_id: str, admin: Admin) -> Response:
    return JsonResponse(await admin.tenant(tenant_id))


@router.post("/tenants/{tenant_id}/keys", status_code=201, response_model=tenant_answers.NewKey)
async def add_key(tenant_id: str, admin: Admin, body: inputs.NewKey | None = None) -> Response:
    """The key is shown only this once."""
    body = body or inputs.NewKey()
    expires_at = body.expires_at.timestamp() if body.expires_at else None
    made = await admin.add_key(tenant_id, body.name, body.role or "owner", expires_at)
    return JsonResponse(made, 201, {"Cache-Control": "no-store"})


@router.delete("/tenants/{tenant_id}/keys/{key_id}", status_code=204)
async def revoke_key(tenant_id: str, key_id: str, admin: Admin) -> None:
    """Ends the key, and every token that it minted, at once."""
    await admin.revoke_key(tenant_id, key_id)


@router.put("/tenants/{tenant_id}/providers/{provider}", status_code=204)
async def put_provider_key(tenant_id: str, provider: str, body: inputs.ProviderKey, admin: Admin) -> None:
    """The tenant's own key for that provider. It is stored encrypted, and never shown again."""
    await admin.put_provider_key(tenant_id, provider, body.api_key)


@router.delete("/tenants/{tenant_id}/providers/{provider}", status_code=204)
async def remove_provider_key(tenant_id: str, provider: str, admin: Admin) -> None:
    """From its next run on, the tenant uses the operator's key again."""
    await admin.remove_provider_key(tenant_id, provider)


@router.get("/tenants/{tenant_id}/usage", response_model=Page[tenant_answers.Day])
async def read_tenants_usage(
    tenant_id: str, admin: Admin, query: Annotated[inputs.UsageQuery, Query()]
) -> Response:
    """What `GET /usage` shows that tenant."""
    return JsonResponse(await admin.usage(tenant_id, query.paging, query.by, query.period))


@router.get("/deliveries", response_model=Page[tenant_answers.Delivery])
async def list_deliveries(admin: Admin, query: Annotated[inputs.DeliveryQuery, Query()]) -> Response:
    """The events for webhooks, newest first. One is `failed` from its first failed try until it arrives."""
    return JsonResponse(await admin.deliveries(query.paging, **query.model_dump(exclude={"limit", "cursor"})))


@router.post("/deliveries/{delivery_id}/retry", response_model=tenant_answers.Delivery)
async def retry_delivery(delivery_id: str, admin: Admin) -> Response:
    """Send it again now, under the same `webhook-id`."""
    return JsonResponse(await admin.retry_delivery(delivery_id))
