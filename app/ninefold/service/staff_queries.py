"""What only a tenant's key may read: the whole tenant's figures, and all that a model was sent."""

from collections.abc import AsyncIterator

from ninefold import clock
from ninefold.agents.agent import Agent, private_keys
from ninefold.agents.instructions import require_context, values_of
from ninefold.auth.callers import Caller
from ninefold.domain.attachments import SLOT, with_slots
from ninefold.domain.entries import Message, UserMessage
from ninefold.domain.jsontext import dump
from ninefold.domain.runs import RunState
from ninefold.engine.run.attachments import AttachmentLoader
from ninefold.engine.run.new_starts import new_start
from ninefold.engine.run.worker import Worker
from ninefold.errors import not_found
from ninefold.ids import timestamp
from ninefold.prompt.builder import RequestBuilder
from ninefold.prompt.snapshot import ROUTER
from ninefold.prompt.trimming import Cut
from ninefold.service import answers, run_details, tenant_answers, views
from ninefold.service.queries import Queries
from ninefold.service.stats import agent_stats
from ninefold.service.usage import By, Period, usage_page
from ninefold.store.conversations.export import Export
from ninefold.store.conversations.unknown_outcomes import State, UnknownOutcomes
from ninefold.store.conversations.writes import Writes
from ninefold.store.scope import Page, Paging
from ninefold.store.tenants.instructions import Instructions
from ninefold.store.tenants.tallies import tally
from ninefold.store.tenants.usage import Usage

_WEEK = 7 * 86400


class StaffQueries(Queries):
    def __init__(self, worker: Worker, caller: Caller) -> None:
        caller.require_key()
        super().__init__(worker, caller)
        self._unknown = UnknownOutcomes(worker.resources.database, caller.tenant.id)
        self._usage = Usage(worker.resources.database, caller.tenant.id)

    @property
    def _private_keys(self) -> set[str]:
        return private_keys(self.caller.tenant, self.worker.resources.agents.values())

    async def run(self, conversation_id: str, run_id: str) -> answers.RunDetail:
        conversation, state = await self.store.load(conversation_id)
        if not (run := state.find_run(run_id)):
            raise not_found("run")
        unknown = await self._unknown.by_key(conversation.id)
        return run_details.run_detail(conversation, run, unknown, state.spoken_after(run), self._private_keys)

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
            self.caller.tenant.id, self.caller.actor.id, self.caller.actor.name, self.caller.role
        )

    def export(self, user: str) -> AsyncIterator[str]:
        return Export(self.store.database, self.caller.tenant.id, user, self._private_keys).pieces()

    async def usage(
        self, paging: Paging, by: By | None = None, period: Period = "day"
    ) -> Page[tenant_answers.Day]:
        return await usage_page(self._usage, paging, by, period)

    async def stats(self, since: float | None, variant: str | None = None) -> tenant_answers.Stats:
        # The default is to the minute, so that requests that wait together can share an answer.
        start = (clock.now() - _WEEK) // 60 * 60 if since is None else max(since, 0)
        counts = await tally(self.store.database, self.caller.tenant.id, start)
        return tenant_answers.Stats(
            timestamp(min(start, clock.now())), agent_stats(counts, self.agents, variant)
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
            config.max_stalled_steps,
            tools,
            is_template=agent.template is not None,
            editable=agent.is_editable,
            canary=tenant_answers.Canary(config.canary.agent, config.canary.share) if config.canary else None,
        )
