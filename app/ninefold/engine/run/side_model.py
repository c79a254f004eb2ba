"""Asks a model one question outside any conversation, as a judge or a simulated customer is asked."""

from dataclasses import dataclass, field, replace

from ninefold.agents.agent import Model
from ninefold.domain.entries import Step
from ninefold.domain.jsontext import Json
from ninefold.engine.run.model_call import ModelCall
from ninefold.prompt.aside import aside
from ninefold.prompt.builder import RequestBuilder, StepSpec
from ninefold.prompt.snapshot import Snapshot
from ninefold.providers.faults import ProviderFault
from ninefold.telemetry.logs import Logger
from ninefold.telemetry.secrets import Redactor


class NoAnswer(Exception):
    """The model failed, or its answer cannot be used. The message says which."""


@dataclass
class SideModel:
    model: Model
    logger: Logger
    redact: Redactor
    used: list[Step] = field(default_factory=list)  # Every reply that was paid for.

    async def ask(self, instructions: str, material: Json, settings: Json) -> str:
        state = aside(material)
        spec = StepSpec(Snapshot(instructions, settings, False, []), "none", None)
        model = replace(self.model, settings=None)
        call = ModelCall(RequestBuilder("aside"), state, spec, [model], self.logger, unused=self.used)
        try:
            step = await call.make()
        except ProviderFault as fault:
            raise NoAnswer(self.redact(f"{fault.code}: {fault.explanation}")) from None
        self.used.append(step)
        if step.fault:
            raise NoAnswer(f"its reply had the fault {step.fault}")
        return self.redact(step.text.strip())
