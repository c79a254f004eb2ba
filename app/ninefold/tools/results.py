"""What the model is told about a call."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ninefold.domain.entries import PENDING, Ran, Source
from ninefold.domain.jsontext import Json, as_object, load, parse
from ninefold.telemetry.secrets import Redactor
from ninefold.tools.definition import Tool
from ninefold.tools.encoding import as_text, encode
from ninefold.tools.reported_errors import (
    changed_nothing,
    error_text,
    has_failed_status,
    is_error_text,
    meets,
    object_in,
    reports_failure,
)

MAX_RESULT_BYTES = 100_000
MAX_REASON_CHARACTERS = 2000
HANDED_OFF = "handed_off"
NO_ERROR = ("ok", HANDED_OFF)
NO_FAULT = (*NO_ERROR, PENDING)  # A pending call has not succeeded, but nothing has gone wrong either.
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

_CODE = re.compile(r"[\w.-]{1,64}", re.ASCII)
_redact = Redactor()


@dataclass(frozen=True)
class Result:
    outcome: str  # "ok" or an error code
    content: str
    ran: Ran | None = None
    aborted: bool = False
    recoveries: tuple[str, ...] = ()
    remembered: Json | None = None
    handoff: str | None = None  # the reason, if the call asked for staff
    # A search of articles has these. If it found any, its content is an object with a value for each.
    query: str | None = None
    sources: tuple[Source, ...] = ()

    def numbered_from(self, first: int) -> "Result":
        """A model cites an article by its key, so the searches of one run must not share a key."""
        return replace(self, content=encode(dict(enumerate(load(self.content).values(), first))))

    @property
    def error(self) -> str | None:
        return None if self.outcome in NO_FAULT else self.outcome


@dataclass(frozen=True)
class InParts:
    """What a tool returns if its text was joined from several parts, any of which may report a failure."""

    text: str
    parts: Sequence[str]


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
    return Result(HANDED_OFF, content, ran, handoff=_redact(str(reason or ""))[:MAX_REASON_CHARACTERS])


def pending(approval_id: str, withdraw_tool: str) -> Result:
    message = (
        "Not run yet: it waits for approval, and you will be given its result. Do not call it again. "
        f"If the user says to stop, cancel or change it, first call {withdraw_tool} with this id."
    )
    return Result(PENDING, encode({"status": PENDING, "id": approval_id, "message": message}))


def ended_first(*, cancelled: bool) -> Result:
    return failure(
        "cancelled" if cancelled else "not_run", "Not run: the run ended first. Call again if it is needed."
    )


def returned(value: Any, tool: Tool) -> Result:
    """The result for what a tool returned."""
    content, parts = (value.text, value.parts) if isinstance(value, InParts) else (as_text(value), ())
    is_empty = content.strip() in ("", "null", "[]", "{}")
    if tool.is_read and not tool.options.succeeds_if:  # A read's `"ok": false` may be the very answer.
        if len(content) <= MAX_RESULT_BYTES and (code := error_code(content)):
            return Result(code, content, "failed")
        return Result("ok", NOTHING_FOUND if is_empty else content, "yes")
    if not fits(content):
        return Result("ok", content, "yes")  # `within_limit` replaces it. It may be only the beginning.
    return _failure_in(content, parts, tool) or Result(
        "ok", '{"status":"ok"}' if is_empty else content, "yes"
    )


def _failure_in(content: str, parts: Sequence[str], tool: Tool) -> Result | None:
    """None for a success. If the tool has `succeeds_if`, that alone decides which it is."""
    options, objects = tool.options, [object_in(each) for each in (content, *parts)]
    verdicts = {meets(each, options.succeeds_if) for each in objects} if options.succeeds_if else set()
    if verdicts - {None} == {True}:
        return None
    if report := next(filter(reports_failure, objects), None):
        is_clean = tool.is_read or options.clean_errors or (tool.has_clean_errors and changed_nothing(report))
        return Result(_outcome(error_text(report) or ""), content, "failed" if is_clean else "yes")
    if not options.succeeds_if:
        is_error = is_error_text(content) or has_failed_status(objects[0], tool.name)
        return (
            Result("tool_error", content, "failed" if options.clean_errors else "yes") if is_error else None
        )
    is_clean = tool.is_read or (options.clean_errors and False in verdicts)
    message = "The result does not show that the call succeeded."
    message += "" if is_clean else " It may have taken effect: do not try again."
    content = encode({"error": "tool_error", "message": message, "result": content})
    return Result("tool_error", content, "failed" if is_clean else "yes")


def fits(content: str) -> bool:
    return len(content[: MAX_RESULT_BYTES + 1].encode(errors="replace")) <= MAX_RESULT_BYTES


def within_limit(result: Result) -> Result:
    if fits(result.content):
        return result
    message = (
        "The call did run, but its result is over the limit of 100 kB, and may have been an error. "
        "Ask for less; do not repeat a change."
    )
    content = failure("result_too_large", message).content
    return replace(result, outcome="result_too_large", content=content, query=None, sources=())


def error_code(content: str) -> str | None:
    """The outcome of a result that is an object with a string `error`."""
    try:
        error = as_object(parse(content)).get("error") if '"error"' in content else None
    except ValueError:
        return None
    return _outcome(error) if isinstance(error, str) and error else None


def imported_ran(content: str, *, clean_errors: bool) -> Ran | None:
    """What a result from another system amounts to. It ran, unless its error rules that out."""
    report = object_in(content)
    if not changed_nothing(report):
        return "yes"
    code = _outcome(error_text(report) or "")
    return None if clean_errors or code in CODES or code.startswith("http_") else "yes"


def imported_failed(content: str, *, is_read: bool) -> bool:
    """Does a result from another system report a failure?"""
    if is_error_text(content):
        return True
    return error_code(content) is not None if is_read else reports_failure(object_in(content))


def _outcome(code: str) -> str:
    """Outcomes reach logs, labels and end users, so a sentence given as a code is not passed on."""
    is_code = _CODE.fullmatch(code) and code not in NO_ERROR and _redact(code) == code
    return code if is_code else "tool_error"


REPEAT_IN_DOUBT = failure(
    "repeated_call",
    "Not run: the same request was made for this user a short while ago, and it is not known yet whether it "
    "took effect. Do not try again. Say that staff will check it.",
)
