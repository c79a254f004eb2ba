"""Queries that may read a great many rows take turns, so that most connections are always left for runs."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ninefold.errors import RequestError

_Answer = TypeVar("_Answer")


class ReportQueue:
    """A tenant has one report running at a time. Its equal reports that wait together share one answer."""

    def __init__(self, at_once: int, wait_seconds: float) -> None:
        self._places = asyncio.Semaphore(at_once)
        self._wait_seconds = wait_seconds
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._waiting: dict[tuple[str, Hashable], asyncio.Task[Any]] = {}

    async def run(self, tenant: str, key: Hashable, work: Callable[[], Awaitable[_Answer]]) -> _Answer:
        if (tenant, key) not in self._waiting:
            turn = self._take_turn(tenant, key, work)
            self._waiting[tenant, key] = asyncio.create_task(turn, context=contextvars.Context())
        answer: _Answer = await asyncio.shield(self._waiting[tenant, key])
        return answer

    async def _take_turn(self, tenant: str, key: Hashable, work: Callable[[], Awaitable[_Answer]]) -> _Answer:
        turn = self._turns.setdefault(tenant, asyncio.Lock())
        try:
            async with asyncio.timeout(self._wait_seconds) as waiting, turn, self._places:
                waiting.reschedule(None)
                del self._waiting[tenant, key]  # whoever asks from now on needs a newer answer
                return await work()
        except TimeoutError:
            self._waiting.pop((tenant, key), None)
            detail = (
                f"Too many reports are waiting: this one did not get its turn in {self._wait_seconds:g} s."
            )
            raise RequestError("overloaded", detail, retry_after=self._wait_seconds) from None
