import copy
from dataclasses import replace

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

FORCED = (started(tool_choice="required"), said())
EMPTY = step(fault="empty_reply")
ROUND = (step(1), result())
TWO_STEPS = Policy(max_steps=2)
SUMMARY = Policy(max_steps=2, final_summary=True)


def briefly(move):
    match move:
        case RunCalls(calls):
            return "run", [call.position for call in calls]
        case SkipCalls(calls, code):
            return code, [call.position for call in calls]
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
        ((*TURN, *ROUND * 6), fail("step_limit")),
    ],
)
def test_the_next_move(entries, move):
    assert briefly(decide(state_of(*entries), Policy())) == move


@pytest.mark.parametrize(
    ("policy", "entries", "move"),
    [
        (TWO_STEPS, (*ROUND, EMPTY), fail("empty_reply")),
        (SUMMARY, ROUND * 2, CallModel("none", is_past_ceiling=True)),
        (SUMMARY, (*ROUND * 2, step()), fail("step_limit")),
        (SUMMARY, (*ROUND * 2, step(1)), ("step_limit", [0])),
        (SUMMARY, ROUND * 3, fail("step_limit")),
        (Policy(parallel_tool_calls=False), (step(3),), ("run", [0])),
        (Policy(parallel_tool_calls=False), (step(3), result()), ("too_many_calls", [1, 2])),
        (Policy(token_budget=10), (step(1, tokens=9),), ("run", [0])),
        (Policy(token_budget=10), (step(1, tokens=5), result(), step(1, tokens=5)), fail("token_limit")),
        (Policy(token_budget=10), (step(tokens=99),), End("completed")),
    ],
)
def test_the_next_move_under_a_policy(policy, entries, move):
    assert briefly(decide(state_of(*TURN, *entries), policy)) == move


policies = st.builds(Policy, st.integers(1, 5), st.sampled_from([None, 25]), st.booleans(), st.booleans())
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
                assert len(steps) < policy.max_steps + policy.final_summary
                add(data.draw(st.sampled_from(REPLIES)))
            case RunCalls([first, *others]):
                assert (steps[-1].reply.fault, len(steps) < policy.max_steps) == (None, True)
                assert policy.parallel_tool_calls or (first.position, others) == (0, [])
                add(result(first.position, aborted=data.draw(st.integers(0, 40)) == 40))
            case SkipCalls([_, *_] as calls, code):
                for call in calls:
                    add(result(call.position, code))
            case _:
                pytest.fail(f"a running run got {move}")
    assert move.code in FAILURES or not (state.last_step.calls or state.last_step.fault)

    before = copy.deepcopy(state)
    assert (decide(state, policy), state) == (move, before)
    add(recovered())
    assert decide(state, policy) == move
