"""The guards that a valid call must pass before anybody is asked to approve it, and before each retry.

A guard is a small function that does no I/O. It returns the call's result to stop the call, or None to let
it go on. They run in the order of `GUARDS`. What they need from the database is read first, by
`preparation.py`, and handed to them in `ValidCall`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ninefold.domain.conversation import Conversation
from ninefold.domain.messages import Call
from ninefold.domain.state import ConversationState
from ninefold.engine.calls.earlier_calls import EarlierCalls, NewCall, repeated_call
from ninefold.loop.repeats import find_repetition
from ninefold.store.runs.write_permissions import WritePermissions
from ninefold.tools.definition import Arguments, Tool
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
    conversation: Conversation
    state: ConversationState
    call: Call
    tool: Tool
    arguments: Arguments
    offered: list[str]  # The tools that its step saw.
    names: set[str]  # The tool's name, and those that it may have had before a deploy.
    earlier: EarlierCalls
    permissions: WritePermissions | None  # They are read afresh for each write. A read has none.


def unknown_tool(offered: list[str]) -> Result:
    advice = f"Use one of: {', '.join(offered)}." if offered else "Answer without tools."
    return failure("unknown_tool", f"There is no such tool. {advice}")


def _tenant_still_has_the_tool(valid: ValidCall) -> Result | None:
    if valid.permissions is None:
        return None
    tenant = valid.permissions.tenant
    if not tenant.has_agent(valid.conversation.agent):
        return unknown_tool([])
    return (
        None
        if valid.tool.is_granted_to(tenant)
        else unknown_tool(list(filter(tenant.has_tool, valid.offered)))
    )


def _no_outcome_is_unknown(valid: ValidCall) -> Result | None:
    if valid.permissions and valid.names & valid.permissions.blocked:
        message = "Not run: an earlier call may have taken effect. Say that staff must check it first."
        return failure("outcome_unknown", message)
    return None


def _is_no_repeat(valid: ValidCall) -> Result | None:
    tool, freed = valid.tool, valid.permissions.freed if valid.permissions else ()
    new = NewCall(valid.earlier, tool, valid.names, valid.call.arguments or {}, valid.arguments)
    repetition = find_repetition(valid.state, new, tool.repeat, is_read=tool.is_read, freed=freed)
    return repeated_call(repetition, tool, valid.state.refused) if repetition else None


def _somebody_asked_for_it(valid: ValidCall) -> Result | None:
    return _NOBODY_ASKED if valid.state.run.start.reads_only and not valid.tool.is_read else None


GUARDS: tuple[Callable[[ValidCall], Result | None], ...] = (
    _tenant_still_has_the_tool,
    _no_outcome_is_unknown,
    _is_no_repeat,
    _somebody_asked_for_it,
)


def run_guards(valid: ValidCall) -> Result | None:
    return next(filter(None, (guard(valid) for guard in GUARDS)), None)
