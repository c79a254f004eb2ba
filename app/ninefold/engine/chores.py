"""A replica's background work. No fault ends it, and one round that hangs does not hold back the next."""

import asyncio
from collections.abc import Awaitable, Callable

_ROUNDS_AT_ONCE = 3


async def one_round(chore: Callable[[], Awaitable[None]], on_error: Callable[[Exception], None]) -> None:
    try:
        await chore()
    except Exception as error:
        on_error(error)


async def every(
    seconds: float, chore: Callable[[], Awaitable[None]], on_error: Callable[[Exception], None]
) -> None:
    rounds: set[asyncio.Task[None]] = set()

    try:
        while True:
            if len(rounds) < _ROUNDS_AT_ONCE:
                rounds.add(started := asyncio.create_task(one_round(chore, on_error)))
                started.add_done_callback(rounds.discard)
            await asyncio.sleep(seconds)
    finally:
        for each in rounds:
            each.cancel()
        await asyncio.gather(*rounds, return_exceptions=True)
