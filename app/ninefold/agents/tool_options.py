"""Checks the options that name a tool's parameters or a function. A mistake must never switch a guard off."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from ninefold.errors import SetupError
from ninefold.tools.authoring import Context
from ninefold.tools.definition import Tool
from ninefold.tools.hooks import Hook
from ninefold.tools.paths import path_fault
from ninefold.tools.python import import_source
from ninefold.tools.summaries import summary_paths


def checked(tool: Tool, folder: Path) -> Tool:
    """The tool, with the `reconcile` function that the configuration names."""
    key, options = f"toolsets.{tool.toolset}.tools.{tool.source_name}", tool.options
    paths = {"same_by": options.same_by or [], "summary": summary_paths(options.summary or "")}
    for option, named in paths.items():
        for fault in filter(None, (path_fault(tool.parameters, path) for path in named)):
            raise SetupError(f"{key}.{option}: {tool.name} {fault}")
    has_reconcile = bool(options.reconcile or tool.reconcile)
    if tool.is_read and (has_reconcile or options.repeat_window):
        option = "reconcile" if has_reconcile else "repeat_window"
        raise SetupError(f'{key}.{option}: is for writes, and this tool has effect = "read"')
    if options.reconcile_after is not None and not has_reconcile:
        raise SetupError(f"{key}.reconcile_after: has no meaning without reconcile")
    return _with_reconcile(f"{key}.reconcile", tool, folder) if has_reconcile else tool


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
