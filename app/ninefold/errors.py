"""The two errors that any layer may raise: the operator's at the start, and the caller's afterwards."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

# The codes of a request's errors, by their kind. `api/statuses.py` gives each kind its HTTP status.
Forbidden = Literal["forbidden", "agent_not_allowed", "no_grant", "sign_in_failed"]
Missing = Literal["not_found", "unknown_agent", "admin_off", "tokens_off", "encryption_off", "sign_in_off"]
TooLarge = Literal[
    "article_too_large", "body_too_large", "conversation_too_large", "knowledge_full", "user_storage_full"
]
TooOften = Literal["queue_full", "quota_exceeded", "too_many_requests"]
NotNow = Literal["database_unavailable", "draining", "not_started", "overloaded", "sign_in_unavailable"]
Conflict = Literal[
    "already_decided",
    "already_resolved",
    "approval_expired",
    "approval_withdrawn",
    "article_changed",
    "assigned_to_other",
    "being_deleted",
    "channel_unreadable",
    "connection_unreadable",
    "conversation_busy",
    "external_id_taken",
    "not_editable",
    "not_erasable",
    "nothing_to_resume",
    "request_in_progress",
    "run_ended",
    "stale_view",
    "too_many_notes",
    "with_staff",
    "unread_messages",
]
Invalid = Literal[
    "agent_required",
    "body_too_deep",
    "idempotency_key_reused",
    "invalid_cursor",
    "invalid_history",
    "invalid_json",
    "invalid_request",
    "invalid_tool_choice",
    "missing_context",
    "model_not_allowed",
]
_OfTheirOwnKind = Literal["unauthorized", "body_timeout", "conversation_erased"]
ErrorCode = Literal[Forbidden, Missing, TooLarge, TooOften, NotNow, Conflict, Invalid, _OfTheirOwnKind]

_MOST_FAULTS = 20


class SetupError(Exception):
    """Settings, configuration or a tool's definition is wrong. The message names the cause."""


class RequestError(Exception):
    """A request that is not carried out. `api/` gives its code a status, and `extra` as further fields."""

    def __init__(
        self, code: ErrorCode, detail: str, *, retry_after: float | None = None, **extra: Any
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after
        self.extra = extra


def not_found(thing: str) -> RequestError:
    """The one answer for what does not exist and for what belongs to somebody else."""
    return RequestError("not_found", f"No such {thing}.")


def name_fields(errors: Iterable[Mapping[str, Any]]) -> list[str]:
    """One line for each pydantic error: the field and the fault, never the value, which may be secret."""
    lines = []
    for error in errors:
        field = ".".join(str(part)[:64] for part in error["loc"])
        fault = error["msg"].removeprefix("Value error, ")
        if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            fault = "unknown key"
        lines.append(f"{field}: {fault}" if field else fault)
    more = len(lines) - _MOST_FAULTS
    return [*lines[:_MOST_FAULTS], f"and {more} more"] if more > 0 else lines
