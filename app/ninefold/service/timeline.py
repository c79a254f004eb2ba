"""Makes a conversation's timeline: every run in detail, with times and handoffs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from ninefold.domain.conversation import Conversation
from ninefold.domain.cost import cost_of_steps
from ninefold.domain.entries import (
    Arrival,
    HandoffEnded,
    HandoffStarted,
    ImportedReply,
    ImportedResult,
    Message,
    RunStarted,
)
from ninefold.domain.jsontext import Json
from ninefold.domain.runs import NO_RUN
from ninefold.domain.state import ConversationState
from ninefold.ids import timestamp
from ninefold.service import run_details, staff_answers, views
from ninefold.store.conversations.unknown_outcomes import UnknownOutcome


def timeline(
    conversation: Conversation,
    state: ConversationState,
    queued: Sequence[Arrival],
    added: Json,
    unknown: Mapping[str, UnknownOutcome],
    private_keys: Collection[str],
) -> staff_answers.Timeline:
    handoff, changes = views.handoff_now(state, queued), _handler_changes(state, queued)
    runs = [
        staff_answers.TimelineRun(
            **vars(run_details.run_detail(conversation, run, unknown, state.spoken_after(run), private_keys)),
            ended_at=timestamp(run.ending.at) if run.ending else None,
            input_details=_input_details(run.posted),
            handler_changes=changes[run.id],
        )
        for run in state.runs
    ]
    return staff_answers.Timeline(
        **vars(views.row_now(conversation, state, queued)),
        messages_before=views.visible_messages(conversation.id, state.spoken_after(NO_RUN), for_user=False),
        runs=runs,
        queued=views.visible_messages(conversation.id, queued, for_user=False, queued=True),
        handoff=views.handoff_answer(handoff, for_user=False) if handoff else None,
        cost=cost_of_steps([step for run in state.runs for step in run.paid_steps]),
        **added,
    )


def _handler_changes(
    state: ConversationState, queued: Sequence[Arrival]
) -> Mapping[str, list[staff_answers.HandlerChange]]:
    changes: defaultdict[str, list[staff_answers.HandlerChange]] = defaultdict(list)
    run_id = ""
    for entry in (*state.log, *queued):
        if isinstance(entry, RunStarted):
            run_id = entry.run_id
        elif isinstance(entry, HandoffStarted):
            why = entry.cause, entry.code, entry.reason
            key_id, name = entry.actor or (None, None)
            changes[run_id].append(
                staff_answers.HandlerChange("staff", timestamp(entry.at), key_id, name, *why)
            )
        elif isinstance(entry, HandoffEnded):
            changes[run_id].append(staff_answers.HandlerChange("agent", timestamp(entry.at), *entry.actor))
    return changes


def _input_details(posted: Sequence[Message]) -> list[staff_answers.InputDetail]:
    """A result is paired by its call's position, because an imported history may use one id many times."""
    results, asked_at = {}, 0
    for index, entry in enumerate(posted):
        if isinstance(entry, ImportedReply):
            asked_at = index
        elif isinstance(entry, ImportedResult):
            results[asked_at, entry.position] = index
    return [
        staff_answers.InputDetail(
            timestamp(entry.at),
            [
                staff_answers.ImportedCall(
                    call.id, call.name, call.raw_arguments, results.get((index, call.position))
                )
                for call in (entry.calls if isinstance(entry, ImportedReply) else ())
            ],
        )
        for index, entry in enumerate(posted)
    ]
