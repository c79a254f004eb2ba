"""Requests that arrive while the database is working on earlier ones share its next trip.

A lone request waits for nothing, and a busy replica makes far fewer trips than it has requests. This is no
cache: each trip begins after all of its requests were made. A trip that fails must have changed nothing.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from ninefold.store.database import Unavailable

_Request = TypeVar("_Request")
_Answer = TypeVar("_Answer")

# Larger batches save little more, and hold the first of a burst back for the last.
_MOST_AT_ONCE = 32


class Batches(Generic[_Request, _Answer]):
    def __init__(self, trip: Callable[[list[_Request]], Awaitable[Sequence[_Answer]]]) -> None:
        self._trip = trip
        self._queue: list[tuple[_Request, asyncio.Future[_Answer]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, request: _Request) -> _Answer:
        answer: asyncio.Future[_Answer] = asyncio.get_running_loop().create_future()
        self._queue.append((request, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work(), context=contextvars.Context())
        return await answer

    async def _work(self) -> None:
        while batch := self._queue[:_MOST_AT_ONCE]:
            del self._queue[: len(batch)]
            await self._answer(batch)

    async def _answer(self, batch: list[tuple[_Request, asyncio.Future[_Answer]]]) -> None:
        try:
            answers = await self._trip([request for request, _ in batch])
        except Unavailable as error:  # those behind would each wait for the same refusal
            batch, self._queue = batch + self._queue, []
            _fail(batch, error)
        except Exception as error:
            if len(batch) == 1:
                return _fail(batch, error)
            for each in batch:  # one request's fault must not become another tenant's
                await self._answer([each])
        else:
            for (_, waiter), answer in zip(batch, answers, strict=True):
                if not waiter.done():
                    waiter.set_result(answer)


def _fail(batch: list[tuple[_Request, asyncio.Future[_Answer]]], error: Exception) -> None:
    for _, waiter in batch:
        if not waiter.done():
            waiter.set_exception(error)
