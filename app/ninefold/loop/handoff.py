"""Whether a run gives its conversation to staff."""

from collections.abc import Collection
from typing import NamedTuple

from ninefold.domain.entries import HandoffCause
from ninefold.domain.messages import TRANSFER
from ninefold.domain.runs import RunState


class Grounds(NamedTuple):
    cause: HandoffCause
    reason: str | None = None
    code: str | None = None


def asked_for_staff(run: RunState) -> Grounds | None:
    """A run ends at the step that hands off, so only its last step can have asked."""
    if run.steps and (reason := run.steps[-1].reply.handoff) is not None:
        return Grounds("rule", reason or None)
    for result in run.steps[-1].results.values() if run.steps else ():
        if result.handoff is not None:
            return Grounds("model" if result.tool == TRANSFER else "tool", result.handoff or None)
    return None


def went_wrong(run: RunState, handoff_on: Collection[str], failure: str | None = None) -> Grounds | None:
    """`failure` is the code that the run is about to fail with."""
    results = [result for step in run.steps[-1:] for result in step.results.values()]
    outcomes = [result.outcome for result in results]
    # A write that crashed keeps its own code.
    outcomes += ["outcome_unknown" for result in results if result.ran == "unknown"]
    return next((Grounds("code", code=code) for code in (failure, *outcomes) if code in handoff_on), None)
