"""Paths into a tool's arguments, such as `body.amount.value`, as caps, summaries and `same_by` name them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ninefold.domain.jsontext import Json, as_object


def value_at(arguments: Any, path: str) -> Any:
    """None if nothing is there. A field's own name may hold dots."""
    if not isinstance(arguments, Mapping):
        return None
    if path in arguments:
        return arguments[path]
    name, _, rest = path.partition(".")
    return value_at(arguments.get(name), rest) if rest else None


def field_names(parameters: Json, within: Any = None) -> list[str]:
    """The fields of a tool's schema, or of one of its parts."""
    return list(_fields(parameters, parameters if within is None else within))


def path_fault(parameters: Json, path: str) -> str | None:
    """Why no call can have a value at this path, if that is so."""
    schema, rest = parameters, path
    while rest not in (fields := _fields(parameters, schema)):
        if not fields and schema is not parameters and any(map(_is_open, _branches(parameters, schema))):
            return None  # An object that names no field may have any.
        name, _, after = rest.partition(".")
        if name not in fields or not after:
            known = ", ".join(path.removesuffix(rest) + each for each in fields)
            return f"has no parameter {path!r}" + (f"; there is {known}" if known else "")
        schema, rest = {"anyOf": fields[name]}, after
    return None


def _fields(whole: Json, schema: Any) -> dict[str, list[Any]]:
    """Each field, with its schema in each branch that has it."""
    fields: dict[str, list[Any]] = {}
    for branch in _branches(whole, schema):
        for name, each in as_object(branch.get("properties")).items():
            fields.setdefault(name, []).append(each)
    return fields


def _branches(whole: Json, schema: Any, followed: tuple[str, ...] = ()) -> Iterator[Json]:
    yield (schema := as_object(schema))
    for kind in ("anyOf", "oneOf", "allOf"):
        for each in schema.get(kind, ()):
            yield from _branches(whole, each, followed)
    if (reference := schema.get("$ref")) and reference not in followed:
        target = whole.get("$defs", {}).get(reference.rpartition("/")[2])
        yield from _branches(whole, target, (*followed, reference))


def _is_open(schema: Json) -> bool:
    return schema.get("type") == "object" and schema.get("additionalProperties") is not False
