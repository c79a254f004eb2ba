"""What waits for a person: approvals and unknown outcomes, and the earlier writes to judge them by."""

from typing import Annotated

from fastapi import Query, Request, Response

from ninefold.api import inputs
from ninefold.api.access import Staff, UserOrViewer, Viewer
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.ledger_csv import download, wants_csv
from ninefold.service import answers, staff_answers, views
from ninefold.store.conversations.open_approvals import open_approvals
from ninefold.store.paging import Page
from ninefold.store.runs.ledger import Ledger

router = new_router("Inbox")


@router.get("/approvals", response_model=Page[answers.Approval])
async def list_approvals(access: UserOrViewer, query: Annotated[inputs.ApprovalQuery, Query()]) -> Response:
    """The approvals that are still open."""
    filters = query.model_dump(include={"approver", "user", "conversation_id"})
    page = await open_approvals(
        access.database,
        access.caller.scope,
        query.paging,
        longest_first=query.order == "longest_wait",
        **filters,
    )
    return JsonResponse(page.map(lambda each: views.approval_answer(*each, for_user=access.caller.is_user)))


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
        state, query.paging, query.conversation_id, longest_first=longest_first, to_follow_up=query.follow_up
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
    by = access.caller.relays_for(body.by) or actor.label
    resolved = await store.resolve(effect_id, happened=body.happened, by=by, actor=actor)
    return JsonResponse(views.unknown_outcome_answer(resolved))


@router.post("/effects/{effect_id}/followed-up", response_model=answers.UnknownOutcome)
async def follow_effect_up(effect_id: str, access: Staff) -> Response:
    """Staff have seen to the customer whose write did not happen. It leaves the list of follow-ups."""
    return JsonResponse(
        views.unknown_outcome_answer(await access.unknown_outcomes.mark_followed_up(effect_id))
    )


@router.get(
    "/writes",
    response_model=Page[answers.Write],
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
async def list_writes(
    access: Viewer, query: Annotated[inputs.WriteQuery, Query()], request: Request
) -> Response:
    """Every write that was started, newest first. Give `user` to see one customer's earlier refunds.

    With `Accept: text/csv`, it is the whole period as one file. If that cannot be finished, the connection
    is cut.
    """
    since, until = (moment.timestamp() if moment else None for moment in (query.since, query.until))
    filters = query.model_dump(include={"user", "tool", "conversation_id"})
    ledger = Ledger(access.database, access.caller.tenant.id, **filters, since=since, until=until)
    if wants_csv(request):
        return await download(ledger)
    return JsonResponse((await ledger.page(query.paging)).map(views.write_answer), headers={"Vary": "Accept"})
