"""What staff read as they work: the desk, a whole timeline, and what became of one approval or write."""

from ninefold.errors import not_found
from ninefold.service import answers, staff_answers, staff_views, views
from ninefold.service.commands import place_of_approval
from ninefold.service.staff_queries import StaffQueries
from ninefold.store.conversations.feedback import Feedback
from ninefold.store.conversations.with_staff import with_staff
from ninefold.store.scope import Page, Paging


class StaffWork(StaffQueries):
    async def desk(self, paging: Paging) -> Page[staff_answers.DeskItem]:
        return (await with_staff(self.store.database, self.caller.scope, paging)).map(staff_views.desk_item)

    async def timeline(self, conversation_id: str) -> staff_answers.Timeline:
        conversation, state, queued = await self.store.load_with_queue(conversation_id)
        feedback = await Feedback(self.store.database, conversation).all()
        unknown = await self._unknown.by_key(conversation.id)
        return staff_views.timeline(conversation, state, queued, feedback, unknown, self._private_keys)

    async def approval(self, approval_id: str) -> staff_answers.ApprovalDetail:
        conversation_id, seq = place_of_approval(approval_id)
        conversation, state = await self.store.load_tail(conversation_id, seq)
        if not (approval := state.approvals.get(seq)):
            raise not_found("approval")
        unknown = await self._unknown.by_key(conversation.id)
        return staff_views.approval_detail(conversation, state, approval, unknown)

    async def unknown_outcome(self, effect_id: str) -> answers.UnknownOutcome:
        return views.unknown_outcome_answer(await self._unknown.get(effect_id))
