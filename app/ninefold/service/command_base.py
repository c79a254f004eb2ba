"""What the commands share: starting a run, and carrying a request out once for each Idempotency-Key."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.domain.jsontext import Json
from ninefold.domain.masking import CardMask
from ninefold.domain.runs import RunState
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.run.worker import Worker
from ninefold.errors import ErrorCode, RequestError
from ninefold.service.new_runs import Post, masked_messages
from ninefold.service.queries import Queries
from ninefold.service.subscription import Subscription
from ninefold.store.conversations.attachments import Uploads
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.idempotency import EarlierRequest, IdempotencyRecord, WriteConflict, earlier_request
from ninefold.store.runs.queue import EntriesToAdd, LockedConversation

_Answer = TypeVar("_Answer")


@dataclass
class CommandBase:
    worker: Worker
    caller: Caller
    record: IdempotencyRecord | None = None
    streaming: bool = False
    with_history: bool = False  # Its subscriptions must be able to give the whole conversation.

    def __post_init__(self) -> None:
        self.queries = Queries(self.worker, self.caller)
        self._resources = self.worker.resources

    def for_hashing(self, messages: list[Json]) -> list[Json]:
        """The rest of a message is stored, so a hash of it would give a card's few hidden digits away.

        The agent is not known yet, so it is enough that any agent masks.
        """
        if self._resources.any_agent_masks_cards:
            with contextlib.suppress(RequestError):  # An agent that masks will refuse it, and store no hash.
                return masked_messages(messages)
        return messages

    async def _load(
        self, conversation_id: str, since: int | None = None
    ) -> tuple[Conversation, ConversationState]:
        return await self.queries.store.load_tail(conversation_id, 0 if self.with_history else since)

    def _masks_cards(self, conversation: Conversation) -> bool:
        agent = self._resources.agents.get(conversation.agent)
        return agent.serving(conversation).masks_cards if agent else self._resources.any_agent_masks_cards

    def _masked_post(self, conversation: Conversation, post: Post) -> Post:
        return post.masked() if self._masks_cards(conversation) else post

    def _masked_text(self, conversation: Conversation, text: str | None) -> str | None:
        """For what else a user can type: a reason, or a comment."""
        return CardMask().text(text) if text and self._masks_cards(conversation) else text

    def _uploads(self, post: Post | None) -> Uploads | None:
        return Uploads(post.files, self._resources.max_attachment_bytes) if post and post.files else None

    async def _start(
        self,
        conversation: Conversation,
        state: ConversationState,
        added: list[Entry],
        post: Post | None = None,
    ) -> Subscription:
        """Stores the entries that set a run going. The run and its subscription each need a state."""
        caller, followed, leased = self.caller, state.copy(), None
        for entry in added:
            apply(state, entry)
            apply(followed, entry)
        with self.worker.reserve_slot(replace(caller.holder, user=conversation.user)):
            try:
                lease = await self._resources.run_starts.start(
                    caller.tenant, conversation, added, self.record, self._uploads(post)
                )
            except Unavailable as error:
                if error.in_doubt:
                    error.detail += " The request may have been stored. If so, its run will go on: follow it."
                    error.extra = {"conversation_id": conversation.id, "run_id": state.run.id}
                raise
            if lease:
                leased = LeasedRun(self._resources, lease, state, streaming=self.streaming)
                self.worker.start(leased, caller.tenant)
        if caller.memory and not self.streaming:
            caller.memory.release()  # Its answer is short, and the limit on runs bounds the rest.
        return Subscription(self.worker, conversation, followed, added[0].seq, caller, leased=leased)

    async def _add(
        self, conversation: Conversation, choose: Callable[[LockedConversation], EntriesToAdd]
    ) -> EntriesToAdd:
        """Stores entries that start no run, in the log or in the queue."""
        try:
            return await self._resources.queue.add(conversation, choose, self.record)
        except Unavailable as error:
            if error.in_doubt:
                error.detail += " The request may have been stored: look at the conversation."
                error.extra = {"conversation_id": conversation.id}
            raise

    async def _act_now(self) -> None:
        """Spares a stored cancel or queue the wait for the next poll. After a fault, that poll does it."""
        with contextlib.suppress(Unavailable):
            await self.worker.notice_cancels()
            await self.worker.claim()

    async def _run_idempotently(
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

        return await self._retry_conflicts(unless_carried_out)

    async def _retry_conflicts(self, attempt: Callable[[], Awaitable[_Answer]]) -> _Answer:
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
        if not self.record or not (earlier := await earlier_request(self._resources.database, self.record)):
            return None
        if earlier.request != self.record.request:
            raise RequestError("idempotency_key_reused", "This Idempotency-Key was used for another request.")
        if earlier.conversation_id is None:
            raise RequestError("conversation_erased", "This request was carried out, and then erased.")
        return earlier.conversation_id, earlier

    async def _earlier_run(self, conversation_id: str, earlier: EarlierRequest) -> Subscription:
        subscription = await self.queries.subscribe(conversation_id, earlier.seq - 1)
        if subscription.run.status == "running":
            detail = "The first request with this Idempotency-Key is still running."
            raise conflict("request_in_progress", detail, subscription.conversation, subscription.run)
        return subscription


def conflict(code: ErrorCode, detail: str, conversation: Conversation, run: RunState) -> RequestError:
    return RequestError(code, detail, conversation_id=conversation.id, run_id=run.id)
