"""Holds arguments to a JSON Schema, formats included. Never fetches a remote `$ref`."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry

from ninefold.domain.jsontext import Json, has_half_character
from ninefold.tools.definition import InvalidParams
from ninefold.tools.patterns import TooSlow, matches

FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])


@FORMATS.checks("date-time", raises=ValueError)
def _is_date_time(value: object) -> bool:
    if not isinstance(value, str):
        return True
    return bool(re.match(r"\d{4}-\d\d-\d\d", value) and datetime.fromisoformat(value.upper()))


def _only_null(validator: Any, kind: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """Keeps the null branch of an optional field from accepting everything."""
    if kind == "null" and value is not None:
        yield ValidationError(f"{value!r} is not allowed here")


# The library's own versions of the next three keywords use Python's `re`, which nothing can stop.
def _pattern(validator: Any, pattern: str, value: Any, _: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, schemas: Json, value: Any, _: Any) -> Iterator[ValidationError]:
    for pattern, schema in schemas.items() if isinstance(value, dict) else ():
        for name in (name for name in value if matches(pattern, name)):
            yield from validator.descend(value[name], schema, path=name, schema_path=pattern)


def _other_properties(validator: Any, allowed: Any, value: Any, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
        value = {name: each for name, each in value.items() if not any(matches(p, name) for p in patterns)}
    named = {"properties": schema.get("properties", {})}
    yield from Draft202012Validator.VALIDATORS["additionalProperties"](validator, allowed, value, named)


_KEPT = ("properties", "items", "prefixItems", "anyOf", "$ref", "enum", "const", "format")
ChoicesAndFormats = validators.create(
    {},
    {name: Draft202012Validator.VALIDATORS[name] for name in _KEPT}
    | {"type": _only_null, "additionalProperties": _other_properties},
)


class Checker:
    def __init__(self, schema: Json, kind: type[Validator] = Draft202012Validator) -> None:
        self._validator = kind(schema, registry=Registry(), format_checker=FORMATS)

    def __call__(self, given: Json) -> None:
        try:
            faults = list(islice(_name_faults(self._validator.iter_errors(given)), 20))
        except TooSlow as error:
            faults = [f"a value could not be shown to match {error.args[0]!r} in time"]
        if faults:
            raise InvalidParams(*faults)


def _name_faults(errors: Iterable[ValidationError]) -> Iterator[str]:
    for error in (best_match([each]) for each in errors):
        field = ".".join(str(part)[:64] for part in error.absolute_path)
        fault = (
            error.message if len(error.message) <= 300 else f"{error.message[:100]}…{error.message[-200:]}"
        )
        yield f"{field}: {fault}" if field else fault


def _multiple_of(validator: Any, step: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """In decimal: as floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _bound(keyword: str) -> Callable[..., Iterator[ValidationError]]:
    """A schema's bounds were read as floats, so a long number is compared as one."""
    check = Draft202012Validator.VALIDATORS[keyword]
    return lambda validator, bound, value, schema: check(
        validator,
        bound,
        float(value) if isinstance(value, Decimal) and isinstance(bound, float) else value,
        schema,
    )


Strict = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        "minimum": _bound("minimum"),
        "maximum": _bound("maximum"),
        "multipleOf": _multiple_of,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _other_properties,
    },
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int),
)


def remote_validator(
    schema: Json, prepare: Callable[[Json], Json] = dict
) -> Callable[[Json], tuple[Json, Json]]:
    """The server is sent what `prepare` gives. Defaults are filled in only to show and compare calls."""
    check = Checker(schema, Strict)

    def validate(given: Json) -> tuple[Json, Json]:
        if has_half_character(given):
            raise InvalidParams("a string holds half of a surrogate pair")
        check(given)
        values = prepare(given)
        return values, _with_defaults(schema, values)

    return validate


def _with_defaults(schema: Json, value: Any) -> Any:
    branches = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    if len(branches) == 1:
        return _with_defaults(branches[0], value)
    if isinstance(value, list):
        return [_with_defaults(schema.get("items", {}), each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = schema.get("properties", {})
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    return {name: _with_defaults(fields.get(name, {}), each) for name, each in (defaults | value).items()}
