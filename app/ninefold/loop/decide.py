"""The loop: given a run's state, the next move. The driver carries the move out, and asks again."""

from dataclasses import dataclass
from typing import assert_never

from ninefold.domain.messages import TRANSFER, Call
from ninefold.domain.runs import RunState, StepState
from ninefold.domain.state import ConversationState
from ninefold.domain.tool_choice import ToolChoice
from ninefold.loop.endings import End, fail
from ninefold.loop.handoff import asked_for_staff, went_wrong
from ninefold.loop.progress import stalled_steps

MAX_CALLS_RUN_IN_A_STEP = 32

_WROTE_SOMETHING_ELSE = (
    "Not approved, so not run: the user was asked to confirm, and wrote something else. "
    "If they still want it, call again, and the service will ask them anew."
)


@dataclass(frozen=True)
class Policy:
    max_steps: int = 30
    token_budget: int | None = None
    final_step: bool = False  # The agent's `final_summary`.
    parallel_tool_calls: bool = True
    may_transfer: bool = False
    handoff_on: frozenset[str] = frozenset()
    max_stalled_steps: int = 4


@dataclass(frozen=True)
class CallModel:
    tool_choice: ToolChoice
    # In the final step the model says what it knows. The run then ends so, even without a reply.
    past_ceiling: End | None = None
    asks_for_output: bool = False  # It is the extra step after an answer that did not fit `output_schema`.


@dataclass(frozen=True)
class RunCalls:
    """Take up these calls, in order. Each must still pass the guards."""

    calls: list[Call]


@dataclass(frozen=True)
class SkipCalls:
    """Answer these calls with an error, and do not run them."""

    calls: list[Call]
    code: str
    message: str


@dataclass(frozen=True)
class Wait:
    """There is nothing to do until a person decides or writes."""


Move = CallModel | RunCalls | SkipCalls | End | Wait


def decide(state: ConversationState, policy: Policy) -> Move:
    """An End may leave calls open. Whoever carries it out answers them."""
    match status := state.run.status:
        case "running":
            move = _without_a_decision(state.run) or _after_the_checks(state.run, policy)
            # While staff have the conversation, only a resumed call runs, and the agent says nothing.
            return End("completed") if state.handoff and isinstance(move, CallModel) else move
        case "awaiting_approval" | "completed" | "failed" | "cancelled":
            return Wait()
        case _:
            assert_never(status)


def _without_a_decision(run: RunState) -> End | SkipCalls | None:
    """A run goes no further than an approval that was set aside, withdrawn, or answered with a message."""
    if run.is_refused_by_message and run.open_calls:
        return SkipCalls(run.open_calls, "denied", _WROTE_SOMETHING_ELSE)
    if run.is_refused_by_message or (run.steps and run.steps[-1].set_aside):
        return End("completed")
    is_withdrawn = run.steps and any(each.withdrawal for each in run.steps[-1].approvals)
    return End("cancelled") if is_withdrawn else None


def _after_the_checks(run: RunState, policy: Policy) -> Move:
    """A step whose reply was withheld does not count. The run goes on as if it had not been taken, once."""
    last = run.steps[-1].reply if run.steps else None
    if last and last.handoff is not None:
        return End("completed")
    move = _next_move(run, [each for each in run.steps if not each.reply.is_withheld], policy)
    if not (last and last.is_withheld and isinstance(move, CallModel)):
        return move
    if len(run.steps) > 1 and run.steps[-2].reply.is_stopped:
        return move.past_ceiling or fail(last.fault or "reply_withheld")
    return (move.past_ceiling or fail("token_limit")) if _is_out_of_tokens(run, policy) else move


def _next_move(run: RunState, steps: list[StepState], policy: Policy) -> Move:
    if not steps:
        return CallModel(_forced_choice(run, steps))
    reply, calls = steps[-1].reply, run.open_calls
    is_aborted = any(result.aborted for result in steps[-1].results.values())

    if asked_for_staff(run) and not is_aborted:
        return End("completed")

    steps_left = _steps_left(steps, policy)
    if move := _about_the_output(run, steps, policy, steps_left):
        return move

    if steps_left < 0 or (steps_left == 0 and reply.calls):
        if calls:
            return _at_the_ceiling(calls, may_transfer=policy.may_transfer and not reply.fault)
        ending = _step_limit(steps[:-1] if steps_left == 0 else steps[:-2], policy)
        return CallModel("none", past_ceiling=ending) if policy.final_step and steps_left == 0 else ending

    if reply.fault == "empty_reply":
        twice = len(steps) > 1 and steps[-2].reply.fault == reply.fault
        if twice or steps_left == 0:
            return fail(reply.fault)
    elif reply.fault and reply.fault != "truncated_call":
        return fail(reply.fault)
    elif not reply.calls:
        return End("completed")

    if is_aborted:
        return fail("tool_aborted")
    if policy.handoff_on and went_wrong(run, policy.handoff_on):
        return End("completed")
    if _is_out_of_tokens(run, policy):
        return fail("token_limit")
    if calls:
        return _take_up(calls, policy, truncated=reply.fault == "truncated_call")
    return CallModel(_forced_choice(run, steps))


def _steps_left(steps: list[StepState], policy: Policy) -> int:
    """0 if the newest step is the run's last, and less if it is an extra one, past the ceiling."""
    before = steps[:-1]
    left = policy.max_steps - len(steps)
    if len(before) >= policy.max_stalled_steps:  # A short run is spared the comparing.
        return min(left, policy.max_stalled_steps - stalled_steps(before))
    return left


def _step_limit(before_last: list[StepState], policy: Policy) -> End:
    """A low `max_steps` can stop a loop before `max_stalled_steps` does, so half of a run is enough too."""
    stalled = stalled_steps(before_last)
    is_looping = stalled > 0 and stalled >= min(policy.max_stalled_steps, len(before_last) / 2)
    return End("failed", "step_limit", cause="looping" if is_looping else "progressing")


def _about_the_output(run: RunState, steps: list[StepState], policy: Policy, steps_left: int) -> Move | None:
    """An answer that does not fit the schema gets one more step, even at the ceiling."""
    faults = [step.reply.fault for step in steps[-2:]]
    if faults[:-1] == ["invalid_output"]:
        if faults[-1] is None:
            return End("completed")
        return fail("filtered_reply" if faults[-1] == "filtered_reply" else "invalid_output")
    if faults[-1] != "invalid_output" or steps_left < 0:
        return None
    if _is_out_of_tokens(run, policy):
        return fail("token_limit")
    return CallModel("none", asks_for_output=True)


def _at_the_ceiling(calls: list[Call], *, may_transfer: bool) -> RunCalls | SkipCalls:
    """A transfer to staff needs no further step, so it is the one call that still runs."""
    names = [call.name for call in calls]
    before = names.index(TRANSFER) if may_transfer and TRANSFER in names else len(calls)
    if not before:
        return RunCalls(calls[:1])
    return SkipCalls(calls[:before], "step_limit", "Not run: no steps are left. Say what is known.")


def _is_out_of_tokens(run: RunState, policy: Policy) -> bool:
    if policy.token_budget is None:
        return False
    usage = run.usage
    return usage.prompt_tokens + usage.completion_tokens >= policy.token_budget


def _take_up(calls: list[Call], policy: Policy, *, truncated: bool) -> RunCalls | SkipCalls:
    if truncated:
        message = "Not run: your reply was cut off. Call again, more briefly."
        return SkipCalls(calls, "truncated_call", message)
    most = MAX_CALLS_RUN_IN_A_STEP if policy.parallel_tool_calls else 1
    if within := [call for call in calls if call.position < most]:
        return RunCalls(within)
    return SkipCalls(calls, "too_many_calls", f"Not run: a step may make {most}. Call it in your next step.")


def _forced_choice(run: RunState, steps: list[StepState]) -> ToolChoice:
    """Forces `tool_choice` only until a step has said something, or the model could never answer."""
    is_first = all(step.reply.fault == "empty_reply" for step in steps)
    return run.start.tool_choice if is_first else "auto"
