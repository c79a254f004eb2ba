"""Starts, continues, resumes and cancels runs for one caller."""

import asyncio
import contextlib
from dataclasses import dataclass
from functools import partial

from ninefold import clock
from ninefold.agents.instructions import require_context
from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, ConversationOpened, Entry, OnBusy, Opening, UserMessage
from ninefold.domain.jsontext import dump, without_half_characters
from ninefold.domain.state import ConversationState
from ninefold.errors import RequestError, not_found
from ninefold.ids import new_id
from ninefold.service import answers
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.limits import (
    bytes_left,
    require_bytes,
    require_entries,
    require_few_messages,
    require_room_in_queue,
)
from ninefold.service.log_writer import LogWriter, conflict
from ninefold.service.new_runs import Post, check_attachments, check_post, opening_entries
from ninefold.service.queries import Queries
from ninefold.service.subscription import Subscription
from ninefold.settings import Settings
from ninefold.store.conversations import Conversations, Filter
from ninefold.store.conversations.attachments import Uploads
from ninefold.store.paging import Paging
from ninefold.store.runs.idempotency import EarlierRequest, WriteConflict
from ninefold.store.runs.queue import EntriesToAdd, LockedConversation
from ninefold.store.tenants import quotas
from ninefold.telemetry.metrics import Metrics

CANCEL_WAIT_SECONDS = 60


@dataclass
class Commands:
    caller: Caller
    agents: CallerAgents
    store: Conversations
    queries: Queries
    writer: LogWriter
    settings: Settings
    metrics: Metrics

    async def create(
        self, agent_name: str | None, post: Post, conversation_id: str | None = None
    ) -> Subscription:
        self._check_allowed(post)

        async def attempt() -> Subscription:
            conversation, state = await self._new(agent_name, post, conversation_id), ConversationState()
            agent, masked = self.agents.serving(conversation), self.agents.masked_post(conversation, post)
            added = opening_entries(state, self.caller, agent, conversation, masked)
            await self._refuse_if_too_large(conversation, state, added)
            return await self.writer.start(conversation, state, added, self._uploads(post))

        return await self.writer.run_idempotently(attempt, self.writer.earlier_run)

    async def open(self, agent_name: str | None, post: Post, text: str) -> answers.Accepted:
        """A conversation that begins with the tenant's own words."""
        if self.caller.is_user:
            raise forbidden("A user token cannot set opening.")

        async def attempt() -> answers.Accepted:
            conversation = await self._new(agent_name, post)
            content = without_half_characters(self.agents.masked_text(conversation, text) or "")
            moment, body = conversation.created_at, dump({"role": "assistant", "content": content})
            added: list[Entry] = [ConversationOpened(0, moment), Opening(1, moment, body)]
            await self._refuse_if_too_large(conversation, ConversationState(), added)
            await self.writer.run_starts.open(conversation, added, self.writer.record)
            return answers.Accepted(conversation.id, None, "opened")

        async def again(its_id: str, _: EarlierRequest) -> answers.Accepted:
            return answers.Accepted(its_id, None, "opened")

        return await self.writer.run_idempotently(attempt, again)

    async def _new(self, agent_name: str | None, post: Post, its_id: str | None = None) -> Conversation:
        caller, agent, moment = self.caller, self.agents.named(agent_name), clock.now()
        if post.external_id:
            for each in (await self.store.page(Filter(external_id=post.external_id), Paging(1))).items:
                detail = "Another conversation has this external_id."
                raise RequestError("external_id_taken", detail, conversation_id=each.id)
        return Conversation(
            id=its_id or new_id("conv"),
            tenant=caller.tenant.id,
            agent=agent.name,
            user=caller.user or post.user,
            # A token's context holds only for its own messages.
            context={"channel": caller.channel} if caller.channel else post.context or {},
            status="running",
            created_at=moment,
            updated_at=moment,
            channel=caller.channel,
            external_id=post.external_id,
        )

    async def post_or_resume(self, conversation_id: str, post: Post) -> Subscription | answers.Accepted:
        """A new turn; or, with no messages, a new run after a failed or cancelled one."""
        self._check_allowed(post)

        async def again(its_id: str, earlier: EarlierRequest) -> Subscription | answers.Accepted:
            if earlier.answer:
                return answers.Accepted(its_id, None, earlier.answer["status"])
            return await self.writer.earlier_run(its_id, earlier)

        attempt = self._add_turn if post.messages else self._resume
        return await self.writer.run_idempotently(partial(attempt, conversation_id, post), again)

    async def _add_turn(self, conversation_id: str, post: Post) -> Subscription | answers.Accepted:
        conversation, state = await self.writer.load(conversation_id)
        agent, post = self.agents.serving(conversation), self.agents.masked_post(conversation, post)
        on_busy, waited_for = post.on_busy or agent.config.on_busy, state.run.open_approval
        # The customer cannot know of a run that carries out a decision, so it does not turn them away.
        may_reject = state.run.start.resumes is None or state.run.status != "running"
        if waited_for and waited_for.request.approver == "staff" and conversation.handler == "agent":
            opening_entries(state, self.caller, agent, conversation, post)  # A bad post changes nothing.
            await self.writer.set_aside(conversation, state)
            conversation, state = await self.writer.load(conversation_id)
            may_reject = False
        if on_busy == "reject" and not may_reject:
            on_busy = "queue"
        last, is_with_staff = state.run, _is_with_staff(conversation, state)
        if not (is_with_staff or last.status in ACTIVE or conversation.queued):
            added = opening_entries(state, self.caller, agent, conversation, post)
            await self._refuse_if_too_large(conversation, state, added)
            try:
                return await self.writer.start(conversation, state, added, self._uploads(post))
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
        conversation, state = await self.store.load(conversation_id)  # It may send more than a turn.
        if _is_with_staff(conversation, state):
            raise conflict("with_staff", "Staff have this conversation.", conversation, state.run)
        if not state.can_resume:
            why = "Staff have answered since." if state.staff_have_answered else ""
            detail = f"The last run is {state.run.status}. {why}".strip() if state.runs else "It has no run."
            raise conflict("nothing_to_resume", detail, conversation, state.run)
        added = opening_entries(state, self.caller, self.agents.serving(conversation), conversation, post)
        await self._refuse_if_too_large(*await self.writer.load(conversation_id), added)
        return await self.writer.start(conversation, state, added)

    async def _keep_for_later(
        self, conversation: Conversation, state: ConversationState, post: Post, on_busy: OnBusy
    ) -> answers.Accepted:
        """Stores messages for staff or the next run. Nothing may refuse them later, so limits apply now."""
        settings, limit = self.settings, self.settings.max_conversation_bytes
        left = await bytes_left(self.store, conversation, state, limit)
        if conversation.handler == "agent":  # Their run takes the place of one that is running.
            replaces = None if conversation.status == "awaiting_approval" else "concurrent_runs"
            await quotas.check(self.store.database.read, self.caller.tenant, but=replaces)
        context = self.caller.context | (post.context or {})

        def choose(now: LockedConversation) -> EntriesToAdd:
            status = "with_staff" if now.handler == "staff" else "queued"
            if status == "queued" and (on_busy == "reject" or now.waits_for == "staff"):
                raise WriteConflict  # Staff have just given it back, or have just been asked to approve.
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
                    locale=self.caller.locale,
                    stopped=post.is_retry,
                )
                for message in post.messages
            ]
            require_bytes(added, left - now.queued_bytes, limit)
            require_entries(now.head + now.queued + len(added), settings.max_conversation_entries)
            require_room_in_queue(conversation.id, now.queued + len(added), settings.max_queued_messages)
            # On a channel there is no button to choose first, so a message answers a request for consent.
            refuses = bool(conversation.channel) and now.waits_for == "user"
            stops_run = on_busy == "interrupt" and not refuses
            return EntriesToAdd(added, {"status": status}, stops_run, self._uploads(post), wakes_run=refuses)

        stored = await self.writer.add(conversation, choose)
        status = stored.answer["status"]
        with self.metrics.harmless():
            self.metrics.waiting_messages.labels(conversation.agent, status).inc(len(stored.entries))
        if status == "queued":
            await self.writer.act_now()
        return answers.Accepted(conversation.id, None, status)

    async def cancel(self, conversation_id: str, run_id: str | None = None) -> Subscription:
        subscription = await self.queries.subscribe(conversation_id)
        if not subscription.state.runs:
            raise not_found("run")
        if run_id not in (None, subscription.run.id):
            if not (named := subscription.state.find_run(str(run_id))):
                raise not_found("run")
            detail = "That run has ended, and a later one has begun. Nothing was cancelled."
            raise conflict("run_ended", detail, subscription.conversation, named)
        if subscription.run.status in ACTIVE or subscription.conversation.queued:
            await self.store.ask_to_cancel(conversation_id, subscription.run.start.seq if run_id else None)
            await self.writer.act_now()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CANCEL_WAIT_SECONDS):
                    await subscription.settled(ACTIVE)
        return subscription

    def _uploads(self, post: Post) -> Uploads | None:
        return Uploads(post.files, self.settings.max_attachment_bytes) if post.files else None

    def _check_allowed(self, post: Post) -> None:
        post.check_allowed(self.caller)
        if self.caller.is_user:
            require_few_messages(len(post.messages), self.settings.max_posted_messages)

    async def _refuse_if_too_large(
        self, conversation: Conversation, state: ConversationState, added: list[Entry]
    ) -> None:
        require_entries(state.head + len(added), self.settings.max_conversation_entries)
        limit = self.settings.max_conversation_bytes
        require_bytes(added, await bytes_left(self.store, conversation, state, limit), limit)


def _is_with_staff(conversation: Conversation, state: ConversationState) -> bool:
    """The row knows of a handoff that is still queued, and the log of one made since the row was read."""
    return conversation.handler == "staff" or state.handoff is not None
