"""The repeat guard: may a call run, given the same call earlier in the conversation?

A result's `ran` fact says what the call amounts to:

    "yes"      it ran, and `repeat` decides
    "failed"   it was denied, or failed without effect: not again in this turn
    "unknown"  like "yes", unless staff have found that it did not happen
    absent     it never started, and forbids nothing
"""

from collections.abc import Collection
from typing import Literal

from ninefold.transcript.entries import Entry, Log

Repeat = Literal["never", "next_turn", "always"]
Ran = Literal["yes", "failed", "unknown"]


def forbidding_result(
    log: Log, fingerprint: str, repeat: Repeat, *, is_read: bool, freed: Collection[str] = ()
) -> Entry | None:
    """The earlier result that forbids this call. `freed` holds the keys of writes that did not happen."""
    if repeat == "always":
        return None
    stale = False
    for entry in reversed(log):
        stale = stale or entry.kind == "user"
        if stale and repeat == "next_turn":
            return None
        if entry.kind != "tool" or "ran" not in entry.facts:
            continue
        facts = entry.facts
        if facts["fingerprint"] != fingerprint:
            stale = stale or (is_read and facts["effect"] != "read" and facts["outcome"] != "denied")
        elif facts.get("key") not in freed and not (stale and facts["ran"] == "failed"):
            return entry
    return None
