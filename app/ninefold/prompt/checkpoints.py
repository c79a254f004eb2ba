"""Where a checkpoint may stand, and what it holds there."""

from dataclasses import replace

from ninefold.domain.checkpoint import Checkpoint, write_records
from ninefold.domain.entries import UserMessage
from ninefold.domain.runs import Approval
from ninefold.domain.state import ConversationState
from ninefold.prompt.preface import listed_writes


def newest_place(state: ConversationState) -> int:
    """The start of the last summarised run that brought its own messages.

    The tail keeps the last step, and every approval that is pending at its start.
    """
    latest = min(state.summarised_until, state.last_step.seq if state.last_step else 0)
    starts = (
        run.start.seq
        for run in reversed(state.runs)
        if run.posted and isinstance(run.posted[0], UserMessage)
        if run.start.seq < run.posted[0].seq <= latest
    )
    aside = [each for each in state.approvals.values() if each.is_set_aside]
    return next((seq for seq in starts if not any(_is_pending_at(each, seq) for each in aside)), state.first)


def _is_pending_at(approval: Approval, seq: int) -> bool:
    closing = approval.decision or approval.withdrawal
    return approval.request.seq < seq and (closing is None or seq < closing.seq)


def checkpoint_at(state: ConversationState, seq: int) -> Checkpoint:
    """All but its size, which only the store knows."""
    then = state.before(seq)
    calls = (*state.checkpoint.calls, write_records(then.finished_calls))
    return replace(then.as_checkpoint(), writes=listed_writes(state, seq), calls=tuple(filter(None, calls)))


def is_true_to(checkpoint: Checkpoint, whole: ConversationState) -> bool:
    """Does it say what the whole log says? How its records fall into batches does not matter."""
    stored, made = (
        (replace(each, size=0, calls=()), {line for batch in each.calls for line in batch.splitlines()})
        for each in (checkpoint, checkpoint_at(whole, checkpoint.seq))
    )
    return stored == made
