import copy
from dataclasses import FrozenInstanceError, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ninefold.domain.entries import ImportedReply, ImportedResult
from ninefold.domain.state import ConversationState, IllegalEntry, apply, fold
from ninefold.features.desk.standing import agent_must_answer
from tests.support.entries import (
    TURN,
    asked,
    call_started,
    decided,
    ended,
    handed_off,
    log,
    recovered,
    released,
    result,
    said,
    staff_said,
    started,
    state_of,
    step,
)

CALLING = (*TURN, step(2))
WAITING = (*CALLING, asked())
DONE = (*TURN, step(), ended())


@pytest.mark.parametrize(
    ("entries", "status"),
    [
        (TURN, "running"),
        ((*CALLING, call_started(), recovered()), "running"),
        (WAITING, "awaiting_approval"),
        ((*WAITING, said()), "awaiting_approval"),
        ((*WAITING, recovered()), "awaiting_approval"),
        ((*WAITING, decided(3)), "running"),
        ((*WAITING, decided(3, approve=False)), "running"),
        ((*WAITING, decided(3), asked()), "awaiting_approval"),
        ((*WAITING, result(0, "cancelled")), "running"),
        (DONE, "completed"),
        ((*DONE, said()), "completed"),
        ((*TURN, ended("failed"), said()), "failed"),
        ((*TURN, ended("cancelled")), "cancelled"),
        ((*DONE, started()), "running"),
    ],
)
def test_the_status_after_each_log(entries, status):
    assert state_of(*entries).run.status == status


@pytest.mark.parametrize(
    ("before", "entry", "reason"),
    [
        ((), step(), "no run is active"),
        (DONE, step(), "no run is active"),
        (DONE, ended(), "no run is active"),
        (TURN, started(), "the last run is running"),
        (WAITING, started(), "the last run is awaiting_approval"),
        (TURN, call_started(), "no step"),
        (TURN, result(), "no step"),
        (CALLING, result(1), "position 0"),
        ((*CALLING, result(0)), result(0), "position 1"),
        (WAITING, call_started(), "waiting for approval"),
        (WAITING, step(), "waiting for approval"),
        (WAITING, asked(), "waiting for approval"),
        (WAITING, ended(), "waiting for approval"),
        (WAITING, decided(2), "not open"),
        ((*WAITING, decided(3)), decided(3), "not open"),
        (CALLING, ImportedResult(0, 0, "{}", position=0), "no imported reply"),
        ((*DONE, handed_off()), started(), "staff have"),
        ((*DONE, handed_off()), handed_off(), "staff have"),
        ((*TURN, handed_off()), step(), "staff have"),
        ((*CALLING, handed_off()), call_started(), "staff have"),
        (DONE, staff_said(), "the agent has"),
        ((*DONE, handed_off(), released()), released(), "the agent has"),
    ],
)
def test_an_entry_that_cannot_follow_is_refused(before, entry, reason):
    with pytest.raises(IllegalEntry, match=reason):
        state_of(*before, entry)


@pytest.mark.parametrize("seq", [1, 3])
def test_an_entry_must_have_the_next_seq(seq):
    with pytest.raises(IllegalEntry, match="the log has 2 entries"):
        apply(state_of(*TURN), replace(step(), seq=seq))


@pytest.mark.parametrize(
    ("entries", "needs_run"),
    [
        ((*DONE, handed_off()), False),
        ((*DONE, handed_off(), said()), True),
        ((*DONE, handed_off(), said(), staff_said()), False),
        ((*DONE, handed_off(), staff_said(), said()), True),
        ((*DONE, handed_off(stops_run=True)), False),  # It had just completed.
        ((*TURN, ended("cancelled"), handed_off(stops_run=True)), True),
        ((*TURN, ended("cancelled"), handed_off(stops_run=True), staff_said()), False),
        ((*TURN, handed_off(), ended("failed")), False),
    ],
)
def test_whether_a_release_leaves_the_agent_something_to_answer(entries, needs_run):
    for state in (state_of(*entries), state_of(*entries, released())):
        assert agent_must_answer(state, closes=True) == needs_run


def test_an_entry_cannot_be_changed():
    with pytest.raises(FrozenInstanceError):
        result().outcome = "denied"


def test_what_holds_from_one_turn_to_the_next():
    first = [*TURN, step(2, trim=1, refused=(1,)), result(0, group="billing", effect="read")]
    first += [result(1, effect="write"), ended("failed", refused=(7, 8))]
    state = state_of(*first, started(send_again=(8,)), said(), said())
    assert (state.group, state.trims, state.refused) == ("billing", {("mistral", "small"): 1}, {1, 7})
    assert ([each.result.seq for each in state.writes], state.turn_start) == ([4], 7)


def test_what_was_remembered_gives_way_to_the_context_that_a_run_starts_with():
    first = [started(context={"plan": "gold"}), said(), step(1), result(remembered={"plan": "free", "id": 7})]
    assert state_of(*first).run.context == {"plan": "gold", "id": 7}
    assert state_of(*first, ended(), started(context={"id": 8})).run.context == {"plan": "free", "id": 8}


def test_time_spent_waiting_for_a_person_or_an_owner_is_not_work():
    run = state_of(*WAITING, decided(3), call_started(), recovered(), recovered(crashed=False), result()).run
    assert (run.seconds_worked, run.crashes) == (5, 1)


def test_tokens_are_counted_once_though_a_run_waits_in_between():
    run = state_of(*TURN, step(1, tokens=10), asked(), decided(3), result(), step(tokens=5)).run
    assert (run.usage.prompt_tokens, [each.usage.prompt_tokens for each in run.uncounted_steps]) == (15, [5])


KINDS = [started(), said(), step(), step(2), call_started(), result(0, remembered={"id": 7}), result(1)]
KINDS += [asked(), "decision", recovered(), ended(), ended("failed", refused=(1,)), ImportedReply(0, 0, "{}")]
KINDS += [handed_off(), staff_said(), released(), released()]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(KINDS), min_size=10, max_size=40))
def test_whatever_is_offered_the_state_is_the_fold_of_what_was_taken(offered):
    state = ConversationState()
    for entry in offered:
        if entry == "decision":
            entry = decided(max(state.approvals, default=0))
        before, twin = copy.deepcopy(state), state.copy()
        try:
            apply(state, replace(entry, seq=state.head, at=float(state.head)))
        except IllegalEntry:
            assert state == before
        assert twin == before, "a copy changed with its original"
        assert all(run in state.runs for run in before.runs if run.ending), "an ended run changed"
        assert all(run.ending for run in state.runs[:-1]), "two runs are active"
    assert state == fold(log(*state.log))
