"""Whether two calls ask for the same thing, although a deploy has changed the tool between them."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from ninefold.domain.jsontext import Json

_Path = tuple[str | int, ...]


def are_alike(old: Json, new: Json) -> bool:
    """Fields may have been added, removed, renamed or moved, and a number may now be a string.

    The calls differ if a field has another value, if a value has given way to another of its kind, or if
    both have values and none in common.
    """
    before, after = ({path: _loosely(value) for path, value in _fields(each)} for each in (old, new))
    if any(before[path] != after[path] for path in before.keys() & after.keys()):
        return False
    had, has = Counter(before.values()), Counter(after.values())
    if had and has and not had & has:
        return False
    return {kind for kind, _ in had - has}.isdisjoint(kind for kind, _ in has - had)


def differ_only_in_spelling(old: Json, new: Json) -> bool:
    """One may say `null` where the other leaves a field out, or `5.0` where the other says `5`."""
    fewer, more = sorted((dict(_fields(old)), dict(_fields(new))), key=len)
    return fewer.items() <= more.items() and all(more[path] is None for path in more.keys() - fewer.keys())


def without_spelling(arguments: Json) -> list[str]:
    """It is equal for any arguments that `differ_only_in_spelling`."""
    return sorted(
        repr((path, (Decimal(value) + 0).normalize() if isinstance(value, int | float | Decimal) else value))
        for path, value in _fields(arguments)
        if value is not None
    )


def _fields(value: Any, path: _Path = ()) -> Iterator[tuple[_Path, Any]]:
    if isinstance(value, dict | list) and (value or not path):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(each, (*path, name))
    else:
        yield path, value


def _loosely(value: Any) -> tuple[str, object]:
    """The value's kind, and one spelling of it."""
    with contextlib.suppress(InvalidOperation):
        if (number := Decimal(str(value))).is_finite():
            return "number", number
    return type(value).__name__, str(value)
