"""Lists, shows and decides the calls that wait for approval."""

import re
from dataclasses import dataclass

from ninefold import clock
from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ApprovalDecided, UserMessage
from ninefold.domain.runs import Approval
from ninefold.domain.state import ConversationState
from ninefold.errors import not_found
from ninefold.service import answers, run_details, staff_answers, views
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.log_writer import LogWriter, conflict
from ninefold.service.queries import Queries
from ninefold.service.subscription import Subscription
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.unknown_outcomes import UnknownOutcomes
from ninefold.store.scope import Page, Paging

_APPROVAL_ID = re.compile(r"(.+)-([0-9]{1,9})")


@dataclass(frozen=True)
class Decision:
    approve: bool
    reason: str | None = None
    by: str | None = None
    messages_read: bool | int = False  # All of the queued messages, or the first so many.


@dataclass
class Approvals:
    caller: Caller
    agents: CallerAgents
    store: Conversations
    queries: Queries
    writer: LogWriter

    async def open(self, paging: Paging, *, longest_first: bool = False) -> Page[answers.Approval]:
        page = await self.store.waiting(paging, longest_first=longest_first)
        return page.map(lambda waiting: views.approval_answer(*waiting, for_user=self.caller.is_user))

    async def detail(self, approval_id: str) -> staff_answers.ApprovalDetail:
        conversation, state, approval = await self._load(approval_id)
        unknown = await UnknownOutcomes(self.store.database, conversation.tenant).by_key(conversation.id)
        request, decision = approval.request, approval.decision
        run = state.run_at(request.seq)
        step = next(each for each in reversed(run.steps) if each.reply.seq < request.seq)
        found: staff_answers.ApprovalState = "open" if approval is run.open_approval else "withdrawn"
        if decision:
            found = "expired" if decision.expired else "approved" if decision.approve else "refused"
        return staff_answers.ApprovalDetail(
            **vars(views.approval_answer(conversation, request, for_user=False)),
            state=found,
            decision=run_details.decision_answer(approval) if decision else None,
            call=run_details.call_detail(step, step.reply.calls[request.position], unknown),
            run=views.run_answer(conversation, run, state.settled, for_user=False),
        )

    async def decide(self, approval_id: str, decision: Decision) -> Subscription:
        async def attempt() -> Subscription:
            conversation, state, approval = await self._load(approval_id)
            if views.is_withheld(approval.request, for_user=self.caller.is_user):
                raise forbidden("This approval is for staff.")
            if approval is not state.run.open_approval:
                return self._decided_before(conversation, state, approval, decision)
            decided = ApprovalDecided(
                state.head,
                clock.now(),
                request_seq=approval.request.seq,
                approve=decision.approve,
                reason=self.agents.masked_text(conversation, decision.reason),
                by=self.caller.user or decision.by or self.caller.actor.name,
                actor=self.caller.actor,
                messages_read=await self._messages_read(conversation, state, approval, decision),
            )
            return await self.writer.start(conversation, state, [decided])

        return await self.writer.run_idempotently(attempt, self.writer.earlier_run)

    async def _messages_read(
        self, conversation: Conversation, state: ConversationState, approval: Approval, decision: Decision
    ) -> int:
        """Refuses to approve past a message that the approver has not read.

        One that arrives from now on is not counted, so the journal stops the write.
        """
        if not (decision.approve and conversation.queued):
            return 0
        messages = [
            each for each in await self.store.queued(conversation.id) if isinstance(each, UserMessage)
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
        return self.queries.subscription(conversation, state, earlier.seq)

    async def _load(self, approval_id: str) -> tuple[Conversation, ConversationState, Approval]:
        if parts := _APPROVAL_ID.fullmatch(approval_id):
            conversation, state = await self.writer.load(parts[1], seq := int(parts[2]))
            if approval := state.approvals.get(seq):
                return conversation, state, approval
        raise not_found("approval")
