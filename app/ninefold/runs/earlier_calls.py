"""Compares a call with a conversation's earlier ones, which may have run before the tool was changed.

A deploy can add, remove or rename a parameter, change a default, or rename the tool. So a fingerprint of that
day is not enough. Two calls are the same if any of these holds:

1. Their fingerprints are equal, or the model sent the same arguments.
2. The earlier call, as the tool received it or as the model sent it, gives this fingerprint today.
3. One of those two forms does not validate today, and is like this call (see `likeness.py`).
"""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field

from ninefold.loop.repeats import Ran, Repetition
from ninefold.runs.likeness import are_alike, differ_only_in_spelling
from ninefold.tools.definition import Arguments, Tool
from ninefold.tools.results import Result, failure, imported_ran
from ninefold.transcript.entries import Entry, Log
from ninefold.transcript.jsontext import Json, dump
from ninefold.transcript.messages import Call, is_usable_id, plain_text
from ninefold.transcript.refused import refused_messages


@dataclass
class EarlierCalls:
    """One run's view of its conversation. It remembers what it has validated, since that is the slow part."""

    log: Log
    tools: dict[str, Tool]  # the agent's, today
    snapshot: str  # the id of today's
    _forms: dict[tuple[int, str], list[tuple[Json, str | None]]] = field(default_factory=dict)

    def step_of(self, result: Entry) -> Entry:
        return next(self.log[seq] for seq in reversed(range(result.seq)) if self.log[seq].kind == "assistant")

    def call_of(self, result: Entry) -> Call:
        return self.step_of(result).calls[int(result.facts["call"])]

    def name_of(self, result: Entry) -> str:
        return str(result.facts.get("tool") or self.call_of(result).name)

    def is_fresh(self, result: Entry, tool: Tool) -> bool:
        """Was it made since this tool was loaded, with the same definitions? Its fingerprint then holds."""
        step = self.step_of(result)
        is_unchanged = step.at > tool.loaded_at and step.facts.get("snapshot") == self.snapshot
        return is_unchanged and "fingerprint" in result.facts

    def writes_of_missing_tools(self) -> dict[str, str]:
        """The tools that wrote here and that the agent no longer has, each with a snapshot of its time."""
        found, snapshot = {}, None
        for entry in self.log:
            snapshot = entry.facts.get("snapshot", snapshot)
            if entry.facts.get("effect", "read") != "read" and self.name_of(entry) not in self.tools:
                # An imported history comes before the first step.
                then = snapshot or next(step.facts["snapshot"] for step in self.log if step.is_step)
                found[self.name_of(entry)] = then
        return found

    def forms(self, result: Entry, tool: Tool) -> list[tuple[Json, str | None]]:
        """An earlier call's arguments as received and as sent, each with today's fingerprint, or None."""
        if (known := self._forms.get((result.seq, tool.name))) is None:
            given = (self._received(result), self.call_of(result).arguments)
            known = [(each, _fingerprint(tool, each)) for each in given if each is not None]
            self._forms[result.seq, tool.name] = known
        return known

    def _received(self, result: Entry) -> Json | None:
        """A write's arguments as it was given them, with the defaults of that day."""
        for entry in self.log[self.step_of(result).seq : result.seq]:
            if entry.kind == "call_started" and entry.facts["call"] == result.facts["call"]:
                return entry.facts.get("arguments")
        return None

    def refusal(self, repetition: Repetition, tool: Tool) -> Result:
        earlier, later = repetition.earlier, repetition.later_writes
        own = [each for each in later if self.name_of(each) == self.name_of(earlier)]
        if self.name_of(earlier) not in (tool.name, tool.source_name):
            message = (
                f"Not run, so nothing has changed: it may repeat {_call_name(earlier)}, to "
                f"{self.name_of(earlier)}, which may be this tool's old name. If that call did something "
                f"else, say that staff must do this. Its result: {self._excerpt(earlier)}"
            )
        elif own:
            message = (
                f"Not run, so nothing has changed: it repeats {_call_name(earlier)}, and may not run twice. "
                f"The later {_call_name(own[0])} stands. Its result: {self._excerpt(own[0])}"
            )
        elif later:
            message = (
                f"Not run: the same as {_call_name(earlier)}, whose result was: {self._excerpt(earlier)} "
                f"The later {_call_name(later[0])}, to {self.name_of(later[0])}, stands."
            )
        else:
            said = self._excerpt(earlier)
            message = f"Not run: the same as {_call_name(earlier)}. Answer from its result: {said}"
        return failure("repeated_call", message)

    def _excerpt(self, result: Entry) -> str:
        if result.facts.get("ran") == "unknown":  # or the tool would have been blocked before this guard
            return "Staff have confirmed that it took effect."
        if result.seq in refused_messages(self.log):
            return f"It cannot be shown. The outcome was: {result.facts.get('outcome', 'not recorded')}."
        said = result.message.get("content")
        return (said if isinstance(said, str) else dump(said))[:200]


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
        is_fresh = self.earlier.is_fresh(result, self.tool)
        if is_fresh and not self.tool.is_remote:
            return False
        sent = self.earlier.call_of(result).arguments
        if dump(sent) == dump(self.sent):
            return True
        if self.tool.is_remote and sent is not None and differ_only_in_spelling(sent, self.sent):
            return True
        return not is_fresh and self._is_same_today(result)

    def _is_same_today(self, result: Entry) -> bool:
        forms = self.earlier.forms(result, self.tool)
        today = {fingerprint for _, fingerprint in forms if fingerprint}
        has_changed = result.facts.get("fingerprint") not in today
        return self.arguments.fingerprint in today or (
            has_changed and any(are_alike(form, self.sent) for form, fingerprint in forms if not fingerprint)
        )


def _fingerprint(tool: Tool, arguments: Json) -> str | None:
    with contextlib.suppress(Exception):
        # Without its patterns, or a long history would take their time limit once for each call.
        return tool.check(arguments, with_patterns=False).fingerprint
    return None


def _call_name(result: Entry) -> str:
    call_id = result.message.get("tool_call_id")
    return f"call {call_id}" if is_usable_id(call_id) else "call (which has no id)"
