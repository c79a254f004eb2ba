"""The guards that a valid call must pass before anybody is asked to approve it, and before each retry.

A guard is a small function that does no I/O. It returns the call's result to stop the call, or None to let
it go on. They run in the order of `GUARDS`. What they need from the database is read first, by
`preparation.py`, and handed to them in `ValidCall`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import approval_id
from ninefold.domain.runs import FinishedCall
from ninefold.domain.state import ConversationState
from ninefold.engine.calls.earlier_calls import NewCall, repeated_call
from ninefold.loop.repeats import find_repetition
from ninefold.store.runs.write_permissions import WritePermissions
from ninefold.tools.results import Result, failure

UNREAD_MESSAGE = failure(
    "not_run", "Not run: the user wrote again first. Call again only if they still want it."
)
_NOBODY_ASKED = failure(
    "not_run",
    "Not run: the work on this request was stopped. Nothing can be changed until the user writes again.",
)


@dataclass(frozen=True)
class ValidCall:
    new: NewCall
    state: ConversationState
    conversation: Conversation
    offered: list[str]  # The tools that its step saw.
    permissions: WritePermissions | None  # They are read afresh, for a write or a `per_tenant` tool.


def unknown_tool(offered: list[str]) -> Result:
    advice = f"Use one of: {', '.join(offered)}." if offered else "Answer without tools."
    return failure("unknown_tool", f"There is no such tool. {advice}")


def _tenant_still_has_the_tool(valid: ValidCall) -> Result | None:
    if valid.permissions is None:
        return None
    tenant, tools = valid.permissions.tenant, valid.new.calls.tools
    if not tenant.has_agent(valid.conversation.agent):
        return unknown_tool([])
    if valid.new.tool.is_offered_to(tenant):
        return None
    # The service's own tools, such as the router, need no grant.
    return unknown_tool(
        [name for name in valid.offered if name not in tools or tools[name].is_offered_to(tenant)]
    )


def _no_outcome_is_unknown(valid: ValidCall) -> Result | None:
    if valid.permissions and not valid.new.tool.is_read and valid.new.names & valid.permissions.blocked:
        message = "Not run: an earlier call may have taken effect. Say that staff must check it first."
        return failure("outcome_unknown", message)
    return None


def _is_no_repeat(valid: ValidCall) -> Result | None:
    tool, freed = valid.new.tool, valid.permissions.freed if valid.permissions else ()
    repetition = find_repetition(valid.state, valid.new, tool.repeat, is_read=tool.is_read, freed=freed)
    return repeated_call(repetition, tool, valid.state.refused) if repetition else None


def _is_not_pending(valid: ValidCall) -> Result | None:
    """Whatever the tool's `repeat` says: two approvals of one request would pay it twice."""
    for seq, approval in () if valid.state.run.steps[-1].is_resumed else valid.state.pending.items():
        step, request = valid.state.step_of(approval), approval.request
        earlier = FinishedCall(step.reply, step.results[request.position], changed_hands=True)
        if request.fingerprint == valid.new.arguments.fingerprint or valid.new.is_same_call(earlier):
            its_id = approval_id(valid.conversation.id, seq)
            return failure(
                "repeated_call", f"Not run: the same request is still pending, with the id {its_id}."
            )
    return None


def _somebody_asked_for_it(valid: ValidCall) -> Result | None:
    run = valid.state.run
    is_asked_for = valid.new.tool.is_read or not run.start.reads_only or run.steps[-1].is_resumed
    return None if is_asked_for else _NOBODY_ASKED


GUARDS: tuple[Callable[[ValidCall], Result | None], ...] = (
    _tenant_still_has_the_tool,
    _no_outcome_is_unknown,
    _is_not_pending,
    _is_no_repeat,
    _somebody_asked_for_it,
)


def run_guards(valid: ValidCall) -> Result | None:
    return next(filter(None, (guard(valid) for guard in GUARDS)), None)
