"""What became of a call, in the terms that matter near money. An outcome alone does not say it.

A call that was refused because an earlier one is unknown, for example, also has `outcome_unknown`.
"""

from ninefold.domain.entries import CallResult, CallStarted, Fate
from ninefold.store.conversations.unknown_outcomes import State
from ninefold.tools.results import HANDED_OFF

_OF_UNKNOWN: dict[State, Fate] = {"unknown": "may_have_run", "happened": "done", "not_happened": "no_effect"}


def fate_of(start: CallStarted | None, result: CallResult | None, resolution: State) -> Fate:
    """`resolution` is what has since been found out, if the call was cut off."""
    if result is None:
        return "under_way" if start else "waiting"
    if result.ran == "unknown":
        return _OF_UNKNOWN[resolution]
    if result.outcome == "ok":
        return "fell_back" if "fallback" in result.recoveries else "done"
    if start is None:
        return "not_run"
    if start.effect == "read":
        return "done" if result.outcome == HANDED_OFF else "no_effect"
    return "may_have_run" if result.ran == "yes" else "no_effect"
