"""Holds a tool's later calls back for as long as its server has asked, in `Retry-After`."""

from typing import Any

from ninefold import clock
from ninefold.domain.jsontext import Json
from ninefold.tools.authoring import Context
from ninefold.tools.definition import Invoke
from ninefold.tools.executor import RetryAfter, TurnedAway

_MOST_WAITS = 10_000


def obeying_retry_after(invoke: Invoke) -> Invoke:
    """A wait holds for one conversation only: the limit may be one customer's, who must not stop the rest."""
    until: dict[tuple[str, str], float] = {}

    async def unless_held_back(context: Context, values: Json) -> Any:
        key = (context.tenant, context.conversation_id)
        if (left := until.get(key, 0) - clock.monotonic()) > 0:
            raise TurnedAway("the server has asked for a wait", left)
        until.pop(key, None)
        try:
            return await invoke(context, values)
        except RetryAfter as error:
            if error.seconds:
                until[key] = max(until.get(key, 0), clock.monotonic() + error.seconds)
            if len(until) > _MOST_WAITS:
                del until[next(iter(until))]
            raise

    return unless_held_back
