"""The HTTP status of each code. Nothing below `api/` knows one."""

from ninefold.errors import ErrorCode

_REQUEST_ERRORS: dict[int, tuple[ErrorCode, ...]] = {
    401: ("unauthorized",),
    403: ("forbidden", "agent_not_allowed"),
    404: ("not_found", "unknown_agent", "admin_off", "tokens_off", "encryption_off"),
    408: ("body_timeout",),
    409: (
        "already_decided",
        "already_resolved",
        "approval_expired",
        "approval_withdrawn",
        "conversation_busy",
        "not_editable",
        "not_erasable",
        "nothing_to_resume",
        "request_in_progress",
        "run_ended",
        "with_staff",
        "unread_messages",
    ),
    410: ("conversation_erased",),
    413: ("body_too_large", "conversation_too_large", "user_storage_full"),
    422: (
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
    ),
    429: ("queue_full", "quota_exceeded", "too_many_requests"),
    503: ("database_unavailable", "draining", "not_started", "overloaded"),
}
_RUN_FAILURES = {
    422: ("context_overflow", "missing_context"),
    500: ("agent_removed", "crash_loop", "internal_error", "step_limit", "token_limit", "tool_aborted"),
    502: (
        "empty_reply",
        "filtered_reply",
        "invalid_output",
        "leaked_tool_call",
        "provider_auth",
        "provider_error",
        "provider_rejected",
        "tool_choice_ignored",
        "truncated_reply",
    ),
    503: ("provider_rate_limited", "provider_unavailable"),
    504: ("deadline_exceeded",),
}

STATUS_OF: dict[str, int] = {
    code: status
    for table in (_REQUEST_ERRORS, _RUN_FAILURES)
    for status, codes in table.items()
    for code in codes
}
