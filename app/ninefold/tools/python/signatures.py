"""Turns a function's signature into a strict schema, a validator and a way to call it."""

import copy
import dataclasses
import time
import typing
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from ninefold.domain.jsontext import Json, LongNumber, dump, map_long_numbers
from ninefold.errors import name_fields
from ninefold.tools.authoring import Context
from ninefold.tools.definition import InvalidParams, Invoke
from ninefold.tools.python.callables import (
    bound_keywords,
    description_of,
    hints_of,
    name_of,
    signature_of,
    yields,
)
from ninefold.tools.python.docstrings import take_parameters
from ninefold.tools.schemas import Checker, ChoicesAndFormats
from ninefold.tools.threads import Threads


class Signature:
    """Raises TypeError, with the reason, for a function that cannot be a tool."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if yields(function):
            raise TypeError("it must return its result, not yield it")
        hints = hints_of(function, include_extras=True)
        fields: dict[str, Any] = {}
        self._names: dict[str, str] = {}
        parameters, docstring = signature_of(function).parameters, description_of(function)
        described, in_annotations = take_parameters(docstring, parameters)[1], set()
        for name, parameter in parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"parameter {name!r} must be one that can be passed by its name")
            if _is_context(name, hints):
                continue
            if name == "self" and name not in hints:
                raise TypeError("it is a method, so it must be taken from an object of its class")
            if name not in hints:
                raise TypeError(f"parameter {name!r} needs a type annotation")
            # Fields go by an alias, since a parameter may be called `schema`, `json` or `copy`.
            slot = f"field_{len(fields)}"
            default = ... if parameter.default is parameter.empty else parameter.default
            own = FieldInfo.from_annotated_attribute(hints[name], default)
            if own.description:
                in_annotations.add(name)
            added = Field(alias=own.alias or name, description=own.description or described.get(name) or None)
            fields[slot] = (Annotated[hints[name], added], default)
            self._names[slot] = name
        self.description = take_parameters(docstring, parameters.keys() - in_annotations)[0]
        self._model: type[BaseModel] = create_model(
            "Arguments", __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields
        )
        schema = self._model.model_json_schema(schema_generator=_ClosedSchema)
        schema.pop("title", None)
        self.schema = _inline(schema)
        # Even in strict mode, pydantic reads "0" as a date, and true as the choice 1.
        has_leftovers = any(f'"{word}":' in dump(schema) for word in ("enum", "const", "format"))
        self._check_leftovers = Checker(schema, ChoicesAndFormats) if has_leftovers else None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._names.values())

    def validate(self, given: Json) -> tuple[Json, Json]:
        long_numbers = [each for each in _leaves(given) if isinstance(each, LongNumber)]
        try:
            model = self._read(self._keeping_digits(given, long_numbers) if long_numbers else given)
        except ValidationError as error:
            raise InvalidParams(*name_fields(error.errors())) from None
        if self._check_leftovers:
            self._check_leftovers(given)
        plain = _plain(model)
        if long_numbers:
            _refuse_rounding(long_numbers, plain)
        return {name: getattr(model, slot) for slot, name in self._names.items()}, plain

    def _read(self, given: Json) -> BaseModel:
        # From JSON text, because strict mode takes a date or an enum as a string only there.
        return self._model.model_validate_json(dump(given), strict=True, extra="forbid")

    def _keeping_digits(self, given: Json, long_numbers: list[LongNumber]) -> Any:
        """Pydantic reads a JSON number through a float, but a string exactly.

        So each long number for a Decimal becomes a string. To find those, a list is first tried in its place.
        Where even a list is taken, the type is `Any`, which would get a float that nobody asked for.
        """
        numbers = {str(id(each)): each for each in long_numbers}
        faults: list[Any] = []
        try:
            self._read(map_long_numbers(given, lambda number: [str(id(number))]))
        except ValidationError as error:
            faults = error.errors()
        except Exception:  # from a validator of the author's
            return given
        if untyped := numbers.keys() - {str(leaf) for each in faults for leaf in _leaves(each["input"])}:
            raise InvalidParams(f"{numbers[min(untyped)]} would lose digits: send it as a string")
        exact = [each["input"] for each in faults if each["type"] == "decimal_type"]
        return map_long_numbers(given, lambda number: str(number) if [str(id(number))] in exact else number)

    def caller(self, function: Callable[..., Any], *, needs_all: bool = True) -> Invoke:
        """Calls the tool itself, its fallback, or its approval rule, which may take fewer parameters."""
        hints = hints_of(function)
        parameters = signature_of(function).parameters
        own = set(self._names.values())
        contexts = [name for name in parameters if name not in own and _is_context(name, hints)]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        wanted = own if takes_any or needs_all else own & parameters.keys()
        wanted = wanted - bound_keywords(function) if takes_any else wanted
        try:
            signature_of(function).bind(**dict.fromkeys([*wanted, *contexts]))
        except TypeError as error:
            name = name_of(function) or "a lambda"
            raise TypeError(f"{name} must take the tool's own parameters: {error}") from None
        threads = Threads()

        async def invoke(context: Context, values: Json) -> Any:
            # A copy, so that an attempt or an approval rule cannot change what the next attempt gets.
            given = {name: copy.deepcopy(values[name]) for name in wanted}
            return await threads.call(partial(function, **given, **dict.fromkeys(contexts, context)))

        return invoke


def _refuse_rounding(long_numbers: list[LongNumber], plain: Json) -> None:
    """A validator of the author's may have made its own Decimal, from the float that it was given."""
    decimals = {each for each in _leaves(plain) if isinstance(each, Decimal)}
    for number in long_numbers:
        if number not in decimals and {Decimal(float(number)), Decimal(repr(float(number)))} & decimals:
            raise InvalidParams(f"{number} would lose digits: send it as a string")


def _plain(value: Any) -> Any:
    """All that the tool receives. A dump would drop excluded fields and mask secret ones."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return {fields[name].alias or name: _plain(getattr(value, name)) for name in fields}
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.get_secret_value() if hasattr(value, "get_secret_value") else value


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | set | frozenset):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value


def _is_context(name: str, hints: dict[str, Any]) -> bool:
    if name not in hints:
        return name == "ctx"
    return hints[name] is Context or Context in typing.get_args(hints[name])


class _ClosedSchema(GenerateJsonSchema):
    """Tells the model what validation enforces, and spends no tokens on titles."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Json:
        if (factory := schema.get("default_factory")) and not schema.get("default_factory_takes_data"):
            first = factory()
            time.sleep(0.001)
            if factory() != first:
                raise TypeError(
                    "a default_factory gives a new value each time, so a repeated call would look new; "
                    "make that value inside the tool"
                )
        return super().default_schema(schema)

    def _named_required_fields_schema(self, named_required_fields: Any) -> Json:
        return super()._named_required_fields_schema(named_required_fields) | {"additionalProperties": False}


def _inline(schema: Json) -> Json:
    """Puts definitions in place, since some local servers drop `$ref`. Recursive schemas keep theirs."""
    definitions = schema.get("$defs", {})

    def expand(node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [expand(each, within) for each in node]
        if not isinstance(node, dict):
            return node
        rest = {key: expand(each, within) for key, each in node.items() if key not in ("$ref", "$defs")}
        if "propertyName" in rest.get("discriminator", ()):
            del rest["discriminator"]  # its mapping points into $defs
        if "$ref" not in node:
            return rest
        name = node["$ref"].rpartition("/")[2]
        if name in within:
            raise RecursionError
        return expand({k: v for k, v in definitions[name].items() if k != "title"}, (*within, name)) | rest

    try:
        expanded: Json = expand(schema, ())
    except RecursionError:
        return schema
    return expanded
