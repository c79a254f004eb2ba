"""Every way in which a run can end."""

from collections import Counter
from dataclasses import dataclass
from typing import get_args

from ninefold.domain.entries import Cause, EndStatus
from ninefold.domain.runs import RunState

# The code of each failure, and what happened.
FAILURES = {
    "context_overflow": "The current turn alone does not fit in the model's context.",
    "missing_context": "The agent's instructions need a context key that the run does not have.",
    "step_limit": "The model was still calling tools at the step ceiling.",
    "token_limit": "The run used up its token budget.",
    "tool_aborted": "A tool met a fault that no model can route around.",
    "crash_loop": "The run lost its owner four times.",
    "agent_removed": "The run's agent is no longer in the configuration.",
    "internal_error": "The service met a fault of its own.",
    "provider_auth": "The provider refused the service's credentials.",
    "provider_rejected": "The provider refused the request.",
    "provider_error": "The provider's answer was not a usable reply.",
    "empty_reply": "The model replied with neither text nor a call.",
    "truncated_reply": "The model's reply was cut off.",
    "filtered_reply": "The provider's content filter blocked the message or stopped the reply.",
    "leaked_tool_call": "The model wrote a tool call as text, and did so again when it was told.",
    "reply_withheld": "A check stopped the model's reply, and its next one too.",
    "tool_choice_ignored": "The reply disobeyed tool_choice. Nothing was run.",
    "invalid_output": "The answer was not JSON of the agent's output_schema, even when asked for again.",
    "provider_unavailable": "The provider is unavailable.",
    "provider_rate_limited": "The provider is limiting requests.",
    "deadline_exceeded": "The run passed its deadline.",
}
ENDINGS = (("completed", ""), ("cancelled", ""), *(("failed", code) for code in FAILURES))  # status and code
CAUSES: tuple[Cause, ...] = get_args(Cause)


@dataclass(frozen=True)
class End:
    status: EndStatus
    code: str | None = None
    detail: str | None = None  # for staff: may quote the provider
    retry_after: float | None = None
    refused: tuple[int, ...] = ()  # the messages that caused it, which are not sent again
    cause: Cause | None = None  # of `step_limit`


def fail(code: str) -> End:
    return End("failed", code)


def ceiling_cause(run: RunState) -> Cause | None:
    """Why a run hit its step ceiling, if it did. `GET /stats` counts by the same rule."""
    if not run.ending or run.code != "step_limit":
        return None
    if run.ending.cause:
        return run.ending.cause
    # An ending that was stored without a cause keeps the one that was reported for it then.
    errors = Counter(
        (each.tool, each.outcome) for each in run.results if each.outcome not in ("ok", "step_limit")
    )
    is_looping = any(code == "repeated_call" or count > 1 for (_, code), count in errors.items())
    return "looping" if is_looping else "progressing"
