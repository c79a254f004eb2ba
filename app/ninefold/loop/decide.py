"""The loop. Its position is the log alone, so a fresh, resumed, approved or recovered run reads alike."""

from dataclasses import dataclass

from ninefold.loop.endings import End, fail
from ninefold.transcript.entries import Run
from ninefold.transcript.messages import Call
from ninefold.transcript.request import ToolChoice

MAX_CALLS = 32


@dataclass(frozen=True)
class Policy:
    max_steps: int = 6
    token_budget: int | None = None
    final_summary: bool = False
    parallel_tool_calls: bool = True


@dataclass(frozen=True)
class Ask:
    tool_choice: ToolChoice
    summary: bool = False


@dataclass(frozen=True)
class Act:
    """Take up these calls, in order. Each must still pass its own guards."""

    calls: list[Call]


@dataclass(frozen=True)
class Refuse:
    calls: list[Call]
    code: str
    message: str


def decide(run: Run, policy: Policy) -> Ask | Act | Refuse | End:
    """The next move. An End may leave calls open: whoever carries it out answers them."""
    steps = run.steps
    if not steps:
        return Ask(_forced_choice(run))
    step = steps[-1]
    fault = step.facts.get("fault")

    if len(steps) > policy.max_steps or (len(steps) == policy.max_steps and step.calls):
        if run.open_calls:
            return Refuse(run.open_calls, "step_limit", "Not run: no steps are left. Say what is known.")
        if policy.final_summary and len(steps) == policy.max_steps:
            return Ask("none", summary=True)
        return fail("step_limit")

    if fault == "empty_reply":
        twice = len(steps) > 1 and steps[-2].facts.get("fault") == fault
        if twice or len(steps) == policy.max_steps:
            return fail(fault)
    elif fault not in (None, "truncated_call"):
        return fail(fault)
    elif not step.calls:
        return End("completed")

    if any(result.facts.get("aborted") for result in run.following(step, "tool").values()):
        return fail("tool_aborted")
    if policy.token_budget is not None and run.tokens >= policy.token_budget:
        return fail("token_limit")
    if calls := run.open_calls:
        return _take_up(calls, policy, truncated=fault == "truncated_call")
    return Ask(_forced_choice(run))


def _take_up(calls: list[Call], policy: Policy, *, truncated: bool) -> Act | Refuse:
    if truncated:
        return Refuse(calls, "truncated_call", "Not run: your reply was cut off. Call again, more briefly.")
    most = MAX_CALLS if policy.parallel_tool_calls else 1
    if within := [call for call in calls if call.position < most]:
        return Act(within)
    return Refuse(calls, "too_many_calls", f"Not run: a step may make {most}. Call it in your next step.")


def _forced_choice(run: Run) -> ToolChoice:
    """The run's own choice holds until a step has said something; kept on, it would never let go."""
    if all(step.facts.get("fault") == "empty_reply" for step in run.steps):
        choice: ToolChoice = run.start.facts.get("tool_choice", "auto")
        return choice
    return "auto"
