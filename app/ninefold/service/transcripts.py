"""A conversation's messages verbatim, and the request that its model would be sent next."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from ninefold.agents.instructions import require_context, values_of
from ninefold.domain.attachments import SLOT, with_slots
from ninefold.domain.entries import Message, UserMessage
from ninefold.domain.jsontext import dump
from ninefold.domain.runs import RunState
from ninefold.domain.tenant import Tenant
from ninefold.engine.run.attachments import AttachmentLoader
from ninefold.engine.run.new_starts import new_start
from ninefold.prompt.builder import RequestBuilder
from ninefold.prompt.trimming import Cut
from ninefold.service.caller_agents import CallerAgents
from ninefold.shares import Shares
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.attachments import Attachments
from ninefold.store.tenants.instructions import Instructions


@dataclass
class Transcripts:
    tenant: Tenant
    agents: CallerAgents
    store: Conversations
    attachment_memory: Shares

    async def messages(self, conversation_id: str) -> list[str]:
        """The messages as JSON texts, exactly as they came."""
        texts = await self._messages_with_slots(conversation_id)
        return ["".join([each async for each in self._filled(conversation_id, text)]) for text in texts]

    async def pieces(self, conversation_id: str) -> AsyncIterator[str]:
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
        files = Attachments(self.store.database, self.store.scope, conversation_id)
        for index, piece in enumerate(text.split(SLOT)):
            yield dump((await files.get(piece)).url.decode())[1:-1] if index % 2 else piece

    async def next_request(self, conversation_id: str) -> bytes:
        """What the agent's model would be sent now. A reply whose calls are still open is left out."""
        conversation, state = await self.store.load(conversation_id)
        tenant, agent, run = self.tenant, self.agents.serving(conversation), state.run
        if run.ending:
            start = new_start(
                state.head, conversation, tenant, agent, run.start.context, user_locale=state.user_locale
            )
            run = RunState(start, {}, first_context=state.remembered | start.context)
        else:
            agent = self.agents.all.get(run.variant(conversation.agent), agent)
        offered = agent.for_tenant(tenant, conversation.agent).for_run(state)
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
        loader = AttachmentLoader(self.store.database, self.attachment_memory, conversation)
        async with loader.filled(body, state) as whole:
            return bytes(whole)
