"""A replica's background work. No fault ends it, and one round that hangs does not hold back the next."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine
from typing import NamedTuple

from ninefold import clock

_ROUNDS_AT_ONCE = 3


class Chore(NamedTuple):
    """Every replica does it at its start, and then every so many seconds."""

    seconds: float
    work: Callable[[], Awaitable[None]]
    at_once: int = _ROUNDS_AT_ONCE  # With 1, rounds are skipped while an earlier one is under way.


def spawn(
    tasks: set[asyncio.Task[None]], work: Coroutine[object, None, None], name: str | None = None
) -> asyncio.Task[None]:
    """The task is among `tasks` for as long as it runs."""
    tasks.add(task := asyncio.create_task(work, name=name))
    task.add_done_callback(tasks.discard)
    return task


async def cancel_all(tasks: Collection[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def one_round(chore: Callable[[], Awaitable[None]], on_error: Callable[[Exception], None]) -> None:
    try:
        await chore()
    except Exception as error:
        on_error(error)


async def every(chore: Chore, on_error: Callable[[Exception], None]) -> None:
    rounds: set[asyncio.Task[None]] = set()

    try:
        while True:
            if len(rounds) < chore.at_once:
                spawn(rounds, one_round(chore.work, on_error))
            await clock.sleep(chore.seconds)
    finally:
        await cancel_all(rounds)
