"""Calls a rule or a `reconcile` function, which takes any of its tools' parameters, by name.

A reply rule has no tools, and takes the reply instead.
"""

import copy
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ninefold.tools.authoring import Context, History
from ninefold.tools.definition import Arguments, Tool
from ninefold.tools.python.callables import bound_keywords, hints_of, signature_of, yields
from ninefold.tools.threads import Threads

_BY_NAME = {"ctx": Context, "history": History, "reply": str, "text": str}


class Hook:
    """Raises TypeError, with the reason, for a function that these tools' calls cannot be given to."""

    def __init__(self, function: Callable[..., Any], tools: Sequence[Tool], gets: Sequence[type]) -> None:
        if yields(function):
            raise TypeError("it must return its answer, not yield it")
        self._function = function
        self._threads = Threads()
        self._takes_any = False
        self._bound = bound_keywords(function)
        self._required: list[str] = []
        self._optional: list[str] = []
        self._extras: dict[str, type] = {}
        try:
            parameters = signature_of(function).parameters
        except ValueError as error:  # A built-in function may have no signature.
            raise TypeError(str(error)) from None
        try:
            hints = hints_of(function)
        except Exception as error:  # Evaluating an annotation can raise anything.
            raise TypeError(f"an annotation cannot be read: {error}") from None
        for name, parameter in parameters.items():
            lacking = [tool for tool in tools if name not in tool.parameter_names]
            is_nobodys, has_default = len(lacking) == len(tools), parameter.default is not parameter.empty
            hinted = (hints.get(name), *typing.get_args(hints.get(name)))
            kinds = [kind for kind in gets if kind in hinted or (is_nobodys and _BY_NAME.get(name) is kind)]
            if parameter.kind is parameter.VAR_KEYWORD:
                self._takes_any = True
            elif parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"parameter {name!r} must be one that can be passed by its name")
            elif kinds:
                self._extras[name] = kinds[0]
            elif not tools:
                raise TypeError(f"it can take only reply, history and ctx, and not {name!r}")
            elif is_nobodys or (lacking and not has_default):
                known = ", ".join(lacking[0].parameter_names) or "none"
                advice = "" if is_nobodys else ". Give it a default, since only some of the tools have it"
                raise TypeError(f"{lacking[0].name} has no parameter {name!r}; there is {known}{advice}")
            else:
                (self._optional if has_default else self._required).append(name)

    def takes(self, kind: type) -> bool:
        return kind in self._extras.values()

    async def __call__(
        self, tool: Tool, arguments: Arguments, extras: Mapping[type, Callable[[], Any]]
    ) -> Any:
        """Each of `extras` is made only if the function takes it. An argument that was left out is None."""
        values = tool.named_values(arguments)
        wanted = values if self._takes_any else self._optional
        names = [name for name in wanted if name in values and name not in self._bound]
        # A copy, so that the function cannot change what the tool gets.
        given = {name: copy.deepcopy(values.get(name)) for name in (*self._required, *names)}
        return await self.call(extras, given)

    async def call(self, extras: Mapping[type, Callable[[], Any]], given: Mapping[str, Any] = {}) -> Any:
        made = {name: extras[kind]() for name, kind in self._extras.items()}
        return await self._threads.call(partial(self._function, **given, **made))
