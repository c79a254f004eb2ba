"""The three routes that `useChat` needs: to send, to resume a stream, and to load a chat again."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query, Request, Response

from ninefold.api.access import UserOrOwner, UserOrViewer
from ninefold.api.json_body import JsonResponse, may_hold_attachments, new_router, with_attachments
from ninefold.api.protocols import sse
from ninefold.api.protocols.ai_sdk.history import UIMessages, ui_messages
from ninefold.api.protocols.ai_sdk.inputs import Answer, ChatRequest
from ninefold.api.protocols.ai_sdk.stream import Chunks, TurnStream, no_answer, stream_response
from ninefold.api.protocols.threads import ClientThread, IsItsTurn, conversation_id_of, shown_id
from ninefold.api.replica import Access
from ninefold.domain.entries import UserMessage, approval_id
from ninefold.domain.runs import Approval
from ninefold.errors import RequestError, not_found
from ninefold.service.answers import Accepted
from ninefold.service.new_runs import Post
from ninefold.service.subscription import Subscription

router = new_router("Runs")

Version = Annotated[int, Query(ge=5, description="Of the `ai` package. From 7 on, text can be taken back")]


@router.post("/agents/{agent}/ai-sdk", response_class=Response, responses={200: sse.DOCUMENTED})
@may_hold_attachments(has_history=True)
async def run_ai_sdk(
    agent: str, body: ChatRequest, access: UserOrOwner, request: Request, version: Version = 6
) -> Response:
    """The Vercel AI SDK's UI message stream. A chat is one conversation of this tenant, user and agent."""
    conversation_id = conversation_id_of(access, agent, "ai-sdk", body.id)
    with with_attachments(request, body.take_post()) as post:
        thread = await ClientThread.load(access, agent, conversation_id, post if post.messages else None)
        if post.messages:
            return stream_response(await _answer_message(thread, post, body, version))
    if not thread.state.log:
        raise RequestError("invalid_history", "A new chat's last message must be a user message.")
    if not (answers := body.answers):
        return stream_response(no_answer())
    approval, subscription = await _decide(thread, answers[-1])
    turn = TurnStream(subscription or await thread.subscribe(), version)
    return stream_response(turn.chunks(approval.request.seq, goes_on=True))


@router.get(
    "/agents/{agent}/ai-sdk/{chat:ninefold_text}/stream",
    response_class=Response,
    responses={200: sse.DOCUMENTED, 204: {"description": "Nothing is running."}},
)
async def resume_ai_sdk(agent: str, chat: str, access: UserOrViewer, version: Version = 6) -> Response:
    """The answer that is being made, from its beginning."""
    subscription = await _subscribe(access, agent, chat)
    if not subscription or subscription.run.status != "running":
        return Response(status_code=204)
    return stream_response(TurnStream(subscription, version).chunks(subscription.state.head))


@router.get("/agents/{agent}/ai-sdk/{chat:ninefold_text}/messages", response_model=UIMessages)
async def read_ai_sdk_messages(agent: str, chat: str, access: UserOrViewer) -> Response:
    """The chat as `useChat` takes it in `messages`. A new one is empty."""
    subscription = await _subscribe(access, agent, chat)
    return JsonResponse(await ui_messages(subscription) if subscription else UIMessages([]))


async def _subscribe(access: Access, agent: str, chat: str) -> Subscription | None:
    try:
        return await access.queries.subscribe(conversation_id_of(access, agent, "ai-sdk", chat))
    except RequestError as error:
        if error.code != "not_found":
            raise
        return None


async def _answer_message(thread: ClientThread, post: Post, body: ChatRequest, version: int) -> Chunks:
    """A message that is stored already gets its stored answer, so "regenerate" can repeat no write."""
    if stored := thread.stored_as(post, is_edit=body.is_edit):
        is_last = stored.seq >= thread.state.turn_start
        subscription = await (thread.try_again() if is_last else thread.subscribe())
        return TurnStream(subscription, version).chunks(stored.seq)
    if body.is_regenerate:
        _refuse_if_it_may_be_stored(thread, post, body)
        post = replace(post, is_retry=True)
    if thread.state.log and (waiting := thread.state.run.open_approval):
        open_id = approval_id(thread.conversation_id, waiting.request.seq)
        if answer := next((each for each in body.answers if each.approval_id == open_id), None):
            decided = await thread.access.approvals.decide(*answer)  # The user has decided, and then typed.
            await decided.settled()
        elif len(body.messages) == 1 and waiting.request.approver == "user":
            return _once_it_is_logged(*await _send_past(waiting, thread, post), str(post.client_id), version)
    return _once_it_is_logged(*await thread.send(post), str(post.client_id), version)


async def _send_past(
    consent: Approval, thread: ClientThread, post: Post
) -> tuple[Subscription, IsItsTurn | None]:
    """For a client that posts only its last message: once its user has typed, it may never post their answer.

    So nothing is refused. One message waits for that answer, and a second withdraws the request for consent.
    """
    now = await thread.subscribe()
    queued = [each.message.client_id for each in await now.queued_messages()]
    interrupts = thread.access.agents.serving(now.conversation).config.on_busy == "interrupt"
    if post.client_id in queued or not (interrupts or queued):
        return await thread.send(replace(post, on_busy="queue"))
    subscription, is_its_turn = await thread.send(replace(post, on_busy="interrupt"))

    def is_past_it() -> bool:
        is_open = subscription.state.run.open_approval == consent
        return not is_open and (is_its_turn is None or is_its_turn())

    return subscription, is_past_it


def _refuse_if_it_may_be_stored(thread: ClientThread, post: Post, body: ChatRequest) -> None:
    """A message with an unknown id is regenerated if it never arrived, or if the app has changed its id."""
    held = {each.id for each in body.messages}
    for stored in (each for each in thread.state.log if isinstance(each, UserMessage)):
        if shown_id(thread.conversation_id, stored) not in held and thread.says_the_same(stored, post):
            detail = (
                "This message's id is unknown, but its text is stored under another, so nothing was run. "
                "Keep each message's id, or send it as a new message."
            )
            raise RequestError("invalid_history", detail)


async def _once_it_is_logged(
    subscription: Subscription, is_its_turn: IsItsTurn | None, client_id: str, version: int
) -> Chunks:
    if is_its_turn:
        async for _ in subscription.new_events(until=is_its_turn):
            yield None
    log = reversed(subscription.state.log)
    seq = next(
        (each.seq for each in log if isinstance(each, UserMessage) and each.client_id == client_id), None
    )
    queued = Accepted(subscription.conversation.id, None, "queued")
    async for chunk in no_answer(queued) if seq is None else TurnStream(subscription, version).chunks(seq):
        yield chunk


async def _decide(thread: ClientThread, answer: Answer) -> tuple[Approval, Subscription | None]:
    """An answer that comes too late decides nothing. The client is shown what did happen."""
    if (approval := thread.approval(answer.approval_id)) is None:
        raise not_found("approval in this chat")
    is_open = thread.state.is_open(approval)
    return approval, await thread.access.approvals.decide(*answer) if is_open else None
