"""Gets one step: tries an agent's models in turn, and sends less if one refuses the request."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from ninefold.agents.agent import Model
from ninefold.agents.output_schema import output_fault
from ninefold.domain.cost import can_be_priced
from ninefold.domain.entries import Step, StepRequest
from ninefold.domain.jsontext import dump
from ninefold.domain.messages import began_by_thinking, calls_of, spoken_text
from ninefold.domain.state import ConversationState
from ninefold.engine.attachments import AttachmentLoader
from ninefold.engine.feed import StepText
from ninefold.loop.replies import find_fault
from ninefold.prompt.builder import RequestBuilder, StepSpec
from ninefold.prompt.trimming import Cut, cuts_to_try, without_hazards
from ninefold.providers.faults import ProviderFault, blocked
from ninefold.providers.reply import Reply
from ninefold.telemetry.logs import Logger

SET_THINKS_FIRST = (
    "It thinks with no opening tag. Set thinks_first = true, or streams show its thinking to users."
)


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

    async def make(self, start_with: tuple[str, str] | None = None) -> Step:
        """The state's next entry, not yet applied. If every model fails, raises the first one's fault."""
        own, faults, last_code = self.models[0], list[ProviderFault](), None
        models = sorted(self.models, key=lambda each: each.key != start_with)
        tries = deque((model, model is models[-1]) for model in models)
        while tries:
            model, is_patient = tries.popleft()
            if last_code:
                self.logger.warning(
                    "provider_fallback", provider=model.key[0], model=model.name, code=last_code
                )
            try:
                return await self._ask(model, is_patient=is_patient)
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

    async def _ask(self, model: Model, *, is_patient: bool) -> Step:
        state, cut = self.state, Cut(self.state.trim_for(model.key))
        cuts: Iterator[Cut] = iter(())
        first_code, began = None, time.monotonic()
        if not model.thinks_first and self._has_thought_first(model):
            model = replace(model, thinks_first=True)
        if self.sink:
            self.sink.begin(thinks_first=model.thinks_first)
        while True:
            try:
                request, reply = await self._send(model, cut, is_patient=is_patient)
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
            step = self._step(model, request, reply, time.monotonic() - began)
            if cut.is_probe:
                self.unused.append(step)
                raise blocked("It blocked the last message, and took the request without it.")
            if self.sink and not model.thinks_first and began_by_thinking(reply.message):
                self.logger.warning("thinking_not_announced", model=model.name, detail=SET_THINKS_FIRST)
            return step

    def _has_thought_first(self, model: Model) -> bool:
        """Once a model has done so in a conversation, it is expected to again."""
        step = self.state.last_step
        if step is None or step.request.model_key != model.key:
            return False
        return step.thinks_first or began_by_thinking(step.message)

    async def _send(self, model: Model, cut: Cut, *, is_patient: bool) -> tuple[StepRequest, Reply]:
        provider, sink = model.provider, None if cut.is_probe else self.sink
        body, request = self.builder.build(
            self.state, self.spec, provider.recipient, model.name, cut, settings=model.settings
        )
        label, loader = model.label or model.name, self.attachments if self.state.attached else None
        async with loader.filled(body, self.state) if loader else nullcontext(body) as whole:
            return request, await provider.complete(whole, label, self.logger, sink, is_patient=is_patient)

    def _step(self, model: Model, request: StepRequest, reply: Reply, seconds: float) -> Step:
        fault, has_output = self._judge(reply, thinks_first=model.thinks_first)
        return Step(
            self.state.head,
            time.time(),
            dump(reply.message),
            request=request,
            usage=reply.usage,
            seconds=round(seconds, 3),
            finish=reply.finish,
            fault=fault,
            fallback=model.key != self.models[0].key,
            request_id=reply.request_id,
            prices=model.prices.get(model.name) if can_be_priced(reply.usage) else None,
            own_key=model.own_key,
            thinks_first=model.thinks_first,
            has_output=has_output,
        )

    def _judge(self, reply: Reply, *, thinks_first: bool) -> tuple[str | None, bool]:
        """The reply's fault, and whether its text fits the agent's `output_schema`."""
        message, choice, snapshot = reply.message, self.spec.tool_choice, self.spec.snapshot
        fault = find_fault(message, reply.finish, choice, snapshot.tool_names, thinks_first=thinks_first)
        if not snapshot.output_schema or calls_of(message) or fault in ("filtered_reply", "empty_reply"):
            return fault, False
        fits = not output_fault(snapshot.output_schema, spoken_text(message, thinks_first=thinks_first))
        if fits and fault != "truncated_reply" and choice in ("auto", "none"):
            return None, True  # What looks like a leaked call is then a string inside it.
        return "invalid_output" if fault in (None, "truncated_reply") else fault, False
