"""Reading, following, replaying and erasing conversations."""

from typing import Annotated

from fastapi import Header, Query, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from ninefold.api import inputs, outputs, sse
from ninefold.api.access import Key, KeyOrToken
from ninefold.api.wire import JsonResponse, new_router, page_response
from ninefold.errors import Refusal, not_found
from ninefold.replay.rerun import Rerun
from ninefold.replay.verify import verify
from ninefold.runs import views
from ninefold.runs.asking import Requests, next_request
from ninefold.runs.events import events
from ninefold.store.conversations import Filter

router = new_router("Conversations")


class _AnyText(PathConvertor):
    """Starlette's own `path` stops at a line break, which a user's id may hold."""

    regex = "(?s:.*)"


register_url_convertor("ninefold_text", _AnyText())


@router.get("/conversations", response_model=outputs.Page[outputs.ConversationSummary])
async def list_conversations(
    runs: KeyOrToken, query: Annotated[inputs.ConversationQuery, Query()]
) -> Response:
    """Newest first."""
    since = query.since.timestamp() if query.since else None
    wanted = Filter(**query.model_dump(exclude={"limit", "cursor", "since"}), since=since)
    return page_response(await runs.store.page(wanted, query.paging), views.summary_view)


@router.get("/conversations/{conversation_id}", response_model=outputs.Conversation)
async def read_conversation(conversation_id: str, runs: KeyOrToken) -> Response:
    """The visible text and every run."""
    conversation, log = await runs.store.load(conversation_id)
    return JsonResponse(views.conversation_view(conversation, log, for_user=runs.caller.is_user))


@router.get("/conversations/{conversation_id}/runs/{run_id}", response_model=outputs.RunDetail)
async def read_run(conversation_id: str, run_id: str, runs: Key) -> Response:
    """Each step's model, timing, tokens, calls and repairs."""
    conversation, log = await runs.store.load(conversation_id)
    if not (run := log.run(run_id)):
        raise not_found("run")
    effects = await runs.effects.by_key(conversation.id)
    return JsonResponse(views.run_detail(conversation, run, effects))


@router.get(
    "/conversations/{conversation_id}/events", response_class=Response, responses={200: sse.DOCUMENTED}
)
async def follow_events(
    conversation_id: str, runs: KeyOrToken, last_event_id: Annotated[int | None, Header(ge=0)] = None
) -> Response:
    """The last run's events, or all those after `Last-Event-ID`. Ends when the run ends or waits."""
    follower = await runs.follow(conversation_id, last_event_id)
    follower.through_last_run()
    return sse.event_stream(
        events(follower, for_user=runs.caller.is_user, rejoined=last_event_id is not None)
    )


@router.get("/conversations/{conversation_id}/transcript", response_model=outputs.Transcript)
async def read_transcript(
    conversation_id: str, runs: Key, query: Annotated[inputs.TranscriptQuery, Query()]
) -> Response:
    """The messages verbatim; or, with `view=request`, a body that is ready to post to the provider."""
    conversation, log = await runs.store.load(conversation_id)
    if query.view == "request":
        body = next_request(conversation.id, log, runs.agent_of(conversation), runs.caller.tenant)
    else:
        body = f'{{"messages":[{",".join(entry.body for entry in log if entry.body)}]}}'.encode()
    return Response(body, media_type="application/json")


@router.post("/conversations/{conversation_id}/replay", response_model=outputs.Replay)
async def replay(
    conversation_id: str, runs: Key, request: Request, body: inputs.ReplayRequest | None = None
) -> Response:
    """`verify` checks the store against what was sent. `rerun` asks a model again. Neither runs a tool."""
    conversation, log = await runs.store.load(conversation_id)
    resources, body = runs.replica.resources, body or inputs.ReplayRequest()
    if body.mode == "verify":
        if body.agent or body.model or body.instructions is not None:
            raise Refusal(422, "invalid_request", 'agent, model and instructions need "mode": "rerun".')
        return JsonResponse(await verify(conversation.id, log, resources.snapshots))
    agent = runs.agent(body.agent) if body.agent else runs.agent_of(conversation)
    rerun = Rerun(
        resources, runs.caller.tenant, agent, Requests(conversation.id, log), body.model, body.instructions
    )
    with runs.replica.runs.hold(runs.caller.holder):
        return JsonResponse(await rerun.run(request.is_disconnected))


@router.delete("/conversations/{conversation_id}", status_code=204)
async def erase_conversation(conversation_id: str, runs: Key) -> None:
    await runs.store.erase(conversation_id)


@router.delete("/users/{user:ninefold_text}", status_code=204)
async def erase_user(user: str, runs: Key) -> None:
    """Erase all of this user's conversations, or none of them."""
    await runs.store.erase_user(user)
