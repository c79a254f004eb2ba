"""A tenant's view of itself: its agents, its usage, its health, and tokens for its users."""

import time
from typing import Annotated

from fastapi import Query, Request, Response

from ninefold.agents.agent import Agent
from ninefold.api import inputs, outputs
from ninefold.api.access import Key, service_of
from ninefold.api.wire import JsonResponse, new_router, page_response
from ninefold.runs.stats import agent_stats
from ninefold.runs.views import timestamp
from ninefold.store.tenants import Tenant
from ninefold.transcript.jsontext import Json

router = new_router("Tenant")

_WEEK = 7 * 86400


@router.get("/agents", response_model=outputs.Page[outputs.Agent])
async def list_agents(runs: Key, query: Annotated[inputs.PageQuery, Query()]) -> Response:
    """The agents and tools that this tenant may use."""
    page = query.paging.by_name(list(runs.agents.values()), lambda agent: agent.name)
    return page_response(page, lambda agent: _agent_view(agent, runs.caller.tenant))


@router.get("/usage", response_model=outputs.Page[outputs.Day])
async def read_usage(runs: Key, query: Annotated[inputs.PageQuery, Query()]) -> Response:
    """Runs and tokens for each day (UTC), newest first. Tokens count when a run ends or waits."""
    return page_response(await runs.usage.days(query.paging))


@router.get("/stats", response_model=outputs.Stats)
async def read_stats(runs: Key, query: Annotated[inputs.StatsQuery, Query()]) -> Response:
    """Steps per run, and errors by tool and code. For the last week, unless `since` is given."""
    # To the minute, so that requests that wait together can share an answer.
    start = max(query.since.timestamp(), 0) if query.since else (time.time() - _WEEK) // 60 * 60
    tally = await runs.usage.tally(start)
    return JsonResponse(
        {"since": timestamp(min(start, time.time())), "agents": agent_stats(tally, runs.agents)}
    )


@router.post("/tokens", status_code=201, response_model=outputs.Token)
async def mint_token(body: inputs.NewToken, runs: Key, request: Request) -> Response:
    """A short-lived credential for one user's browser."""
    agents = None if body.agents in (None, ["*"]) else [runs.agent(name).name for name in body.agents or ()]
    token, expires_at = service_of(request).gate.mint(
        runs.caller, body.user, body.context or {}, agents, body.ttl
    )
    return JsonResponse(
        {"token": token, "expires_at": timestamp(expires_at)}, 201, {"Cache-Control": "no-store"}
    )


def _agent_view(agent: Agent, tenant: Tenant) -> Json:
    tools = [
        tool.definition["function"]
        | {
            "effect": tool.options.effect,
            "approval": "rule" if tool.approval_rule else tool.options.approval,
            "public": tool.options.public,
            "group": tool.group,
        }
        for tool in agent.offer(tenant).tools.values()
        if tool.name in agent.tools
    ]
    shown = agent.config.model_dump(include={"provider", "model", "instructions", "max_steps"})
    return {"name": agent.name, **shown, "tools": tools}
