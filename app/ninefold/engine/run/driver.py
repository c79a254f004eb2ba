"""The one driver: decide, act, append, until the run ends, waits or changes hands."""

from dataclasses import replace
from functools import partial
from typing import assert_never

from ninefold.agents.agent import Agent, TenantAgent
from ninefold.agents.instructions import require_context, values_of
from ninefold.domain.entries import HandoffStarted, RunEnded, ServiceMessage, Step
from ninefold.domain.jsontext import dump
from ninefold.domain.tenant import Tenant
from ninefold.engine.calls.earlier_calls import EarlierCalls
from ninefold.engine.calls.earlier_turns import learn_settled_outcomes, load_whole_log
from ninefold.engine.calls.guards import UNREAD_MESSAGE
from ninefold.engine.calls.preparation import Preparation
from ninefold.engine.calls.tool_calls import ToolCalls
from ninefold.engine.calls.undecided import setting_aside
from ninefold.engine.feed import StepText
from ninefold.engine.leased_run import LeasedRun, Stop
from ninefold.engine.observe.instrumentation import report_run, report_step
from ninefold.engine.observe.spans import close_step_span, run_span, step_span
from ninefold.engine.run.attachments import AttachmentLoader
from ninefold.engine.run.model_call import ModelCall
from ninefold.engine.run.reply_checks import ReplyChecks
from ninefold.engine.run.summaries import Summariser, advance_checkpoint
from ninefold.errors import RequestError
from ninefold.loop.decide import CallModel, RunCalls, SkipCalls, Wait, decide
from ninefold.loop.endings import End, fail
from ninefold.loop.handoff import asked_for_staff, went_wrong
from ninefold.loop.replies import CUT_OFF, shown_text
from ninefold.prompt.builder import RequestBuilder
from ninefold.prompt.notes import in_place_of_a_reply
from ninefold.prompt.snapshot import Snapshot
from ninefold.prompt.template import Values
from ninefold.prompt.trimming import known_causes
from ninefold.providers.faults import ProviderFault
from ninefold.store.tenants.instructions import Instructions
from ninefold.telemetry.traces import mark_failed
from ninefold.texts import reworded, words
from ninefold.tools.results import ended_first, failure

_REMOVED_AGENT = TenantAgent({}, Snapshot("", {}, True, []))


class Driver:
    def __init__(self, leased: LeasedRun, tenant: Tenant) -> None:
        self._leased = leased
        self._tenant = tenant
        self._agent = agent = leased.agent
        offered = agent.for_tenant(tenant, leased.conversation.agent) if agent else _REMOVED_AGENT
        self._tenant_agent = offered.for_run(leased.state)
        self._models = (
            [model.for_tenant(tenant, leased.resources.cipher.decrypt) for model in agent.models]
            if agent
            else []
        )
        self._values: Values | None = None
        self._builder = RequestBuilder(leased.conversation.id)
        self._earlier = EarlierCalls(agent.tools if agent else {}, self._tenant_agent.snapshot.id)

    async def drive(self, ending: End | None) -> None:
        """With an `ending`, nothing more is tried: the run is only closed."""
        with run_span(self._leased) as span:
            try:
                await self._work_and_end(ending)
                mark_failed(span, self._leased.run.code)
            except Stop:
                self._leased.logger.warning("lease_lost")

    async def _work_and_end(self, ending: End | None) -> None:
        try:
            if ending := ending or await self._work():
                await self._end(ending)
        except Stop as stop:
            if stop.reason != "cancelled":
                raise
            await self._end(End("cancelled"))  # Staff took over just before the last commit.

    async def _work(self) -> End | None:
        """The run's ending, or None if it waits for approval or has been handed over."""
        if self._agent is None:
            return fail("agent_removed")
        try:
            return await self._loop(self._agent)
        except Stop as stop:
            if stop.reason == "lost":
                raise
            if stop.reason == "handover":
                await self._leased.commit(hand_over=True)
                self._leased.logger.info("run_handed_over")
                return None
            if stop.reason == "unread" and (calls := self._leased.run.open_calls):
                if self._leased.state.handoff and not self._leased.run.steps[-1].starts:
                    return self._ask_again()
                self._calls().skip(calls, UNREAD_MESSAGE)
            return fail("deadline_exceeded") if stop.reason == "deadline" else End("cancelled")
        except Exception as error:
            self._leased.logger.error("internal_error", error=error)
            return fail("internal_error")

    def _ask_again(self) -> End:
        """The customer wrote just as staff approved. Staff have them, so no model would call again."""
        leased, (seq, moment) = self._leased, self._leased.stamp()
        asked, until = leased.run.steps[-1].approvals[-1].request, moment + leased.resources.approval_seconds
        leased.add(request := replace(asked, seq=seq, at=moment, position=0, expires_at=until))
        leased.add(setting_aside(request, seq + 1))
        return End("completed")

    async def _loop(self, agent: Agent) -> End | None:
        leased = self._leased
        await leased.retry_while_database_is_down(self._settle_instructions)
        try:  # Its request was checked too, but the profile or the template may have changed since.
            require_context(self._tenant_agent.snapshot, leased.run.first_context)
        except RequestError as error:
            return End("failed", error.code, error.detail)
        while True:
            match move := decide(leased.state, agent.policy):
                case CallModel():
                    await leased.commit()
                    await self._summarise_if_due(agent)
                    await learn_settled_outcomes(leased)
                    with step_span(leased, agent) as span:
                        outcome = await self._step(agent, move)
                        close_step_span(span, outcome)
                    if isinstance(outcome, End):
                        return outcome
                case RunCalls(calls):
                    await self._calls().take_up(calls)
                case SkipCalls(calls, code, message):
                    self._calls().skip(calls, failure(code, message))
                case End(code="invalid_output"):
                    return replace(move, detail=self._why_output_is_invalid())
                case End():
                    return move
                case Wait():
                    return None
                case _:
                    assert_never(move)

    async def _settle_instructions(self) -> None:
        """A run keeps the text of its earlier steps, even if a deploy has changed the template since."""
        resources, conversation, run = self._leased.resources, self._leased.conversation, self._leased.run
        todays = self._tenant_agent.snapshot
        if run.steps and (used := run.steps[-1].reply.request.snapshot) != todays.id:
            then = (await resources.snapshots.get([used])).get(used, todays)
            if then.is_template or todays.is_template:
                self._tenant_agent = self._tenant_agent.with_instructions(
                    then.instructions, is_template=then.is_template
                )
        if self._tenant_agent.snapshot.is_template:
            versions = Instructions(resources.database, conversation.tenant, conversation.agent)
            self._values = values_of(conversation, run, await versions.text(run.start.instructions_version))
        await resources.snapshots.keep(self._tenant_agent.snapshot)

    async def _summarise_if_due(self, agent: Agent) -> None:
        if limit := agent.config.context_tokens:
            summariser = Summariser(self._leased, agent, self._models, limit)
            if (summary := await summariser.summarise_if_due()) and not summary.failure:
                await advance_checkpoint(self._leased)

    async def _step(self, agent: Agent, move: CallModel) -> Step | End:
        leased, state = self._leased, self._leased.state
        spec = self._tenant_agent.step_spec(move.tool_choice, state, self._values)
        if move.asks_for_output:
            spec = replace(spec, asks_for_output=True)
        about = leased.conversation, self._tenant.context, leased.logger, leased.resources.redact
        checks = ReplyChecks(agent, spec.snapshot, self._values, *about)
        text = StepText(leased.feed, partial(checks.gate, state))
        sink = text if leased.streaming and not checks.needs_whole_text(state) else None
        call = ModelCall(self._builder, state, spec, self._models, leased.logger, sink, leased.unused)
        call.is_checked_later = True
        if state.attached:
            call.attachments = AttachmentLoader(
                leased.resources.database,
                leased.resources.attachment_bytes,
                leased.conversation,
                leased.retry_while_database_is_down,
            )
        # A run stays with the model that last answered, and does not wait for a dead one at each step.
        last_model = state.run.steps[-1].reply.request.model_key if state.run.steps else None
        try:
            async with leased.interruptible():
                step = await call.make(last_model)
        except ProviderFault as fault:
            return move.past_ceiling or self._ending_for(fault)
        except Stop as stop:
            text.reset()
            if move.past_ceiling and stop.reason == "deadline":
                return move.past_ceiling
            raise
        await leased.resources.replies.wait_for_turn()
        step = await self._checked(checks, step, text.sent)
        for tool in agent.feature_tools:
            if tool.with_sources and not step.is_stopped:
                step = tool.with_sources(leased.state, step)
        leased.add(step)
        if leased.streaming:
            text.settle(shown_text(step))
        leased.logger = leased.logger.bind(provider_request_id=step.request_id)
        report_step(leased, step)
        return step

    async def _checked(self, checks: ReplyChecks, step: Step, released: str) -> Step:
        """The turns before a checkpoint are loaded only if a verdict may depend on them."""
        leased = self._leased
        if any(each.reads_history for each in checks.agent.reply_rules):
            await load_whole_log(leased)
        checked = await checks.checked(leased.state, step, released)
        if checked.checks and leased.state.first:
            await load_whole_log(leased)
            return await checks.checked(leased.state, step, released)
        return checked

    def _why_output_is_invalid(self) -> str:
        step = self._leased.run.steps[-1].reply
        why = "it was cut off, so raise max_tokens" if step.finish in CUT_OFF else step.stopped_because
        return self._leased.resources.redact(f"The last try: {why or step.fault}.")[:500]

    def _ending_for(self, fault: ProviderFault) -> End:
        detail, is_sure = self._leased.resources.redact(fault.explanation), not fault.may_be_about_settings
        refused = (
            known_causes(self._leased.state, fault.code, is_sure=is_sure)
            if fault.may_be_about_messages
            else ()
        )
        return End("failed", fault.code, detail[:500], fault.retry_after, refused)

    async def _end(self, ending: End) -> None:
        """Every ending answers every open call, so no state of the store is a dead end."""
        leased = self._leased
        if calls := leased.run.open_calls:
            self._calls().skip(calls, ended_first(cancelled=ending.status == "cancelled"))
        await self._say_last_word(ending)
        leased.add(
            RunEnded(
                *leased.stamp(),
                status=ending.status,
                steps=len(leased.run.steps),
                code=ending.code,
                cause=ending.cause,
                detail=ending.detail,
                retry_after=ending.retry_after,
                refused=ending.refused,
            )
        )
        await leased.commit()
        report_run(leased)

    async def _say_last_word(self, ending: End) -> None:
        """The service speaks if a reply was withheld, and if the run hands its conversation to staff."""
        leased, agent, said = self._leased, self._agent, []
        if leased.is_with_staff:
            return
        codes = agent.policy.handoff_on if agent else ()
        grounds = asked_for_staff(leased.run) or went_wrong(leased.run, codes, ending.code)
        if ending.status == "failed" and leased.run.steps and leased.run.steps[-1].reply.is_withheld:
            said.append(in_place_of_a_reply(leased.state, words(leased.run.start.locale)))
        if agent and grounds and (said or ending.status == "completed"):
            said.append(reworded("handoff_message", agent.config.handoff_message, leased.run.start.locale))
        if text := "\n\n".join(said):
            if leased.streaming:
                await leased.commit()  # So that the calls' results reach the client before this text.
                StepText(leased.feed).settle(text)
            leased.add(ServiceMessage(*leased.stamp(), dump({"role": "assistant", "content": text})))
        if grounds:
            leased.add(
                HandoffStarted(*leased.stamp(), cause=grounds.cause, reason=grounds.reason, code=grounds.code)
            )

    def _calls(self) -> ToolCalls:
        return ToolCalls(
            self._leased, Preparation(self._leased, self._tenant_agent, self._earlier, self._tenant.context)
        )
