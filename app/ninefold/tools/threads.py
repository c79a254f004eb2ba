"""Runs a plain `def` in a thread, and bounds how many threads one function can hold.

A thread cannot be stopped, so a function that never returns would take one more with every call. A call that
finds no room is refused and does not queue: a write that queued could time out without having started.
"""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import anyio

from ninefold.tools.authoring import TransientError
from ninefold.tools.definition import Options

# The options of the tool that is being called. They are known only once the configuration has had its say.
limits: ContextVar[Options] = ContextVar("limits", default=Options())  # noqa: B039


class Stuck(TransientError):
    """The function was not started, because too many earlier calls have never returned."""


class Threads:
    def __init__(self) -> None:
        self._began: dict[object, float] = {}

    async def run(self, function: Callable[[], Any]) -> Any:
        options, moment, ticket = limits.get(), time.monotonic(), object()
        stuck = sum(began + options.timeout <= moment for began in list(self._began.values()))
        if stuck >= options.max_stuck_threads:
            raise Stuck(f"{stuck} earlier calls are past their timeout and still running (max_stuck_threads)")
        if len(self._began) >= options.max_threads:
            raise TransientError(f"all {options.max_threads} of its threads are busy (max_threads)")
        has_started = False

        def work() -> Any:
            nonlocal has_started
            has_started = True
            self._began[ticket] = moment
            try:
                return function()
            finally:
                self._began.pop(ticket, None)

        self._began[ticket] = moment
        try:
            unlimited = anyio.CapacityLimiter(math.inf)
            return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=unlimited)
        finally:
            if not has_started:
                self._began.pop(ticket, None)
