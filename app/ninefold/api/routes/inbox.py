"""What waits for a person: approvals and unknown outcomes, and the earlier writes to judge them by."""

from typing import Annotated

from fastapi import Query, Response

from ninefold.api import inputs
from ninefold.api.access import Staff, UserOrViewer, Viewer
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.service import answers, staff_answers, views
from ninefold.store.conversations.writes import Writes
from ninefold.store.scope import Page

router = new_router("Inbox")


@router.get("/approvals", response_model=Page[answers.Approval])
async def list_approvals(access: UserOrViewer, query: Annotated[inputs.WaitingQuery, Query()]) -> Response:
    """The approvals that are still open."""
    return JsonResponse(
        await access.approvals.open(query.paging, longest_first=query.order == "longest_wait")
    )


@router.get("/approvals/{approval_id}", response_model=staff_answers.ApprovalDetail)
async def read_approval(approval_id: str, access: Viewer) -> Response:
    """One approval, open or not: who decided what, and what became of its call."""
    return JsonResponse(await access.approvals.detail(approval_id))


@router.get("/effects", response_model=Page[answers.UnknownOutcome])
async def list_effects(access: Viewer, query: Annotated[inputs.EffectQuery, Query()]) -> Response:
    """Writes that were cut off. Look each one up by its idempotency key, and resolve it."""
    longest_first = query.order == "longest_wait"
    state = "not_happened" if query.follow_up else query.state
    page = await access.unknown_outcomes.page(
        state, query.paging, longest_first=longest_first, to_follow_up=query.follow_up
    )
    return JsonResponse(page.map(views.unknown_outcome_answer))


@router.get("/effects/{effect_id}", response_model=answers.UnknownOutcome)
async def read_effect(effect_id: str, access: Viewer) -> Response:
    """One write that was cut off, and who has resolved it, if anybody has."""
    return JsonResponse(views.unknown_outcome_answer(await access.unknown_outcomes.get(effect_id)))


@router.post("/effects/{effect_id}", response_model=answers.UnknownOutcome)
async def resolve_effect(effect_id: str, body: inputs.Resolve, access: Staff) -> Response:
    """`happened: true` counts the call as having run. `false` lets the model make it again."""
    actor, store = access.caller.actor, access.unknown_outcomes
    resolved = await store.resolve(effect_id, happened=body.happened, by=body.by or actor.label, actor=actor)
    return JsonResponse(views.unknown_outcome_answer(resolved))


@router.post("/effects/{effect_id}/followed-up", response_model=answers.UnknownOutcome)
async def follow_effect_up(effect_id: str, access: Staff) -> Response:
    """Staff have seen to the customer whose write did not happen. It leaves the list of follow-ups."""
    return JsonResponse(
        views.unknown_outcome_answer(await access.unknown_outcomes.mark_followed_up(effect_id))
    )


@router.get("/writes", response_model=Page[answers.Write])
async def list_writes(access: Viewer, query: Annotated[inputs.WriteQuery, Query()]) -> Response:
    """Every write that was started, newest first. Give `user` to see one customer's earlier refunds."""
    since = query.since.timestamp() if query.since else None
    filters = query.model_dump(include={"user", "tool", "conversation_id"})
    page = await Writes(access.database, access.caller.tenant.id).page(query.paging, **filters, since=since)
    keys = [key for each in page.items if (key := each.result and each.result.idempotency_key)]
    states = await access.unknown_outcomes.states(keys) if keys else {}
    return JsonResponse(page.map(lambda write: views.write_answer(write, states)))
