"""What waits for a person: approvals, and writes with an unknown outcome."""

from typing import Annotated

from fastapi import Query, Response

from ninefold.api import inputs, outputs
from ninefold.api.access import Key, KeyOrToken
from ninefold.api.wire import JsonResponse, new_router, page_response
from ninefold.runs.views import approval_view, effect_view

router = new_router("Inbox")


@router.get("/approvals", response_model=outputs.Page[outputs.Approval])
async def list_approvals(runs: KeyOrToken, query: Annotated[inputs.PageQuery, Query()]) -> Response:
    """The approvals that are still open."""
    page = await runs.store.waiting(query.paging)
    return page_response(page, lambda waiting: approval_view(*waiting, for_user=runs.caller.is_user))


@router.get("/effects", response_model=outputs.Page[outputs.UnknownOutcome])
async def list_effects(runs: Key, query: Annotated[inputs.EffectQuery, Query()]) -> Response:
    """Writes that were cut off. Look each one up by its idempotency key, and resolve it."""
    return page_response(await runs.effects.page(query.state, query.paging), effect_view)


@router.post("/effects/{effect_id}", response_model=outputs.UnknownOutcome)
async def resolve_effect(effect_id: str, body: inputs.Resolution, runs: Key) -> Response:
    """`happened: true` counts the call as having run. `false` lets the model make it again."""
    resolved = await runs.effects.resolve(effect_id, happened=body.happened, by=body.by or runs.caller.key_id)
    return JsonResponse(effect_view(resolved))
