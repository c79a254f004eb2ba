import copy
import json
from dataclasses import replace
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ninefold.domain.state import apply
from ninefold.loop.decide import CallModel, Policy, RunCalls, SkipCalls, Wait, decide
from ninefold.loop.endings import FAILURES, End, fail
from tests.support.entries import (
    TURN,
    asked,
    call_started,
    decided,
    ended,
    recovered,
    result,
    said,
    started,
    state_of,
    step,
)
from tests.support.model import call, calls

FORCED = (started(tool_choice="required"), said())
EMPTY = step(fault="empty_reply")
UNFIT = step(fault="invalid_output")
ROUND = (step(1), result(ran="yes"))
LOOPING, PROGRESSING = (End("failed", "step_limit", cause=cause) for cause in ("looping", "progressing"))
SPELLINGS = [
    '{"a":5,"b":[{"c":1}]}',
    '{"b":[{"c":1}],"a":5}',
    '{ "a": 5.0, "b": [ {"c": 1e0} ] }',
    '{"a":5,"b":[{"c":1,"d":null}]}',
    '{"a":5,"b":[{"c":1}],"e":null}',
]
TWO_STEPS = Policy(max_steps=2)
SUMMARY = Policy(max_steps=2, final_step=True)


def calling(name, arguments=None):
    return replace(step(), body=json.dumps(calls(call(name, arguments))))


def rounds(arguments, outcome="ok", ran="yes", **fields):
    """A step and its result for each of the arguments. Text is sent as it is."""
    made = (each if isinstance(each, str) else {"number": each} for each in arguments)
    done = result(0, outcome, ran=ran, **fields)
    return tuple(chain.from_iterable((calling("refund", each), done) for each in made))


def briefly(move):
    match move:
        case RunCalls():
            return "run", [each.position for each in move.calls]
        case SkipCalls():
            return move.code, [each.position for each in move.calls]
    return move


@pytest.mark.parametrize(
    ("entries", "move"),
    [
        (TURN, CallModel("auto")),
        ((*TURN, step()), End("completed")),
        ((*TURN, step(2)), ("run", [0, 1])),
        ((*TURN, step(2), result(0)), ("run", [1])),
        ((*TURN, step(2), call_started(), recovered()), ("run", [0, 1])),
        ((*TURN, *ROUND), CallModel("auto")),
        ((*TURN, *ROUND, said()), CallModel("auto")),
        ((*TURN, step(2), result(0, aborted=True)), fail("tool_aborted")),
        ((*TURN, step(1), asked()), Wait()),
        ((*TURN, step(1), asked(), said()), Wait()),
        ((*TURN, step(1), asked(), decided(3, approve=False)), ("run", [0])),
        ((*TURN, step(), ended(), said()), Wait()),
        ((*TURN, *ROUND, ended("failed"), started()), CallModel("auto")),
        (FORCED, CallModel("required")),
        ((*FORCED, EMPTY), CallModel("required")),
        ((*FORCED, *ROUND), CallModel("auto")),
        ((*TURN, EMPTY, EMPTY), fail("empty_reply")),
        ((*TURN, EMPTY, *ROUND, EMPTY), CallModel("auto")),
        ((*TURN, step(fault="leaked_tool_call")), fail("leaked_tool_call")),
        ((*TURN, step(1, fault="tool_choice_ignored")), fail("tool_choice_ignored")),
        ((*TURN, step(2, fault="truncated_call")), ("truncated_call", [0, 1])),
        ((*TURN, step(1, fault="truncated_call"), result()), CallModel("auto")),
        ((*TURN, step(33)), ("run", list(range(32)))),
        ((*TURN, step(33), *map(result, range(32))), ("too_many_calls", [32])),
        ((*TURN, *ROUND * 5, step()), End("completed")),
        ((*TURN, *ROUND * 5, step(1)), ("step_limit", [0])),
        ((*TURN, *ROUND * 6), LOOPING),
        ((*TURN, *ROUND * 4, step(1)), ("run", [0])),
        ((*TURN, *ROUND * 5, recovered(), step(1)), ("step_limit", [0])),
        ((*TURN, *ROUND * 5, ended("failed"), started(), *ROUND, step(1)), ("run", [0])),
        ((*TURN, *ROUND * 5, EMPTY), fail("empty_reply")),
        ((*TURN, *(*ROUND, EMPTY) * 2, *ROUND, step(1)), ("step_limit", [0])),
        ((*TURN, *ROUND * 5, UNFIT), CallModel("none", asks_for_output=True)),
        ((*TURN, *ROUND * 5, UNFIT, step()), End("completed")),
        ((*TURN, *ROUND * 5, UNFIT, UNFIT), fail("invalid_output")),
        ((*TURN, *rounds(range(28)), step(1)), ("run", [0])),
        ((*TURN, *rounds(range(29)), step()), End("completed")),
        ((*TURN, *rounds(range(29)), step(1)), ("step_limit", [0])),
        ((*TURN, *rounds(range(30))), PROGRESSING),
        ((*TURN, *rounds([*range(26), 0, 0, 0, 0])), PROGRESSING),
        ((*TURN, *rounds([*range(25), 0, 0, 0, 0, 0])), LOOPING),
        ((*TURN, *rounds([1, 1, 1, 1, 2, 2, 2, 2, 3]), step(1)), ("run", [0])),
        ((*TURN, *rounds([1, 2] * 3), step(1)), ("step_limit", [0])),
        ((*TURN, *rounds(range(4), "not_found", "failed"), step(1)), ("step_limit", [0])),
        ((*TURN, *rounds([1], "busy", "failed"), *rounds([1] * 3), step(1)), ("step_limit", [0])),
        ((*TURN, *rounds([1] * 3, "too_many_calls", None), *rounds([1]), step(1)), ("run", [0])),
        ((*TURN, *rounds(range(5), fingerprint="same"), step(1)), ("step_limit", [0])),
        ((*TURN, *rounds(SPELLINGS), step(1)), ("step_limit", [0])),
    ],
)
def test_the_next_move(entries, move):
    assert briefly(decide(state_of(*entries), Policy())) == move


@pytest.mark.parametrize(
    ("policy", "entries", "move"),
    [
        (TWO_STEPS, (*ROUND, EMPTY), fail("empty_reply")),
        (SUMMARY, ROUND * 2, CallModel("none", past_ceiling=PROGRESSING)),
        (SUMMARY, (*ROUND * 2, step()), PROGRESSING),
        (SUMMARY, (*ROUND * 2, step(1)), ("step_limit", [0])),
        (SUMMARY, ROUND * 3, PROGRESSING),
        (Policy(max_steps=1), ROUND, PROGRESSING),
        (Policy(max_steps=3), ROUND * 3, LOOPING),
        (Policy(max_stalled_steps=1), (*ROUND * 2, step(1)), ("step_limit", [0])),
        (Policy(final_step=True), (*ROUND * 6,), CallModel("none", past_ceiling=LOOPING)),
        (Policy(final_step=True), (*ROUND * 6, step()), LOOPING),
        (Policy(final_step=True), (*ROUND * 6, UNFIT), LOOPING),
        (Policy(may_transfer=True), (*ROUND * 5, calling("transfer_to_staff")), ("run", [0])),
        (Policy(parallel_tool_calls=False), (step(3),), ("run", [0])),
        (Policy(parallel_tool_calls=False), (step(3), result()), ("too_many_calls", [1, 2])),
        (Policy(token_budget=10), (step(1, tokens=9),), ("run", [0])),
        (Policy(token_budget=10), (step(1, tokens=5), result(), step(1, tokens=5)), fail("token_limit")),
        (Policy(token_budget=10), (step(tokens=99),), End("completed")),
    ],
)
def test_the_next_move_under_a_policy(policy, entries, move):
    assert briefly(decide(state_of(*TURN, *entries), policy)) == move


policies = st.builds(
    Policy,
    st.integers(1, 8),
    st.sampled_from([None, 25]),
    st.booleans(),
    st.booleans(),
    max_stalled_steps=st.integers(1, 5),
)
REPLIES = [step(count, tokens=10) for count in (1, 3, 34, 0)]
REPLIES += [EMPTY, step(2, fault="truncated_call"), step(1, fault="tool_choice_ignored")]


@settings(max_examples=200)
@given(policies, st.data())
def test_whatever_the_model_and_the_tools_do_a_run_ends_within_its_ceiling(policy, data):
    state = state_of(*TURN)

    def add(entry):
        apply(state, replace(entry, seq=state.head))

    while not isinstance(move := decide(state, policy), End):
        steps = state.run.steps
        match move:
            case CallModel():
                assert not state.run.open_calls, "the provider would refuse a call without its result"
                assert len(steps) < policy.max_steps + policy.final_step
                add(data.draw(st.sampled_from(REPLIES)))
            case RunCalls([first, *others]):
                assert (steps[-1].reply.fault, len(steps) < policy.max_steps) == (None, True)
                assert policy.parallel_tool_calls or (first.position, others) == (0, [])
                add(result(first.position, ran="yes", aborted=data.draw(st.integers(0, 40)) == 40))
            case SkipCalls([_, *_] as skipped, code):
                for each in skipped:
                    add(result(each.position, code))
            case _:
                pytest.fail(f"a running run got {move}")
    assert move.code in FAILURES or not (state.last_step.calls or state.last_step.fault)

    before = copy.deepcopy(state)
    assert (decide(state, policy), state) == (move, before)
    add(recovered())
    assert decide(state, policy) == move


@settings(max_examples=300)
@given(st.integers(1, 20), st.integers(1, 5), st.data())
def test_a_run_goes_on_exactly_as_long_as_it_makes_progress(max_steps, max_stalled_steps, data):
    policy, state = Policy(max_steps, max_stalled_steps=max_stalled_steps), state_of(*TURN)
    made, stalled = set(), 0

    def add(entry):
        apply(state, replace(entry, seq=state.head))

    for number in range(1, max_steps + 1):
        assert decide(state, policy) == CallModel("auto")
        argument, succeeds = data.draw(st.integers(0, 12)), data.draw(st.integers(0, 4)) < 4
        reply, outcome = rounds([argument], *(("ok", "yes") if succeeds else ("not_found", "failed")))
        add(reply)
        if data.draw(st.booleans()):
            add(recovered())
        if number == max_steps or stalled == max_stalled_steps:
            break
        assert briefly(decide(state, policy)) == ("run", [0])
        add(outcome)
        stalled = 0 if succeeds and argument not in made else stalled + 1
        made.add(argument)

    assert briefly(decide(state, policy)) == ("step_limit", [0])
    add(result(0, "step_limit"))
    ending = decide(state, policy)
    assert ending in (LOOPING, PROGRESSING)
    assert stalled > 0 or ending == PROGRESSING
    assert stalled < max_stalled_steps or ending == LOOPING
