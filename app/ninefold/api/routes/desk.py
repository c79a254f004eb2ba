"""People in the conversation: handing it to staff and back, what staff write, and feedback."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query, Request, Response

from ninefold.api import idempotency, inputs
from ninefold.api.access import CallerDesk, KeyDesk, KeyWork
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.service import answers, staff_answers
from ninefold.store.scope import Page

router = new_router("Desk")


@router.get("/desk", response_model=Page[staff_answers.DeskItem])
async def list_desk(work: KeyWork, query: Annotated[inputs.PageQuery, Query()]) -> Response:
    """The conversations that are with staff, longest wait first. Those that staff have answered come last."""
    return JsonResponse(await work.desk(query.paging))


@router.post("/conversations/{conversation_id}/handoff", response_model=answers.Conversation)
async def hand_off(
    conversation_id: str, desk: CallerDesk, body: inputs.HandoffRequest | None = None
) -> Response:
    """Give the conversation to staff. It stops the run as a cancel does. A token needs `handoff = true`."""
    return JsonResponse(await desk.hand_off(conversation_id, body.reason if body else None))


@router.post(
    "/conversations/{conversation_id}/staff-messages",
    status_code=201,
    response_model=answers.VisibleMessage,
    openapi_extra={"parameters": [idempotency.header("Idempotency-Key", idempotency.DESCRIPTION)]},
)
async def add_staff_message(
    conversation_id: str, body: inputs.StaffMessage, desk: KeyDesk, request: Request
) -> Response:
    """Write to the user as staff. If the agent has the conversation, this hands it off."""
    desk = replace(desk, record=idempotency.record_of(request, desk, body))
    return JsonResponse(await desk.write_as_staff(conversation_id, body.content), 201)


@router.post("/conversations/{conversation_id}/release", response_model=answers.Conversation)
async def release(conversation_id: str, desk: KeyDesk) -> Response:
    """Give the conversation back to the agent. Messages that nobody has answered start a run."""
    return JsonResponse(await desk.release(conversation_id))


@router.post("/conversations/{conversation_id}/feedback", status_code=201, response_model=answers.Feedback)
async def add_feedback(conversation_id: str, body: inputs.Feedback, desk: CallerDesk) -> Response:
    """Say whether an answer was good. It replaces the caller's earlier feedback on that run."""
    giving = desk.give_feedback(conversation_id, good=body.good, run_id=body.run_id, comment=body.comment)
    return JsonResponse(await giving, 201)
