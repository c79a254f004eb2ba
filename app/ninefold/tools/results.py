"""What the model is told about a call."""

import re
from dataclasses import dataclass
from typing import Any

from ninefold.domain.entries import Ran
from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.tools.encoding import as_text, encode

MAX_RESULT_BYTES = 100_000
MAX_REASON_CHARACTERS = 2000
HANDED_OFF = "handed_off"
NO_ERROR = ("ok", HANDED_OFF)
NOTHING_FOUND = '{"result":null,"message":"Nothing was found."}'

# The codes that the service itself gives. Any other is a tool's own.
CODES = (
    "unknown_tool",
    "invalid_arguments",
    "invalid_params",
    "repeated_call",
    "truncated_call",
    "too_many_calls",
    "step_limit",
    "cancelled",
    "not_run",
    "denied",
    "forbidden",
    "service_unavailable",
    "malformed_response",
    "result_too_large",
    "outcome_unknown",
    "tool_aborted",
    "tool_failed",
    "over_cap",
    "rule_failed",
)

_MAY_HAVE_RUN = ("outcome_unknown", "tool_failed", "tool_aborted", "malformed_response", "result_too_large")
_CODE = re.compile(r"[\w.-]{1,64}", re.ASCII)


@dataclass(frozen=True)
class Result:
    outcome: str  # "ok" or an error code
    content: str
    ran: Ran | None = None
    aborted: bool = False
    recoveries: tuple[str, ...] = ()
    remembered: Json | None = None
    handoff: str | None = None  # the reason, if the call asked for staff

    @property
    def error(self) -> str | None:
        return None if self.outcome in NO_ERROR else self.outcome


def failure(code: str, message: str, ran: Ran | None = None, *, aborted: bool = False) -> Result:
    return Result(_outcome(code), encode({"error": code, "message": message}), ran, aborted)


def unknown_outcome() -> Result:
    return failure(
        "outcome_unknown",
        "The call was cut off and may have taken effect. Do not try again. Say that staff will check it.",
        "unknown",
    )


def handed_off(reason: object, ran: Ran | None = None) -> Result:
    advice = " The call may have taken effect." if ran == "yes" else ""
    content = encode({"status": HANDED_OFF, "message": f"The conversation was given to staff.{advice}"})
    return Result(HANDED_OFF, content, ran, handoff=str(reason or "")[:MAX_REASON_CHARACTERS])


def ended_first(*, cancelled: bool) -> Result:
    return failure(
        "cancelled" if cancelled else "not_run", "Not run: the run ended first. Call again if it is needed."
    )


def success(value: Any, *, is_read: bool, clean_errors: bool = True) -> Result:
    """The result for what a tool returned."""
    content = as_text(value)
    if content.strip() in ("", "null", "[]", "{}"):
        content = NOTHING_FOUND if is_read else '{"status":"ok"}'
    if len(content) <= MAX_RESULT_BYTES and (code := error_code(content)):
        return Result(code, content, "failed" if clean_errors else "yes")
    return Result("ok", content, "yes")


def fits(content: str) -> bool:
    return len(content[: MAX_RESULT_BYTES + 1].encode(errors="replace")) <= MAX_RESULT_BYTES


def within_limit(result: Result) -> Result:
    if fits(result.content):
        return result
    return failure(
        "result_too_large",
        "The call did run, but its result is over the limit of 100 kB. Ask for less; do not repeat a change.",
        result.ran,
    )


def error_code(content: str) -> str | None:
    """The outcome of a result that is an object with a string `error`."""
    try:
        error = as_object(parse(content)).get("error") if '"error"' in content else None
    except ValueError:
        return None
    return _outcome(error) if isinstance(error, str) and error else None


def imported_ran(content: str, *, clean_errors: bool) -> Ran | None:
    """What a result from another system amounts to. It ran, unless its error rules that out."""
    code = error_code(content)
    if code is None or code in _MAY_HAVE_RUN or re.fullmatch(r"http_([35]\d\d|408|499)", code):
        return "yes"
    return None if clean_errors or code in CODES or code.startswith("http_") else "yes"


def _outcome(code: str) -> str:
    """Outcomes reach logs, labels and end users, so a sentence given as a code is not passed on."""
    return code if _CODE.fullmatch(code) and code not in NO_ERROR else "tool_error"
