"""The files of users' messages, and what a frontend may let a user attach."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from ninefold.api import inputs
from ninefold.api.access import UserOrViewer
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.limits import hold
from ninefold.domain.attachments import MEDIA_TYPES
from ninefold.service import answers
from ninefold.store.conversations.attachments import Attachments

router = new_router("Conversations")

_USERS_FILE = {
    "Cache-Control": "no-store",
    "Content-Disposition": "attachment",
    "Content-Security-Policy": "sandbox",
    "X-Content-Type-Options": "nosniff",
}


@router.get(
    "/conversations/{conversation_id}/attachments/{attachment_id}",
    response_class=Response,
    responses={200: {"content": {name: {} for accepted in MEDIA_TYPES.values() for name in accepted}}},
)
async def read_attachment(
    conversation_id: str, attachment_id: str, access: UserOrViewer, request: Request
) -> Response:
    """The file of a photo or a document in a user's message."""
    store = Attachments(access.database, access.caller.scope, conversation_id)
    shares = access.service.limits.downloads
    hold(request, shares, access.caller.holder, min(await store.size(attachment_id), shares.capacity // 8))
    file = await store.get(attachment_id)
    headers = _USERS_FILE | {"Content-Length": str(file.size)}
    return StreamingResponse(_as_stream(file.content), headers=headers, media_type=file.media_type)


async def _as_stream(content: bytes) -> AsyncIterator[bytes]:
    """The file is counted among the downloads. As a plain body, `hold_answer` would count it again."""
    yield content


@router.get("/attachment-limits", response_model=answers.AttachmentLimits)
async def read_attachment_limits(
    access: UserOrViewer, query: Annotated[inputs.AgentQuery, Query()]
) -> Response:
    """What a frontend may let its user attach."""
    return JsonResponse(access.agents.attachment_limits(query.agent))
