"""Has older turns summarised, before a turn's first step. If that fails, the step is sent without them."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from ninefold.agents.agent import Agent, Model
from ninefold.domain.entries import HistorySummary, Step
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.observe.instrumentation import count_tokens
from ninefold.engine.observe.spans import close_step_span, step_span
from ninefold.engine.run.model_call import ModelCall
from ninefold.loop.endings import fail
from ninefold.prompt.aside import aside
from ninefold.prompt.builder import RequestBuilder, StepSpec
from ninefold.prompt.checkpoints import checkpoint_at, newest_place
from ninefold.prompt.summary import (
    coverage,
    first_to_summarise,
    is_too_long,
    material,
    summary_settings,
    summary_snapshot,
    turns_to_summarise,
)
from ninefold.providers.faults import ProviderFault
from ninefold.store.conversations.checkpoints import keep_checkpoint, loaded_size

_SHARE_OF_DEADLINE = 1 / 3  # A summary that hangs must leave the turn time for its answer.


@dataclass(frozen=True)
class Summariser:
    leased: LeasedRun
    agent: Agent
    models: list[Model]  # The agent's, under the tenant's key if it has one.
    context_tokens: int

    async def summarise_if_due(self) -> HistorySummary | None:
        """Gives the entry that it has committed."""
        leased, state = self.leased, self.leased.state
        trim = state.trim_for(self.models[0].key)
        if (end := turns_to_summarise(state, self.context_tokens, trim)) is None:
            return None
        outcome = await self._ask(start := first_to_summarise(state, trim), end)
        if isinstance(outcome, ProviderFault) and outcome.is_rejection and start < trim:
            outcome = await self._ask(start := trim, end)
        seq, moment = leased.stamp()
        summarised, left_out = coverage(state, start, end)
        summary = HistorySummary(
            seq,
            moment,
            start=start,
            end=end,
            summarised=summarised,
            left_out=left_out,
            step=replace(outcome, seq=seq, at=moment) if isinstance(outcome, Step) else None,
            failure=self._fault_of(outcome) if isinstance(outcome, Step) else outcome.code,
        )
        leased.add(summary)
        await leased.commit()
        self._report(summary, None if isinstance(outcome, Step) else outcome)
        return summary

    async def _ask(self, start: int, end: int) -> Step | ProviderFault:
        leased, snapshot = self.leased, summary_snapshot(self.agent.config.settings, self.context_tokens)
        await leased.retry_while_database_is_down(partial(leased.resources.snapshots.keep, snapshot))
        models = [
            replace(each, settings=each.settings and summary_settings(each.settings)) for each in self.models
        ]
        question, spec = aside(material(leased.state, start, end)), StepSpec(snapshot, "none", None)
        builder = RequestBuilder(leased.conversation.id)
        call = ModelCall(builder, question, spec, models, leased.logger, unused=leased.unused)
        with step_span(leased, self.agent) as span:
            async with leased.interruptible():
                outcome = await _outcome_of(call, self.agent.config.deadline * _SHARE_OF_DEADLINE)
            close_step_span(span, outcome if isinstance(outcome, Step) else fail(outcome.code))
        return outcome

    def _fault_of(self, step: Step) -> str | None:
        return step.fault or ("summary_too_long" if is_too_long(step.text, self.context_tokens) else None)

    def _report(self, summary: HistorySummary, fault: ProviderFault | None) -> None:
        leased, metrics = self.leased, self.leased.resources.telemetry.metrics
        with metrics.harmless():
            if summary.failure:
                leased.logger.error("summary_failed", code=summary.failure, detail=fault and fault.detail)
            else:
                leased.logger.info(
                    "turns_summarised", messages=summary.summarised, content={"summary": summary.text}
                )
            metrics.summaries.labels(leased.conversation.agent, "failed" if summary.failure else "ok").inc()
            if summary.step:
                count_tokens(metrics, leased.conversation.agent, leased.variant, summary.step)


async def _outcome_of(call: ModelCall, seconds: float) -> Step | ProviderFault:
    try:
        async with asyncio.timeout(seconds):
            return await call.make()
    except TimeoutError:
        return ProviderFault("provider_unavailable", f"It did not finish in {seconds:g} s.")
    except ProviderFault as fault:
        return fault


async def advance_checkpoint(leased: LeasedRun) -> None:
    """The last summary must be committed, since the tail must hold it."""
    state = leased.state
    if (seq := newest_place(state)) == state.first:
        return
    size = state.checkpoint.size + loaded_size(state.between(state.first, seq), state.refused)
    checkpoint = replace(checkpoint_at(state, seq), size=size)
    try:
        await keep_checkpoint(leased.resources.database, leased.conversation, checkpoint)
    except Exception as error:  # Turns only load more, until the next summary.
        leased.logger.warning("checkpoint_failed", error=error)
