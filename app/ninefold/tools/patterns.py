"""The patterns in other people's schemas. They mean what they mean in JavaScript, and have a time limit.

JSON Schema takes its patterns from JavaScript, where `$`, `.` and the classes for digits and words are
narrower than in Python. Each is rewritten for the `regex` package, which knows Unicode's properties and can
be stopped. Syntax that JavaScript lacks, such as `(?i)`, is passed through.
"""

import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import regex

_SPACE = r"\t\n\v\f\r\p{Zs}\u2028\u2029\ufeff"
_SETS = {"d": "0-9", "w": "0-9A-Za-z_", "s": _SPACE}
_ESCAPE = (
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\[upPx]\{[^}]*\}|\\u\w{4}|\\x\w\w"
    r"|\\k<\w+>|\\c[A-Za-z]|\\[1-9]\d?|\\."
)
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\{{\d+,?\d*\}}|.", re.DOTALL)
_IN_SET = re.compile(rf"{_ESCAPE}|.", re.DOTALL)
_OUTSIDE_SETS = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "{": r"\{",
    "[]": "(?!)",
    "[^]": "(?s:.)",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
}

_seconds_left: ContextVar[float | None] = ContextVar("seconds_left", default=0.05)


class TooSlow(Exception):
    """The time for patterns has run out. The argument is the pattern that was being tried."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """The patterns that are tried inside share this much processor time. With None, all count as matched."""
    token = _seconds_left.set(seconds)
    try:
        yield
    finally:
        _seconds_left.reset(token)


def matches(pattern: str, text: str) -> bool:
    compiled, left, began = compile_pattern(pattern), _seconds_left.get(), time.thread_time()
    if left is None:
        return True
    try:
        found = compiled.search(text, timeout=max(left, 1e-6), concurrent=False)
    except TimeoutError:
        raise TooSlow(pattern) from None
    _seconds_left.set(left - (time.thread_time() - began))
    return found is not None


@cache
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Raises ValueError for a pattern that cannot be read."""
    try:
        return regex.compile("".join(map(_translate, _TOKEN.findall(pattern))), regex.V1)
    except regex.error as error:
        raise ValueError(str(error)) from None


def _translate(token: str) -> str:
    if token in _OUTSIDE_SETS:
        return _OUTSIDE_SETS[token]
    if token.startswith("[") and len(token) > 1:
        return _set(token[1:-1])
    if group := re.fullmatch(r"\\k<(\w+)>|\\([1-9]\d?)", token):
        name = group[1] or group[2]
        return rf"(?({name})\g<{name}>)"  # a group that took no part matches the empty text
    return _escape(token) if token.startswith("\\") else token


def _set(inside: str) -> str:
    """Every character is escaped, since `regex` reads `[`, `--` and `&&` in a set as operators."""
    tokens = _IN_SET.findall(inside.removeprefix("^"))
    members = [_escape(each) if each.startswith("\\") else regex.escape(each) for each in tokens]
    text, place = "", 0
    while place < len(members):
        low, *rest = members[place : place + 3]
        is_range = len(rest) == 2 and tokens[place + 1] == "-"
        if is_range and not any(end.startswith(("[", r"\p", r"\P")) for end in (low, rest[1])):
            text, place = f"{text}{low}-{rest[1]}", place + 3
        else:
            text, place = text + low, place + 1
    return f"[{'^' * inside.startswith('^')}{text}]"


def _escape(token: str) -> str:
    letter = token[1:2]
    if members := _SETS.get(letter.lower()):
        return f"[{members}]" if letter.islower() else f"[^{members}]"
    if letter == "c" and len(token) == 3:
        return rf"\x{ord(token[2]) % 32:02x}"
    if token.startswith((r"\u{", r"\x{")):
        return rf"\U{int(token[3:-1], 16):08x}"
    if letter == "u" and len(token) == 12:  # the two halves of one character
        return bytes.fromhex(token[2:6] + token[8:]).decode("utf-16-be")
    return token


def for_providers(schema: Any) -> Any:
    """The schema that a model is sent. Mistral refuses a pattern that Python's `re` cannot read.

    Such a pattern moves into the description. Calls are still held to the whole schema.
    """
    if isinstance(schema, list):
        return [for_providers(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    sent = {name: for_providers(each) for name, each in schema.items()}
    if isinstance(pattern := sent.get("pattern"), str) and not _python_reads(pattern):
        del sent["pattern"]
        sent["description"] = f"{sent.get('description', '')} Must match {pattern}".strip()
    if isinstance(keys := sent.get("patternProperties"), dict) and not all(map(_python_reads, keys)):
        sent["additionalProperties"] = {"anyOf": list(sent.pop("patternProperties").values())}
        sent["description"] = f"{sent.get('description', '')} Keys must match {' or '.join(keys)}".strip()
    return sent


@cache
def _python_reads(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError):
        return False
    return True
