"""Checks the options that name a tool's parameters or a function. A mistake must never switch a guard off."""

import builtins
import pkgutil
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from ninefold.domain.locales import by_language
from ninefold.errors import SetupError
from ninefold.tools.authoring import Context
from ninefold.tools.call_labels import currency_fault, label_paths
from ninefold.tools.definition import Tool
from ninefold.tools.idempotency import KeyParameters
from ninefold.tools.paths import path_fault
from ninefold.tools.python.hooks import Hook
from ninefold.tools.python.toolset import import_source


def checked(tool: Tool, folder: Path) -> Tool:
    """The tool, with its idempotency keys hidden, and with what its options name looked up."""
    key = tool.table
    tool = _with_clean_exceptions(f"{key}.clean_exceptions", _with_hidden_keys(key, tool))
    options = tool.options
    shown = [path for each in by_language(options.summary).values() for path in label_paths(each)]
    paths = {"same_by": options.same_by or [], "summary": shown}
    for option, named in paths.items():
        for fault in filter(None, (path_fault(tool.parameters, path) for path in named)):
            raise SetupError(f"{key}.{option}: {tool.name} {fault}")
    if mistake := currency_fault(options.summary, options.currency, tool.parameters):
        raise SetupError(f"{key}.currency: {mistake}")
    has_reconcile = bool(options.reconcile or tool.reconcile)
    if tool.is_read and (has_reconcile or options.repeat_window):
        option = "reconcile" if has_reconcile else "repeat_window"
        raise SetupError(f'{key}.{option}: is for writes, and this tool has effect = "read"')
    if options.reconcile_after is not None and not has_reconcile:
        raise SetupError(f"{key}.reconcile_after: has no meaning without reconcile")
    return _with_reconcile(f"{key}.reconcile", tool, folder) if has_reconcile else tool


def _with_hidden_keys(key: str, tool: Tool) -> Tool:
    """A read keeps such a parameter, since it may look a write up by it."""
    if tool.is_read:
        return tool
    keys = KeyParameters(tool.parameters)
    try:
        return replace(tool, parameters=keys.hidden(), keys=keys)
    except ValueError as error:
        raise SetupError(f"{key}: {error}") from None


def _with_clean_exceptions(key: str, tool: Tool) -> Tool:
    if not (listed := tool.options.clean_exceptions):
        return tool
    if tool.module is None:
        raise SetupError(f"{key}: is for Python tools. For a remote one, there is clean_errors")
    classes = [_exception(key, each, tool.module) if isinstance(each, str) else each for each in listed]
    return replace(tool, options=tool.options.model_copy(update={"clean_exceptions": classes}))


def _exception(key: str, name: str, module: ModuleType) -> type[Exception]:
    """It is looked for in the toolset, among the built-ins, in what the toolset imports, and as a path."""
    imported = [each for each in vars(module).values() if isinstance(each, ModuleType)]
    found: Any = None
    for scope in (module, builtins, *imported):
        with suppress(AttributeError):
            found = found or reduce(getattr, name.split("."), scope)
    with suppress(ImportError, AttributeError, ValueError):
        found = found or pkgutil.resolve_name(name)
    if not (isinstance(found, type) and issubclass(found, Exception)):
        raise SetupError(
            f"{key}: there is no exception {name!r}. Name one that is built in or that the toolset imports, "
            'or give its module too, as in "stripe.CardError"'
        )
    return found


def _with_reconcile(key: str, tool: Tool, folder: Path) -> Tool:
    function = tool.reconcile
    with ExitStack() as stack:
        if tool.options.reconcile:
            source, _, name = tool.options.reconcile.rpartition(":")
            if not source:
                raise SetupError(f'{key}: must name a function, as in "checks.py:was_refunded"')
            found: Any = import_source(key, source, folder, stack)
            for part in name.split("."):  # It may be a method, as in "shop.py:shop.was_refunded".
                found = getattr(found, part, None)
            if not callable(function := found):
                raise SetupError(f"{key}: {source} has no function {name!r}")
        assert function
        try:
            return replace(tool, reconcile=Hook(function, [tool], (Context,)))
        except TypeError as error:
            raise SetupError(f"{key}: {error}") from None
