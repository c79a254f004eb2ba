"""What one caller can read. Every query is limited to the caller's scope."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ninefold.agents.agent import Agent
from ninefold.agents.instructions import require_context, values_of
from ninefold.auth.callers import Caller
from ninefold.domain.attachments import MEDIA_TYPES, MOST_BYTES, MOST_IN_A_MESSAGE, SLOT, with_slots
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Message, UserMessage
from ninefold.domain.jsontext import dump
from ninefold.domain.runs import RunState
from ninefold.engine.attachments import AttachmentLoader
from ninefold.engine.new_starts import new_start
from ninefold.engine.worker import Worker
from ninefold.errors import RequestError, not_found
from ninefold.prompt.builder import RequestBuilder
from ninefold.prompt.snapshot import ROUTER
from ninefold.prompt.trimming import Cut
from ninefold.service import answers, tenant_answers, views
from ninefold.service.events import Event
from ninefold.service.following import Following
from ninefold.service.stats import agent_stats
from ninefold.service.subscription import Subscription
from ninefold.service.usage import By, Period, usage_page
from ninefold.store.conversations import Conversations, Filter
from ninefold.store.conversations.attachments import Attachments
from ninefold.store.conversations.export import Export
from ninefold.store.conversations.feedback import Feedback
from ninefold.store.conversations.unknown_outcomes import State, UnknownOutcomes
from ninefold.store.conversations.writes import Writes
from ninefold.store.scope import Page, Paging
from ninefold.store.tenants.instructions import Instructions
from ninefold.store.tenants.tallies import tally
from ninefold.store.tenants.usage import Usage

_WEEK = 7 * 86400

_Kind = TypeVar("_Kind", bound=Subscription)


@dataclass
class Queries:
    worker: Worker
    caller: Caller

    @cached_property
    def store(self) -> Conversations:
        return Conversations(self.worker.resources.database, self.caller.scope)

    @property
    def agents(self) -> dict[str, Agent]:
        agents = self.worker.resources.agents
        return {name: each for name, each in agents.items() if self.caller.has_agent(name)}

    def agent(self, name: str | None) -> Agent:
        """The name may be left out if there is one agent. Giving it a canary does not change that."""
        agents = self.agents
        if name is None:
            canaries = {each.canary.name for each in agents.values() if each.canary}
            if len(others := agents.keys() - canaries) == 1:
                return agents[others.pop()]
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

    async def conversations(self, wanted: Filter, paging: Paging) -> Page[answers.ConversationSummary]:
        return (await self.store.page(wanted, paging)).map(views.conversation_summary)

    async def previewed(self, wanted: Filter, paging: Paging) -> Page[answers.ListedConversation]:
        page = await self.store.page(wanted, paging)
        previews = await self.store.previews(page, wanted)
        listed = [
            answers.ListedConversation(
                **vars(views.conversation_summary(each)), preview=answers.Preview(*previews[each.id])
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
        return kind(self.worker, conversation, state, first, for_user=self.caller.is_user)


class StaffQueries(Queries):
    """What only a tenant's key may read: the whole tenant's figures, and all that a model was sent."""

    def __init__(self, worker: Worker, caller: Caller) -> None:
        caller.require_key()
        super().__init__(worker, caller)
        self._unknown = UnknownOutcomes(worker.resources.database, caller.tenant.id)
        self._usage = Usage(worker.resources.database, caller.tenant.id)

    async def run(self, conversation_id: str, run_id: str) -> answers.RunDetail:
        conversation, state = await self.store.load(conversation_id)
        if not (run := state.find_run(run_id)):
            raise not_found("run")
        return views.run_detail(
            conversation, run, await self._unknown.by_key(conversation.id), state.spoken_after(run)
        )

    async def transcript(self, conversation_id: str) -> list[str]:
        """The messages as JSON texts, exactly as they came."""
        texts = await self._messages_with_slots(conversation_id)
        return ["".join([each async for each in self._filled(conversation_id, text)]) for text in texts]

    async def transcript_pieces(self, conversation_id: str) -> AsyncIterator[str]:
        """The same as one document, which holds one attachment in memory at a time."""
        texts = await self._messages_with_slots(conversation_id)
        return self._filled(conversation_id, f'{{"messages":[{",".join(texts)}]}}')

    async def _messages_with_slots(self, conversation_id: str) -> list[str]:
        _, log = await self.store.read_log(conversation_id)
        return [
            with_slots(entry.message) if isinstance(entry, UserMessage) and entry.attachments else entry.body
            for entry in log
            if isinstance(entry, Message)
        ]

    async def _filled(self, conversation_id: str, text: str) -> AsyncIterator[str]:
        for index, piece in enumerate(text.split(SLOT)):
            yield (
                dump((await self.attachments(conversation_id).get(piece)).url.decode())[1:-1]
                if index % 2
                else piece
            )

    async def next_request(self, conversation_id: str) -> bytes:
        """What the agent's model would be sent now. A reply whose calls are still open is left out."""
        conversation, state = await self.store.load(conversation_id)
        tenant, agent, run = self.caller.tenant, self.serving(conversation), state.run
        if run.ending:
            start = new_start(state.head, conversation, tenant, agent, run.start.context)
            run = RunState(start, {}, first_context=state.remembered | start.context)
        else:
            agent = self.worker.resources.agents.get(run.variant(conversation.agent), agent)
        offered = agent.for_tenant(tenant, conversation.agent)
        require_context(offered.snapshot, run.first_context)
        text = await Instructions(self.store.database, tenant.id, conversation.agent).text(
            run.start.instructions_version
        )
        model, spec = agent.models[0], offered.step_spec("auto", state, values_of(conversation, run, text))
        cut = Cut(state.trim_for(model.key), tuple(state.refused))
        if state.run.open_calls:
            state = state.before(state.run.steps[-1].reply.seq)
        body, _ = RequestBuilder(conversation.id).build(
            state, spec, model.provider.recipient, model.name, cut
        )
        async with AttachmentLoader(self.worker.resources, conversation).filled(body, state) as whole:
            return bytes(whole)

    async def unknown_outcomes(
        self, state: State, paging: Paging, *, longest_first: bool = False
    ) -> Page[answers.UnknownOutcome]:
        page = await self._unknown.page(state, paging, longest_first=longest_first)
        return page.map(views.unknown_outcome_answer)

    async def writes(
        self,
        paging: Paging,
        *,
        user: str | None,
        tool: str | None,
        since: float | None,
        conversation_id: str | None = None,
    ) -> Page[answers.Write]:
        store = Writes(self.worker.resources.database, self.caller.tenant.id)
        page = await store.page(paging, user=user, tool=tool, since=since, conversation_id=conversation_id)
        keys = [key for each in page.items if (key := each.result and each.result.idempotency_key)]
        states = await self._unknown.states(keys) if keys else {}
        return page.map(lambda write: views.write_answer(write, states))

    def agent_list(self, paging: Paging) -> Page[tenant_answers.Agent]:
        return paging.by_name(list(self.agents.values()), lambda agent: agent.name).map(self._describe)

    def me(self) -> tenant_answers.Me:
        return tenant_answers.Me(
            self.caller.tenant.id, self.caller.key_id, self.caller.key_name, self.caller.role
        )

    def export(self, user: str) -> AsyncIterator[str]:
        return Export(self.store.database, self.caller.tenant.id, user).pieces()

    async def usage(
        self, paging: Paging, by: By | None = None, period: Period = "day"
    ) -> Page[tenant_answers.Day]:
        return await usage_page(self._usage, paging, by, period)

    async def stats(self, since: float | None, variant: str | None = None) -> tenant_answers.Stats:
        # The default is to the minute, so that requests that wait together can share an answer.
        start = (time.time() - _WEEK) // 60 * 60 if since is None else max(since, 0)
        counts = await tally(self.store.database, self.caller.tenant.id, start)
        return tenant_answers.Stats(
            views.timestamp(min(start, time.time())), agent_stats(counts, self.agents, variant)
        )

    def _describe(self, agent: Agent) -> tenant_answers.Agent:
        tools = [
            tenant_answers.Tool(
                **tool.definition["function"],
                effect=tool.options.effect,
                approval="rule" if tool.approval_rule else tool.options.approval,
                public=tool.options.public,
                group=tool.group,
            )
            for tool in agent.for_tenant(self.caller.tenant).tools.values()
            if tool.name != ROUTER
        ]
        config = agent.config
        return tenant_answers.Agent(
            agent.name,
            config.provider,
            config.model,
            agent.template or config.instructions,
            config.max_steps,
            tools,
            is_template=agent.template is not None,
            editable=agent.is_editable,
            canary=tenant_answers.Canary(config.canary.agent, config.canary.share) if config.canary else None,
        )
