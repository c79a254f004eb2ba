"""Paths into a tool's arguments, such as `body.amount.value`, as caps, summaries and `same_by` name them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ninefold.domain.jsontext import Json, as_object

_DEEPEST = 6


def value_at(parameters: Json, arguments: Any, path: str) -> Any:
    """None if nothing is there."""
    for key in _keys(parameters, path):
        arguments = arguments.get(key) if isinstance(arguments, Mapping) else None
    return arguments


def without_path(parameters: Json, arguments: Json, path: str) -> Json:
    """A copy that has nothing at this path."""

    def without(value: Any, key: str, *rest: str) -> Any:
        if not isinstance(value, Mapping) or key not in value:
            return value
        kept = {name: each for name, each in value.items() if name != key}
        return kept | {key: without(value[key], *rest)} if rest else kept

    return as_object(without(arguments, *_keys(parameters, path)))


def field_names(parameters: Json) -> list[str]:
    return list(_fields(parameters, parameters))


def leaves(parameters: Json) -> Iterator[tuple[str, list[Json]]]:
    """The path and the schemas of each field that names none of its own. It looks inside lists too."""

    def within(schemas: list[Any], keys: tuple[str, ...]) -> Iterator[tuple[str, list[Json]]]:
        own = list(branches_of(parameters, {"anyOf": schemas}))
        fields = _fields(parameters, {"anyOf": [*schemas, *(each.get("items") for each in own)]})
        # A recursive schema is followed until a name comes again.
        if keys and (not fields or keys[-1] in keys[:-1] or len(keys) == _DEEPEST):
            yield ".".join(keys), own
        else:
            for name, each in fields.items():
                yield from within(each, (*keys, name))

    return within([parameters], ())


def path_fault(parameters: Json, path: str) -> str | None:
    """Why no call can have a value at this path, if that is so."""
    try:
        _keys(parameters, path)
    except LookupError as error:
        return str(error)
    return None


def _keys(parameters: Json, path: str) -> list[str]:
    """A field's own name may hold dots. Only the schema can say so, or a model could invent a decoy field."""
    schema, keys, rest = parameters, list[str](), path
    while rest not in (fields := _fields(parameters, schema)):
        if keys and not fields and any(map(_is_open, branches_of(parameters, schema))):
            return keys + rest.split(".")  # An object that names no field may have any.
        name, _, rest = rest.partition(".")
        if name not in fields or not rest:
            known = ", ".join(".".join([*keys, each]) for each in fields)
            raise LookupError(f"has no parameter {path!r}" + (f"; there is {known}" if known else ""))
        schema = {"anyOf": fields[name]}
        keys.append(name)
    return [*keys, rest]


def _fields(whole: Json, schema: Any) -> dict[str, list[Any]]:
    """Each field, with its schema in each branch that has it."""
    fields: dict[str, list[Any]] = {}
    for branch in branches_of(whole, schema):
        for name, each in as_object(branch.get("properties")).items():
            fields.setdefault(name, []).append(each)
    return fields


def branches_of(whole: Json, schema: Any, followed: tuple[str, ...] = ()) -> Iterator[Json]:
    """The schema itself, and each one that it joins or refers to."""
    yield (schema := as_object(schema))
    for kind in ("anyOf", "oneOf", "allOf"):
        for each in schema.get(kind, ()):
            yield from branches_of(whole, each, followed)
    if (reference := schema.get("$ref")) and reference not in followed:
        target = whole.get("$defs", {}).get(reference.rpartition("/")[2])
        yield from branches_of(whole, target, (*followed, reference))


def _is_open(schema: Json) -> bool:
    return schema.get("type") == "object" and schema.get("additionalProperties") is not False
