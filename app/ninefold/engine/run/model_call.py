"""Gets one step: tries an agent's models in turn, and sends less if one refuses the request."""

from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

from ninefold import clock
from ninefold.agents.agent import Model
from ninefold.agents.output_schema import output_fault
from ninefold.checks.leaks import leaked_tool_call
from ninefold.domain.cost import can_be_priced
from ninefold.domain.entries import Step, StepRequest
from ninefold.domain.jsontext import dump
from ninefold.domain.messages import began_by_thinking
from ninefold.domain.state import ConversationState
from ninefold.engine.feed import StepText
from ninefold.engine.run.attachments import AttachmentLoader
from ninefold.loop.replies import HARMLESS_TO_SHOW, find_fault
from ninefold.prompt.builder import RequestBuilder, StepSpec
from ninefold.prompt.trimming import Cut, cuts_to_try, without_hazards
from ninefold.providers.faults import ProviderFault, blocked, cut_in_silence
from ninefold.providers.habits import may_hold_reasoning
from ninefold.providers.reply import Reply
from ninefold.telemetry.logs import Logger

SET_THINKS_FIRST = (
    "It thinks with no opening tag. Set thinks_first = true, so that no replica has to find out."
)
# What a request for an output schema omits next, when it has been refused.
_LOOSER: dict[tuple[str, ...], tuple[str, ...]] = {(): ("strict",), ("strict",): ("response_format",)}


@dataclass
class ModelCall:
    builder: RequestBuilder
    state: ConversationState
    spec: StepSpec
    models: list[Model]  # The agent's own, and then its fallbacks.
    logger: Logger
    sink: StepText | None = None
    unused: list[Step] = field(default_factory=list)  # It gets the replies that are paid for and not used.
    attachments: AttachmentLoader | None = None  # It is needed if the conversation has any.
    is_checked_later: bool = False  # By its agent's checks. Otherwise a leaked call is a fault at once.

    async def make(self, start_with: tuple[str, str] | None = None) -> Step:
        """The state's next entry, not yet applied. If every model fails, raises the first one's fault."""
        own, faults, last_code = self.models[0], list[ProviderFault](), None
        models = sorted(self.models, key=lambda each: each.key != start_with)
        tries = deque((model, model is models[-1]) for model in models)
        while tries:
            model, waits_out_rate_limit = tries.popleft()
            if last_code:
                self.logger.warning(
                    "provider_fallback", provider=model.key[0], model=model.name, code=last_code
                )
            try:
                return await self._ask(model, waits_out_rate_limit=waits_out_rate_limit)
            except ProviderFault as fault:
                last_code = fault.code
                if fault.code == "filtered_reply":
                    raise  # Asking another model would get round the guardrail.
                if fault.was_not_waited_for:  # If the others fail too, its limit is waited out after all.
                    tries.append((model, True))
                    continue
                faults.insert(0 if model is own else len(faults), fault.with_traceback(None))
                if model is own and fault.is_rejection:
                    break
        if len(faults) > 1:
            faults[0].detail += f" Its fallbacks ended in {', '.join(each.code for each in faults[1:])}."
        raise faults.pop(0)  # Left in the list, its traceback would keep the request in memory.

    async def _ask(self, model: Model, *, waits_out_rate_limit: bool) -> Step:
        state, cut = self.state, Cut(self.state.trim_for(model.key))
        cuts: Iterator[Cut] = iter(())
        first_code, began = None, clock.monotonic()
        while True:
            try:
                send = partial(self._send, model, cut, began, waits_out_rate_limit=waits_out_rate_limit)
                step = await (self._ever_looser(model, send) if self.spec.sends_output_schema else send())
            except ProviderFault as fault:
                shorter = None
                # A block or a crash in the middle of the search is no reason to leave more out.
                is_same_kind = first_code in (None, fault.code) or (
                    fault.is_rejection and fault.code != "filtered_reply"
                )
                if fault.may_be_about_messages and is_same_kind:
                    if not first_code:
                        cuts = cuts_to_try(state, cut.trim, fault.code, lists_writes=self.spec.lists_writes)
                    shorter = next(cuts, None)
                elif first_code is None and fault.code != "provider_rate_limited":
                    shorter = without_hazards(state, cut.trim, is_crash=False)
                if shorter is None:
                    raise
                first_code, cut = first_code or fault.code, shorter
                continue
            if cut.is_probe:
                self.unused.append(step)
                raise blocked("It blocked the last message, and took the request without it.")
            return step

    async def _ever_looser(self, model: Model, send: Callable[[tuple[str, ...]], Awaitable[Step]]) -> Step:
        """Servers take only some schemas as `strict`, or none at all. The answer is checked in any case."""
        known, schema = (
            model.provider.habits[model.name].omits_for_schema,
            dump(self.spec.snapshot.output_schema),
        )
        omit = known.get(schema, ())
        while True:
            try:
                step = await send(omit)
            except ProviderFault as fault:
                if not fault.may_be_about_schema or omit not in _LOOSER:
                    raise
                omit = _LOOSER[omit]
            else:
                known[schema] = omit
                return step

    async def _send(
        self, model: Model, cut: Cut, began: float, omit: tuple[str, ...] = (), *, waits_out_rate_limit: bool
    ) -> Step:
        provider, sink = model.provider, None if cut.is_probe else self.sink
        recipient = provider.recipient._replace(omit=provider.recipient.omit + omit)
        body, request = self.builder.build(self.state, self.spec, recipient, model.name, cut, model.settings)
        habits, may_cut = provider.habits[model.name], provider.recipient.dialect == "openai"
        # A model may repeat a given tag in its reasoning, so a tag in the reply proves nothing until the end.
        thinks_first, was_given_a_tag = model.thinks_first or habits.thinks_first, self.state.was_given_a_tag
        is_in_doubt = was_given_a_tag or not (thinks_first or self._begins_with_its_answer(model))
        if sink:
            is_held = is_in_doubt or (may_cut and habits.context.may_be_too_small(body))
            sink.begin(thinks_first=thinks_first, is_held=is_held)
        label, loader = model.label or model.name, self.attachments if self.state.attached else None
        async with loader.filled(body, self.state) if loader else nullcontext(body) as whole:
            reply = await provider.complete(
                whole, label, self.logger, sink, waits_out_rate_limit=waits_out_rate_limit
            )
        if thinks_first or (is_in_doubt and may_hold_reasoning(reply)):
            model = replace(model, thinks_first=True)
        step = self._step(model, request, reply, clock.monotonic() - began)
        if may_cut and habits.context.was_too_small(body, reply.usage):
            raise self._drop_as_too_long(model, step)
        if not (thinks_first or was_given_a_tag or request.asks_for_output):
            habits.learn_from(reply, request.snapshot)
            if habits.thinks_first and sink:
                self.logger.warning("thinking_not_announced", model=model.name, detail=SET_THINKS_FIRST)
        return step

    def _begins_with_its_answer(self, model: Model) -> bool:
        """Mistral marks its reasoning. The conversation may have shown otherwise, on another replica."""
        last, provider = self.state.last_step, model.provider
        if (
            last
            and last.request.model_key == model.key
            and (last.thinks_first or began_by_thinking(last.message))
        ):
            return False
        is_mistral = provider.recipient.dialect == "mistral"
        return is_mistral or self.spec.snapshot.id in provider.habits[model.name].answers_first_under

    def _drop_as_too_long(self, model: Model, step: Step) -> ProviderFault:
        fault = cut_in_silence(step.usage.prompt_tokens)
        self.unused.append(step)
        if self.sink:
            self.sink.reset()
        model.provider.count_fault(fault.code)
        self.logger.warning(
            "provider_fault",
            provider=model.key[0],
            code=fault.code,
            detail=fault.detail,
            provider_request_id=step.request_id,
        )
        return fault

    def _step(self, model: Model, request: StepRequest, reply: Reply, seconds: float) -> Step:
        snapshot, choice = self.spec.snapshot, self.spec.tool_choice
        step = Step(
            self.state.head,
            clock.now(),
            dump(reply.message),
            request=request,
            usage=reply.usage,
            seconds=round(seconds, 3),
            finish=reply.finish,
            fault=find_fault(reply.message, reply.finish, choice, thinks_first=model.thinks_first),
            fallback=model.key != self.models[0].key,
            request_id=reply.request_id,
            prices=model.prices.get(model.name) if can_be_priced(reply.usage) else None,
            own_key=model.own_key,
            thinks_first=model.thinks_first,
        )
        if step.calls or step.fault not in HARMLESS_TO_SHOW:
            return step
        if snapshot.output_schema and step.fault != "tool_choice_ignored":
            misfit = "it was cut off" if step.fault else output_fault(snapshot.output_schema, step.text)
            if not misfit:
                return replace(step, has_output=True)
            step = replace(step, fault="invalid_output", stopped_because=misfit)
        is_leak = not self.is_checked_later and leaked_tool_call(step.text, snapshot.tool_names)
        return replace(step, fault="leaked_tool_call") if is_leak else step
