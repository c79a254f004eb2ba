"""Reads anything that can be called as if it were a plain function: a method, a partial, an object."""

import inspect
import sys
import typing
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

_MOST_LAYERS = 100  # A mock has no end of them.


def layers_of(function: Any) -> list[Any]:
    """It, and then all that it wraps, down to the function that somebody wrote."""
    layers = [function]
    while len(layers) < _MOST_LAYERS:
        if isinstance(last := layers[-1], partial):
            layers.append(last.func)
        elif inspect.ismethod(last):
            layers.append(last.__func__)
        elif hasattr(last, "__wrapped__"):
            layers.append(last.__wrapped__)
        elif callable(last) and not inspect.isroutine(last) and inspect.ismethod(last.__call__):
            layers.append(last.__call__)
        else:
            break
    return layers


def name_of(function: Any, held_as: str | None = None) -> str | None:
    """Its own name. A lambda, an object or a partial that binds something has only that of its variable."""
    layers = layers_of(function)
    for layer in layers:
        name = getattr(layer, "__name__", None)
        if isinstance(name, str) and name not in ("<lambda>", "__call__") and not _has_copied_no_name(layer):
            return name
        if held_as and isinstance(layer, partial) and (layer.args or layer.keywords):
            break
    objects = (each.__self__ for each in layers if inspect.ismethod(each))
    return held_as or next((type(each).__name__ for each in objects), None)


def description_of(function: Any) -> str:
    """Its own docstring. An object has that of its `__call__`, or else that of its class."""
    layers = layers_of(function)
    for layer in layers:
        is_function = inspect.isroutine(layer) and getattr(layer, "__name__", None) != "__call__"
        own = inspect.getdoc(layer) if is_function else getattr(layer, "__dict__", {}).get("__doc__")
        own = own or (inspect.isroutine(layer) and layer.__doc__)
        if own and layer.__doc__ != partial.__doc__:  # `functools.wraps` copies that from a partial.
            return inspect.cleandoc(own)
    for kind in (type(each.__self__) for each in layers if inspect.ismethod(each) and _is_call(each)):
        if kind.__doc__ and not kind.__doc__.startswith(f"{kind.__name__}("):  # A dataclass makes one up.
            return inspect.cleandoc(kind.__doc__)
    return ""


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Without what a partial has bound. Python keeps that as a default, which a model could override."""
    for layer in layers_of(function):
        if isinstance(layer, partial):
            whole = signature_of(layer.func)
            bound = whole.bind_partial(*layer.args, **layer.keywords).arguments
            return whole.replace(
                parameters=[
                    each
                    for each in whole.parameters.values()
                    if each.name not in bound or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
                ]
            )
        if inspect.ismethod(layer) or hasattr(layer, "__signature__"):
            break
    if sys.version_info >= (3, 14):  # It would evaluate every annotation, even one that only mypy can.
        import annotationlib

        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def bound_keywords(function: Any) -> set[str]:
    """What a partial has bound by name. A call that passed one of these would override it."""
    return {name for layer in layers_of(function) if isinstance(layer, partial) for name in layer.keywords}


def hints_of(function: Callable[..., Any], *, include_extras: bool = False) -> dict[str, Any]:
    """The types of the parameters that a call fills."""
    parameters, layers = signature_of(function).parameters.values(), layers_of(function)
    written = {each.name: each.annotation for each in parameters if each.annotation is not each.empty}
    # A method's annotation may name a class that is nested in its own.
    owners = [each.__self__ for each in layers if inspect.ismethod(each)]
    nested = {
        name: member
        for owner in owners
        for base in reversed((owner if inspect.isclass(owner) else type(owner)).__mro__)
        for name, member in vars(base).items()
        if inspect.isclass(member)
    }
    names = getattr(layers[-1], "__globals__", {})
    return typing.get_type_hints(SimpleNamespace(__annotations__=written), names, nested, include_extras)


def yields(function: Any) -> bool:
    """Is a call of it a generator? A decorator may have made something else of one."""
    outermost = next(filter(inspect.isfunction, layers_of(function)), None)
    return inspect.isgeneratorfunction(outermost) or inspect.isasyncgenfunction(outermost)


def _has_copied_no_name(layer: Any) -> bool:
    """Is it a decorator's inner function, around something that had no name to give it?"""
    is_unchanged = inspect.isfunction(layer) and layer.__name__ == layer.__code__.co_name
    return is_unchanged and not hasattr(getattr(layer, "__wrapped__", layer), "__name__")


def _is_call(method: Any) -> bool:
    return getattr(method, "__name__", None) == "__call__"
