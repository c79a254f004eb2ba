"""What waits for a person: approvals and unknown outcomes, and the earlier writes to judge them by."""

from typing import Annotated

from fastapi import Query, Response

from ninefold.api import inputs
from ninefold.api.access import (
    CallerQueries,
    KeyCommands,
    KeyQueries,
    KeyWork,
)
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.service import answers, staff_answers
from ninefold.store.scope import Page

router = new_router("Inbox")


@router.get("/approvals", response_model=Page[answers.Approval])
async def list_approvals(queries: CallerQueries, query: Annotated[inputs.WaitingQuery, Query()]) -> Response:
    """The approvals that are still open."""
    return JsonResponse(
        await queries.open_approvals(query.paging, longest_first=query.order == "longest_wait")
    )


@router.get("/approvals/{approval_id}", response_model=staff_answers.ApprovalDetail)
async def read_approval(approval_id: str, work: KeyWork) -> Response:
    """One approval, open or not: who decided what, and what became of its call."""
    return JsonResponse(await work.approval(approval_id))


@router.get("/effects", response_model=Page[answers.UnknownOutcome])
async def list_effects(queries: KeyQueries, query: Annotated[inputs.EffectQuery, Query()]) -> Response:
    """Writes that were cut off. Look each one up by its idempotency key, and resolve it."""
    longest_first = query.order == "longest_wait"
    return JsonResponse(
        await queries.unknown_outcomes(query.state, query.paging, longest_first=longest_first)
    )


@router.get("/effects/{effect_id}", response_model=answers.UnknownOutcome)
async def read_effect(effect_id: str, work: KeyWork) -> Response:
    """One write that was cut off, and who has resolved it, if anybody has."""
    return JsonResponse(await work.unknown_outcome(effect_id))


@router.post("/effects/{effect_id}", response_model=answers.UnknownOutcome)
async def resolve_effect(effect_id: str, body: inputs.Resolution, commands: KeyCommands) -> Response:
    """`happened: true` counts the call as having run. `false` lets the model make it again."""
    return JsonResponse(await commands.resolve(effect_id, happened=body.happened, by=body.by))


@router.get("/writes", response_model=Page[answers.Write])
async def list_writes(queries: KeyQueries, query: Annotated[inputs.WriteQuery, Query()]) -> Response:
    """Every write that was started, newest first. Give `user` to see one customer's earlier refunds."""
    since = query.since.timestamp() if query.since else None
    filters = query.model_dump(include={"user", "tool", "conversation_id"})
    return JsonResponse(await queries.writes(query.paging, **filters, since=since))
