"""Gets one step: tries an agent's models in turn, and sends less if one refuses the request."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field

from ninefold.agents.agent import Model
from ninefold.agents.output_schema import output_fault
from ninefold.domain.cost import can_be_priced
from ninefold.domain.entries import Step, StepRequest
from ninefold.domain.jsontext import dump
from ninefold.domain.messages import began_by_thinking, calls_of
from ninefold.domain.state import ConversationState
from ninefold.engine.attachments import AttachmentLoader
from ninefold.engine.feed import StepText
from ninefold.loop.replies import find_fault, is_all_thinking
from ninefold.prompt.builder import RequestBuilder, StepSpec
from ninefold.prompt.trimming import Cut, cuts_to_try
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
        own, faults = self.models[0], list[ProviderFault]()
        models = sorted(self.models, key=lambda each: each.key != start_with)
        for model in models:
            if faults:
                code = faults[0].code
                self.logger.warning("provider_fallback", provider=model.key[0], model=model.name, code=code)
            try:
                return await self._ask(model, is_last=model is models[-1])
            except ProviderFault as fault:
                if fault.code == "filtered_reply":
                    raise  # Asking another model would get round the guardrail.
                faults.insert(0 if model is own else len(faults), fault.with_traceback(None))
                if model is own and fault.is_rejection:
                    break
        if len(faults) > 1:
            faults[0].detail += f" Its fallbacks ended in {', '.join(each.code for each in faults[1:])}."
        raise faults.pop(0)  # Left in the list, its traceback would keep the request in memory.

    async def _ask(self, model: Model, *, is_last: bool) -> Step:
        state, cut = self.state, Cut(self.state.trims.get(model.key, 0))
        cuts: Iterator[Cut] = iter(())
        first_code, began = None, time.monotonic()
        if self.sink:
            has_shown_it = state.last_step is not None and began_by_thinking(state.last_step.message)
            self.sink.begin(thinks_first=model.thinks_first or has_shown_it)
        while True:
            try:
                request, reply = await self._send(model, cut, is_last=is_last)
            except ProviderFault as fault:
                if first_code is None:
                    first_code, cuts = fault.code, cuts_to_try(state, cut.trim, fault.code)
                # A block or a crash in the middle of the search is no reason to leave more out.
                is_same_kind = fault.code == first_code or (
                    fault.is_rejection and fault.code != "filtered_reply"
                )
                if not (fault.may_be_about_messages and is_same_kind and (shorter := next(cuts, None))):
                    raise
                cut = shorter
                continue
            step = self._step(model, request, reply, time.monotonic() - began)
            if cut.is_probe:
                self.unused.append(step)
                raise blocked("It blocked the last message, and took the request without it.")
            if self.sink and not model.thinks_first and began_by_thinking(reply.message):
                self.logger.warning("thinking_not_announced", model=model.name, detail=SET_THINKS_FIRST)
            return step

    async def _send(self, model: Model, cut: Cut, *, is_last: bool) -> tuple[StepRequest, Reply]:
        provider, sink = model.provider, None if cut.is_probe else self.sink
        body, request = self.builder.build(
            self.state, self.spec, provider.recipient, model.name, cut, settings=model.settings
        )
        label, loader = model.label or model.name, self.attachments if self.state.attached else None
        async with loader.filled(body, self.state) if loader else nullcontext(body) as whole:
            return request, await provider.complete(whole, label, self.logger, sink, is_patient=is_last)

    def _step(self, model: Model, request: StepRequest, reply: Reply, seconds: float) -> Step:
        spec, has_output = self.spec, False
        fault = find_fault(reply.message, reply.finish, spec.tool_choice, spec.snapshot.tool_names)
        if (schema := spec.snapshot.output_schema) and not fault and not calls_of(reply.message):
            has_output = output_fault(schema, reply.message) is None
            fault = None if has_output else "invalid_output"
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
            is_all_thinking=model.thinks_first and is_all_thinking(reply.message, reply.finish),
            has_output=has_output,
        )
