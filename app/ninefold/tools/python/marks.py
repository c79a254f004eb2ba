"""How `@tool` and the other decorators leave their mark: on the function, and in the file being imported.

The file records each marked function, so that the start can report those that cannot be reached.
"""

import inspect
from functools import partial
from typing import Any

from ninefold.tools.python.callables import layers_of, name_of

TOOL, RULE, REPLY_RULE, LIFESPAN = "tool", "rule", "reply_rule", "lifespan"

Mark = dict[str, Any]  # Each is an object of its own, and `functools.wraps` passes that very object on.
Record = list[tuple[str, Mark, str]]  # The kind, the mark, and the function's name and line.

_RECORD = "__ninefold_marks__"


def mark(marked: Any, kind: str, value: Mark) -> Any:
    """Gives what was marked. If that takes no attributes, as a bound method, it gives a wrapper of it."""
    function = marked.__func__ if isinstance(marked, classmethod | staticmethod) else marked
    if inspect.isclass(function):
        raise TypeError(f"@{kind} cannot mark the class {name_of(function)}; mark its methods or an object")
    if not callable(function):
        inner = getattr(function, "fget", None) or getattr(function, "func", None)
        name = f" {name_of(inner)}" if inner else ""
        raise TypeError(f"@{kind} cannot mark the {type(function).__name__}{name}, which cannot be called")
    earlier = mark_of(function, kind)
    try:
        setattr(function, f"__ninefold_{kind}__", value)
    except (AttributeError, TypeError, ValueError):
        marked = function = partial(function)
        setattr(function, f"__ninefold_{kind}__", value)
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    # A program's main file runs for as long as the program does, so its record would never be complete.
    if frame and frame.f_globals.get("__name__") != "__main__":
        record = record_of(frame.f_globals)
        is_its_own = all(mark_of(layer, kind) is not earlier for layer in layers_of(function)[1:])
        if kind != TOOL or earlier == value or not is_its_own:  # Else the first tool is reported lost.
            record[:] = [each for each in record if each[1] is not earlier]
        record.append((kind, value, f"{name_of(function) or '(unnamed)'} (line {frame.f_lineno})"))
    return marked


def mark_of(function: Any, kind: str) -> Mark | None:
    if issubclass(type(function), classmethod | staticmethod):
        function = function.__func__
    attribute = f"__ninefold_{kind}__"
    try:  # A mock or a lazy client answers to any attribute, and a proxy may raise at any look.
        return getattr(function, attribute) if callable(function) and attribute in dir(function) else None
    except Exception:
        return None


def record_of(namespace: dict[str, Any]) -> Record:
    """What was marked while this module was last imported."""
    spec = namespace.get("__spec__")
    if _RECORD not in namespace or namespace[_RECORD][0] is not spec:  # A reload brings a new spec.
        namespace[_RECORD] = (spec, [])
    record: Record = namespace[_RECORD][1]
    return record
