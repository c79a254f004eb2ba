"""The routes that set a run going or stop it, and the three ways of answering with one."""

from dataclasses import replace
from typing import Any

from fastapi import Request, Response

from ninefold.api import inputs
from ninefold.api.access import (
    CallerCommands,
    wants_stream,
)
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.prefix import prefix_of, route_path
from ninefold.api.problems import run_failure
from ninefold.api.protocols import native, sse
from ninefold.domain.jsontext import digest
from ninefold.service import answers
from ninefold.service.commands import Commands, Decision
from ninefold.service.new_runs import Post
from ninefold.service.subscription import Subscription
from ninefold.store.runs.run_starts import IdempotencyRecord

router = new_router("Runs")

_HEADERS = {
    "Idempotency-Key": "For 24 hours, a duplicate gets the first request's answer and starts nothing.",
    "Prefer": "`respond-async` answers 202 at once, with the run as it stands.",
}


def _starts_run(status: int) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "header", "description": text, "schema": {"type": "string"}}
        for name, text in _HEADERS.items()
    ]
    return {
        "status_code": status,
        "response_model": answers.Run,
        "responses": {202: {"model": answers.Run}, 200: sse.DOCUMENTED},
        "openapi_extra": {"parameters": parameters},
    }


@router.post("/conversations", **_starts_run(201))
async def create_conversation(
    body: inputs.NewConversation, commands: CallerCommands, request: Request
) -> Response:
    """Start a conversation. With a key, `messages` may be a whole history from another provider."""
    post = Post(body.messages, body.context, body.tool_choice, body.user)
    subscription = await _as_asked(commands, request, body).create(body.agent, post)
    return await _answer(subscription, request, 201)


@router.post("/conversations/{conversation_id}/messages", **_starts_run(200))
async def add_messages(
    conversation_id: str, body: inputs.NewTurn, commands: CallerCommands, request: Request
) -> Response:
    """Start the next turn. Send only the new user messages."""
    post = Post(body.messages, body.context, body.tool_choice)
    subscription = await _as_asked(commands, request, body).carry_on(conversation_id, post)
    return await _answer(subscription, request)


@router.post("/conversations/{conversation_id}/resume", **_starts_run(200))
async def resume(
    conversation_id: str, commands: CallerCommands, request: Request, body: inputs.Resumption | None = None
) -> Response:
    """Go on from the stored transcript after a failed or cancelled run. No tool is run again."""
    body = body or inputs.Resumption()
    post = Post([], body.context, body.tool_choice)
    subscription = await _as_asked(commands, request, body).carry_on(conversation_id, post)
    return await _answer(subscription, request)


@router.post("/approvals/{approval_id}", **_starts_run(200))
async def decide(
    approval_id: str, body: inputs.ApprovalDecision, commands: CallerCommands, request: Request
) -> Response:
    """Approve or refuse a waiting call. The run goes on either way."""
    decision = Decision(body.approve, body.reason, body.by)
    subscription = await _as_asked(commands, request, body).decide(approval_id, decision)
    return await _answer(subscription, request)


@router.post("/conversations/{conversation_id}/cancel", response_model=answers.Run)
async def cancel(
    conversation_id: str, commands: CallerCommands, body: inputs.Cancellation | None = None
) -> Response:
    """Stop the run, on whichever replica it is. A write under way finishes and is recorded."""
    subscription = await commands.cancel(conversation_id, body.run_id if body else None)
    return JsonResponse(subscription.answer)


def _as_asked(commands: Commands, request: Request, body: inputs.Body) -> Commands:
    caller, record = commands.caller, None
    if key := request.headers.get("idempotency-key", "").strip().strip('"'):
        record = IdempotencyRecord(
            digest(caller.tenant.id, caller.user, key), digest(route_path(request.scope), vars(body))
        )
    return replace(commands, record=record, streaming=wants_stream(request))


async def _answer(subscription: Subscription, request: Request, status: int = 200) -> Response:
    if wants_stream(request):
        return native.stream_response(subscription.events())
    is_async = "respond-async" in ",".join(request.headers.getlist("prefer")).lower()
    run = subscription.run if is_async else await subscription.settled()
    if run.ending and (detail := subscription.failure):
        return run_failure(subscription.answer, detail, run.ending.retry_after)
    if is_async:
        place = f"{prefix_of(request.scope)}/conversations/{subscription.conversation.id}"
        return JsonResponse(
            subscription.answer, 202, {"Location": place, "Preference-Applied": "respond-async"}
        )
    return JsonResponse(subscription.answer, status)
