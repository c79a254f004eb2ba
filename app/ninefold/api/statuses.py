"""The HTTP status of each code. Nothing below `api/` knows one."""

from typing import get_args

from ninefold import errors

_REQUEST_ERRORS = {
    401: ("unauthorized",),
    403: get_args(errors.Forbidden),
    404: get_args(errors.Missing),
    408: ("body_timeout",),
    409: get_args(errors.Conflict),
    410: ("conversation_erased",),
    413: get_args(errors.TooLarge),
    422: get_args(errors.Invalid),
    429: get_args(errors.TooOften),
    503: get_args(errors.NotNow),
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
        "reply_withheld",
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
