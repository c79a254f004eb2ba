"""The repeat guard: may a call run, given the same call earlier in the conversation?

A result's `ran` says what the call amounts to:

    "yes"      it ran, and `repeat` decides
    "failed"   it was denied, or failed without effect: not again in this turn, unless things have changed
    "unknown"  like "yes", unless staff have found that it did not happen
    None       it never started, and forbids nothing
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Protocol

from ninefold.domain.entries import CallResult, Ran
from ninefold.domain.runs import FinishedCall
from ninefold.domain.state import ConversationState

Repeat = Literal["never", "next_turn", "always"]


class Comparison(Protocol):
    """Holds earlier calls against the call that is about to run."""

    def ran(self, earlier: FinishedCall) -> Ran | None: ...

    def is_same_call(self, earlier: FinishedCall) -> bool: ...


@dataclass(frozen=True)
class Repetition:
    earlier: FinishedCall  # The same call.
    later_writes: list[FinishedCall]  # The writes that took effect after it, newest first.


def find_repetition(
    state: ConversationState,
    comparison: Comparison,
    repeat: Repeat,
    *,
    is_read: bool,
    freed: Collection[str] = (),
) -> Repetition | None:
    """What forbids this call, if anything. `freed` holds the keys of writes that did not happen."""
    if repeat == "always":
        return None
    is_stale = other_succeeded = context_changed = False
    later_writes = []
    for earlier in reversed(state.finished_calls):
        result = earlier.result
        is_stale = is_stale or result.seq < state.turn_start
        if is_stale and repeat == "next_turn":
            return None
        if not (ran := comparison.ran(earlier)) or (
            isinstance(result, CallResult) and result.idempotency_key in freed
        ):
            continue
        outcome, is_write = result.outcome or "ok", result.effect != "read"
        if not comparison.is_same_call(earlier):
            context_changed = context_changed or (isinstance(result, CallResult) and bool(result.remembered))
            is_stale = is_stale or (is_read and (context_changed or (is_write and outcome != "denied")))
            other_succeeded = other_succeeded or outcome == "ok"
            if is_write and ran != "failed":
                later_writes.append(earlier)
            continue
        # Another call may have signed the customer in, or mended what this one failed on.
        may_be_mended = outcome == "forbidden" or ((is_read or context_changed) and outcome != "denied")
        if ran != "failed" or not (is_stale or (other_succeeded and may_be_mended)):
            return Repetition(earlier, later_writes)
    return None
