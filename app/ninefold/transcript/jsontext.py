"""JSON as it is stored and sent: ASCII-escaped, so that NUL and lone surrogates survive any database."""

import hashlib
import json
import math
from typing import Any

Json = dict[str, Any]

MAX_DEPTH = 64

dump = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"JSON is nested deeper than the limit of {MAX_DEPTH} levels")


def parse(text: str | bytes) -> Any:
    """Read JSON from outside. Raises ValueError for anything that `dump` could not write again."""
    try:
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise TooDeep from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        if not nested:
            return value
        level = [child for each in nested for child in (each.values() if isinstance(each, dict) else each)]
    raise TooDeep


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def as_object(value: object) -> Json:
    """The value if it is an object, else an empty one: for reading replies of any shape."""
    return value if isinstance(value, dict) else {}


def digest(*parts: object) -> str:
    """A stable name for these values, as 32 hexadecimal digits."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
