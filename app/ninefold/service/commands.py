"""What one caller can do: start, continue, resume, approve and cancel runs; and, with a key, erase."""

import asyncio
import contextlib
import re
from dataclasses import dataclass
from functools import partial

from ninefold import clock
from ninefold.agents.instructions import require_context
from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, ApprovalDecided, Entry, OnBusy, UserMessage
from ninefold.domain.jsontext import dump
from ninefold.domain.runs import Approval
from ninefold.domain.state import ConversationState
from ninefold.engine.run.worker import Worker
from ninefold.errors import not_found
from ninefold.ids import new_id
from ninefold.service import answers, views
from ninefold.service.command_base import CommandBase, conflict
from ninefold.service.limits import (
    bytes_left,
    require_bytes,
    require_entries,
    require_few_messages,
    require_room_in_queue,
)
from ninefold.service.new_runs import Post, check_attachments, check_post, opening_entries
from ninefold.service.subscription import Subscription
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.unknown_outcomes import UnknownOutcomes
from ninefold.store.runs.idempotency import EarlierRequest, WriteConflict
from ninefold.store.runs.queue import EntriesToAdd, LockedConversation
from ninefold.store.tenants import quotas

CANCEL_WAIT_SECONDS = 60

_APPROVAL_ID = re.compile(r"(.+)-([0-9]{1,9})")


@dataclass(frozen=True)
class Decision:
    approve: bool
    reason: str | None = None
    by: str | None = None
    messages_read: bool | int = False  # All of the queued messages, or the first so many.


class Commands(CommandBase):
    async def create(
        self, agent_name: str | None, post: Post, conversation_id: str | None = None
    ) -> Subscription:
        self._check_allowed(post)

        async def attempt() -> Subscription:
            caller, agent, moment = self.caller, self.queries.agent(agent_name), clock.now()
            conversation = Conversation(
                id=conversation_id or new_id("conv"),
                tenant=caller.tenant.id,
                agent=agent.name,
                user=caller.user or post.user,
                context=post.context or {},  # A token's context holds only for its own messages.
                status="running",
                created_at=moment,
                updated_at=moment,
            )
            state = ConversationState()
            added = opening_entries(
                state,
                caller,
                agent.serving(conversation),
                conversation,
                self._masked_post(conversation, post),
            )
            await self._refuse_if_too_large(conversation, state, added)
            return await self._start(conversation, state, added, post)

        return await self._run_idempotently(attempt, self._earlier_run)

    async def post_or_resume(self, conversation_id: str, post: Post) -> Subscription | answers.Accepted:
        """A new turn; or, with no messages, a new run after a failed or cancelled one."""
        self._check_allowed(post)

        async def again(its_id: str, earlier: EarlierRequest) -> Subscription | answers.Accepted:
            if earlier.answer:
                return answers.Accepted(its_id, None, earlier.answer["status"])
            return await self._earlier_run(its_id, earlier)

        attempt = self._add_turn if post.messages else self._resume
        return await self._run_idempotently(partial(attempt, conversation_id, post), again)

    async def _add_turn(self, conversation_id: str, post: Post) -> Subscription | answers.Accepted:
        conversation, state = await self._load(conversation_id)
        agent, last = self.queries.serving(conversation), state.run
        post = self._masked_post(conversation, post)
        on_busy, is_with_staff = post.on_busy or agent.config.on_busy, _is_with_staff(conversation, state)
        if not (is_with_staff or last.status in ACTIVE or conversation.queued):
            added = opening_entries(state, self.caller, agent, conversation, post)
            await self._refuse_if_too_large(conversation, state, added)
            try:
                return await self._start(conversation, state, added, post)
            except WriteConflict:  # Another run has begun, so it is busy after all.
                if on_busy == "reject":
                    raise
        elif on_busy == "reject" and not is_with_staff:
            detail = "Messages are queued." if last.ending else f"Run {last.id} is {last.status}."
            raise conflict("conversation_busy", detail, conversation, last)
        tenant_agent = agent.for_tenant(self.caller.tenant, conversation.agent)
        check_attachments(post, agent)
        check_post(post, tenant_agent, is_first=False)
        if not is_with_staff:  # Staff can read a message whatever the instructions need.
            context = conversation.context | self.caller.context | (post.context or {})
            require_context(tenant_agent.snapshot, state.remembered | context | self.caller.tenant.context)
        return await self._keep_for_later(conversation, state, post, on_busy)

    async def _resume(self, conversation_id: str, post: Post) -> Subscription:
        conversation, state = await self.queries.store.load(conversation_id)  # It may send more than a turn.
        if _is_with_staff(conversation, state):
            raise conflict("with_staff", "Staff have this conversation.", conversation, state.run)
        if not state.can_resume:
            why = "Staff have answered since." if state.staff_have_answered else ""
            detail = f"The last run is {state.run.status}. {why}".strip()
            raise conflict("nothing_to_resume", detail, conversation, state.run)
        added = opening_entries(state, self.caller, self.queries.serving(conversation), conversation, post)
        await self._refuse_if_too_large(*await self._load(conversation_id), added)
        return await self._start(conversation, state, added)

    async def _keep_for_later(
        self, conversation: Conversation, state: ConversationState, post: Post, on_busy: OnBusy
    ) -> answers.Accepted:
        """Stores messages for staff or the next run. Nothing may refuse them later, so limits apply now."""
        resources, limit = self._resources, self._resources.max_conversation_bytes
        left = await bytes_left(self.queries.store, conversation, state, limit)
        if conversation.handler == "agent":  # Their run takes the place of one that is running.
            replaces = None if conversation.status == "awaiting_approval" else "concurrent_runs"
            await quotas.check(resources.database.read, self.caller.tenant, but=replaces)
        context = self.caller.context | (post.context or {})

        def choose(now: LockedConversation) -> EntriesToAdd:
            status = "with_staff" if now.handler == "staff" else "queued"
            if status == "queued" and on_busy == "reject":
                raise WriteConflict  # Staff have just given it back.
            added = [
                UserMessage(
                    0,
                    clock.now(),
                    dump(message),
                    client_id=post.client_id,
                    message_id=new_id("msg"),
                    context=context or None,
                    tool_choice=post.tool_choice,
                    by_token=self.caller.is_user,
                    stopped=post.is_retry,
                )
                for message in post.messages
            ]
            require_bytes(added, left - now.queued_bytes, limit)
            require_entries(now.head + now.queued + len(added), resources.max_conversation_entries)
            require_room_in_queue(conversation.id, now.queued + len(added), resources.max_queued_messages)
            stops_run = on_busy == "interrupt" and now.waits_for != "staff"
            return EntriesToAdd(added, {"status": status}, stops_run, self._uploads(post))

        added_now = await self._add(conversation, choose)
        status = added_now.answer["status"]
        with resources.telemetry.metrics.harmless():
            resources.telemetry.metrics.waiting_messages.labels(conversation.agent, status).inc(
                len(added_now.entries)
            )
        if status == "queued":
            await self._act_now()
        return answers.Accepted(conversation.id, None, status)

    async def decide(self, approval_id: str, decision: Decision) -> Subscription:
        conversation_id, seq = place_of_approval(approval_id)

        async def attempt() -> Subscription:
            conversation, state = await self._load(conversation_id, seq)
            if not (approval := state.approvals.get(seq)):
                raise not_found("approval")
            if views.is_withheld(approval.request, for_user=self.caller.is_user):
                raise forbidden("This approval is for staff.")
            if approval is not state.run.open_approval:
                return self._decided_before(conversation, state, approval, decision)
            decided = ApprovalDecided(
                state.head,
                clock.now(),
                request_seq=seq,
                approve=decision.approve,
                reason=self._masked_text(conversation, decision.reason),
                by=self.caller.user or decision.by or self.caller.actor.name,
                actor=self.caller.actor,
                messages_read=await self._messages_read(conversation, state, approval, decision),
            )
            return await self._start(conversation, state, [decided])

        return await self._run_idempotently(attempt, self._earlier_run)

    async def _messages_read(
        self, conversation: Conversation, state: ConversationState, approval: Approval, decision: Decision
    ) -> int:
        """Refuses to approve past a message that the approver has not read.

        One that arrives from now on is not counted, so the journal stops the write.
        """
        if not (decision.approve and conversation.queued):
            return 0
        messages = [
            each for each in await self.queries.store.queued(conversation.id) if isinstance(each, UserMessage)
        ]
        # A backend that posts the user's messages also passes on their consent.
        is_author = self.caller.is_user or (
            self.caller.role == "owner" and not any(each.by_token for each in messages)
        )
        is_own_consent = approval.request.approver == "user" and is_author
        if not (is_own_consent or decision.messages_read is True or decision.messages_read >= len(messages)):
            detail = (
                "The user has written since this was asked, and may have changed their mind. "
                'Read the conversation, and then approve with "messages_read": true.'
            )
            raise conflict("unread_messages", detail, conversation, state.run)
        return len(messages)

    def _decided_before(
        self, conversation: Conversation, state: ConversationState, approval: Approval, decision: Decision
    ) -> Subscription:
        earlier, run = approval.decision, state.run_at(approval.request.seq)
        if earlier is None:
            raise conflict("approval_withdrawn", "The run ended before this was decided.", conversation, run)
        if earlier.approve != decision.approve:
            if earlier.expired:
                raise conflict("approval_expired", "This approval has expired.", conversation, run)
            raise conflict("already_decided", "This approval was decided the other way.", conversation, run)
        return Subscription(self.worker, conversation, state, earlier.seq, self.caller)

    async def cancel(self, conversation_id: str, run_id: str | None = None) -> Subscription:
        subscription = await self.queries.subscribe(conversation_id)
        if run_id not in (None, subscription.run.id):
            if not (named := subscription.state.find_run(str(run_id))):
                raise not_found("run")
            detail = "That run has ended, and a later one has begun. Nothing was cancelled."
            raise conflict("run_ended", detail, subscription.conversation, named)
        if subscription.run.status in ACTIVE or subscription.conversation.queued:
            await self.queries.store.ask_to_cancel(
                conversation_id, subscription.run.start.seq if run_id else None
            )
            await self._act_now()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CANCEL_WAIT_SECONDS):
                    await subscription.settled(ACTIVE)
        return subscription

    def _check_allowed(self, post: Post) -> None:
        post.check_allowed(self.caller)
        if self.caller.is_user:
            require_few_messages(len(post.messages), self._resources.max_posted_messages)

    async def _refuse_if_too_large(
        self, conversation: Conversation, state: ConversationState, added: list[Entry]
    ) -> None:
        require_entries(state.head + len(added), self._resources.max_conversation_entries)
        limit = self._resources.max_conversation_bytes
        require_bytes(added, await bytes_left(self.queries.store, conversation, state, limit), limit)


class StaffCommands:
    """What only a tenant's key may do."""

    def __init__(self, worker: Worker, caller: Caller) -> None:
        caller.require_key()
        self._caller = caller
        self._store = Conversations(worker.resources.database, caller.scope)
        self._unknown = UnknownOutcomes(worker.resources.database, caller.tenant.id, worker.resources.outbox)

    async def resolve(self, key: str, *, happened: bool, by: str | None) -> answers.UnknownOutcome:
        actor = self._caller.actor
        resolving = self._unknown.resolve(key, happened=happened, by=by or actor.label, actor=actor)
        return views.unknown_outcome_answer(await resolving)

    async def erase(self, conversation_id: str) -> None:
        await self._store.erase(conversation_id)

    async def erase_user(self, user: str) -> None:
        await self._store.erase_user(user)


def place_of_approval(approval_id: str) -> tuple[str, int]:
    """Its conversation's id, and the seq of its request."""
    if not (parts := _APPROVAL_ID.fullmatch(approval_id)):
        raise not_found("approval")
    return parts[1], int(parts[2])


def _is_with_staff(conversation: Conversation, state: ConversationState) -> bool:
    """The row knows of a handoff that is still queued, and the log of one made since the row was read."""
    return conversation.handler == "staff" or state.handoff is not None
