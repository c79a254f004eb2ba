"""Proves a model with a two-step tool exchange, built and sent exactly as a run's would be."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from ninefold.agents.agent import Model
from ninefold.agents.config import AgentConfig, is_alias
from ninefold.domain.entries import CallResult, RunStarted, Step, UserMessage
from ninefold.domain.jsontext import dump
from ninefold.domain.messages import began_by_thinking, result_message, spoken_text
from ninefold.domain.state import apply, fold
from ninefold.domain.tool_choice import ToolChoice
from ninefold.engine.run.model_call import SET_THINKS_FIRST, ModelCall
from ninefold.loop.endings import FAILURES
from ninefold.prompt.builder import RequestBuilder, StepSpec
from ninefold.prompt.snapshot import Snapshot
from ninefold.providers import sdk
from ninefold.providers.client import HttpProvider
from ninefold.providers.faults import ProviderFault
from ninefold.telemetry.logs import Logger

_TOOL = "get_locker_code"
_DEFINITION = {
    "name": _TOOL,
    "description": "Gives the code that opens a parcel's locker.",
    "parameters": {
        "type": "object",
        "properties": {"parcel_id": {"type": "string", "description": "The parcel's id"}},
        "required": ["parcel_id"],
    },
}
_QUESTION = {"role": "user", "content": "What is the locker code for parcel P17?"}


@dataclass(frozen=True)
class Observation:
    level: Literal["ok", "warning", "failed"]
    text: str


class _Failed(Exception):
    pass


async def examine(
    provider: HttpProvider, name: str, agent: AgentConfig, logger: Logger, model: Model | None = None
) -> AsyncIterator[Observation]:
    """Give `model` to send the options that the agent has for the model `name`, as a fallback may have."""
    model, is_mistral = model or Model(provider, name), sdk.can_reach(provider)
    if is_alias(name):
        yield Observation("warning", "This name is an alias, so the model can change under you. Pin one.")
    for warning in await sdk.card_warnings(provider, name) if is_mistral else ():
        yield Observation("warning", warning)
    try:
        async for observation in _exchange(model, agent, logger):
            yield observation
    except _Failed as failure:
        yield Observation("failed", str(failure))
    except ProviderFault as fault:
        text = f"{fault.code}: {FAILURES[fault.code]} {fault.explanation}"
        if is_mistral and not fault.is_retryable:
            works = await sdk.answers(provider, name, _QUESTION, _DEFINITION)
            text += "\n          Mistral's own SDK " + (
                "does get a first step, so look at the agent's settings and at nine_char_ids."
                if works
                else "fails too, so look at the key, the address and the model's name."
            )
        yield Observation("failed", text)


async def examine_embeddings(provider: HttpProvider, name: str) -> AsyncIterator[Observation]:
    try:
        [vector, _], _ = await provider.embed(["Can I return it?", "You have 30 days."], name)
        yield Observation("ok", f"It gave embeddings of {len(vector):,} numbers.")
    except ProviderFault as fault:
        yield Observation("failed", f"{fault.code}: {fault.explanation}")


async def _exchange(model: Model, agent: AgentConfig, logger: Logger) -> AsyncIterator[Observation]:
    tools = [{"type": "function", "function": _DEFINITION}]
    snapshot = Snapshot("Answer with your tools.", agent.settings, agent.parallel_tool_calls, tools)
    builder, code = RequestBuilder("doctor"), str(1000 + secrets.randbelow(9000))
    state = fold([RunStarted(0, 0, run_id="doctor"), UserMessage(1, 0, dump(_QUESTION))])

    async def step(choice: ToolChoice) -> Step:
        made = await ModelCall(builder, state, StepSpec(snapshot, choice, None), [model], logger).make()
        if made.fault:
            raise _Failed(f"{made.fault}: {FAILURES.get(made.fault, FAILURES['truncated_reply'])}")
        apply(state, made)
        return made

    first = await step("required")
    for call in first.calls:
        if call.name != _TOOL or call.arguments is None:
            raise _Failed("The model called a tool that it was not offered, or its arguments were not JSON.")
        body = dump(result_message(call, dump({"code": code})))
        apply(state, CallResult(state.head, 0, body, position=call.position, tool=_TOOL, outcome="ok"))
    yield Observation("ok", f"Step 1: it called the tool, with id {first.calls[0].id!r}.")
    second = await step("auto")
    if second.calls:
        raise _Failed("Step 2: it took the result, but called again instead of answering.")
    which = "a stand-in for that id" if "call_id" in second.request.repairs else "that id"
    yield Observation("ok", f"Step 2: it took the result under {which}, and answered.")
    if not model.thinks_first and any(began_by_thinking(each.message) for each in (first, second)):
        yield Observation("warning", SET_THINKS_FIRST)
    if code not in spoken_text(second.message):
        yield Observation("warning", "Its answer did not quote the tool's result.")
