"""Adds one request's entries to a log, once for each Idempotency-Key, and sets their run going."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.domain.jsontext import Json
from ninefold.domain.runs import RunState
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.calls.undecided import setting_aside
from ninefold.engine.run.worker import Worker
from ninefold.errors import ErrorCode, RequestError
from ninefold.service.queries import Queries
from ninefold.service.subscription import Subscription
from ninefold.store.conversations.attachments import Uploads
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.idempotency import EarlierRequest, IdempotencyRecord, WriteConflict, earlier_request
from ninefold.store.runs.queue import Also, EntriesToAdd, LockedConversation, Queue
from ninefold.store.runs.run_starts import RunStarts

_Answer = TypeVar("_Answer")


@dataclass
class LogWriter:
    caller: Caller
    queries: Queries
    worker: Worker  # It drives the runs that are started here.
    run_starts: RunStarts
    queue: Queue
    record: IdempotencyRecord | None  # That of the request's Idempotency-Key.
    streaming: bool  # Its client reads the text as it comes.
    with_history: bool  # Its subscriptions must be able to give the whole conversation.
    also: Also | None = None  # What is stored with whichever commit carries the request out.

    async def load(
        self, conversation_id: str, since: int | None = None
    ) -> tuple[Conversation, ConversationState]:
        return await self.queries.store.load_tail(conversation_id, 0 if self.with_history else since)

    async def start(
        self,
        conversation: Conversation,
        state: ConversationState,
        added: list[Entry],
        uploads: Uploads | None = None,
        also: Also | None = None,
    ) -> Subscription:
        """Stores the entries that set a run going. The run and its subscription each need a state."""
        caller, followed, leased = self.caller, state.copy(), None
        for entry in added:
            apply(state, entry)
            apply(followed, entry)
        with self.worker.reserve_slot(replace(caller.holder, user=conversation.user)):
            try:
                lease = await self.run_starts.start(
                    caller.tenant, conversation, added, self.record, uploads, also or self.also
                )
            except Unavailable as error:
                if error.in_doubt:
                    error.detail += " The request may have been stored. If so, its run will go on: follow it."
                    error.extra = {"conversation_id": conversation.id, "run_id": state.run.id}
                raise
            if lease:
                leased = self.worker.start(lease, state, caller.tenant, streaming=self.streaming)
        if caller.memory and not self.streaming:
            caller.memory.release()  # Its answer is short, and the limit on runs bounds the rest.
        return self.queries.subscription(conversation, followed, added[0].seq, leased)

    async def set_aside(self, conversation: Conversation, state: ConversationState) -> None:
        """Ends the run that waits for approval, and leaves that approval pending."""
        assert state.run.open_approval
        if await self._earlier():  # A copy of this very request may have led to that approval.
            raise WriteConflict
        added = setting_aside(state.run.open_approval.request, state.head)
        await (
            await replace(self, record=None, also=None, streaming=False).start(conversation, state, [added])
        ).settled()

    async def add(
        self,
        conversation: Conversation,
        choose: Callable[[LockedConversation], EntriesToAdd],
        also: Also | None = None,
    ) -> EntriesToAdd:
        """Stores entries that start no run, in the log or in the queue."""
        try:
            return await self.queue.add(conversation, choose, self.record, also or self.also)
        except Unavailable as error:
            if error.in_doubt:
                error.detail += " The request may have been stored: look at the conversation."
                error.extra = {"conversation_id": conversation.id}
            raise

    async def commit(self, conversation: Conversation, change: Also) -> Json:
        """For a change that adds no entry. It gives the change's answer."""
        return (await self.add(conversation, lambda _: EntriesToAdd([], {}), change)).answer

    async def act_now(self) -> None:
        """Spares a stored cancel or queue the wait for the next poll. After a fault, that poll does it."""
        with contextlib.suppress(Unavailable):
            await self.worker.notice_cancels()
            await self.worker.claim()

    async def run_idempotently(
        self,
        attempt: Callable[[], Awaitable[_Answer]],
        again: Callable[[str, EarlierRequest], Awaitable[_Answer]],
    ) -> _Answer:
        """Carries a request out unless its Idempotency-Key shows that it has been, on any replica.

        `again` answers such a repeat, given the conversation's id.
        """

        async def unless_carried_out() -> _Answer:
            if earlier := await self._earlier():
                return await again(*earlier)
            try:
                return await attempt()
            except Unavailable:
                raise
            except RequestError:
                if earlier := await self._earlier():  # the duplicate itself may be the cause
                    return await again(*earlier)
                raise

        return await self.retry_conflicts(unless_carried_out)

    async def retry_conflicts(self, attempt: Callable[[], Awaitable[_Answer]]) -> _Answer:
        for wait in (0, 0.05, 0.25, 1):
            if wait:
                await asyncio.sleep(wait)
            try:
                return await attempt()
            except WriteConflict:
                await self.worker.claim()  # an approval may have expired, with nobody the wiser yet
        raise RequestError(
            "conversation_busy", "Other requests keep changing this conversation.", retry_after=1
        )

    async def _earlier(self) -> tuple[str, EarlierRequest] | None:
        if not self.record or not (earlier := await earlier_request(self.queue.database, self.record)):
            return None
        if earlier.request != self.record.request:
            raise RequestError("idempotency_key_reused", "This Idempotency-Key was used for another request.")
        if earlier.conversation_id is None:
            raise RequestError("conversation_erased", "This request was carried out, and then erased.")
        return earlier.conversation_id, earlier

    async def earlier_run(self, conversation_id: str, earlier: EarlierRequest) -> Subscription:
        subscription = await self.queries.subscribe(conversation_id, earlier.seq - 1)
        if subscription.run.status == "running":
            detail = "The first request with this Idempotency-Key is still running."
            raise conflict("request_in_progress", detail, subscription.conversation, subscription.run)
        return subscription


def conflict(code: ErrorCode, detail: str, conversation: Conversation, run: RunState) -> RequestError:
    return RequestError(code, detail, conversation_id=conversation.id, run_id=run.id or None)
