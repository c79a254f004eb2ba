"""The replays that the holder of a tenant's key can ask for. Staff may verify, and owners may do all."""

from collections.abc import Awaitable, Callable

from ninefold.agents.agent import Agent
from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.engine.worker import Worker
from ninefold.replay.backtest import Backtest
from ninefold.replay.rerun import Rerun, chosen_model
from ninefold.replay.verify import verify
from ninefold.service import answers
from ninefold.service.instructions import not_editable
from ninefold.service.queries import StaffQueries
from ninefold.store.tenants.instructions import Instructions


class Replays:
    def __init__(self, worker: Worker, caller: Caller) -> None:
        self._worker = worker
        self._caller = caller
        self._queries = StaffQueries(worker, caller)

    async def verify(self, conversation_id: str) -> answers.Replay:
        conversation, log = await self._queries.store.read_log(conversation_id)
        return await verify(conversation, log, self._worker.resources.snapshots)

    async def rerun(
        self,
        conversation_id: str,
        has_hung_up: Callable[[], Awaitable[bool]],
        *,
        agent: str | None = None,
        model: str | None = None,
        instructions: str | None = None,
        instructions_template: str | None = None,
        tenant_instructions: str | None = None,
    ) -> answers.Replay:
        self._caller.require_role("owner")
        conversation, log = await self._queries.store.read_log(conversation_id)
        tenant, resources = self._caller.tenant, self._worker.resources
        name, chosen = self._chosen(conversation, agent)
        offered = chosen.for_tenant(tenant, name)
        if instructions is not None:
            offered = offered.with_instructions(instructions, is_template=False)
        if instructions_template is not None:
            offered = offered.with_instructions(instructions_template.strip(), is_template=True)
        if tenant_instructions is None:
            versions = Instructions(resources.database, tenant.id, name)
            tenant_instructions = await versions.text(tenant.instruction_versions.get(name))
        elif not offered.snapshot.takes_tenant_instructions:
            raise not_editable(chosen)
        asked = resources.under_tenants_key(chosen_model(chosen, model), tenant)
        rerun = Rerun(resources, tenant, conversation, offered, asked, tenant_instructions)
        with self._worker.runs.hold(self._caller.holder):
            return await rerun.run(log, has_hung_up)

    async def rules(
        self, conversation_id: str, has_hung_up: Callable[[], Awaitable[bool]], *, agent: str | None = None
    ) -> answers.Replay:
        self._caller.require_role("owner")
        conversation, log = await self._queries.store.read_log(conversation_id)
        _, chosen = self._chosen(conversation, agent)
        resources = self._worker.resources
        logger = resources.telemetry.logger.bind(conversation_id=conversation_id, replay=True)
        return await Backtest(chosen, conversation, logger, resources.redact).run(log, has_hung_up)

    def _chosen(self, conversation: Conversation, agent: str | None) -> tuple[str, Agent]:
        """The definition to try, after the name that it serves under."""
        if agent is None:
            return conversation.agent, self._queries.serving(conversation)
        own = self._queries.agents.get(conversation.agent)
        if own and own.canary and own.canary.name == agent:
            return own.name, own.canary
        return agent, self._queries.agent(agent)
