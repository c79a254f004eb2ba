"""Compares a call with a conversation's earlier ones, which may have run before the tool was changed.

A deploy can add, remove or rename a parameter, change a default, or rename the tool. So a fingerprint of that
day is not enough. Two calls are the same if any of these holds:

1. Their fingerprints are equal, or the model sent the same arguments.
2. The earlier call, as the tool received it or as the model sent it, gives this fingerprint today.
3. One of those two forms does not validate today, and is like this call (see `likeness.py`).

A write is also compared by just the arguments that count (see `tools/sameness.py`), in the same ways.
"""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from ninefold.domain.entries import CallResult, ImportedResult, Ran, Step
from ninefold.domain.jsontext import Json, dump
from ninefold.domain.messages import is_usable_id, plain_text
from ninefold.domain.runs import FinishedCall
from ninefold.domain.state import ConversationState
from ninefold.engine.calls.likeness import are_alike, differ_only_in_spelling
from ninefold.loop.repeats import Repetition
from ninefold.tools.definition import Arguments, Tool
from ninefold.tools.meanings import is_identifier
from ninefold.tools.results import Result, failure, imported_ran


@dataclass
class EarlierCalls:
    """Reads earlier calls by today's tools. It keeps what it has validated, since that is the slow part."""

    tools: dict[str, Tool]  # The agent's, today.
    snapshot: str  # The id of today's.
    _forms: dict[tuple[int, str], list[tuple[Json, Arguments | None]]] = field(default_factory=dict)

    def is_fresh(self, earlier: FinishedCall, tool: Tool) -> bool:
        """Was it run since this tool was loaded, with the same definitions? Its fingerprint then holds.

        A step records only the definitions of its own replica. During a deploy, another may run its calls.
        """
        step = earlier.reply
        return (
            isinstance(step, Step)
            and not earlier.changed_hands
            and step.at > tool.loaded_at
            and step.request.snapshot == self.snapshot
            and earlier.result.fingerprint is not None
        )

    def writes_of_missing_tools(self, state: ConversationState) -> dict[str, str]:
        """The tools that wrote here and that the agent no longer has, each with a snapshot of its time."""
        found = {}
        for write in state.writes:
            if write.tool not in self.tools:
                # An imported write has no snapshot of its own. The nearest is that of the first step.
                step = next(each for each in chain([write.reply], state.log) if isinstance(each, Step))
                found[write.tool] = step.request.snapshot
        return found

    def forms(self, earlier: FinishedCall, tool: Tool) -> list[tuple[Json, Arguments | None]]:
        """An earlier call's arguments as received and as sent, each as it validates today, or with None."""
        if (known := self._forms.get((earlier.result.seq, tool.name))) is None:
            known = [(each, validated(tool, each)) for each in earlier.forms]
            self._forms[earlier.result.seq, tool.name] = known
        return known


@dataclass(frozen=True)
class NewCall:
    calls: EarlierCalls
    tool: Tool
    names: set[str]  # The tool's name, and those that it may have had before a deploy.
    sent: Json
    arguments: Arguments

    def ran(self, earlier: FinishedCall) -> Ran | None:
        result = earlier.result
        if isinstance(result, ImportedResult):
            name = earlier.tool
            tool = self.tool if name in self.names else self.calls.tools.get(name)
            if tool is None or tool.is_read:
                return None
            return imported_ran(plain_text(result.message.get("content")), clean_errors=tool.has_clean_errors)
        if result.ran == "failed" and result.outcome == "remote_error" and result.tool in self.names:
            # Older releases stored every MCP error as clean.
            return "failed" if self.tool.has_clean_errors else "yes"
        return result.ran

    def is_same_call(self, earlier: FinishedCall) -> bool:
        if earlier.result.fingerprint == self.arguments.fingerprint:
            return True
        if earlier.tool not in self.names:
            return False
        is_fresh = self.calls.is_fresh(earlier, self.tool)
        may_agree = self.arguments.same_by and not (is_fresh and self._lacks_an_id(earlier))
        if may_agree and self._agrees_on_same_by(earlier):
            return True
        if is_fresh and not self.tool.is_remote and self._lacks_a_word(earlier.reply.body):
            return False
        sent = earlier.call.arguments
        if sent == self.sent and dump(sent) == dump(self.sent):
            return True
        if self.tool.is_remote and sent is not None and differ_only_in_spelling(sent, self.sent):
            return True
        return not is_fresh and self._is_same_today(earlier)

    @cached_property
    def _words(self) -> list[str]:
        texts = (value for value in self.sent.values() if isinstance(value, str))
        return re.findall("[A-Za-z0-9]+", " ".join(texts))

    def _lacks_a_word(self, body: str) -> bool:
        """Then it holds other arguments, and need not be parsed. Only an escape can hide a letter in JSON."""
        return "\\u" not in body and any(word not in body for word in self._words)

    @cached_property
    def _ids(self) -> list[str]:
        values = (self.arguments.shown.get(path) for path in self.tool.sameness.paths if is_identifier(path))
        return re.findall("[a-z0-9]+", " ".join(each for each in values if isinstance(each, str)).lower())

    def _lacks_an_id(self, earlier: FinishedCall) -> bool:
        """Then the tool was given another target, and that call need not be validated again."""
        given = earlier.start and earlier.start.arguments
        text = str(given).lower()
        return bool(given) and any(each not in text for each in self._ids)

    def _is_same_today(self, earlier: FinishedCall) -> bool:
        forms = self.calls.forms(earlier, self.tool)
        today = {valid.fingerprint for _, valid in forms if valid}
        has_changed = earlier.result.fingerprint not in today
        return self.arguments.fingerprint in today or (
            has_changed and any(are_alike(form, self.sent) for form, valid in forms if not valid)
        )

    def _agrees_on_same_by(self, earlier: FinishedCall) -> bool:
        forms = self.calls.forms(earlier, self.tool)
        if today := {valid.same_by for _, valid in forms if valid}:
            return self.arguments.same_by in today
        chosen = self.tool.sameness.chosen
        if self.tool.options.same_by:  # Its paths may not be those of the earlier call.
            return any(are_alike(form, chosen(self.arguments.shown)) for form, _ in forms)
        return any(are_alike(chosen(form), chosen(self.sent)) for form, _ in forms)


def repeated_call(repetition: Repetition, tool: Tool, refused: Collection[int]) -> Result:
    """Tells the model which call this one repeats, and what stands now."""
    earlier, later = repetition.earlier, repetition.later_writes
    own = [each for each in later if each.tool == earlier.tool]
    said = _excerpt(earlier.result, refused)
    if earlier.tool not in (*tool.names, tool.source_name):
        message = (
            f"Not run, so nothing has changed: it may repeat {_call_name(earlier)}, to "
            f"{earlier.tool}, which may be this tool's old name. If that call did something "
            f"else, say that staff must do this. Its result: {said}"
        )
    elif own:
        message = (
            f"Not run, so nothing has changed: it repeats {_call_name(earlier)}, and may not run twice. "
            f"The later {_call_name(own[0])} stands. Its result: {_excerpt(own[0].result, refused)}"
        )
    elif later:
        message = (
            f"Not run: the same as {_call_name(earlier)}, whose result was: {said} "
            f"The later {_call_name(later[0])}, to {later[0].tool}, stands."
        )
    else:
        message = f"Not run: the same as {_call_name(earlier)}. Answer from its result: {said}"
    return failure("repeated_call", message)


def _excerpt(result: CallResult | ImportedResult, refused: Collection[int]) -> str:
    if isinstance(result, CallResult) and result.ran == "unknown":
        return "It has been confirmed that it took effect."  # Until then, an earlier guard blocks the tool.
    if result.seq in refused:
        return f"It cannot be shown. The outcome was: {result.outcome or 'not recorded'}."
    said = result.message.get("content")
    return (said if isinstance(said, str) else dump(said))[:200]


def validated(tool: Tool, arguments: Json) -> Arguments | None:
    with contextlib.suppress(Exception):
        # Without its patterns, or a long history would take their time limit once for each call.
        return tool.check(arguments, with_patterns=False)
    return None


def _call_name(earlier: FinishedCall) -> str:
    call_id = earlier.result.message.get("tool_call_id")
    return f"call {call_id}" if is_usable_id(call_id) else "call (which has no id)"
