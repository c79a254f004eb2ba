"""Did two replies make the same decision, and what was left out in deciding so?"""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ninefold.agents.caps import Cap
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.messages import Call, calls_of, spoken_text
from ninefold.tools.definition import Tool
from ninefold.tools.paths import value_at, without_path

UNCHANGED = ("same", "both_answered", "equivalent_reply")
REPLY = "reply"  # Among the things that were not compared. Each of the others is "TOOL.NAME".


class Comparison(NamedTuple):
    verdict: str
    not_compared: list[str]  # What differed, and did not count.


def arguments_of(call: Call) -> Any:
    """As an object, or else as they were sent."""
    return call.raw_arguments if call.arguments is None else call.arguments


def decision(message: Json) -> Json:
    calls = [
        {"id": call.id, "name": call.name, "arguments": arguments_of(call)} for call in calls_of(message)
    ]
    return {"text": spoken_text(message), "calls": calls}


def not_compared_sentences(names: Iterable[str]) -> list[str]:
    """What a rerun does not prove, given each step's `not_compared`."""
    counts, sentences = Counter(names), []
    if replies := counts.pop(REPLY, 0):
        sentences.append(
            f"The words of {replies} {'reply' if replies == 1 else 'replies'} changed, and no judge read "
            "them. A rude or false reply would pass."
        )
    sentences += [
        f"{name} changed in {count} {'step' if count == 1 else 'steps'}, and was ignored."
        for name, count in sorted(counts.items())
    ]
    return [*sentences, "No tool, rule, cap or approval ran. Each step was given the recorded results."]


class _Meaning(NamedTuple):
    counted: str  # It is equal for calls that differ only in what is ignored.
    exact: str
    fields: Json  # Each argument, by "TOOL.NAME".


@dataclass(frozen=True)
class Comparer:
    tools: Mapping[str, Tool]
    caps: Mapping[str, Mapping[str, Cap]]  # By tool.
    ignored: Collection[str] = ()  # Each is "TOOL.NAME".

    def compare(self, recorded: Json, replayed: Json) -> Comparison:
        before, after = calls_of(recorded), calls_of(replayed)
        words = [REPLY] if spoken_text(recorded).strip() != spoken_text(replayed).strip() else []
        if not before and not after:
            return Comparison("both_answered" if words else "same", words)
        if not before or not after:
            return Comparison("answered_instead" if before else "called_instead", [])
        if {call.name for call in before} != {call.name for call in after}:
            return Comparison("different_tool", [])
        old, new = (sorted(map(self._meaning, calls), key=lambda each: each[:2]) for calls in (before, after))
        if [each.exact for each in old] == [each.exact for each in new]:
            return Comparison("same", words)
        if [each.counted for each in old] != [each.counted for each in new]:
            return Comparison("different_arguments", [])
        changed = {
            name
            for was, now in zip(old, new, strict=True)
            for name in was.fields.keys() | now.fields.keys()
            if was.fields.get(name) != now.fields.get(name)
        }
        return Comparison("same", words + sorted(changed))

    def _meaning(self, call: Call) -> _Meaning:
        """By today's schema where the call fits it, so that spelling out a default is no change.

        Nothing is ignored in a call that does not fit, since the tool would refuse it.
        """
        if call.arguments is not None:
            with contextlib.suppress(Exception):
                tool = self.tools[call.name]
                arguments = tool.check(call.arguments)
                counted = self._counted(tool, arguments.shown) or arguments.fingerprint
                return _Meaning(
                    counted,
                    arguments.fingerprint,
                    dict(_fields(tool.name, tool.sameness.spelled(arguments.shown))),
                )
        as_sent = digest(call.name, arguments_of(call))
        return _Meaning(as_sent, as_sent, {})

    def _counted(self, tool: Tool, arguments: Json) -> str | None:
        """None if every argument counts. `same_by` does not hide an amount that a cap counts."""
        ignored = [each.partition(".")[2] for each in self.ignored if each.partition(".")[0] == tool.name]
        for path in ignored:
            with contextlib.suppress(LookupError):  # It may be meant for another agent's tool of this name.
                arguments = without_path(tool.parameters, arguments, path)
        if same_by := tool.options.same_by:
            amounts = [cap.amounts[tool.name] for cap in self.caps.get(tool.name, {}).values()]
            paths = [*same_by, *(each for each in amounts if isinstance(each, str))]
            arguments = {path: value_at(tool.parameters, arguments, path) for path in paths}
        return digest(tool.name, tool.sameness.spelled(arguments)) if ignored or same_by else None


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _fields(f"{name}.{key}", each)
    else:
        yield name, value
