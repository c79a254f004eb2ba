"""Gets one step: tries an agent's models in turn, and sends less if one refuses the request."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from ninefold.agents.agent import Model
from ninefold.domain.cost import can_be_priced
from ninefold.domain.entries import Step
from ninefold.domain.jsontext import dump
from ninefold.domain.state import ConversationState
from ninefold.loop.replies import find_fault
from ninefold.prompt.builder import RequestBuilder, StepSpec
from ninefold.prompt.trimming import Cut, cuts_to_try
from ninefold.providers.faults import ProviderFault, blocked
from ninefold.providers.protocol import TextSink
from ninefold.telemetry.logs import Logger


@dataclass
class ModelCall:
    builder: RequestBuilder
    state: ConversationState
    spec: StepSpec
    models: list[Model]  # The agent's own, and then its fallbacks.
    logger: Logger
    sink: TextSink | None = None
    unused: list[Step] = field(default_factory=list)  # It gets the replies that are paid for and not used.

    async def make(self, start_with: tuple[str, str] | None = None) -> Step:
        """The state's next entry, not yet applied. If every model fails, raises the first one's fault."""
        own, faults = self.models[0], list[ProviderFault]()
        for model in sorted(self.models, key=lambda each: each.key != start_with):
            if faults:
                self.logger.warning("provider_fallback", provider=model.key[0], model=model.name)
            try:
                return await self._ask(model)
            except ProviderFault as fault:
                if fault.code == "filtered_reply":
                    raise  # Asking another model would get round the guardrail.
                faults.insert(0 if model is own else len(faults), fault.with_traceback(None))
                if model is own and fault.is_rejection:
                    break
        if len(faults) > 1:
            faults[0].detail += f" Its fallbacks ended in {', '.join(each.code for each in faults[1:])}."
        raise faults.pop(0)  # Left in the list, its traceback would keep the request in memory.

    async def _ask(self, model: Model) -> Step:
        state, spec, cut = self.state, self.spec, Cut(self.state.trims.get(model.key, 0))
        cuts: Iterator[Cut] = iter(())
        first_code, began = None, time.monotonic()
        while True:
            body, request = self.builder.build(state, spec, model.provider.recipient, model.name, cut)
            try:
                sink = None if cut.is_probe else self.sink
                reply = await model.provider.complete(body, model.label or model.name, self.logger, sink)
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
            step = Step(
                state.head,
                time.time(),
                dump(reply.message),
                request=request,
                usage=reply.usage,
                seconds=round(time.monotonic() - began, 3),
                finish=reply.finish,
                fault=find_fault(reply.message, reply.finish, spec.tool_choice, spec.snapshot.tool_names),
                fallback=model.key != self.models[0].key,
                request_id=reply.request_id,
                prices=model.prices.get(model.name) if can_be_priced(reply.usage) else None,
                own_key=model.own_key,
            )
            if cut.is_probe:
                self.unused.append(step)
                raise blocked("It blocked the last message, and took the request without it.")
            return step
