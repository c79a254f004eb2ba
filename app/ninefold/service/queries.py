"""What one caller can read. Every query is limited to the caller's scope."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ninefold.agents.agent import Agent, only_agent
from ninefold.auth.callers import Caller
from ninefold.domain.attachments import MEDIA_TYPES, MOST_BYTES, MOST_IN_A_MESSAGE
from ninefold.domain.conversation import Conversation
from ninefold.engine.run.worker import Worker
from ninefold.errors import RequestError
from ninefold.service import answers, views
from ninefold.service.events import Event
from ninefold.service.following import Following
from ninefold.service.subscription import Subscription
from ninefold.store.conversations import Conversations, Filter
from ninefold.store.conversations.attachments import Attachments
from ninefold.store.conversations.feedback import Feedback
from ninefold.store.scope import Page, Paging

_Kind = TypeVar("_Kind", bound=Subscription)


@dataclass
class Queries:
    worker: Worker
    caller: Caller

    @cached_property
    def store(self) -> Conversations:
        return Conversations(self.worker.resources.database, self.caller.scope, self.caller.memory)

    @property
    def agents(self) -> dict[str, Agent]:
        agents = self.worker.resources.agents
        return {name: each for name, each in agents.items() if self.caller.has_agent(name)}

    def agent(self, name: str | None) -> Agent:
        """The name may be left out if there is one agent. A user cannot choose to be served by a canary."""
        agents = self.agents
        if self.caller.is_user and self.caller.agents is None:
            canaries = {each.canary.name for each in agents.values() if each.canary}
            agents = {name: each for name, each in agents.items() if name not in canaries}
        name = only_agent(agents) if name is None else name
        choices = f"Yours are: {', '.join(agents) or 'none'}."
        if name is None:
            raise RequestError("agent_required", f"Name an agent. {choices}")
        if name not in agents:
            raise RequestError("unknown_agent", f"No such agent. {choices}")
        return agents[name]

    def agent_of(self, conversation: Conversation) -> Agent:
        if conversation.agent not in self.agents:
            raise RequestError("agent_not_allowed", "This conversation's agent is no longer available.")
        return self.agents[conversation.agent]

    def serving(self, conversation: Conversation) -> Agent:
        """The definition for its next run: its agent's own, or the canary's."""
        return self.agent_of(conversation).serving(conversation)

    async def conversations(self, wanted: Filter, paging: Paging) -> Page[answers.ConversationRow]:
        return (await self.store.page(wanted, paging)).map(views.conversation_row)

    async def previewed(self, wanted: Filter, paging: Paging) -> Page[answers.ListedConversation]:
        page = await self.store.page(wanted, paging)
        previews = await self.store.previews(page, wanted)
        listed = [
            answers.ListedConversation(
                **vars(views.conversation_row(each)), preview=answers.Preview(*previews[each.id])
            )
            for each in page.items
            if each.id in previews
        ]
        return Page(listed, page.next)

    async def conversation(self, conversation_id: str) -> answers.Conversation:
        conversation, state, queued = await self.store.load_with_queue(conversation_id)
        feedback = await Feedback(self.store.database, conversation).all()
        return views.conversation_answer(conversation, state, queued, feedback, for_user=self.caller.is_user)

    def attachments(self, conversation_id: str) -> Attachments:
        return Attachments(self.store.database, self.caller.scope, conversation_id)

    def attachment_limits(self, name: str | None) -> answers.AttachmentLimits:
        """Those of the definition that serves the caller's user, or else the agent's own."""
        agent, caller = self.agent(name), self.caller
        if caller.user is not None:
            agent = agent.serving(
                Conversation("", caller.tenant.id, agent.name, caller.user, {}, "running", 0, 0)
            )
        media_types = [
            each for kind in MEDIA_TYPES if kind in agent.config.attachments for each in MEDIA_TYPES[kind]
        ]
        return answers.AttachmentLimits(media_types, MOST_IN_A_MESSAGE, MOST_BYTES)

    async def open_approvals(self, paging: Paging, *, longest_first: bool = False) -> Page[answers.Approval]:
        page = await self.store.waiting(paging, longest_first=longest_first)
        return page.map(lambda waiting: views.approval_answer(*waiting, for_user=self.caller.is_user))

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

    async def _subscribe(
        self, kind: type[_Kind], conversation_id: str, after: int | None, *, with_history: bool = False
    ) -> _Kind:
        since = None if after is None else after + 1
        conversation, state = await self.store.load_tail(conversation_id, 0 if with_history else since)
        first = state.run.start.seq if since is None else since
        return kind(self.worker, conversation, state, first, self.caller)
