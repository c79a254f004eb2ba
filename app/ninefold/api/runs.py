"""The routes that set a run going or stop it, and the three ways of answering with one."""

from dataclasses import replace
from typing import Any

from fastapi import Request, Response

from ninefold.api import inputs, outputs, sse
from ninefold.api.access import KeyOrToken, wants_stream
from ninefold.api.wire import JsonResponse, new_router
from ninefold.errors import Refusal
from ninefold.loop.endings import FAILURES
from ninefold.runs.events import events
from ninefold.runs.following import Follower
from ninefold.runs.posting import Post
from ninefold.runs.service import Decision, Runs
from ninefold.runs.views import failure_text, run_view
from ninefold.store.openings import Receipt
from ninefold.transcript.jsontext import digest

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
        "response_model": outputs.Run,
        "responses": {202: {"model": outputs.Run}, 200: sse.DOCUMENTED},
        "openapi_extra": {"parameters": parameters},
    }


@router.post("/conversations", **_starts_run(201))
async def create_conversation(body: inputs.NewConversation, runs: KeyOrToken, request: Request) -> Response:
    """Start a conversation. With a key, `messages` may be a whole history from another provider."""
    post = Post(body.messages, body.context, body.tool_choice, body.user)
    follower = await _as_asked(runs, request, body).create(body.agent, post)
    return await _answer(follower, runs, request, 201)


@router.post("/conversations/{conversation_id}/messages", **_starts_run(200))
async def add_messages(
    conversation_id: str, body: inputs.NewTurn, runs: KeyOrToken, request: Request
) -> Response:
    """Start the next turn. Send only the new user messages."""
    post = Post(body.messages, body.context, body.tool_choice)
    follower = await _as_asked(runs, request, body).carry_on(conversation_id, post)
    return await _answer(follower, runs, request)


@router.post("/conversations/{conversation_id}/resume", **_starts_run(200))
async def resume(
    conversation_id: str, runs: KeyOrToken, request: Request, body: inputs.Resumption | None = None
) -> Response:
    """Go on from the stored transcript after a failed or cancelled run. No tool is run again."""
    body = body or inputs.Resumption()
    post = Post([], body.context, body.tool_choice)
    follower = await _as_asked(runs, request, body).carry_on(conversation_id, post)
    return await _answer(follower, runs, request)


@router.post("/approvals/{approval_id}", **_starts_run(200))
async def decide(
    approval_id: str, body: inputs.ApprovalDecision, runs: KeyOrToken, request: Request
) -> Response:
    """Approve or refuse a waiting call. The run goes on either way."""
    decision = Decision(body.approve, body.reason, body.by)
    follower = await _as_asked(runs, request, body).decide(approval_id, decision)
    return await _answer(follower, runs, request)


@router.post("/conversations/{conversation_id}/cancel", response_model=outputs.Run)
async def cancel(conversation_id: str, runs: KeyOrToken, body: inputs.Cancellation | None = None) -> Response:
    """Stop the run, on whichever replica it is. A write under way finishes and is recorded."""
    follower = await runs.cancel(conversation_id, body.run_id if body else None)
    return JsonResponse(run_view(follower.conversation, follower.run, for_user=runs.caller.is_user))


def _as_asked(runs: Runs, request: Request, body: inputs.Body) -> Runs:
    caller, receipt = runs.caller, None
    if key := request.headers.get("idempotency-key", "").strip().strip('"'):
        receipt = Receipt(digest(caller.tenant.id, caller.user, key), digest(request.url.path, vars(body)))
    return replace(runs, receipt=receipt, streaming=wants_stream(request))


async def _answer(follower: Follower, runs: Runs, request: Request, status: int = 200) -> Response:
    conversation, for_user = follower.conversation, runs.caller.is_user
    if wants_stream(request):
        return sse.event_stream(events(follower, for_user=for_user))
    is_async = "respond-async" in ",".join(request.headers.getlist("prefer")).lower()
    run = follower.run if is_async else await follower.settled()
    view = run_view(conversation, run, for_user=for_user)
    if run.status == "failed":
        code_status = FAILURES[view["code"]][0]
        retry_after = run.ending.get("retry_after", 1) if code_status == 503 else None
        view |= {"status": code_status, "detail": failure_text(run, for_user=for_user)}
        raise Refusal(**view, retry_after=retry_after)
    if is_async:
        where = {"Location": f"/conversations/{conversation.id}", "Preference-Applied": "respond-async"}
        return JsonResponse(view, 202, where)
    return JsonResponse(view, status)
