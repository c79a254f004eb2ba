"""What one caller can read. Every query is limited to the caller's scope."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Arrival
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import locale_for
from ninefold.domain.state import ConversationState, written_since
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.resources import Resources
from ninefold.engine.run.live_runs import LiveRuns
from ninefold.errors import not_found
from ninefold.service import answers, staff_answers, views
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.events import Event
from ninefold.service.following import Following
from ninefold.service.run_details import run_detail
from ninefold.service.subscription import Subscription
from ninefold.service.timeline import timeline
from ninefold.store.conversations import Conversations, Filter
from ninefold.store.conversations.pending_approvals import still_pending
from ninefold.store.conversations.unknown_outcomes import UnknownOutcome, UnknownOutcomes
from ninefold.store.paging import Page, Paging

# A feature's fields in the answer about a conversation, which the caller has loaded and so may see.
ConversationFields = Callable[
    [Resources, Conversation, Caller, ConversationState, Sequence[Arrival]], Awaitable[Json]
]
_Kind = TypeVar("_Kind", bound=Subscription)


@dataclass
class Queries:
    caller: Caller
    agents: CallerAgents
    store: Conversations
    live: LiveRuns
    resources: Resources
    feature_fields: Sequence[ConversationFields]

    async def conversations(
        self, wanted: Filter, paging: Paging, *, with_previews: bool = False
    ) -> Page[answers.ListedConversation]:
        if wanted.needs_reader or not self.caller.is_user:
            await self.resources.reports.catch_up(self.store.scope, only_newest=not wanted.needs_reader)
        page = await self.store.page(wanted, paging)
        added: dict[str, Json] = {each.id: {} for each in page.items}
        if page.items and not self.caller.is_user:
            added = {key: {"outcome": None, "topic": None} for key in added} | await self.store.outcomes(page)
        if with_previews:
            previews = await self.store.previews(page, wanted)
            added = {key: added[key] | {"preview": answers.Preview(*each)} for key, each in previews.items()}
        listed = [
            answers.ListedConversation(**vars(views.conversation_row(each)), **added[each.id])
            for each in page.items
            if each.id in added
        ]
        return Page(listed, page.next)

    async def conversation(self, conversation_id: str) -> answers.Conversation:
        conversation, state, queued = await self.store.load_with_queue(conversation_id)
        added = await self._added_fields(conversation, state, queued)
        locale = locale_for(state.user_locale, self.caller.tenant)
        added |= {"locale": locale, "disclosure": self.agents.disclosure(conversation, locale)}
        return views.conversation_answer(conversation, state, queued, added, for_user=self.caller.is_user)

    async def timeline(self, conversation_id: str) -> staff_answers.Timeline:
        conversation, state, queued = await self.store.load_with_queue(conversation_id)
        added = await self._added_fields(conversation, state, queued)
        unknown = await self._unknown_outcomes(conversation)
        return timeline(conversation, state, queued, added, unknown, self.agents.private_keys)

    async def run(self, conversation_id: str, run_id: str) -> answers.RunDetail:
        conversation, state = await self.store.load(conversation_id)
        if not (run := state.find_run(run_id)):
            raise not_found("run")
        unknown = await self._unknown_outcomes(conversation)
        return run_detail(conversation, run, unknown, state.spoken_after(run), self.agents.private_keys)

    async def _added_fields(
        self, conversation: Conversation, state: ConversationState, queued: Sequence[Arrival]
    ) -> Json:
        added: Json = {"approvals": await self.approvals_of(conversation, state, queued)}
        for read in self.feature_fields:
            added |= await read(self.resources, conversation, self.caller, state, queued)
        return added

    async def approvals_of(
        self, conversation: Conversation, state: ConversationState, queued: Sequence[Arrival]
    ) -> list[answers.Approval]:
        """Each counts only these messages, so that staff do not confirm one that they were not shown."""
        requests = [each.request for each in state.open_approvals]
        if state.pending:  # The store knows of a withdrawal before the log does.
            live = await still_pending(self.store.database, conversation)
            requests = [each for each in requests if each.seq in live or each.seq not in state.pending]
        return [
            views.approval_answer(
                conversation, each, len(written_since(each, state, queued)), for_user=self.caller.is_user
            )
            for each in requests
        ]

    async def _unknown_outcomes(self, conversation: Conversation) -> dict[str, UnknownOutcome]:
        return await UnknownOutcomes(self.store.database, conversation.tenant).by_key(conversation.id)

    async def subscribe(self, conversation_id: str, after: int | None = None) -> Subscription:
        """To the last run from its start; or to the run of the next entry, from that entry."""
        return await self._subscribe(Subscription, conversation_id, after, with_history=True)

    async def events(self, conversation_id: str, after: int | None = None) -> AsyncIterator[Event]:
        """It begins where `subscribe` does, and goes on until the last run ends or waits."""
        subscription = await self._subscribe(Subscription, conversation_id, after)
        subscription.through_last_run()
        return subscription.events(rejoined=after is not None)

    async def follow(self, conversation_id: str, after: int | None = None) -> AsyncIterator[Event]:
        """It begins where `subscribe` does, and goes on for as long as the credential lasts."""
        following = await self._subscribe(Following, conversation_id, after)
        return following.follow(self.caller, rejoined=after is not None)

    def subscription(
        self,
        conversation: Conversation,
        state: ConversationState,
        first: int,
        leased: LeasedRun | None = None,
    ) -> Subscription:
        """For a conversation that is loaded already."""
        return Subscription(
            self.live, self.store.database, conversation, state, first, self.caller, leased=leased
        )

    async def _subscribe(
        self, kind: type[_Kind], conversation_id: str, after: int | None, *, with_history: bool = False
    ) -> _Kind:
        since = None if after is None else after + 1
        conversation, state = await self.store.load_tail(conversation_id, 0 if with_history else since)
        first = max(state.run.start.seq, 0) if since is None else since
        return kind(self.live, self.store.database, conversation, state, first, self.caller)
