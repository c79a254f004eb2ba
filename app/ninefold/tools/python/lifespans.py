"""A Python toolset's `@lifespan`: finding it, and keeping it open while the service runs."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from types import ModuleType
from typing import Any

from ninefold.errors import SetupError
from ninefold.telemetry.logs import Logger
from ninefold.tools.definition import Lifespan, Tool
from ninefold.tools.python.callables import layers_of, signature_of, yields
from ninefold.tools.python.discovery import find_marked
from ninefold.tools.python.marks import LIFESPAN


def find_lifespan(module: ModuleType, toolset: str) -> Lifespan | None:
    marked = find_marked(module, LIFESPAN, f"toolsets.{toolset}")
    names = ", ".join(sorted(each.name for each in marked))
    if len(marked) > 1:
        raise SetupError(f"toolsets.{toolset}: has more than one @lifespan: {names}. Join them into one.")
    if not marked:
        return None
    function = marked[0].function
    if not any(map(yields, layers_of(function))):  # It may have `@asynccontextmanager` too, out of habit.
        raise SetupError(f"toolsets.{toolset}: @lifespan {names}: must `yield` what the tools share")
    try:
        signature_of(function).bind()
    except TypeError:
        raise SetupError(f"toolsets.{toolset}: @lifespan {names}: must take no arguments") from None

    @asynccontextmanager
    async def opened() -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            made = function()
            if inspect.isasyncgen(made):
                made = asynccontextmanager(lambda: made)()
            elif inspect.isgenerator(made):
                made = contextmanager(lambda: made)()
            is_async = hasattr(made, "__aenter__")
            yield await stack.enter_async_context(made) if is_async else stack.enter_context(made)

    return opened


@asynccontextmanager
async def open_lifespans(
    tools: Iterable[Tool], given: Mapping[str, Any], logger: Logger, redact: Callable[[str], str]
) -> AsyncIterator[dict[str, Any]]:
    """Gives each toolset's `ctx.deps`. A toolset in `given` gets that value, and its lifespan is not run."""

    async def close(toolset: str, opened: AsyncExitStack) -> None:
        # It is not told of any exception, so that the code after its `yield` always runs.
        try:
            await opened.aclose()
        except Exception as error:
            logger.error("lifespan_failed", toolset=toolset, error=error)

    deps = dict(given)
    async with AsyncExitStack() as stack:
        for tool in tools:
            if tool.lifespan and tool.toolset not in deps:
                stack.push_async_callback(close, tool.toolset, opened := AsyncExitStack())
                try:
                    deps[tool.toolset] = await opened.enter_async_context(tool.lifespan())
                except Exception as error:
                    logger.error("lifespan_failed", toolset=tool.toolset, error=error)
                    reason = redact(f"{type(error).__name__}: {error}")
                    raise SetupError(f"toolsets.{tool.toolset}: its @lifespan failed: {reason}") from None
        yield deps
