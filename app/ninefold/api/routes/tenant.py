"""A tenant's view of itself: its key, agents, instructions, usage and health, and tokens for its users."""

from typing import Annotated

from fastapi import Query, Response

from ninefold.api import inputs
from ninefold.api.access import KeyInstructions, KeyQueries, OwnerInstructions, OwnerQueries, TheGate
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.ids import timestamp
from ninefold.service import tenant_answers
from ninefold.store.scope import Page

router = new_router("Tenant")


@router.get("/me", response_model=tenant_answers.Me)
async def read_me(queries: KeyQueries) -> Response:
    """Whose key this is, and its role."""
    return JsonResponse(queries.me())


@router.get("/agents", response_model=Page[tenant_answers.Agent])
async def list_agents(queries: KeyQueries, query: Annotated[inputs.PageQuery, Query()]) -> Response:
    """The agents and tools that this tenant may use."""
    return JsonResponse(queries.agent_list(query.paging))


@router.put("/agents/{agent}/instructions", response_model=tenant_answers.InstructionsVersion)
async def put_instructions(
    agent: str, body: inputs.NewInstructions, instructions: OwnerInstructions
) -> Response:
    """Add a version of the tenant's own instructions. It holds from the next run on, on every replica."""
    return JsonResponse(await instructions.put(agent, body.text, body.note))


@router.get("/agents/{agent}/instructions", response_model=Page[tenant_answers.InstructionsVersion])
async def list_instructions(
    agent: str, instructions: KeyInstructions, query: Annotated[inputs.PageQuery, Query()]
) -> Response:
    """Every version of the tenant's own instructions, newest first."""
    return JsonResponse(await instructions.versions(agent, query.paging))


@router.get("/usage", response_model=Page[tenant_answers.Day])
async def read_usage(queries: KeyQueries, query: Annotated[inputs.UsageQuery, Query()]) -> Response:
    """Runs, tokens and cost by day or month (UTC), newest first. They count when a run ends or waits."""
    return JsonResponse(await queries.usage(query.paging, query.by, query.period))


@router.get("/stats", response_model=tenant_answers.Stats)
async def read_stats(queries: KeyQueries, query: Annotated[inputs.StatsQuery, Query()]) -> Response:
    """Steps per run, and errors by tool and code. For the last week, unless `since` is given."""
    return JsonResponse(await queries.stats(query.since.timestamp() if query.since else None, query.variant))


@router.post("/tokens", status_code=201, response_model=tenant_answers.Token)
async def mint_token(body: inputs.NewToken, queries: OwnerQueries, gate: TheGate) -> Response:
    """A short-lived credential for one user's browser."""
    agents = (
        None if body.agents in (None, ["*"]) else [queries.agent(name).name for name in body.agents or ()]
    )
    token, expires_at = gate.mint(queries.caller, body.user, body.context or {}, agents, body.ttl)
    return JsonResponse(
        tenant_answers.Token(token, timestamp(expires_at)), 201, {"Cache-Control": "no-store"}
    )
