"""JSON as it is stored and sent: ASCII-escaped, so that NUL and lone surrogates survive any database.

No number loses digits here. One that a float cannot hold is read as a LongNumber, and written as it came.
"""

import hashlib
import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

Json = dict[str, Any]

MAX_DEPTH = 64
_LONG_NUMBER_COSTS = 20  # as much time as this many other values


class LongNumber(Decimal):
    """A JSON number with more digits than a float keeps, such as 99999999999999.99."""

    def __repr__(self) -> str:
        return str(self)


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"JSON is nested deeper than the limit of {MAX_DEPTH} levels")


class TooMany(ValueError):
    """The text holds more values than its reader allows."""


def _number(text: str) -> float | LongNumber:
    number = float(text)
    if len(text) < 16 and number and 1e-300 < abs(number) < 1e300:
        return number
    try:
        exact = LongNumber(text)
    except ArithmeticError:  # an exponent that is itself too long
        exact = LongNumber("inf")
    if not math.isfinite(number) or not exact.is_finite() or (exact and exact.adjusted() < -1000):
        raise ValueError(f"{text[:20]} is not a finite number of a usable size")
    return number if exact == Decimal(repr(number)) else exact


load = json.JSONDecoder(parse_float=_number).decode  # for what `dump` wrote
# Each is made once, since making one costs as much as using it on a small value.
_read_outside = json.JSONDecoder(parse_float=_number, parse_constant=_number).decode
_sorted = json.JSONEncoder(sort_keys=True, default=repr).encode
_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def dump(value: Any, encode: Callable[[Any], str] = _compact) -> str:
    try:
        return encode(value)
    except TypeError:
        # The encoder cannot write a number from its digits. They go as strings, between two marks that
        # occur nowhere else, and the quotes are then taken off.
        mark = digest(repr(value))
        return unquote_numbers(encode(quote_numbers(value, mark)), mark)


def readable(value: Any) -> str:
    """JSON for a person or a model to read, with its letters as they are."""
    return dump(value, json.JSONEncoder(ensure_ascii=False).encode)


def quote_numbers(value: Any, mark: str) -> Any:
    return map_long_numbers(value, lambda number: f"{mark}{number}{mark}")


def unquote_numbers(text: str, mark: str) -> str:
    return re.sub(f'"{mark}([^"]+){mark}"', r"\1", text)


def map_long_numbers(value: Any, change: Callable[[LongNumber], Any]) -> Any:
    """A copy of a JSON value, with each LongNumber replaced."""
    if isinstance(value, dict):
        return {name: map_long_numbers(each, change) for name, each in value.items()}
    if isinstance(value, list):
        return [map_long_numbers(each, change) for each in value]
    return change(value) if isinstance(value, LongNumber) else value


def parse(text: str | bytes, most_values: float = math.inf) -> Any:
    """Read JSON from outside. Raises ValueError for anything that `dump` could not write again."""
    if not isinstance(text, str):
        text = text.decode(json.detect_encoding(text), "surrogatepass")
    try:
        value = _read_outside(text)
    except RecursionError:
        raise TooDeep from None
    openings = text.count("[") + text.count("{")
    if openings <= MAX_DEPTH and len(text) * _LONG_NUMBER_COSTS <= most_values:
        return value  # It is too small to pass either limit.
    level, count = [value], 0
    for _ in range(MAX_DEPTH + 1):
        if most_values < math.inf:
            count += len(level) + (_LONG_NUMBER_COSTS - 1) * list(map(type, level)).count(LongNumber)
            if count > most_values:
                raise TooMany
        nested = [each for each in level if isinstance(each, dict | list)]
        if not nested:
            return value
        level = [child for each in nested for child in (each.values() if isinstance(each, dict) else each)]
    raise TooDeep


def has_half_character(value: Any) -> bool:
    """Does a string in it hold a lone surrogate, as a text does that was cut in the middle of an emoji?"""
    return bool(re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False, default=str)))


def without_half_characters(text: str) -> str:
    """Providers refuse them, so each becomes a question mark."""
    return text.encode(errors="replace").decode()


def as_object(value: object) -> Json:
    """The value if it is an object, else an empty one: for reading replies of any shape."""
    return value if isinstance(value, dict) else {}


def digest(*parts: object) -> str:
    """A stable name for these values, as 32 hexadecimal digits."""
    return hashlib.sha256(_sorted(parts).encode()).hexdigest()[:32]
