"""The two errors that any layer may raise: the operator's at the start, and the caller's afterwards."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

ErrorCode = Literal[
    "admin_off",
    "agent_not_allowed",
    "agent_required",
    "already_decided",
    "already_resolved",
    "approval_expired",
    "approval_withdrawn",
    "body_timeout",
    "body_too_deep",
    "body_too_large",
    "conversation_busy",
    "conversation_erased",
    "conversation_too_large",
    "database_unavailable",
    "draining",
    "encryption_off",
    "forbidden",
    "idempotency_key_reused",
    "invalid_cursor",
    "invalid_history",
    "invalid_json",
    "invalid_request",
    "invalid_tool_choice",
    "missing_context",
    "model_not_allowed",
    "not_editable",
    "not_erasable",
    "not_found",
    "not_started",
    "nothing_to_resume",
    "overloaded",
    "queue_full",
    "quota_exceeded",
    "request_in_progress",
    "run_ended",
    "tokens_off",
    "too_many_requests",
    "unauthorized",
    "unknown_agent",
    "unread_messages",
    "user_storage_full",
    "with_staff",
]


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


def name_fields(errors: Iterable[Mapping[str, Any]], most: int = 20) -> list[str]:
    """One line for each pydantic error: the field and the fault, never the value, which may be secret."""
    lines = []
    for error in errors:
        field = ".".join(str(part)[:64] for part in error["loc"])
        fault = error["msg"].removeprefix("Value error, ")
        if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            fault = "unknown key"
        lines.append(f"{field}: {fault}" if field else fault)
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most} more"]
