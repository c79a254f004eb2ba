"""The routes of usage and statistics."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from ninefold.api.access import Admin, Viewer
from ninefold.api.inputs import Moment, Name, PageQuery, StrictQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.errors import not_found
from ninefold.features.reports import answers
from ninefold.features.reports.stats import stats
from ninefold.features.reports.usage import By, Period, usage_page
from ninefold.store.paging import Page

router, admin_router = new_router("Tenant"), new_router("Admin")


class UsageQuery(PageQuery):
    by: By | None = None
    period: Period = "day"


class StatsQuery(StrictQuery):
    since: Moment | None = None
    variant: Name | None = Field(None, description="Count only what this agent's definition served")


@router.get("/usage", response_model=Page[answers.Day])
async def read_usage(access: Viewer, query: Annotated[UsageQuery, Query()]) -> Response:
    """Runs, tokens and cost by day or month (UTC), newest first. They count when a run ends or waits."""
    return JsonResponse(
        await usage_page(access.database, access.caller.tenant.id, query.paging, query.by, query.period)
    )


@router.get("/stats", response_model=answers.Stats)
async def read_stats(access: Viewer, query: Annotated[StatsQuery, Query()]) -> Response:
    """Steps per run, and errors by tool and code. For the last week, unless `since` is given."""
    tenant, since = access.caller.tenant.id, query.since.timestamp() if query.since else None
    return JsonResponse(await stats(access.database, tenant, access.agents.allowed, since, query.variant))


@admin_router.get("/tenants/{tenant_id}/usage", response_model=Page[answers.Day])
async def read_tenants_usage(
    tenant_id: str, service: Admin, query: Annotated[UsageQuery, Query()]
) -> Response:
    """What `GET /usage` shows that tenant."""
    if not await service.gate.tenants.get(tenant_id):
        raise not_found("tenant")
    database = service.resources.database
    return JsonResponse(await usage_page(database, tenant_id, query.paging, query.by, query.period))
