"""A tenant's view of itself: its key, agents, instructions, and tokens for its users."""

from typing import Annotated, Literal

from fastapi import Query, Response

from ninefold.api.access import Owner, Viewer
from ninefold.api.inputs import PageQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.features.tenants import answers, inputs
from ninefold.features.tenants.service import add_instructions, agent_answer, version_answer
from ninefold.ids import timestamp
from ninefold.store.paging import Page
from ninefold.store.tenants.instructions import Instructions

router = new_router("Tenant")


@router.get("/me", response_model=answers.Me)
async def read_me(access: Viewer) -> Response:
    """Whose key this is, or who is signed in, with their role here and in each of their tenants."""
    caller = access.caller
    tenants = [answers.TenantRole(caller.tenant.id, caller.role)]
    if person := caller.person:
        ids = await access.service.gate.tenants.live_ids(person.roles)
        tenants = [answers.TenantRole(each, role) for each in ids if (role := person.role_in(each))]
    kind: Literal["key", "person"] = "person" if caller.person else "key"
    return JsonResponse(answers.Me(caller.tenant.id, *caller.actor, caller.role, kind, tenants))


@router.get("/agents", response_model=Page[answers.Agent])
async def list_agents(access: Viewer, query: Annotated[PageQuery, Query()]) -> Response:
    """The agents and tools that this tenant may use."""
    page = query.paging.by_name(list(access.agents.allowed.values()), lambda agent: agent.name)
    return JsonResponse(page.map(lambda agent: agent_answer(agent, access.caller.tenant)))


@router.put("/agents/{agent}/instructions", response_model=answers.InstructionsVersion)
async def put_instructions(agent: str, body: inputs.NewInstructions, access: Owner) -> Response:
    """Add a version of the tenant's own instructions. It holds from the next run on, on every replica."""
    named = access.agents.named(agent)
    return JsonResponse(await add_instructions(access.database, access.caller, named, body.text, body.note))


@router.get("/agents/{agent}/instructions", response_model=Page[answers.InstructionsVersion])
async def list_instructions(agent: str, access: Viewer, query: Annotated[PageQuery, Query()]) -> Response:
    """Every version of the tenant's own instructions, newest first."""
    versions = Instructions(access.database, access.caller.tenant.id, access.agents.named(agent).name)
    return JsonResponse((await versions.page(query.paging)).map(version_answer))


@router.post("/tokens", status_code=201, response_model=answers.Token)
async def mint_token(body: inputs.NewToken, access: Owner) -> Response:
    """A short-lived credential for one user's browser."""
    has_all = body.agents in (None, ["*"])
    agents = None if has_all else [access.agents.named(name).name for name in body.agents or ()]
    token, expires_at = access.service.gate.mint(
        access.caller, body.user, body.context or {}, agents, body.ttl, body.locale
    )
    return JsonResponse(answers.Token(token, timestamp(expires_at)), 201, {"Cache-Control": "no-store"})
