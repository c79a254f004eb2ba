"""Did two replies make the same decision?"""

import contextlib
from collections.abc import Mapping

from ninefold.domain.jsontext import Json, digest
from ninefold.domain.messages import Call, calls_of, spoken_text
from ninefold.tools.definition import Tool

UNCHANGED = ("same", "both_answered")


def decision(message: Json) -> Json:
    calls = [
        {
            "id": call.id,
            "name": call.name,
            "arguments": call.raw_arguments if call.arguments is None else call.arguments,
        }
        for call in calls_of(message)
    ]
    return {"text": spoken_text(message), "calls": calls}


def compare(recorded: Json, replayed: Json, tools: Mapping[str, Tool]) -> str:
    before, after = calls_of(recorded), calls_of(replayed)
    if not before and not after:
        return "same" if spoken_text(recorded).strip() == spoken_text(replayed).strip() else "both_answered"
    if not before or not after:
        return "answered_instead" if before else "called_instead"
    if {call.name for call in before} != {call.name for call in after}:
        return "different_tool"
    meanings = [sorted(_meaning(call, tools) for call in calls) for calls in (before, after)]
    return "same" if meanings[0] == meanings[1] else "different_arguments"


def _meaning(call: Call, tools: Mapping[str, Tool]) -> str:
    """By today's schema where the call fits it, so that spelling out a default is no change."""
    if call.arguments is None:
        return digest(call.name, call.raw_arguments)
    with contextlib.suppress(Exception):
        return tools[call.name].check(call.arguments).fingerprint
    return digest(call.name, call.arguments)
