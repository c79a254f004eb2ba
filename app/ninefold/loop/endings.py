"""Every way in which a run can end."""

from collections import Counter
from dataclasses import dataclass

from ninefold.transcript.entries import Run, Status

# code: (HTTP status, what happened)
FAILURES = {
    "context_overflow": (422, "The current turn alone does not fit in the model's context."),
    "step_limit": (500, "The model was still calling tools at the step ceiling."),
    "token_limit": (500, "The run used up its token budget."),
    "tool_aborted": (500, "A tool met a fault that no model can route around."),
    "crash_loop": (500, "The run lost its owner four times."),
    "agent_removed": (500, "The run's agent is no longer in the configuration."),
    "internal_error": (500, "The service met a fault of its own."),
    "provider_auth": (502, "The provider refused the service's credentials."),
    "provider_rejected": (502, "The provider refused the request."),
    "provider_error": (502, "The provider's answer was not a usable reply."),
    "empty_reply": (502, "The model replied with neither text nor a call."),
    "truncated_reply": (502, "The model's reply was cut off."),
    "filtered_reply": (502, "The provider's content filter blocked the message or stopped the reply."),
    "leaked_tool_call": (502, "The model wrote a tool call as text. Nothing was run."),
    "tool_choice_ignored": (502, "The reply disobeyed tool_choice. Nothing was run."),
    "provider_unavailable": (503, "The provider is unavailable."),
    "provider_rate_limited": (503, "The provider is limiting requests."),
    "deadline_exceeded": (504, "The run passed its deadline."),
}
CAUSES = ("looping", "progressing")


@dataclass(frozen=True)
class End:
    status: Status
    code: str | None = None
    detail: str | None = None  # for staff: may quote the provider
    retry_after: float | None = None
    refused: list[int] | None = None  # the messages that caused it, which are not sent again


def fail(code: str) -> End:
    return End("failed", code)


def ceiling_cause(run: Run) -> str | None:
    """Why a run hit its step ceiling, or None if it did not. `store/usage.py` counts by the same rule."""
    if run.ending.get("code") != "step_limit":
        return None
    errors = Counter(
        (entry.facts["tool"], entry.facts["outcome"])
        for entry in run.entries
        if entry.kind == "tool" and not entry.imported and entry.facts["outcome"] not in ("ok", "step_limit")
    )
    is_looping = any(code == "repeated_call" or count > 1 for (_, code), count in errors.items())
    return "looping" if is_looping else "progressing"
