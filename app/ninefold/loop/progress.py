"""Whether a run is getting anywhere.

A step makes progress if one of its calls succeeds, and the run had not made that call before. A call that
was answered without being run has not been made.
"""

from collections.abc import Hashable, Sequence
from typing import Any

from ninefold.domain.runs import StepState


def stalled_steps(steps: Sequence[StepState]) -> int:
    """How many of these steps come after the last one that made progress."""
    made: set[Hashable] = set()
    stalled = 0
    for step in steps:
        stalled += 1
        for position, result in step.results.items():
            if not result.ran:
                continue
            # A fingerprint is not enough: a deploy can change it, and so can a default such as the time.
            call = step.reply.calls[position]
            forms = {result.fingerprint, (call.name, _comparable(call.arguments))} - {None}
            if result.outcome == "ok" and made.isdisjoint(forms):
                stalled = 0
            made |= forms
    return stalled


def _comparable(value: Any) -> Hashable:
    """The order of fields makes no difference, nor does a null field, nor 5.0 for 5."""
    if isinstance(value, dict):
        return frozenset((name, _comparable(each)) for name, each in value.items() if each is not None)
    return tuple(map(_comparable, value)) if isinstance(value, list) else value
