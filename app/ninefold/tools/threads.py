"""Runs a plain `def` in a thread, and bounds how many threads one function can hold.

A thread cannot be stopped, so a function that never returns would take one more with every call. A call that
finds no room is refused and does not queue: a write that queued could time out without having started.
"""

import inspect
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import anyio

from ninefold import clock
from ninefold.tools.authoring import TransientError
from ninefold.tools.definition import Options

_TENANT_SHARE = 0.9  # of the threads that other tenants have left

# Whose call it is, and the tool's options, which are known only once the configuration has had its say.
caller: ContextVar[tuple[str, Options]] = ContextVar("caller", default=("", Options()))


class Stuck(TransientError):
    """The function was not started, because too many earlier calls have never returned."""


class Threads:
    def __init__(self) -> None:
        self._began: dict[object, tuple[str, float]] = {}

    async def call(self, function: Callable[[], Any]) -> Any:
        """Its result, whether it is an `async def` or a plain one."""
        if inspect.iscoroutinefunction(function):
            return await function()
        result = await self._run(function)
        return await result if inspect.isawaitable(result) else result

    async def _run(self, function: Callable[[], Any]) -> Any:
        (tenant, options), moment, ticket = caller.get(), clock.monotonic(), object()
        running = list(self._began.values())
        own = [began for whose, began in running if whose == tenant]
        stuck = sum(began + options.timeout <= moment for began in own)
        if stuck >= options.max_stuck_threads:
            raise Stuck(f"{stuck} earlier calls are past their timeout and still running (max_stuck_threads)")
        if len(own) >= _TENANT_SHARE * (options.max_threads - (len(running) - len(own))):
            raise TransientError(f"the tenant's share of {options.max_threads} threads is busy (max_threads)")
        has_started = False

        def work() -> Any:
            nonlocal has_started
            has_started = True
            self._began[ticket] = tenant, moment
            try:
                return function()
            finally:
                self._began.pop(ticket, None)

        self._began[ticket] = tenant, moment
        try:
            unlimited = anyio.CapacityLimiter(math.inf)
            return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=unlimited)
        finally:
            if not has_started:
                self._began.pop(ticket, None)
