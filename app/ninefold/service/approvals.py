"""Lists, shows, decides and withdraws the calls that wait for approval."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, replace

from ninefold import clock
from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ApprovalDecided, ApprovalWithdrawn, UserMessage
from ninefold.domain.runs import Approval
from ninefold.domain.state import ConversationState, written_since
from ninefold.engine.run.pending import PendingApprovals
from ninefold.engine.run.resuming import resuming
from ninefold.errors import RequestError, not_found
from ninefold.service import answers, run_details, staff_answers, views
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.log_writer import LogWriter, conflict
from ninefold.service.queries import Queries
from ninefold.service.subscription import Subscription
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.unknown_outcomes import UnknownOutcomes
from ninefold.store.runs.idempotency import WriteConflict

BUSY_SECONDS = 30  # How long a decision on a pending approval waits for its conversation's run to end.

_APPROVAL_ID = re.compile(r"(.+)-([0-9]{1,9})")


@dataclass(frozen=True)
class Decision:
    approve: bool
    reason: str | None = None
    by: str | None = None
    messages_read: bool | int = False  # All that the user has written since, or the first so many.


@dataclass
class Approvals:
    caller: Caller
    agents: CallerAgents
    store: Conversations
    queries: Queries
    writer: LogWriter
    pending: PendingApprovals

    async def detail(self, approval_id: str) -> staff_answers.ApprovalDetail:
        conversation, state, approval = await self._load(approval_id)
        queued = await self._queued(conversation)
        listed = [
            each
            for each in await self.queries.approvals_of(conversation, state, queued)
            if each.id == approval_id
        ]
        if state.is_open(approval) and not listed:  # It has just been decided or withdrawn.
            conversation, state, approval = await self._load(approval_id)
        unknown = await UnknownOutcomes(self.store.database, conversation.tenant).by_key(conversation.id)
        request, decision = approval.request, approval.decision
        step, position = state.step_of(approval).latest(request.position)
        found: staff_answers.ApprovalState = "open" if listed else "withdrawn"
        if decision:
            found = "expired" if decision.expired else "approved" if decision.approve else "refused"
        withdrawer = approval.withdrawal and approval.withdrawal.actor
        return staff_answers.ApprovalDetail(
            **vars(listed[0] if listed else views.approval_answer(conversation, request, for_user=False)),
            state=found,
            decision=run_details.decision_answer(approval) if decision else None,
            withdrawn_by=answers.Colleague(*withdrawer) if withdrawer else None,
            call=run_details.call_detail(step, step.reply.calls[position], unknown),
            run=views.run_answer(conversation, state.run_at(step.reply.seq), state.settled, for_user=False),
        )

    async def decide(self, approval_id: str, decision: Decision) -> Subscription:
        deadline = clock.monotonic() + BUSY_SECONDS

        async def attempt() -> Subscription:
            nonlocal decision
            if decision.messages_read is True:  # That is not true of what comes while this request waits.
                conversation, state, approval = await self._load(approval_id)
                read = written_since(approval.request, state, await self._queued(conversation))
                decision = replace(decision, messages_read=len(read))
            while not (subscription := await self._decide_if_free(approval_id, decision, deadline)):
                await asyncio.sleep(0.02)
            return subscription

        return await self.writer.run_idempotently(attempt, self.writer.earlier_run)

    async def _decide_if_free(
        self, approval_id: str, decision: Decision, deadline: float
    ) -> Subscription | None:
        """None if it is pending and something else had to end first. Nothing has been decided then."""
        conversation, state, approval = await self._load(approval_id)
        if views.is_withheld(approval.request, for_user=self.caller.is_user):
            raise forbidden("This approval is for staff.")
        is_by_text = conversation.may_be_forged and approval.request.approver == "user"
        if decision.approve and is_by_text and not self.caller.channel:
            raise forbidden(
                "Only the customer can approve this, by a reply with the code that they were sent."
            )
        if not state.is_open(approval):
            return self._decided_before(conversation, state, approval, decision)
        decided = ApprovalDecided(
            state.head,
            clock.now(),
            request_seq=approval.request.seq,
            approve=decision.approve,
            reason=self.agents.masked_text(conversation, decision.reason),
            by=self.caller.user or self.caller.relays_for(decision.by) or self.caller.actor.name,
            actor=self.caller.actor,
            messages_read=await self._messages_read(conversation, state, approval, decision),
        )
        if approval is state.run.open_approval:
            return await self.writer.start(conversation, state, [decided])
        if clock.monotonic() > deadline:
            detail = "The conversation's run has not ended, so nothing was decided. Try again."
            raise RequestError("conversation_busy", detail, retry_after=1, conversation_id=conversation.id)
        with contextlib.suppress(WriteConflict, TimeoutError):
            if state.run.ending and not conversation.queued:
                added = resuming(state, conversation, self.caller.tenant, self.agents.all, decided)
                return await self.writer.start(conversation, state, added)
            if state.run.open_approval:
                await self.writer.set_aside(conversation, state)
                return None
            async with asyncio.timeout(deadline - clock.monotonic()):
                await self.queries.subscription(conversation, state, state.head).settled()
        await self.pending.catch_up(conversation.id)  # It may have been withdrawn, or have expired.
        return None

    async def _messages_read(
        self, conversation: Conversation, state: ConversationState, approval: Approval, decision: Decision
    ) -> int:
        """Refuses to approve past a message that the approver has not read. Gives how many are queued.

        One that arrives from now on is not counted, so the journal stops the write.
        """
        if not decision.approve:
            return 0
        queued = await self._queued(conversation)
        messages = written_since(approval.request, state, queued)
        # A backend that posts the user's messages also passes on their consent.
        is_author = self.caller.is_user or (
            self.caller.role == "owner" and not any(each.by_token for each in messages)
        )
        is_own_consent = approval.request.approver == "user" and is_author
        if not (is_own_consent or decision.messages_read >= len(messages)):
            detail = (
                "The user has written since this was asked, and may have changed their mind. "
                'Read the conversation, and then approve with "messages_read": true.'
            )
            raise conflict("unread_messages", detail, conversation, state.run)
        return len(queued)

    async def _queued(self, conversation: Conversation) -> list[UserMessage]:
        queue = await self.store.queued(conversation.id) if conversation.queued else []
        return [each for each in queue if isinstance(each, UserMessage)]

    def _decided_before(
        self, conversation: Conversation, state: ConversationState, approval: Approval, decision: Decision
    ) -> Subscription:
        earlier, run = approval.decision, state.run_at(approval.request.seq)
        if earlier is None:
            raise conflict(
                "approval_withdrawn", "This was withdrawn before it was decided.", conversation, run
            )
        if earlier.approve != decision.approve:
            if earlier.expired:
                raise conflict("approval_expired", "This approval has expired.", conversation, run)
            raise conflict("already_decided", "This approval was decided the other way.", conversation, run)
        return self.queries.subscription(conversation, state, earlier.seq)

    async def withdraw(self, approval_id: str) -> answers.WithdrawnApproval:
        actor = None if self.caller.is_user else self.caller.actor

        async def attempt() -> answers.WithdrawnApproval:
            conversation, state, approval = await self._load(approval_id)
            seq, run = approval.request.seq, state.run_at(approval.request.seq)
            if approval.decision and approval.decision.expired:
                raise conflict("approval_expired", "This approval has expired.", conversation, run)
            if approval.decision:
                raise conflict("already_decided", "This approval has been decided.", conversation, run)
            if approval is state.run.open_approval:
                withdrawn = ApprovalWithdrawn(state.head, clock.now(), request_seq=seq, actor=actor)
                await (await self.writer.start(conversation, state, [withdrawn])).settled()
            elif state.is_open(approval) and not await self.pending.withdraw(conversation, seq, actor):
                raise WriteConflict
            answer = views.approval_answer(conversation, approval.request, for_user=self.caller.is_user)
            return answers.WithdrawnApproval(**vars(answer))

        return await self.writer.retry_conflicts(attempt)

    async def _load(self, approval_id: str) -> tuple[Conversation, ConversationState, Approval]:
        if parts := _APPROVAL_ID.fullmatch(approval_id):
            conversation, state = await self.writer.load(parts[1], seq := int(parts[2]))
            if approval := state.approvals.get(seq):
                return conversation, state, approval
        raise not_found("approval")
