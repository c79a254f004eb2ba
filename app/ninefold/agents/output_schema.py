"""Reads an agent's `output_schema`, and holds answers to it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ninefold.domain.jsontext import Json, as_object, dump
from ninefold.domain.messages import answer_as_json
from ninefold.errors import SetupError
from ninefold.prompt.template import without_placeholders
from ninefold.tools.definition import InvalidParams
from ninefold.tools.patterns import compile_pattern, time_limit
from ninefold.tools.schemas import Checker, Strict

_PATTERN_SECONDS = 0.05
_ENDLESS = "a $ref of the schema leads back to itself for ever"


def read_output_schema(agent: str, path: Path) -> Json:
    place = f"agents.{agent}.output_schema: {path}"
    try:
        schema = json.loads(path.read_bytes())
        dump(schema)  # It refuses NaN, which no request could hold.
    except OSError as error:
        raise SetupError(f"{place}: {error.strerror}") from None
    except ValueError as error:
        raise SetupError(f"{place}: is not valid JSON: {error}") from None
    try:
        _check(schema)
        without_placeholders(dump(schema))
    except SchemaError as error:
        where = ".".join(map(str, error.absolute_path))
        raise SetupError(
            f"{place}: is no usable JSON Schema of draft 2020-12: {where}: {error.message}"
        ) from None
    except ValueError as error:
        raise SetupError(f"{place}: {error}") from None
    return {name: each for name, each in schema.items() if name != "$schema"}


def _check(schema: Any) -> None:
    """A schema that cannot be applied must stop the start, and so must one that would pass everything."""
    if not as_object(schema).keys() & Draft202012Validator.VALIDATORS.keys():
        raise ValueError('is no JSON Schema. It must be an object with a keyword such as "type"')
    Draft202012Validator.check_schema(schema)  # Like Mistral, it refuses a pattern that Python cannot read.
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for each in _with_subschemas(schema):
        if "dependencies" in each:
            raise ValueError('"dependencies" would be ignored; use "dependentRequired" or "dependentSchemas"')
        for pattern in filter(None, [each.get("pattern"), *each.get("patternProperties", ())]):
            compile_pattern(pattern)
        try:
            resolver.lookup(each.get("$ref", "#"))
        except Unresolvable:
            raise ValueError(f"$ref {each['$ref']!r} is not in this file, and nothing is fetched") from None
    if output_fault(schema, "{}") == _ENDLESS:
        raise ValueError(_ENDLESS)


def _with_subschemas(schema: Json) -> Iterator[Json]:
    yield schema
    for each in DRAFT202012.subresources_of(schema):
        yield from _with_subschemas(as_object(each))


def output_fault(schema: Json, text: str) -> str | None:
    """Why this answer is not JSON of the schema."""
    try:
        with time_limit(_PATTERN_SECONDS):
            Checker(schema, Strict)(answer_as_json(text))
    except InvalidParams as error:
        return "; ".join(error.args)
    except ValueError:
        return "it is not JSON"
    except RecursionError:
        return _ENDLESS
    return None
