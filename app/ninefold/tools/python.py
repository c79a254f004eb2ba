"""Python toolsets: the functions marked with `@tool` in a file or a module."""

import inspect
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

from ninefold.errors import SetupError, name_fields
from ninefold.tools.authoring import OPTIONS_ATTRIBUTE, RULE_ATTRIBUTE
from ninefold.tools.definition import Options, Tool
from ninefold.tools.importing import imported_toolset, marked_functions
from ninefold.tools.lifespans import find_lifespan
from ninefold.tools.signatures import Signature


def load_python(toolset: str, source: str, folder: Path) -> list[Tool]:
    with ExitStack() as stack:
        module = import_source(f"toolsets.{toolset}.python", source, folder, stack)
        marked = marked_functions(module, OPTIONS_ATTRIBUTE)
        if not marked:
            raise SetupError(f"toolsets.{toolset}.python: {source} has no function marked with @tool")
        lifespan, rules = find_lifespan(module, toolset), tuple(marked_functions(module, RULE_ATTRIBUTE))
        return [replace(python_tool(each, toolset), lifespan=lifespan, rules_beside=rules) for each in marked]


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
            and Path(each.filename).parent != Path(__file__).parent
        ]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise SetupError(
            f"{key}: importing {source} failed: {type(error).__name__}: {error}{place}"
        ) from None


def python_tool(function: Callable[..., Any], toolset: str) -> Tool:
    options = dict(getattr(function, OPTIONS_ATTRIBUTE))
    fallback = options.pop("fallback", None)
    rule = options.pop("approval") if callable(options.get("approval")) else None
    reconcile = options.pop("reconcile") if callable(options.get("reconcile")) else None
    try:
        if not (fallback is None or callable(fallback)):
            raise TypeError("fallback must be a function")
        signature = Signature(function)
        return Tool(
            name=function.__name__,
            description=inspect.getdoc(function) or "",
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
    raise SetupError(f"toolsets.{toolset}: tool {function.__name__}: {reason}")
