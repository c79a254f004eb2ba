"""Python toolsets: the functions marked with `@tool` in a file or a module."""

import re
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationError
from pydantic_core import SchemaError

from ninefold.domain.connection import Connection
from ninefold.errors import SetupError, name_fields
from ninefold.tools.definition import Options, Tool
from ninefold.tools.python.callables import layers_of
from ninefold.tools.python.discovery import Marked, find_marked
from ninefold.tools.python.importing import imported_toolset
from ninefold.tools.python.lifespans import find_lifespan
from ninefold.tools.python.marks import REPLY_RULE, RULE, TOOL, mark_of
from ninefold.tools.python.signatures import Signature

_GUARDS = ("approval", "repeat", "same_by", "repeat_window", "reconcile", "succeeds_if")


def load_python(toolset: str, source: str, folder: Path) -> list[Tool]:
    key = f"toolsets.{toolset}"
    with ExitStack() as stack:
        module = import_source(f"{key}.python", source, folder, stack)
        if not (marked := find_marked(module, TOOL, key)):
            raise SetupError(f"{key}.python: {source} has no function marked with @tool")
        _require_distinct_names(marked, key)
        lifespan = find_lifespan(module, toolset)
        rules = tuple((rule.name, tool) for rule in find_marked(module, RULE, key) for tool in rule.mark)
        tools = [python_tool(each.function, toolset, _name(each, key), each.place) for each in marked]
        for_replies = tuple(rule.name for rule in find_marked(module, REPLY_RULE, key))
        return [
            replace(
                each, lifespan=lifespan, rules_beside=rules, reply_rules_beside=for_replies, module=module
            )
            for each in tools
        ]


def per_tenant(tool: Tool) -> Tool:
    """Only tenants with a connection are offered it."""
    return replace(tool, tenants=frozenset(), check_connection=_check_connection)


def _check_connection(connection: Connection) -> None:
    if connection.oauth:
        raise ValueError("oauth: has no meaning for a Python toolset; put its client in secrets")


def _name(marked: Marked, key: str) -> str:
    """What the configuration calls it. A lambda in a list has no name but the one that it was given."""
    if marked.name != marked.place or marked.name.isidentifier():
        return marked.name
    if not (given := marked.mark.get("name")):
        raise SetupError(f'{key}: tool {marked.place}: has no name; give it one, as in tool(name="refund")')
    return str(given)


def _require_distinct_names(marked: list[Marked], key: str) -> None:
    first: dict[str, Marked] = {}
    for each in marked:
        if (other := first.setdefault(name := str(each.mark.get("name") or each.name), each)) is not each:
            raise SetupError(
                f"{key}: two tools are named {name}: {other.place} and {each.place}. "
                'Keep one, or mark each with a name of its own, as in tool(name="…")(…)'
            )


def import_source(key: str, source: str, folder: Path, stack: ExitStack) -> ModuleType:
    """The file or module that this key of the configuration names."""
    try:
        return stack.enter_context(imported_toolset(source, folder))
    except SetupError as error:
        raise SetupError(f"{key}: {error}") from None
    except Exception as error:
        theirs = [
            each
            for each in traceback.extract_tb(error.__traceback__)
            if not re.search("importlib|contextlib", each.filename)
            and not Path(each.filename).is_relative_to(Path(__file__).parents[1])
        ]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise SetupError(
            f"{key}: importing {source} failed: {type(error).__name__}: {error}{place}"
        ) from None


def _require_inner_guards(function: Callable[..., Any]) -> None:
    """A second mark replaces the first, which must not switch a guard off unnoticed."""
    own, *inner = (mark_of(layer, TOOL) or {} for layer in layers_of(function))
    for guard in (guard for guard in _GUARDS if guard not in own):
        if any(mark.get(guard) is not None for mark in inner):
            raise TypeError(f"it wraps a tool that has {guard}; give it {guard} too, which may be None")


def python_tool(function: Callable[..., Any], toolset: str, name: str, place: str) -> Tool:
    options = dict(mark_of(function, TOOL) or {})
    fallback = options.pop("fallback", None)
    rule = options.pop("approval") if callable(options.get("approval")) else None
    reconcile = options.pop("reconcile") if callable(options.get("reconcile")) else None
    try:
        if not (fallback is None or callable(fallback)):
            raise TypeError("fallback must be a function")
        _require_inner_guards(function)
        signature = Signature(function)
        return Tool(
            name=name,
            description=signature.description,
            parameters=signature.schema,
            options=Options.model_validate(options),
            toolset=toolset,
            validate=signature.validate,
            invoke=signature.caller(function),
            fallback=signature.caller(fallback) if fallback else None,
            approval_rule=signature.caller(rule, needs_all=False) if rule else None,
            reconcile=reconcile,
            python_names=signature.names,
        )
    except ValidationError as error:
        reason = "; ".join(name_fields(error.errors()))
    except SchemaError as error:
        reason = f"a type or pattern cannot be used: {str(error).splitlines()[-1].strip()}"
    except Exception as error:  # evaluating an annotation can raise anything
        reason = str(error).split(". Set `", 1)[0].partition("\n")[0]
    held = "" if place == name else f" (the file holds it as {place})"
    raise SetupError(f"toolsets.{toolset}: tool {name}: {reason}{held}")
