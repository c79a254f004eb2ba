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
from ninefold.features.desk.answers import (
    Counts,
    DeskItem,
    HandoffOptions,
    Note,
    colleague,
    counts,
    desk_item,
)
from ninefold.features.desk.assigning import Assigning
from ninefold.features.desk.notes import Notes
from ninefold.features.desk.service import Desk, Verdict
from ninefold.features.desk.store.assignments import Assignments
from ninefold.features.desk.store.counts import open_work
from ninefold.features.desk.store.waiting import with_staff
from ninefold.service import answers
from ninefold.store.paging import Page

router = new_router("Desk")

_IDEMPOTENT = {"parameters": [idempotency.header("Idempotency-Key", idempotency.DESCRIPTION)]}


def _assignments(access: Access) -> Assignments:
    return Assignments(access.database, access.caller.tenant.id, access.service.settings.assignment_seconds)


def _assigning(access: Access) -> Assigning:
    return Assigning(access.caller, _assignments(access), access.writer, access.service.resources.outbox)


def _notes(access: Access) -> Notes:
    return Notes(access.caller, access.agents, access.store, access.writer, _assigning(access))


def desk_for(access: Access) -> Desk:
    outbox, telemetry = access.service.resources.outbox, access.service.telemetry
    return Desk(
        access.caller, access.agents, access.queries, access.writer, _assigning(access), outbox, telemetry
    )


@router.get("/desk", response_model=Page[DeskItem])
async def list_desk(access: Viewer, query: Annotated[inputs.DeskQuery, Query()]) -> Response:
    """The conversations that are with staff, longest wait first. Those that staff have answered come last."""
    caller = access.caller
    page = await with_staff(access.database, caller.scope, query.paging, query.assignee, caller.actor.id)
    return JsonResponse(page.map(desk_item))


@router.get("/desk/counts", response_model=Counts)
async def count_work(access: Viewer) -> Response:
    """How much of each kind of work is the caller's, nobody's and others'. It is made to be polled."""
    return JsonResponse(
        counts(await open_work(access.database, access.caller.tenant.id), access.caller.actor)
    )


@router.get("/desk/colleagues", response_model=Page[answers.Colleague])
async def list_colleagues(access: Viewer, query: Annotated[PageQuery, Query()]) -> Response:
    """Those to whom a conversation can be assigned."""
    everybody = await _assignments(access).colleagues()
    return JsonResponse(query.paging.by_name(everybody, lambda each: each.id).map(colleague))


@router.post("/desk/next", response_model=DeskItem, responses={204: {"description": "Nobody is waiting."}})
async def take_next(access: Staff) -> Response:
    """Assigns the caller the longest wait that nobody has."""
    item = await _assigning(access).take_next()
    return JsonResponse(item) if item else Response(status_code=204)


@router.post("/desk/heartbeat", status_code=204)
async def keep_assignments(access: Staff) -> None:
    """The caller is still at work, so none of their assignments is to lapse yet."""
    await _assignments(access).renew_all(access.caller.actor.id)


@router.post("/conversations/{conversation_id}/assign", response_model=answers.Conversation)
async def assign(conversation_id: str, body: inputs.Assign, access: Staff) -> Response:
    """Say whose it is. That does not take it from the agent. `me` is refused if a colleague has it."""
    await _assigning(access).assign(await access.store.get(conversation_id), body.to)
    return JsonResponse(await access.queries.conversation(conversation_id))


@router.get("/conversations/{conversation_id}/notes", response_model=Page[Note])
async def list_notes(conversation_id: str, access: Viewer, query: Annotated[PageQuery, Query()]) -> Response:
    """Oldest first."""
    return JsonResponse(await _notes(access).page(conversation_id, query.paging))


@router.post(
    "/conversations/{conversation_id}/notes", status_code=201, response_model=Note, openapi_extra=_IDEMPOTENT
)
async def add_note(conversation_id: str, body: inputs.Note, access: Staff, request: Request) -> Response:
    """Write for colleagues. Neither the customer nor the model ever sees a note."""
    [masked] = access.agents.for_hashing([{"content": body.content}])
    record = idempotency.record_of(request, access, body.model_copy(update=masked))
    by = access.caller.relays_for(body.by)
    return JsonResponse(
        await _notes(replace(access, record=record)).add(conversation_id, body.content, by), 201
    )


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
    openapi_extra=_IDEMPOTENT,
)
async def add_staff_message(
    conversation_id: str, body: inputs.StaffMessage, access: Staff, request: Request
) -> Response:
    """Write to the user as staff. If the agent has the conversation, this hands it off."""
    desk = desk_for(replace(access, record=idempotency.record_of(request, access, body)))
    by = access.caller.relays_for(body.sender)
    return JsonResponse(await desk.write_as_staff(conversation_id, body.content, by, body.after), 201)


@router.post("/conversations/{conversation_id}/release", response_model=answers.Conversation)
async def release(conversation_id: str, access: Staff, body: inputs.Release | None = None) -> Response:
    """Give the conversation back to the agent. If the customer is still waiting, that starts a run."""
    return JsonResponse(await desk_for(access).release(conversation_id, body.after if body else None))


@router.post("/conversations/{conversation_id}/close", response_model=answers.Conversation)
async def close(conversation_id: str, access: Staff, body: inputs.Close | None = None) -> Response:
    """Staff are done with it. It leaves the desk, and the agent gets any message that nobody has answered."""
    body = body or inputs.Close()
    verdict = Verdict(body.outcome, body.topic)
    return JsonResponse(await desk_for(access).release(conversation_id, body.after, verdict))
