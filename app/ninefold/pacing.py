"""Lets a crowd of tasks go on one by one, so that the first do not wait for the last.

Left alone, the event loop does the first bit of work for every request of a burst, then the second bit for
every one, and so on. All then reach their model late, get its replies together, and crowd each other again at
every step. A pacer lets a few through at once, and after those one in each round of the loop, in the order of
their arrival. The tasks that are through move on meanwhile. Without a crowd, nothing waits.
"""

import asyncio
from collections import deque

_AT_ONCE = 8


class Pacer:
    def __init__(self) -> None:
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._recent = 0  # How many have come lately. Each round of the loop takes one off.

    async def wait_for_turn(self) -> None:
        loop = asyncio.get_running_loop()
        if not self._recent:
            loop.call_soon(self._next_round)
        self._recent += 1
        if self._recent > _AT_ONCE:
            self._waiting.append(turn := loop.create_future())
            await turn

    def _next_round(self) -> None:
        self._recent -= 1
        if self._waiting and not (turn := self._waiting.popleft()).done():
            turn.set_result(None)
        if self._recent:
            asyncio.get_running_loop().call_soon(self._next_round)
