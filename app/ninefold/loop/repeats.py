"""The repeat guard: may a call run, given the same call earlier in the conversation?

A result's `ran` fact says what the call amounts to:

    "yes"      it ran, and `repeat` decides
    "failed"   it was denied, or failed without effect: not again in this turn, unless things have changed
    "unknown"  like "yes", unless staff have found that it did not happen
    absent     it never started, and forbids nothing
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Protocol

from ninefold.transcript.entries import Entry, Log

Repeat = Literal["never", "next_turn", "always"]
Ran = Literal["yes", "failed", "unknown"]


class Comparison(Protocol):
    """Holds earlier results against the call that is about to run."""

    def ran(self, result: Entry) -> Ran | None: ...

    def is_same_call(self, result: Entry) -> bool: ...


@dataclass(frozen=True)
class Repetition:
    earlier: Entry  # the result of the same call
    later_writes: list[Entry]  # the results of the writes that took effect after it, newest first


def find_repetition(
    log: Log, comparison: Comparison, repeat: Repeat, *, is_read: bool, freed: Collection[str] = ()
) -> Repetition | None:
    """What forbids this call, if anything. `freed` holds the keys of writes that did not happen."""
    if repeat == "always":
        return None
    is_stale = other_succeeded = False
    later_writes = []
    for entry in reversed(log):
        is_stale = is_stale or entry.kind == "user"
        if is_stale and repeat == "next_turn":
            return None
        if entry.kind != "tool" or not (ran := comparison.ran(entry)) or entry.facts.get("key") in freed:
            continue
        outcome, is_write = entry.facts.get("outcome", "ok"), entry.facts.get("effect") != "read"
        if not comparison.is_same_call(entry):
            is_stale = is_stale or (is_read and is_write and outcome != "denied")
            other_succeeded = other_succeeded or outcome == "ok"
            if is_write and ran != "failed":
                later_writes.append(entry)
            continue
        # Another call may have signed the customer in, or mended what this one failed on.
        may_work_now = other_succeeded and (outcome == "forbidden" or (is_read and outcome != "denied"))
        if ran != "failed" or not (is_stale or may_work_now):
            return Repetition(entry, later_writes)
    return None
