"""Proves a model with a two-step tool exchange, built and sent exactly as a run's would be."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from ninefold.agents.agent import Model
from ninefold.agents.config import AgentConfig, is_alias
from ninefold.loop.endings import FAILURES
from ninefold.loop.replies import find_fault
from ninefold.provider import sdk
from ninefold.provider.faults import ProviderFault
from ninefold.runs.asking import Question, Requests
from ninefold.telemetry.logs import Logger
from ninefold.transcript.entries import Entry, Log
from ninefold.transcript.jsontext import dump
from ninefold.transcript.messages import result_message, spoken_text
from ninefold.transcript.request import Snapshot, ToolChoice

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


async def examine(model: Model, agent: AgentConfig, logger: Logger) -> AsyncIterator[Observation]:
    is_mistral = model.provider.recipient.dialect == "mistral"
    if is_alias(model.name):
        yield Observation("warning", "This name is an alias, so the model can change under you. Pin one.")
    for warning in await sdk.card_warnings(model.provider, model.name) if is_mistral else ():
        yield Observation("warning", warning)
    try:
        async for observation in _exchange(model, agent, logger):
            yield observation
    except _Failed as failure:
        yield Observation("failed", str(failure))
    except ProviderFault as fault:
        text = f"{fault.code}: {FAILURES[fault.code][1]} {fault.explanation}"
        if is_mistral and not fault.may_pass:
            works = await sdk.answers(model.provider, model.name, _QUESTION, _DEFINITION)
            text += "\n          Mistral's own SDK " + (
                "does get a first step, so look at the agent's settings and at nine_char_ids."
                if works
                else "fails too, so look at the key, the address and the model's name."
            )
        yield Observation("failed", text)


async def _exchange(model: Model, agent: AgentConfig, logger: Logger) -> AsyncIterator[Observation]:
    tools = [{"type": "function", "function": _DEFINITION}]
    snapshot = Snapshot("Answer with your tools.", agent.settings, agent.parallel_tool_calls, tools)
    log, code = Log(), str(1000 + secrets.randbelow(9000))
    requests = Requests("doctor", log)

    async def step(choice: ToolChoice) -> Entry:
        reply, facts = await requests.ask(Question(snapshot, choice, None, len(log)), [model], logger)
        if fault := find_fault(reply.message, reply.finish, choice, [_TOOL]):
            raise _Failed(f"{fault}: {FAILURES.get(fault, FAILURES['truncated_reply'])[1]}")
        return log.add("assistant", 0, dump(reply.message), **facts)

    log.add("user", 0, dump(_QUESTION))
    first = await step("required")
    for call in first.calls:
        if call.name != _TOOL or call.arguments is None:
            raise _Failed("The model called a tool that it was not offered, or its arguments were not JSON.")
        log.add("tool", 0, dump(result_message(call, dump({"code": code}))), call=call.position)
    yield Observation("ok", f"Step 1: it called the tool, with id {first.calls[0].id!r}.")
    second = await step("auto")
    if second.calls:
        raise _Failed("Step 2: it took the result, but called again instead of answering.")
    which = "a stand-in for that id" if "call_id" in second.facts.get("repairs", ()) else "that id"
    yield Observation("ok", f"Step 2: it took the result under {which}, and answered.")
    if code not in spoken_text(second.message):
        yield Observation("warning", "Its answer did not quote the tool's result.")
