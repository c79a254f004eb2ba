"""One turn's answer as a UI message stream: what is stored of it, and then what is still to come."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from fastapi import Response

from ninefold.api.protocols import sse
from ninefold.api.protocols.ai_sdk.chunks import Translation, for_javascript
from ninefold.api.protocols.call_ids import CallIds
from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError
from ninefold.service import events
from ninefold.service.answers import Accepted, as_json
from ninefold.service.subscription import Subscription

Chunks = AsyncIterator[Json | None]  # None is a keep-alive.

_FINISH_REASONS = {"completed": "stop", "awaiting_approval": "tool-calls", "failed": "error"}


def stream_response(chunks: Chunks) -> Response:
    async def frames() -> AsyncIterator[sse.Frame | None]:
        try:
            async for chunk in chunks:
                yield None if chunk is None else sse.Frame(None, for_javascript(chunk))
        except RequestError as error:
            yield sse.Frame(None, {"type": "error", "errorText": f"{error.code}: {error.detail}"})

    response = sse.event_stream(frames(), last_data="[DONE]")
    response.headers["x-vercel-ai-ui-message-stream"] = "v1"
    return response


def answer_id(conversation_id: str, turn: range) -> str:
    """It is the same in every stream of the turn, so that a resumed one replaces what the client holds."""
    return f"{conversation_id}-a{turn.start}"


async def no_answer(accepted: Accepted | None = None) -> Chunks:
    """It has no message id, so the client adds no empty message."""
    yield {"type": "start"}
    if accepted:
        yield {"type": "data-accepted", "data": as_json(accepted), "transient": True}
    yield {"type": "finish", "finishReason": "other"}


@dataclass
class TurnStream:
    subscription: Subscription
    version: int
    _run: events.RunFinished | events.ApprovalRequested | None = None  # As it last stood.

    async def chunks(self, seq: int, *, goes_on: bool = False) -> Chunks:
        """Of the turn that has this entry. A client that `goes_on` holds the message up to that entry."""
        subscription = self.subscription
        subscription.through_last_run()
        turn, stored = subscription.turn_at(seq), list[Json]()
        first, earlier_ids = subscription.rest_before(turn.start)
        translation = Translation(self.version, CallIds(earlier_ids))
        for event in subscription.history(first):
            made = list(translation.of(event))
            if event.seq in turn:
                self._note(event)
                stored += made if event.seq > (seq if goes_on else turn.start) else ()
        is_live = subscription.state.head in turn and subscription.run.status == "running"
        if not (stored or is_live or self._run):
            async for chunk in no_answer(Accepted(subscription.conversation.id, None, "with_staff")):
                yield chunk
            return
        start: Json = {"type": "start", "messageMetadata": as_json(subscription.answer) if is_live else {}}
        yield start if goes_on else start | {"messageId": answer_id(subscription.conversation.id, turn)}
        for chunk in stored:
            yield chunk
        if is_live:
            async for news in subscription.new_events():
                self._note(news)
                for made_now in translation.of(news) if not isinstance(news, events.KeepAlive) else [None]:
                    yield made_now
        for chunk in (*translation.end_step(), *self._ending()):
            yield chunk

    def _note(self, event: events.Event) -> None:
        if isinstance(event, events.RunFinished | events.ApprovalRequested):
            self._run = event

    def _ending(self) -> Iterator[Json]:
        if (last := self._run) is None:
            yield {"type": "finish", "finishReason": "other"}
            return
        yield {"type": "message-metadata", "messageMetadata": as_json(last.run)}
        if isinstance(last, events.RunFinished) and last.detail:
            yield {"type": "error", "errorText": f"{last.run.code}: {last.detail}"}
        yield {"type": "finish", "finishReason": _FINISH_REASONS.get(last.run.status, "other")}
