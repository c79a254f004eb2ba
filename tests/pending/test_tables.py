"""Every entry against every place in which an approval can be, and the loop's move after each."""

import json

import pytest

from ninefold.domain import entries
from ninefold.domain.receipts import all_receipts
from ninefold.domain.state import IllegalEntry, apply
from ninefold.features.desk.standing import agent_must_answer
from ninefold.loop.decide import CallModel, Policy, RunCalls, Wait, decide
from ninefold.loop.endings import End
from tests.support.entries import (
    REQUEST,
    TURN,
    asked,
    call_started,
    decided,
    ended,
    handed_off,
    log,
    released,
    result,
    said,
    staff_said,
    started,
    state_of,
    step,
)
from tests.support.model import call, calls

ASKED = 3  # The seq of the request.


def set_aside(seq=ASKED):
    return entries.ApprovalSetAside(0, 0, request_seq=seq, approver="staff", expires_at=9)


def withdrawn(seq=ASKED):
    return entries.ApprovalWithdrawn(0, 0, request_seq=seq)


def resumed():
    body, usage = json.dumps(calls(call("refund"))), entries.Tokens()
    first = {"idempotency_key": "k", "reply_seq": 2, "position": 0}
    return entries.ResumedCall(0, 0, body, request=REQUEST, usage=usage, seconds=0, **first)


def resuming(seq=ASKED, approve=True):
    return started(resumes=seq), resumed(), decided(seq, approve)


WAITING = (*TURN, step(1), asked())
PENDING = (*WAITING, set_aside(), result(0, "pending"), ended())
PENDING_AGAIN = (*PENDING, *resuming(), asked(), set_aside(10), result(0, "pending"), ended())
PLACES = {
    "waited for": WAITING,
    "pending": PENDING,
    "pending in a later run": (*PENDING, *TURN),
    "pending with staff": (*PENDING, handed_off(), staff_said()),
    "pending after a release": (*PENDING, handed_off(), released()),
    "withdrawn while waited for": (*WAITING, withdrawn(), result(0, "cancelled"), ended("cancelled")),
    "withdrawn while pending": (*PENDING, withdrawn()),
    "approved": (*PENDING, *resuming(), call_started(), result(), step(), ended()),
    "refused": (*PENDING, *resuming(approve=False), result(0, "denied"), step(), ended()),
}
ENDS = {
    "decide in its run": (decided(ASKED),),
    "decide in a new run": resuming(),
    "set aside": (set_aside(),),
    "withdraw": (withdrawn(),),
}
ALLOWED = {
    "waited for": {"decide in its run", "set aside", "withdraw"},
    "pending": {"decide in a new run", "withdraw"},
    "pending in a later run": {"withdraw"},
    "pending with staff": {"decide in a new run", "withdraw"},
    "pending after a release": {"decide in a new run", "withdraw"},
}


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("place", PLACES)
def test_an_approval_ends_once_and_only_in_a_way_that_its_place_allows(place, end):
    if end in ALLOWED.get(place, ()):
        state = state_of(*PLACES[place], *ENDS[end])
        assert state.is_open(state.approvals[ASKED]) == (end == "set aside")
    else:
        with pytest.raises(IllegalEntry):
            state_of(*PLACES[place], *ENDS[end])


@pytest.mark.parametrize(
    ("before", "entry"),
    [
        ((*PENDING, *TURN), resumed()),
        ((*PENDING, started(resumes=ASKED), resumed()), resumed()),
        ((*PENDING, handed_off()), started()),
        ((*PENDING, handed_off(), *resuming(), call_started(), result()), step()),
    ],
)
def test_nothing_but_the_resumed_call_gets_in_that_way(before, entry):
    state_of(*before)
    with pytest.raises(IllegalEntry):
        state_of(*before, entry)


@pytest.mark.parametrize(
    ("made", "move", "fate"),
    [
        (WAITING, Wait(), "waiting"),
        ((*WAITING, set_aside()), End("completed"), "waiting"),
        (PENDING, Wait(), "waiting"),
        ((*PENDING, *TURN), CallModel("auto"), "waiting"),
        ((*WAITING, withdrawn()), End("cancelled"), "waiting"),
        (PLACES["withdrawn while waited for"], Wait(), "not_run"),
        (PLACES["withdrawn while pending"], Wait(), "not_run"),
        ((*PENDING, *resuming()), RunCalls, "waiting"),
        ((*PENDING, *resuming(), call_started()), RunCalls, "under_way"),
        ((*PENDING, *resuming(), call_started(), result()), CallModel("auto"), "done"),
        ((*PENDING, *resuming(approve=False), result(0, "denied")), CallModel("auto"), "not_run"),
        ((*PENDING, handed_off(), *resuming()), RunCalls, "waiting"),
        ((*PENDING, handed_off(), *resuming(), call_started(), result()), End("completed"), "done"),
        ((*PENDING, *resuming(), asked()), Wait(), "waiting"),
        ((*PENDING, *resuming(), asked(), set_aside(10)), End("completed"), "waiting"),
        (
            (*PENDING_AGAIN, *resuming(10), call_started(), result()),
            CallModel("auto"),
            "done",
        ),
    ],
)
def test_the_next_move_and_the_one_receipt(made, move, fate):
    state = state_of(*made)
    found = decide(state, Policy())
    assert found == move or type(found) is move
    assert [(each.reply_seq, each.position, each.fate) for each in all_receipts(state)] == [(2, 0, fate)]


def test_a_run_that_staff_approve_leaves_the_customers_question_for_the_release():
    state = state_of(
        *PENDING, handed_off(), said(), *resuming(), call_started(), result(), ended(), released()
    )
    assert agent_must_answer(state, closes=True) and state.run.posted == []


def test_a_copy_does_not_share_an_approval_that_can_still_change():
    state = state_of(*PENDING)
    apply(state.copy(), log(*PENDING, withdrawn())[-1])
    assert state.pending[ASKED].withdrawal is None
