"""Reading, following, exporting and erasing conversations."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Header, Query, Response
from fastapi.responses import StreamingResponse

from ninefold.api import inputs
from ninefold.api.access import Owner, UserOrViewer, Viewer
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.protocols import native, sse
from ninefold.service import answers, staff_answers
from ninefold.store.conversations.export import Export
from ninefold.store.paging import Page

router = new_router("Conversations")


@router.get("/conversations", response_model=Page[answers.ListedConversation])
async def list_conversations(
    access: UserOrViewer, query: Annotated[inputs.ConversationQuery, Query()]
) -> Response:
    """Newest first."""
    return JsonResponse(
        await access.queries.conversations(query.wanted, query.paging, with_previews=query.preview)
    )


@router.get("/conversations/{conversation_id}", response_model=answers.Conversation)
async def read_conversation(conversation_id: str, access: UserOrViewer) -> Response:
    """The visible text and every run."""
    return JsonResponse(await access.queries.conversation(conversation_id))


@router.get("/language", response_model=answers.Language)
async def read_language(access: UserOrViewer, query: Annotated[inputs.AgentQuery, Query()]) -> Response:
    """The locale and the disclosure that a new conversation would have."""
    return JsonResponse(access.agents.language(query.agent))


@router.get("/conversations/{conversation_id}/timeline", response_model=staff_answers.Timeline)
async def read_timeline(conversation_id: str, access: Viewer) -> Response:
    """Every run in detail, with times, handoffs and feedback."""
    return JsonResponse(await access.queries.timeline(conversation_id))


@router.get("/conversations/{conversation_id}/runs/{run_id}", response_model=answers.RunDetail)
async def read_run(conversation_id: str, run_id: str, access: Viewer) -> Response:
    """Each step's model, timing, tokens, calls and repairs."""
    return JsonResponse(await access.queries.run(conversation_id, run_id))


@router.get(
    "/conversations/{conversation_id}/events", response_class=Response, responses={200: sse.DOCUMENTED}
)
async def follow_events(
    conversation_id: str,
    access: UserOrViewer,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
    follow: bool = False,
) -> Response:
    """The last run's events, or all those after `Last-Event-ID`. It ends when the run ends or waits; or, with
    `follow=true`, when the credential does."""
    if follow:
        return native.stream_response(
            await access.queries.follow(conversation_id, last_event_id), every_message=True
        )
    return native.stream_response(await access.queries.events(conversation_id, last_event_id))


@router.get("/conversations/{conversation_id}/transcript", response_model=answers.Transcript)
async def read_transcript(
    conversation_id: str, access: Viewer, query: Annotated[inputs.TranscriptQuery, Query()]
) -> Response:
    """The messages verbatim; or, with `view=request`, a body that is ready to post to the provider."""
    if query.view == "request":
        return Response(await access.transcripts.next_request(conversation_id), media_type="application/json")
    return StreamingResponse(await access.transcripts.pieces(conversation_id), media_type="application/json")


@router.delete("/conversations/{conversation_id}", status_code=204)
async def erase_conversation(conversation_id: str, access: Owner) -> None:
    await access.store.erase(conversation_id)


@router.get("/users/{user:ninefold_text}/export", response_model=dict[str, object])
async def export_user(user: str, access: Owner) -> Response:
    """All that erasing this user would delete. If it cannot be finished, the connection is cut."""
    pieces = Export(access.database, access.caller.tenant.id, user, access.agents.private_keys).pieces()
    first = await anext(pieces)

    async def whole() -> AsyncIterator[str]:
        yield first
        async for piece in pieces:
            yield piece

    return StreamingResponse(whole(), media_type="application/json", headers={"Cache-Control": "no-store"})


@router.delete("/users/{user:ninefold_text}", status_code=204)
async def erase_user(user: str, access: Owner) -> None:
    """Erase all of this user's conversations, or none of them."""
    await access.store.erase_user(user)
