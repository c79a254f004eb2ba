"""What became of each write, in the terms that matter near money. Customers are shown it as a receipt.

It comes from the log alone, so it is true whatever a model says. An outcome does not say it: a call that was
refused because an earlier one is unknown, for example, also has `outcome_unknown`.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ninefold.domain.entries import CallResult, CallStarted, Fate, OutcomeSettled, Resolution, ResumedCall
from ninefold.domain.runs import RunState, StepState
from ninefold.domain.state import ConversationState

Settled = Mapping[str, Resolution]  # By the write's idempotency key.

FATE_OF_UNKNOWN: dict[Resolution, Fate] = {
    "unknown": "may_have_run",
    "happened": "done",
    "not_happened": "no_effect",
}


class Receipt(NamedTuple):
    run_id: str
    reply_seq: int  # Of the step that made the call.
    position: int
    tool: str
    call_label: str | None
    fate: Fate
    result: CallResult | None = None


def fate_of(start: CallStarted | None, result: CallResult | None, resolution: Resolution) -> Fate:
    """`resolution` is what has since been found out, if the call was cut off."""
    if result is None:
        return "under_way" if start else "waiting"
    if result.ran == "unknown":
        return FATE_OF_UNKNOWN[resolution]
    if result.outcome == "ok":
        return "fell_back" if "fallback" in result.recoveries else "done"
    if start is None:
        return "not_run"
    if start.effect == "read":
        return "no_effect" if result.handoff is None else "done"
    return "may_have_run" if result.ran == "yes" else "no_effect"


def settled_fate(start: CallStarted | None, result: CallResult | None, settled: Settled) -> Fate:
    return fate_of(start, result, settled.get((result and result.idempotency_key) or "", "unknown"))


def progress_of(step: StepState, position: int) -> tuple[CallStarted | None, CallResult | None]:
    """A call's start and its result, even if a later run has them. While it is pending, it has neither."""
    step, position = step.latest(position)
    if (aside := step.set_aside) and aside.request.position == position and not aside.withdrawal:
        return None, None
    return step.starts.get(position), step.results.get(position)


def receipt_of(run: RunState, step: StepState, position: int, settled: Settled) -> Receipt | None:
    """None unless the call is a write whose arguments were valid."""
    start, result = progress_of(step, position)
    is_write = (
        (result and (result.is_refused_write or result.over_caps or result.effect not in (None, "read")))
        or (start and start.effect != "read")
        or (not start and any(not each.request.is_read for each in step.approvals_of(position)))
    )
    if not is_write:
        return None
    tool, fate = step.reply.calls[position].name, settled_fate(start, result, settled)
    reply = step.reply
    made_at = (reply.reply_seq, reply.position) if isinstance(reply, ResumedCall) else (reply.seq, position)
    return Receipt(run.id, *made_at, tool, step.call_label(position), fate, result)


def receipts_of(run: RunState, settled: Settled) -> Iterator[Receipt]:
    for step in run.steps:
        for call in step.reply.calls:
            if receipt := receipt_of(run, step, call.position, settled):
                yield receipt


def all_receipts(state: ConversationState) -> list[Receipt]:
    """One for each write, although a write that was pending is in two runs."""
    every = (each for run in state.runs for each in receipts_of(run, state.settled))
    return list({(each.reply_seq, each.position): each for each in every}.values())


def settled_receipt(entry: OutcomeSettled) -> Receipt:
    fate = FATE_OF_UNKNOWN[entry.resolution]
    return Receipt(entry.run_id, entry.reply_seq, entry.position, entry.tool, entry.call_label, fate)


def unsettled(state: ConversationState) -> dict[str, Receipt]:
    """By key, the writes that were cut off, and of which the log does not say yet whether they happened."""
    if not state.has_cut_off_write:
        return {}
    return {
        key: each
        for each in all_receipts(state)
        if each.result and (key := each.result.idempotency_key) and key not in state.settled
    }


def settlements(state: ConversationState, found_out: Settled, at: float) -> list[OutcomeSettled]:
    """The next entries of the log: one for each of its unsettled writes that has been resolved since."""
    news = [
        (key, each) for key, each in unsettled(state).items() if found_out.get(key, "unknown") != "unknown"
    ]
    return [
        OutcomeSettled(
            seq,
            at,
            idempotency_key=key,
            resolution=found_out[key],
            run_id=each.run_id,
            reply_seq=each.reply_seq,
            position=each.position,
            tool=each.tool,
            call_label=each.call_label,
        )
        for seq, (key, each) in enumerate(news, state.head)
    ]
