"""What makes two calls of a tool the same.

A model that asks for the same refund again seldom uses the same words. So unless a write has `same_by`, its
explanation does not count, and neither does the way in which an identifier is typed.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from ninefold.domain.jsontext import Json, digest
from ninefold.tools import meanings
from ninefold.tools.meanings import is_identifier, last_key
from ninefold.tools.paths import leaves, value_at

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)
_LIKE_AN_ID = re.compile(r"\s*(?=[\w-]*\d)[\w-]{1,64}\s*")


class Sameness:
    def __init__(
        self, tool: str, parameters: Json, same_by: Sequence[str] | None, capped: Collection[str] = ()
    ) -> None:
        """`capped` has the paths that caps count as amounts."""
        self._parameters, self._same_by = parameters, same_by
        fields = dict(leaves(parameters))
        amounts = [*capped, *(path for path, schemas in fields.items() if meanings.is_amount(path, schemas))]
        self._amounts = set(map(last_key, amounts))
        self._identifiers = set(filter(is_identifier, fields))
        self._ignored = meanings.explanations(tool, fields, capped)
        # A tool that edits a record may be sent null to clear a field.
        self._counts_nulls = not same_by and meanings.edits_a_record(tool)
        self.paths = list(same_by or (path for path in fields if path not in self._ignored))
        counted = tuple(f"{path}." for path in self.paths)
        self.ignored_paths = [path for path in fields if not f"{path}.".startswith(counted)]
        # Such a tool can only learn from the context what it is to act on.
        self._lacks_a_target = all(
            meanings.is_amount(path, fields[path]) or meanings.is_choice(path, fields[path])
            for path in fields.keys() - self._ignored
        )

    def chosen(self, arguments: Any) -> Any:
        """The part of the arguments that counts."""
        if self._same_by:
            return {path: value_at(self._parameters, arguments, path) for path in self._same_by}
        return self._essence(arguments, ())

    def _essence(self, value: Any, keys: tuple[str, ...]) -> Any:
        if isinstance(value, Mapping):
            inner = {name: (*keys, str(name)) for name in value}
            counted = (name for name, path in inner.items() if ".".join(path) not in self._ignored)
            return {name: self._essence(value[name], inner[name]) for name in counted}
        is_id = ".".join(keys) in self._identifiers
        if isinstance(value, list | tuple):
            items = [self._essence(each, keys) for each in value]
            return sorted(items, key=repr) if is_id else items
        if isinstance(value, str) and (is_id or _LIKE_AN_ID.fullmatch(value)):
            return folded(value) if value.islower() else value.strip()  # In mixed case, the case may matter.
        return value

    def target_in(self, context: Mapping[str, Any]) -> Json:
        """What the context says of the thing that a call acts on, if its arguments say nothing of it."""
        keys = filter(meanings.names_a_target, context) if self._lacks_a_target else ()
        return {key: as_number(context[key]) for key in keys}

    def spelled(self, value: Any, key: str = "") -> Any:
        """As `canonical`, but a null field is a missing one, and an amount of "90.00" is 90."""
        if isinstance(value, Mapping):
            return {
                str(name): self.spelled(each, str(name))
                for name, each in value.items()
                if each is not None or self._counts_nulls
            }
        if isinstance(value, list | tuple):
            return [self.spelled(each, key) for each in value]
        has_fraction = isinstance(value, str) and "." in value
        is_amount = has_fraction and (last_key(key) in self._amounts or meanings.is_amount(key))
        return as_number(value, is_amount=is_amount)


def folded(value: Any) -> Any:
    """One spelling of a name, such as "EUR" for "eur "."""
    return value.strip().upper() if isinstance(value, str) else value


def as_number(value: Any, *, is_amount: bool = False) -> Any:
    """As `canonical`, but "7" is 7. Only an amount may have a fraction: "1001.10" may be an id."""
    if isinstance(value, str) and (found := _NUMBER.fullmatch(value)):
        return canonical(Decimal(value)) if is_amount or not found[2] else value
    return canonical(Decimal(repr(value)) if type(value) in (int, float) else value)


def loosely_spelled(value: Any) -> Any:
    """Every text that reads as a number is taken for an amount, and a null field for a missing one."""
    if isinstance(value, Mapping):
        return {str(name): loosely_spelled(each) for name, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(loosely_spelled, value))
    return as_number(value, is_amount=True)


def canonical(value: Any) -> Any:
    """One spelling for each value, so that a refund of 10.0 is a repeat of a refund of 10.00."""
    if isinstance(value, Mapping):
        return {str(key): canonical(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [canonical(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(digest(canonical(each)) for each in value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, Decimal):
        sign, digits, exponent = value.as_tuple()
        significant = "".join(map(str, digits)).rstrip("0")
        return [sign, significant, value.adjusted()] if significant else [0, isinstance(exponent, int)]
    if isinstance(value, datetime) and value.tzinfo:
        return (value - datetime.fromtimestamp(0, UTC)).total_seconds()
    return value if isinstance(value, str) else to_jsonable_python(value)
