"""The routes that set a run going or stop it, and the three ways of answering with one."""

from dataclasses import replace
from typing import Any

from fastapi import Request, Response

from ninefold.api import idempotency, inputs
from ninefold.api.access import UserOrOwner, UserOrStaff, wants_stream
from ninefold.api.json_body import JsonResponse, may_hold_attachments, new_router, with_attachments
from ninefold.api.prefix import prefix_of
from ninefold.api.problems import run_failure
from ninefold.api.protocols import native, sse
from ninefold.api.replica import Access
from ninefold.service import answers
from ninefold.service.approvals import Decision
from ninefold.service.new_runs import Post
from ninefold.service.subscription import Subscription

router = new_router("Runs")

_HEADERS = {
    "Idempotency-Key": idempotency.DESCRIPTION,
    "Prefer": "`respond-async` answers 202 at once, with the run as it stands.",
}


def _starts_run(status: int, accepted: object = answers.Run, done: object = answers.Run) -> dict[str, Any]:
    parameters = [idempotency.header(name, text) for name, text in _HEADERS.items()]
    return {
        "status_code": status,
        "response_model": done,
        "responses": {202: {"model": accepted}, 200: sse.DOCUMENTED},
        "openapi_extra": {"parameters": parameters},
    }


@router.post("/conversations", **_starts_run(201, done=answers.Run | answers.Accepted))
@may_hold_attachments()
async def create_conversation(
    body: inputs.NewConversation, access: UserOrOwner, request: Request
) -> Response:
    """Start a conversation. With a key, `messages` may be a whole history from another provider.

    With an `opening`, the answer has no run.
    """
    about = body.context, body.tool_choice, body.user, body.client_id
    given = Post(body.messages or [], *about, external_id=body.external_id)
    if body.opening:
        opened = await _as_asked(access, request, body).commands.open(body.agent, given, body.opening)
        return JsonResponse(opened, 201)
    with with_attachments(request, given) as post:
        subscription = await _as_asked(access, request, body).commands.create(body.agent, post)
    return await _answer(subscription, request, 201)


@router.post("/conversations/{conversation_id}/messages", **_starts_run(200, answers.Run | answers.Accepted))
@may_hold_attachments()
async def add_messages(
    conversation_id: str, body: inputs.NewTurn, access: UserOrOwner, request: Request
) -> Response:
    """Start the next turn. Send only the new user messages. If they are queued, or staff have the
    conversation, the answer is 202 with no run."""
    given = Post(
        body.messages, body.context, body.tool_choice, client_id=body.client_id, on_busy=body.on_busy
    )
    with with_attachments(request, given) as post:
        subscription = await _as_asked(access, request, body).commands.post_or_resume(conversation_id, post)
    return await _answer(subscription, request)


@router.post("/conversations/{conversation_id}/resume", **_starts_run(200))
async def resume(
    conversation_id: str, access: UserOrOwner, request: Request, body: inputs.Resumption | None = None
) -> Response:
    """Go on from the stored transcript after a failed or cancelled run. No tool is run again."""
    body = body or inputs.Resumption()
    post = Post([], body.context, body.tool_choice)
    subscription = await _as_asked(access, request, body).commands.post_or_resume(conversation_id, post)
    return await _answer(subscription, request)


@router.post("/approvals/{approval_id}", **_starts_run(200))
async def decide(
    approval_id: str, body: inputs.ApprovalDecision, access: UserOrStaff, request: Request
) -> Response:
    """Approve or refuse a waiting call. Its run goes on either way, or a new one does if it was pending."""
    decision = Decision(body.approve, body.reason, body.by, body.messages_read)
    subscription = await _as_asked(access, request, body).approvals.decide(approval_id, decision)
    return await _answer(subscription, request)


@router.post("/approvals/{approval_id}/withdraw", response_model=answers.WithdrawnApproval)
async def withdraw(approval_id: str, access: UserOrStaff) -> Response:
    """Take a request back for its user. Once this has answered with 200, the call will never run."""
    return JsonResponse(await access.approvals.withdraw(approval_id))


@router.post("/conversations/{conversation_id}/cancel", response_model=answers.Run)
async def cancel(
    conversation_id: str, access: UserOrStaff, body: inputs.Cancellation | None = None
) -> Response:
    """Stop the run, on whichever replica it is. A write under way finishes and is recorded."""
    subscription = await access.commands.cancel(conversation_id, body.run_id if body else None)
    return JsonResponse(subscription.answer)


def _as_asked(access: Access, request: Request, body: inputs.Body) -> Access:
    record = idempotency.record_of(request, access, body)
    return replace(access, record=record, streaming=wants_stream(request))


async def _answer(
    subscription: Subscription | answers.Accepted, request: Request, status: int = 200
) -> Response:
    if isinstance(subscription, answers.Accepted):
        return JsonResponse(subscription, 202)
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
