"""Compares a call with a conversation's earlier ones, which may have run before the tool was changed.

A deploy can add, remove or rename a parameter, change a default, or rename the tool. So a fingerprint of that
day is not enough. Two calls are the same if any of these holds:

1. Their fingerprints are equal, or the model sent the same arguments.
2. The earlier call, as the tool received it or as the model sent it, gives this fingerprint today.
3. The earlier call does not validate today, and the two differ only as far as the schema has made them.
"""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any

from ninefold.loop.repeats import Ran, Repetition
from ninefold.tools.definition import Arguments, Tool
from ninefold.tools.results import Result, failure, imported_ran
from ninefold.transcript.entries import Entry, Log
from ninefold.transcript.jsontext import Json, dump
from ninefold.transcript.messages import Call, is_usable_id, plain_text


@dataclass
class EarlierCalls:
    """One run's view of its conversation. It remembers what it has validated, since that is the slow part."""

    log: Log
    tools: dict[str, Tool]  # the agent's, today
    _fingerprints: dict[tuple[int, str], set[str]] = field(default_factory=dict)

    def step_of(self, result: Entry) -> Entry:
        return next(self.log[seq] for seq in reversed(range(result.seq)) if self.log[seq].kind == "assistant")

    def call_of(self, result: Entry) -> Call:
        return self.step_of(result).calls[int(result.facts["call"])]

    def name_of(self, result: Entry) -> str:
        return str(result.facts.get("tool") or self.call_of(result).name)

    def writes_of_missing_tools(self) -> dict[str, str]:
        """The tools that wrote here and that the agent no longer has, each with a snapshot of its time."""
        return {
            entry.facts["tool"]: self.step_of(entry).facts["snapshot"]
            for entry in self.log
            if entry.kind == "call_started"
            and entry.facts["effect"] != "read"
            and entry.facts["tool"] not in self.tools
        }

    def fingerprints(self, result: Entry, tool: Tool) -> set[str]:
        """What an earlier call means under today's definition. Empty if it no longer validates."""
        if (known := self._fingerprints.get((result.seq, tool.name))) is None:
            known = self._fingerprints[result.seq, tool.name] = set()
            for arguments in (self._received(result), self.call_of(result).arguments):
                with contextlib.suppress(Exception):
                    if arguments is not None:
                        known.add(tool.check(arguments).fingerprint)
        return known

    def _received(self, result: Entry) -> Json | None:
        """A write's arguments as it was given them, with the defaults of that day."""
        for entry in self.log[self.step_of(result).seq : result.seq]:
            if entry.kind == "call_started" and entry.facts["call"] == result.facts["call"]:
                return entry.facts.get("arguments")
        return None

    def refusal(self, repetition: Repetition) -> Result:
        earlier, later = repetition.earlier, repetition.later_writes
        own = [each for each in later if self.name_of(each) == self.name_of(earlier)]
        if own:
            message = (
                f"Not run, so nothing has changed: it repeats {_call_name(earlier)}, and may not run twice. "
                f"The later {_call_name(own[0])} stands. Its result: {_excerpt(own[0])}"
            )
        elif later:
            message = (
                f"Not run: the same as {_call_name(earlier)}, whose result was: {_excerpt(earlier)} "
                f"The later {_call_name(later[0])}, to {self.name_of(later[0])}, stands."
            )
        else:
            message = (
                f"Not run: the same as {_call_name(earlier)}. Answer from its result: {_excerpt(earlier)}"
            )
        return failure("repeated_call", message)


@dataclass(frozen=True)
class NewCall:
    earlier: EarlierCalls
    tool: Tool
    names: Collection[str]  # the tool's name, and those that it may have had before
    sent: Json
    arguments: Arguments

    def ran(self, result: Entry) -> Ran | None:
        ran: Ran | None = result.facts.get("ran")
        if result.imported:
            name = self.earlier.name_of(result)
            tool = self.tool if name in self.names else self.earlier.tools.get(name)
            if tool is None or tool.is_read:
                return None
            return imported_ran(plain_text(result.message.get("content")), clean_errors=tool.has_clean_errors)
        if (
            ran == "failed"
            and result.facts["outcome"] == "remote_error"
            and result.facts["tool"] in self.names
        ):
            # Older releases stored every MCP error as clean.
            return ran if self.tool.has_clean_errors else "yes"
        return ran

    def is_same_call(self, result: Entry) -> bool:
        if result.facts.get("fingerprint") == self.arguments.fingerprint:
            return True
        if self.earlier.name_of(result) not in self.names:
            return False
        sent = self.earlier.call_of(result).arguments
        if today := self.earlier.fingerprints(result, self.tool):
            return self.arguments.fingerprint in today or dump(sent) == dump(self.sent)
        return sent is not None and _is_alike(sent, self.sent)


def _is_alike(old: Any, new: Any) -> bool:
    """Equal, but for fields that were added, removed or renamed, and numbers that are now strings."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [value for name, value in old.items() if name not in new]
        added = [value for name, value in new.items() if name not in old]
        fewer, more = sorted((gone, added), key=len)
        return all(_is_alike(old[name], new[name]) for name in old.keys() & new.keys()) and all(
            any(_is_alike(value, other) for other in more) for value in fewer
        )
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_is_alike, old, new))
    if isinstance(old, str) != isinstance(new, str):
        with contextlib.suppress(InvalidOperation):
            return Decimal(str(old)) == Decimal(str(new))
    return bool(old == new)


def _call_name(result: Entry) -> str:
    call_id = result.message.get("tool_call_id")
    return f"call {call_id}" if is_usable_id(call_id) else "call (which has no id)"


def _excerpt(result: Entry) -> str:
    if result.facts.get("ran") == "unknown":  # or the tool would have been blocked before this guard
        return "Staff have confirmed that it took effect."
    said = result.message.get("content")
    return (said if isinstance(said, str) else dump(said))[:200]
