"""The one driver: decide, act, append, until the run ends, waits or changes hands."""

from functools import partial

from ninefold.agents.agent import Agent, Model, Offer
from ninefold.loop.decide import Act, Ask, Refuse, decide
from ninefold.loop.endings import End, fail
from ninefold.loop.replies import find_fault, shown_text
from ninefold.loop.shortening import known_causes
from ninefold.provider.faults import ProviderFault
from ninefold.runs.asking import Question, Requests
from ninefold.runs.calls import Calls
from ninefold.runs.earlier_calls import EarlierCalls
from ninefold.runs.feed import StepText
from ninefold.runs.guards import Guards
from ninefold.runs.owned import OwnedRun, Stop
from ninefold.runs.reports import report_run, report_step
from ninefold.runs.spans import close_step_span, run_span, step_span
from ninefold.store.tenants import Tenant
from ninefold.telemetry.traces import mark_failed
from ninefold.tools.results import ended_first, failure
from ninefold.transcript.jsontext import dump
from ninefold.transcript.request import Snapshot

_NO_OFFER = Offer({}, Snapshot("", {}, True, []))


class Driver:
    def __init__(self, owned: OwnedRun, tenant: Tenant) -> None:
        self._owned = owned
        self._agent = owned.resources.agents.get(owned.conversation.agent)
        self._offer = self._agent.offer(tenant) if self._agent else _NO_OFFER
        self._requests = Requests(owned.conversation.id, owned.log)
        self._earlier = EarlierCalls(
            owned.log, self._agent.tools if self._agent else {}, self._offer.snapshot.id
        )

    async def drive(self, ending: End | None = None) -> None:
        """With an `ending`, nothing more is tried: the run is only closed."""
        with run_span(self._owned) as span:
            try:
                if ending := ending or await self._work():
                    await self._end(ending)
                    mark_failed(span, ending.code)
            except Stop:
                self._owned.logger.warning("lease_lost")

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
                await self._owned.commit(hand_over=True)
                self._owned.logger.info("run_handed_over")
                return None
            return End("cancelled") if stop.reason == "cancelled" else fail("deadline_exceeded")
        except Exception as error:
            self._owned.logger.error("internal_error", error=error)
            return fail("internal_error")

    async def _loop(self, agent: Agent) -> End | None:
        owned = self._owned
        await owned.patiently(partial(owned.resources.snapshots.keep, self._offer.snapshot))
        while owned.run.status == "running":
            match decide(owned.run, agent.policy):
                case Ask() as ask:
                    await owned.commit()
                    with step_span(owned, agent) as span:
                        ending = await self._step(agent, ask)
                        close_step_span(span, owned, ending)
                    if ending:
                        return ending
                case Act(calls):
                    await self._calls().take_up(calls)
                case Refuse(calls, code, message):
                    self._calls().refuse(calls, failure(code, message))
                case End() as end:
                    return end
        return None

    async def _step(self, agent: Agent, ask: Ask) -> End | None:
        owned, offer = self._owned, self._offer
        question = Question.of(offer, ask.tool_choice, owned.log, len(owned.log))
        text = StepText(owned.feed)
        try:
            async with owned.interruptible():
                reply, facts = await self._requests.ask(
                    question,
                    agent.models,
                    owned.logger,
                    text if owned.streaming else None,
                    self._last_model(agent),
                )
        except ProviderFault as fault:
            if ask.summary:
                return fail("step_limit")
            detail = owned.resources.redact(fault.explanation)[:500]
            is_sure = not fault.may_be_about_settings
            refused = (
                known_causes(owned.log, fault.code, is_sure=is_sure) if fault.may_be_about_messages else []
            )
            return End("failed", fault.code, detail, fault.retry_after, refused or None)
        except Stop as stop:
            text.reset()
            if ask.summary and stop.reason == "deadline":
                return fail("step_limit")
            raise
        is_own = (facts["provider"], facts["model"]) == (agent.config.provider, agent.config.model)
        fault_code = find_fault(reply.message, reply.finish, question.tool_choice, offer.tools)
        step = owned.add(
            "assistant", dump(reply.message), **facts, fault=fault_code, fallback=None if is_own else True
        )
        if owned.streaming:
            text.settle(shown_text(step))
        owned.logger = owned.logger.bind(provider_request_id=reply.request_id)
        report_step(owned, step)
        return None

    def _last_model(self, agent: Agent) -> Model | None:
        """A run stays with the model that last answered, rather than wait for a dead one at each step."""
        last = [(step.facts["provider"], step.facts["model"]) for step in self._owned.run.steps[-1:]]
        return next((model for model in agent.models if (model.provider.name, model.name) in last), None)

    async def _end(self, ending: End) -> None:
        """Every ending answers every open call, so no state of the store is a dead end."""
        owned = self._owned
        if calls := owned.run.open_calls:
            self._calls().refuse(calls, ended_first(cancelled=ending.status == "cancelled"))
        owned.add("run_ended", **vars(ending), steps=len(owned.run.steps))
        await owned.commit()
        report_run(owned)

    def _calls(self) -> Calls:
        return Calls(Guards(self._owned, self._offer, self._earlier, self._owned.run.steps[-1]), self._agent)
