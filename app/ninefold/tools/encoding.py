"""Turns whatever a tool returned into text for the model. The call has run by now, so nothing here fails."""

import dataclasses
import json
import math
from typing import Any

from pydantic_core import to_jsonable_python

from ninefold.domain.jsontext import MAX_DEPTH

# Not ASCII-escaped: the model reads this text, and reads "é" better than an escape.
encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return encode(value)
    except Exception:
        return encode(_plain(value, ()))


def _plain(value: Any, within: tuple[int, ...]) -> Any:
    """The value in JSON's types. A part that cannot be read becomes a note, and the rest is kept."""
    note = f"({type(value).__name__} could not be shown)"
    if id(value) in within or len(within) > MAX_DEPTH:
        return note
    try:
        return _convert(value, (*within, id(value)))
    except Exception:
        return note


def _convert(value: Any, within: tuple[int, ...]) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each, within) for each in value]
    if hasattr(value, "keys") and hasattr(value, "__getitem__") and not hasattr(value, "model_dump"):
        # A mapping, or a row of sqlite3 or asyncpg.
        return {_key(_plain(key, within)): _plain(value[key], within) for key in value.keys()}  # noqa: SIM118
    if hasattr(value, "_asdict"):  # a row of SQLAlchemy
        return _plain(value._asdict(), within)
    if hasattr(value, "__next__"):  # it can be read only once
        return [_plain(each, within) for each in value]
    try:
        plain = value if isinstance(value, str) else to_jsonable_python(value, inf_nan_mode="null")
        return None if isinstance(plain, float) and not math.isfinite(plain) else json.loads(encode(plain))
    except Exception:
        return _plain(_fields(value), within)


def _fields(value: Any) -> Any:
    """What an object that pydantic cannot write has to say for itself."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if str(value) == object.__repr__(value):
        return {name: each for name, each in vars(value).items() if not name.startswith("_")}
    return str(value)


def _key(key: Any) -> str:
    return key if isinstance(key, str) else encode(key)
