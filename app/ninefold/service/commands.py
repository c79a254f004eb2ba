"""What one caller can do: start, continue, resume, approve and cancel runs; and, with a key, erase."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, ApprovalDecided, Entry, Message, UserMessage
from ninefold.domain.runs import Approval, RunState
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.worker import Worker
from ninefold.errors import ErrorCode, RequestError, not_found
from ninefold.service import answers, views
from ninefold.service.new_runs import Post, new_id, opening_entries
from ninefold.service.queries import Queries
from ninefold.service.subscription import Subscription
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.unknown_outcomes import UnknownOutcomes
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.run_starts import IdempotencyRecord, WriteConflict

CANCEL_WAIT_SECONDS = 60

_WITH_REFUSED_MESSAGES = 4
_APPROVAL_ID = re.compile(r"(.+)-([0-9]{1,9})")


@dataclass(frozen=True)
class Decision:
    approve: bool
    reason: str | None = None
    by: str | None = None


@dataclass
class Commands:
    worker: Worker
    caller: Caller
    record: IdempotencyRecord | None = None
    streaming: bool = False

    def __post_init__(self) -> None:
        self.queries = Queries(self.worker, self.caller)
        self._resources = self.worker.resources

    async def create(
        self, agent_name: str | None, post: Post, conversation_id: str | None = None
    ) -> Subscription:
        post.check_allowed(self.caller)

        async def attempt() -> Subscription:
            caller, agent, moment = self.caller, self.queries.agent(agent_name), time.time()
            conversation = Conversation(
                id=conversation_id or new_id("conv"),
                tenant=caller.tenant.id,
                agent=agent.name,
                user=caller.user or post.user,
                context=caller.context | (post.context or {}),
                status="running",
                created_at=moment,
                updated_at=moment,
            )
            state = ConversationState()
            added = opening_entries(state, caller, agent, conversation, post)
            await self._refuse_if_too_large(conversation, state, added)
            return await self._start(conversation, state, added)

        return await self._once(attempt)

    async def carry_on(self, conversation_id: str, post: Post) -> Subscription:
        """A new turn; or, with no messages, a new run after a failed or cancelled one."""
        post.check_allowed(self.caller)

        async def attempt() -> Subscription:
            store = self.queries.store
            load = store.load_for_run if post.messages else store.load  # a resume may send more
            conversation, state = await load(conversation_id)
            last = state.run
            if not post.messages and last.status not in ("failed", "cancelled"):
                raise _conflict("nothing_to_resume", f"The last run is {last.status}.", conversation, last)
            if last.status in ACTIVE:
                raise _conflict("conversation_busy", f"Run {last.id} is {last.status}.", conversation, last)
            added = opening_entries(
                state, self.caller, self.queries.agent_of(conversation), conversation, post
            )
            if post.messages:
                await self._refuse_if_too_large(conversation, state, added)
            return await self._start(conversation, state, added)

        return await self._once(attempt)

    async def decide(self, approval_id: str, decision: Decision) -> Subscription:
        if not (parts := _APPROVAL_ID.fullmatch(approval_id)):
            raise not_found("approval")
        seq = int(parts[2])

        async def attempt() -> Subscription:
            conversation, state = await self.queries.store.load_for_run(parts[1])
            if not (approval := state.approvals.get(seq)):
                raise not_found("approval")
            if views.is_withheld(approval.request, for_user=self.caller.is_user):
                raise forbidden("This approval is for staff.")
            if approval is not state.run.open_approval:
                return self._decided_before(conversation, state, approval, decision)
            decided = ApprovalDecided(
                state.head,
                time.time(),
                request_seq=seq,
                approve=decision.approve,
                reason=decision.reason,
                by=self.caller.user or decision.by,
                key_id=self.caller.key_id,
            )
            return await self._start(conversation, state, [decided])

        return await self._once(attempt)

    def _decided_before(
        self, conversation: Conversation, state: ConversationState, approval: Approval, decision: Decision
    ) -> Subscription:
        earlier, run = approval.decision, state.run_at(approval.request.seq)
        if earlier is None:
            raise _conflict("approval_withdrawn", "The run ended before this was decided.", conversation, run)
        if earlier.approve != decision.approve:
            if earlier.expired:
                raise _conflict("approval_expired", "This approval has expired.", conversation, run)
            raise _conflict("already_decided", "This approval was decided the other way.", conversation, run)
        return Subscription(self.worker, conversation, state, earlier.seq, for_user=self.caller.is_user)

    async def cancel(self, conversation_id: str, run_id: str | None = None) -> Subscription:
        subscription = await self.queries.subscribe(conversation_id)
        if run_id not in (None, subscription.run.id):
            if not (named := subscription.state.find_run(str(run_id))):
                raise not_found("run")
            detail = "That run has ended, and a later one has begun. Nothing was cancelled."
            raise _conflict("run_ended", detail, subscription.conversation, named)
        if subscription.run.status in ACTIVE:
            await self.queries.store.ask_to_cancel(conversation_id, subscription.run.start.seq)
            await self.worker.notice_cancels()
            await self.worker.claim()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CANCEL_WAIT_SECONDS):
                    await subscription.settled(ACTIVE)
        return subscription

    async def _refuse_if_too_large(
        self, conversation: Conversation, state: ConversationState, added: list[Entry]
    ) -> None:
        """Refused messages that no run loads do not count. With them, it may be a few times as large."""
        limit = self._resources.max_conversation_bytes
        posted = sum(len(entry.body) for entry in added if isinstance(entry, Message))
        refused = (state.log[seq] for seq in state.refused)
        is_over = conversation.loaded_bytes + posted > limit
        if not is_over and any(isinstance(entry, UserMessage) and entry.is_unread for entry in refused):
            is_over = (
                await self.queries.store.stored_bytes(conversation.id) + posted
                > limit * _WITH_REFUSED_MESSAGES
            )
        if is_over:
            detail = (
                f"With this message, the conversation would be over its limit of {limit:,} bytes. "
                "The message was not stored. Send less, or start a new conversation."
            )
            raise RequestError("conversation_too_large", detail)

    async def _start(
        self, conversation: Conversation, state: ConversationState, added: list[Entry]
    ) -> Subscription:
        """Stores the entries that set a run going. The run and its subscription each need a state."""
        caller, followed, leased = self.caller, state.copy(), None
        for entry in added:
            apply(state, entry)
            apply(followed, entry)
        with self.worker.reserve_slot(replace(caller.holder, user=conversation.user)):
            try:
                lease = await self._resources.run_starts.start(
                    caller.tenant, conversation, added, self.record
                )
            except Unavailable as error:
                if error.in_doubt:
                    error.detail += " The request may have been stored. If so, its run will go on: follow it."
                    error.extra = {"conversation_id": conversation.id, "run_id": state.run.id}
                raise
            if lease:
                leased = LeasedRun(self._resources, lease, state, streaming=self.streaming)
                self.worker.start(leased, caller.tenant)
        return Subscription(
            self.worker, conversation, followed, added[0].seq, for_user=caller.is_user, leased=leased
        )

    async def _once(self, attempt: Callable[[], Awaitable[Subscription]]) -> Subscription:
        """Carries a request out unless its Idempotency-Key shows that it has been, on any replica."""
        for wait in (0, 0.05, 0.25, 1):
            if wait:
                await asyncio.sleep(wait)
            if repeat := await self._repeat():
                return repeat
            try:
                return await attempt()
            except WriteConflict:
                await self.worker.claim()  # an approval may have expired, with nobody the wiser yet
            except Unavailable:
                raise
            except RequestError:
                if repeat := await self._repeat():  # the duplicate itself may be the cause
                    return repeat
                raise
        raise RequestError(
            "conversation_busy", "Other requests keep changing this conversation.", retry_after=1
        )

    async def _repeat(self) -> Subscription | None:
        if not self.record or not (earlier := await self._resources.run_starts.earlier(self.record)):
            return None
        request, conversation_id, first = earlier
        if request != self.record.request:
            raise RequestError("idempotency_key_reused", "This Idempotency-Key was used for another request.")
        if conversation_id is None:
            raise RequestError("conversation_erased", "This request was carried out, and then erased.")
        subscription = await self.queries.subscribe(conversation_id, first - 1)
        if subscription.run.status == "running":
            detail = "The first request with this Idempotency-Key is still running."
            raise _conflict("request_in_progress", detail, subscription.conversation, subscription.run)
        return subscription


class StaffCommands:
    """What only a tenant's key may do."""

    def __init__(self, worker: Worker, caller: Caller) -> None:
        caller.require_key()
        self._key_id = caller.key_id
        self._store = Conversations(worker.resources.database, caller.scope)
        self._unknown = UnknownOutcomes(worker.resources.database, caller.tenant.id)

    async def resolve(self, key: str, *, happened: bool, by: str | None) -> answers.UnknownOutcome:
        return views.unknown_outcome_answer(
            await self._unknown.resolve(key, happened=happened, by=by or self._key_id)
        )

    async def erase(self, conversation_id: str) -> None:
        await self._store.erase(conversation_id)

    async def erase_user(self, user: str) -> None:
        await self._store.erase_user(user)


def _conflict(code: ErrorCode, detail: str, conversation: Conversation, run: RunState) -> RequestError:
    return RequestError(code, detail, conversation_id=conversation.id, run_id=run.id)
