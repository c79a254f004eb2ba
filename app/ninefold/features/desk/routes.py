"""The desk's routes."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query, Request, Response

from ninefold.api import idempotency
from ninefold.api.access import Staff, UserOrStaff, UserOrViewer, Viewer
from ninefold.api.inputs import AgentQuery, PageQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.replica import Access
from ninefold.features.desk import inputs
from ninefold.features.desk.service import Desk, DeskItem, HandoffOptions, desk_item
from ninefold.features.desk.store import with_staff
from ninefold.service import answers
from ninefold.store.scope import Page

router = new_router("Desk")


def desk_for(access: Access) -> Desk:
    return Desk(access.caller, access.agents, access.queries, access.writer, access.service.telemetry)


@router.get("/desk", response_model=Page[DeskItem])
async def list_desk(access: Viewer, query: Annotated[PageQuery, Query()]) -> Response:
    """The conversations that are with staff, longest wait first. Those that staff have answered come last."""
    return JsonResponse((await with_staff(access.database, access.caller.scope, query.paging)).map(desk_item))


@router.get("/handoff-options", response_model=HandoffOptions)
async def read_handoff_options(access: UserOrViewer, query: Annotated[AgentQuery, Query()]) -> Response:
    """Whether a frontend may offer its user a button that asks for staff."""
    return JsonResponse(HandoffOptions(access.agents.serving_caller(query.agent).config.handoff))


@router.post("/conversations/{conversation_id}/handoff", response_model=answers.Conversation)
async def hand_off(
    conversation_id: str, access: UserOrStaff, body: inputs.HandoffRequest | None = None
) -> Response:
    """Give the conversation to staff. It stops the run as a cancel does. A token needs `handoff = true`."""
    return JsonResponse(await desk_for(access).hand_off(conversation_id, body.reason if body else None))


@router.post(
    "/conversations/{conversation_id}/staff-messages",
    status_code=201,
    response_model=answers.VisibleMessage,
    openapi_extra={"parameters": [idempotency.header("Idempotency-Key", idempotency.DESCRIPTION)]},
)
async def add_staff_message(
    conversation_id: str, body: inputs.StaffMessage, access: Staff, request: Request
) -> Response:
    """Write to the user as staff. If the agent has the conversation, this hands it off."""
    desk = desk_for(replace(access, record=idempotency.record_of(request, access, body)))
    return JsonResponse(await desk.write_as_staff(conversation_id, body.content), 201)


@router.post("/conversations/{conversation_id}/release", response_model=answers.Conversation)
async def release(conversation_id: str, access: Staff) -> Response:
    """Give the conversation back to the agent. Messages that nobody has answered start a run."""
    return JsonResponse(await desk_for(access).release(conversation_id))
