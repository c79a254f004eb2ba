"""The replays that the holder of a tenant's key can ask for. Staff may verify, and owners may do all."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from ninefold.agents.agent import Agent
from ninefold.agents.instructions import not_editable
from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.state import fold
from ninefold.engine.calls.rules import resolutions_of
from ninefold.engine.resources import Resources
from ninefold.engine.run.reply_checks import ReplyChecks
from ninefold.errors import RequestError
from ninefold.features.replay import answers
from ninefold.features.replay.backtest import Backtest
from ninefold.features.replay.checks import backtest_checks
from ninefold.features.replay.rerun import Progress, Rerun, chosen_model
from ninefold.features.replay.verify import verify
from ninefold.service.caller_agents import CallerAgents
from ninefold.shares import Shares
from ninefold.store.conversations import Conversations
from ninefold.store.tenants.instructions import Instructions
from ninefold.tools.paths import path_fault


@dataclass
class Replays:
    caller: Caller
    agents: CallerAgents
    store: Conversations
    resources: Resources  # A rerun calls models as a run does.
    run_slots: Shares
    max_bytes: int  # Of filled instructions.

    async def verify(self, conversation_id: str) -> answers.Replay:
        # The checkpoint is read first, so that it is never ahead of the log.
        _, checkpoint = await self.store.with_checkpoint(conversation_id)
        conversation, log = await self.store.read_log(conversation_id)
        return await verify(conversation, log, self.resources.snapshots, checkpoint)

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
        judge: bool = False,
        judge_model: str | None = None,
        ignore_arguments: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> answers.Replay:
        self.caller.require_role("owner")
        conversation, log = await self.store.read_log(conversation_id)
        tenant, resources = self.caller.tenant, self.resources
        name, chosen = self._chosen(conversation, agent)
        offered = chosen.for_tenant(tenant, name)
        if instructions is not None:
            offered = offered.with_instructions(instructions, is_template=False)
        if instructions_template is not None:
            offered = offered.with_instructions(instructions_template.strip(), is_template=True)
        drafts = [] if instructions is None and instructions_template is None else ["instructions"]
        version = (
            tenant.instruction_versions.get(name) if offered.snapshot.takes_tenant_instructions else None
        )
        if tenant_instructions is None:
            tenant_instructions = await Instructions(resources.database, tenant.id, name).text(version)
        elif offered.snapshot.takes_tenant_instructions:
            drafts, version = [*drafts, "tenant_instructions"], None
        else:
            raise not_editable(chosen.name)
        agents = resources.agents.values()
        asked = chosen_model(chosen, model, agents).for_tenant(tenant, resources.cipher.decrypt)
        judging = None
        if judge or judge_model:
            judging = chosen_model(chosen, judge_model, agents).for_tenant(tenant, resources.cipher.decrypt)
        for each in ignore_arguments:
            self._require_argument(each)
        rerun = Rerun(
            resources,
            tenant,
            conversation,
            offered,
            asked,
            tenant_instructions,
            self.max_bytes,
            judging,
            ignore_arguments,
            answers.RunWith(chosen.name, asked.name, version, drafts, judging.name if judging else None),
        )
        with self.run_slots.hold(self.caller.holder):
            return await rerun.run(log, has_hung_up, progress)

    def _require_argument(self, name: str) -> None:
        """Any of the tenant's agents may have it, since one command replays the conversations of them all."""
        tool, _, path = name.partition(".")
        agents = [each for agent in self.agents.allowed.values() for each in agent.definitions]
        faults = [path_fault(each.tools[tool].parameters, path) for each in agents if tool in each.tools]
        if not faults or all(faults):
            fault = f"{tool} {faults[0]}" if faults else f"there is no tool {tool!r}"
            raise RequestError(
                "invalid_request", f"Cannot ignore {name!r}: {fault if path else 'write TOOL.NAME'}."
            )

    async def rules(
        self, conversation_id: str, has_hung_up: Callable[[], Awaitable[bool]], *, agent: str | None = None
    ) -> answers.Replay:
        self.caller.require_role("owner")
        conversation, log = await self.store.read_log(conversation_id)
        _, chosen = self._chosen(conversation, agent)
        resources = self.resources
        logger = resources.telemetry.logger.bind(conversation_id=conversation_id, replay=True)
        resolutions = await resolutions_of(resources.database, conversation, fold(log).writes)
        backtest = Backtest(
            chosen, conversation, logger, resources.redact, self.caller.tenant.context, resolutions
        )
        return await backtest.run(log, has_hung_up)

    async def checks(
        self, conversation_id: str, has_hung_up: Callable[[], Awaitable[bool]], *, agent: str | None = None
    ) -> answers.Replay:
        self.caller.require_role("owner")
        conversation, log = await self.store.read_log(conversation_id)
        (name, chosen), tenant, resources = (
            self._chosen(conversation, agent),
            self.caller.tenant,
            self.resources,
        )
        logger = resources.telemetry.logger.bind(conversation_id=conversation_id, replay=True)
        snapshot = chosen.for_tenant(tenant, name).snapshot
        checks = ReplyChecks(chosen, snapshot, None, conversation, tenant.context, logger, resources.redact)
        text = await Instructions(resources.database, tenant.id, name).text(
            tenant.instruction_versions.get(name)
        )
        return await backtest_checks(checks, log, text, has_hung_up)

    def _chosen(self, conversation: Conversation, agent: str | None) -> tuple[str, Agent]:
        """The definition to try, after the name that it serves under."""
        if agent is None:
            return conversation.agent, self.agents.serving(conversation)
        return self.agents.definition(agent, conversation)
