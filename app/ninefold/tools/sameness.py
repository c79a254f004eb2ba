"""What makes two calls of a tool the same.

A model that asks for the same refund again seldom uses the same words. So unless a write has `same_by`, its
explanation does not count, and neither does the case of an identifier. Fields are known by their names.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from ninefold.domain.jsontext import Json, digest
from ninefold.tools.paths import leaves, value_at


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Words in the names of fields, in the singular.
_WHY = _any_of("reason why cause justification explanation rationale grund begruendung motif motivo raison")
_NOTE = _any_of("note comment memo remark narrative kommentar notiz bemerkung commentaire comentario nota")
_CONTENT = _any_of("description message detail text summary metadata")
_IDENTIFIER = _any_of("id uuid number no nr code ref reference sku order invoice email currency")
_AMOUNT = _any_of("amount price total sum fee cost cent value quantity qty betrag montant importe monto")
# Words in the names of tools.
_MONEY = _any_of("refund pay payment payout charge credit transfer cancel return void reimburse compensate")
_WRITING = _any_of("mail email sms reply ticket feedback review report complaint notify annotate log contact")
_EDITING = _any_of("update change modify set edit append patch save write")

_SAYS_MONEY = re.compile(r"\b(amount|price|euros?|dollars?|money)\b", re.IGNORECASE)
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)


def words_of(name: str) -> list[str]:
    """Of a name in snake case or camel case, without a plural's "s"."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [word.removesuffix("s") for word in re.findall("[a-z0-9]+", spaced)]


class Sameness:
    def __init__(
        self, tool: str, parameters: Json, same_by: Sequence[str] | None, capped: Collection[str] = ()
    ) -> None:
        """`capped` has the paths that caps count as amounts."""
        self._parameters, self._same_by = parameters, same_by
        fields = dict(leaves(parameters))
        amounts = [*capped, *(path for path, schemas in fields.items() if _is_amount(path, schemas))]
        # A tool that edits a record may be sent null to clear a field.
        self._counts_nulls = not (same_by or _EDITING.isdisjoint(words_of(tool)[:1]))
        self._amounts = set(map(_last, amounts))
        self._identifiers = {_last(path) for path in fields if _is_identifier(path)}
        explaining = _explaining_words(words_of(tool), has_amount=bool(amounts))
        texts = (path for path in fields if path not in amounts and not _is_flag(fields[path]))
        self._ignored = {key for path in texts for key in path.split(".") if _explains(key, explaining)}
        self.paths = list(same_by or (path for path in fields if self._ignored.isdisjoint(path.split("."))))
        counted = tuple(f"{path}." for path in self.paths)
        self.ignored_paths = [path for path in fields if not f"{path}.".startswith(counted)]

    def chosen(self, arguments: Any) -> Any:
        """The part of the arguments that counts."""
        if self._same_by:
            return {path: value_at(self._parameters, arguments, path) for path in self._same_by}
        return self._essence(arguments)

    def _essence(self, value: Any, key: str = "") -> Any:
        if isinstance(value, Mapping):
            return {
                name: self._essence(each, name) for name, each in value.items() if name not in self._ignored
            }
        if isinstance(value, list | tuple):
            return [self._essence(each, key) for each in value]
        return folded(value) if key in self._identifiers else value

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
        return as_number(value, is_amount=_last(key) in self._amounts or _is_amount(key, []))


def _last(path: str) -> str:
    return path.rpartition(".")[2]


def _is_identifier(path: str) -> bool:
    return not _IDENTIFIER.isdisjoint(words_of(path)[-1:])


def _is_flag(schemas: list[Json]) -> bool:
    return any(each.get("type") == "boolean" for each in schemas)


def _is_amount(path: str, schemas: list[Json]) -> bool:
    words = words_of(_last(path))
    if _is_identifier(path) or not (_WHY | _NOTE | _CONTENT).isdisjoint(words[-1:]):
        return False
    is_described_so = any(
        each.get("type") == "number" or _SAYS_MONEY.search(str(each.get("description"))) for each in schemas
    )
    return is_described_so or not _AMOUNT.isdisjoint(words)


def _explaining_words(tool: list[str], *, has_amount: bool) -> frozenset[str]:
    """The words that make a field an explanation. There are none for a tool such as `add_note`."""
    if has_amount or not _MONEY.isdisjoint(tool[:1]):
        return _WHY | _NOTE | _CONTENT
    if not (_WHY | _NOTE | _CONTENT | _WRITING).isdisjoint(tool) and "credit" not in tool:
        return frozenset()
    if not _EDITING.isdisjoint(tool[:1]):
        return _WHY
    return _WHY | _NOTE if _MONEY.isdisjoint(tool) else _WHY | _NOTE | _CONTENT


def _explains(key: str, explaining: frozenset[str]) -> bool:
    """`reason_code` does, but `comment_id` and `credit_note` name something."""
    found = explaining.intersection(words := words_of(key))
    return bool(found & _WHY) or (bool(found) and not _is_identifier(key) and "credit" not in words)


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
