"""Replaying a conversation, in one answer or as a stream of its steps."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from fastapi import Request, Response

from ninefold.api.access import Staff, wants_stream
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.protocols import sse
from ninefold.engine.chores import spawn
from ninefold.engine.feed import IDLE_SECONDS
from ninefold.errors import RequestError
from ninefold.features.replay import answers, inputs
from ninefold.features.replay.rerun import Progress
from ninefold.features.replay.service import Replays
from ninefold.service.answers import as_json

router = new_router("Conversations")

_streaming: set[asyncio.Task[None]] = set()


@router.post(
    "/conversations/{conversation_id}/replay", response_model=answers.Replay, responses={200: sse.DOCUMENTED}
)
async def replay(
    conversation_id: str, access: Staff, request: Request, body: inputs.ReplayRequest | None = None
) -> Response:
    """`verify` checks the store against what was sent, `rerun` asks a model again, `rules` tries
    today's rules on the stored calls, and `checks` today's checks on the stored text. None runs a tool."""
    service = access.service
    limit = service.settings.max_conversation_bytes
    replays = Replays(access.caller, access.agents, access.store, service.resources, service.run_slots, limit)
    body = body or inputs.ReplayRequest()
    changes = body.model_dump(exclude={"mode"}, exclude_defaults=True)
    if body.mode == "rerun":

        def rerun(progress: Progress | None = None) -> Awaitable[answers.Replay]:
            return replays.rerun(conversation_id, request.is_disconnected, progress=progress, **changes)

        return await _as_stream(rerun) if wants_stream(request) else JsonResponse(await rerun())
    if unused := [name for name in changes if body.mode == "verify" or name != "agent"]:
        raise RequestError("invalid_request", f'{", ".join(unused)}: need "mode": "rerun".')
    if body.mode != "verify":
        backtest = replays.rules if body.mode == "rules" else replays.checks
        return JsonResponse(await backtest(conversation_id, request.is_disconnected, agent=body.agent))
    return JsonResponse(await replays.verify(conversation_id))


async def _as_stream(rerun: Callable[[Progress], Awaitable[answers.Replay]]) -> Response:
    """The rerun has a task of its own, so that the step under way is still counted if the client hangs up."""
    news: asyncio.Queue[sse.Frame | Exception] = asyncio.Queue()

    def send(name: str, data: object) -> None:
        news.put_nowait(sse.Frame(f"replay.{name}", as_json(data)))

    async def work() -> None:
        progress = Progress(lambda total: send("started", {"total": total}), lambda step: send("step", step))
        try:
            send("finished", await rerun(progress))
        except Exception as error:
            news.put_nowait(error)

    async def frames(item: sse.Frame | Exception | None) -> AsyncIterator[sse.Frame | None]:
        while not isinstance(item, Exception):
            yield item
            if item and item.name == "replay.finished":
                return
            try:
                item = await asyncio.wait_for(news.get(), IDLE_SECONDS)
            except TimeoutError:
                item = None
        if not isinstance(item, RequestError):
            raise item
        yield sse.Frame("replay.failed", {"code": item.code, "detail": item.detail})

    spawn(_streaming, work())
    if isinstance(first := await news.get(), Exception):
        raise first
    return sse.event_stream(frames(first))
