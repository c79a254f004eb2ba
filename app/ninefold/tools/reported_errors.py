"""Reads what a write returned: does it report a failure, and does that show that nothing changed?

A field's name is matched in any case, and with or without underscores.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ninefold.domain.jsontext import Json, as_object
from ninefold.tools.exceptions import is_doubtful_status
from ninefold.tools.meanings import edits_a_record

_FAILED = ("failed", "failure", "declined", "rejected", "denied", "error")
_FLAGS = ("success", "ok")
_CODES = ("code", "errorcode", "status", "statuscode")
_DESCRIPTIONS = (
    *("error", "message", "msg", "detail", "details", "description", "reason", "hint", "title", "type"),
    *("code", "errorcode", "errortype", "errormessage", "errordescription", "statuscode", "field", "param"),
)
_MAY_HAVE_RUN = ("outcome_unknown", "tool_failed", "tool_aborted", "malformed_response", "result_too_large")
_NO_ANSWER = re.compile(
    r"time[d ]?[ _-]?out|connection[ _-](reset|lost|closed|aborted|error)"
    r"|bad[ _-]gateway|server[ _-](error|disconnected)|(http|status|code)\W{0,3}_?5\d\d\b|^5\d\d$",
    re.IGNORECASE,
)
_ERROR_TEXT = re.compile(
    r"\W{0,3}((error|failed|failure)\W{0,2}?( \d{3})? ?([:-]|$)|failed to )", re.IGNORECASE
)


def is_error_text(text: str) -> bool:
    """Many tools report a failure in plain words, as in "Error: not enough seats"."""
    return not text.startswith(("{", "[")) and bool(_ERROR_TEXT.match(text))


def has_failed_status(result: Json, tool: str) -> bool:
    """For `decline_claim`, or for a tool that edits some record, that status may be the success."""
    status = str(_fields(result).get("status")).lower()
    return status in _FAILED and status[:3] not in tool.lower() and not edits_a_record(tool)


def object_in(text: str) -> Json:
    """The JSON object that the text is, or else an empty one. It takes NaN, as Python writes it."""
    if "{" not in text:
        return {}
    try:
        value = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return object_in(value) if isinstance(value, str) else as_object(value)  # Bytes are encoded twice.


def error_text(result: Json) -> str | None:
    error = _fields(result).get("error")
    return error if isinstance(error, str) and error else None


def reports_failure(result: Json) -> bool:
    fields = _fields(result)
    error, errors = fields.get("error"), fields.get("errors")
    if any(fields.get(name) is True for name in _FLAGS):  # Some APIs put warnings, or a code of 0, there.
        error, errors = error_text(result), None
    return (
        (any(error.values()) if isinstance(error, dict) else bool(error))
        or (isinstance(errors, list | dict) and bool(errors))
        or any(_is_false(fields.get(name)) for name in _FLAGS)
    )


def changed_nothing(result: Json) -> bool:
    """Has it a string `error` that leaves no doubt, and nothing that the write may have produced?"""
    fields, error = _fields(result), error_text(result)
    if not error or error in _MAY_HAVE_RUN or not all(_describes(*each) for each in fields.items()):
        return False
    # A tool may catch a timeout or a 504, and return it as its error.
    statuses = [*map(fields.get, _CODES), *map(int, re.findall(r"\Ahttp_(\d{3})\Z", error))]
    return not any(map(is_doubtful_status, statuses)) and not any(
        isinstance(each, str) and _NO_ANSWER.search(each) for each in fields.values()
    )


def meets(result: Json, succeeds_if: Mapping[str, Sequence[object]]) -> bool | None:
    """None if the result has nothing at one of the paths."""
    found = [(_at(result, path), allowed) for path, allowed in succeeds_if.items()]
    if any(value is None for value, _ in found):
        return None
    return all(any(_is_equal(value, each) for each in allowed) for value, allowed in found)


def _fields(result: Json) -> Json:
    return {name.lower().replace("_", ""): each for name, each in result.items() if each is not None}


def _is_false(value: object) -> bool:
    return str(value).strip().lower() in ("false", "0", "no")


def _describes(name: str, value: object) -> bool:
    if name in _FLAGS:
        return _is_false(value)
    if name == "status":
        return bool(re.fullmatch(r"error|fail(ed|ure)?|4\d\d", str(value), re.IGNORECASE))
    parts = value if isinstance(value, list) else [value]
    return name in _DESCRIPTIONS and not any(isinstance(each, dict | list) for each in parts)


def _at(value: Any, path: str) -> Any:
    if isinstance(value, list):
        value = {str(number): each for number, each in enumerate(value)}
    if path in (fields := as_object(value)):
        return fields[path]
    name, _, rest = path.partition(".")
    return _at(fields[name], rest) if name in fields else None


def _is_equal(value: object, wanted: object) -> bool:
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
