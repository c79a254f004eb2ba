"""Shared commits and shared reads: concurrent requests go to the database together.

A caller puts its request in a queue and waits. A worker takes what is in the queue, makes one trip to the
database for all of it, and gives each caller its own answer. Requests that arrive meanwhile share the next
trip. So a lone request waits for nothing, and a busy replica makes far fewer trips than it has requests.
In a crowd, a trip also waits while its queue is growing. Runs that are answered together take their next step
together, and the processor does one step for many runs much faster than it does many different steps.
This is no cache: each trip begins after all of its requests were made.

If a trip fails with anything but Unavailable, it must have changed nothing, and each of its requests is then
tried alone. If a trip is slow, as on a connection that has gone silent, the next one leaves without it.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

from ninefold.store.db.outages import Unavailable

_Request = TypeVar("_Request")
_Answer = TypeVar("_Answer")

# Larger batches save little more, and hold the first of a burst back for the last.
_MOST_AT_ONCE = 32
_QUIET_ROUNDS = 6  # Of the event loop. They take microseconds if it has nothing else to do.
_SLOW_SECONDS = 0.2
_MOST_TRIPS = 3


class Batches(Generic[_Request, _Answer]):
    def __init__(self, trip: Callable[[list[_Request]], Awaitable[Sequence[_Answer]]]) -> None:
        self._trip = trip
        self._queue: list[tuple[_Request, asyncio.Future[_Answer]]] = []
        self._workers: set[asyncio.Task[Any]] = set()
        self._slow: set[asyncio.Task[Any]] = set()  # the workers whose trip has taken long
        self._successes = 0
        self._was_shared = False  # The last trip had several requests.

    async def __call__(self, request: _Request) -> _Answer:
        answer: asyncio.Future[_Answer] = asyncio.get_running_loop().create_future()
        self._queue.append((request, answer))
        self._add_worker()
        return await answer

    def _add_worker(self) -> None:
        if self._queue and len(self._slow) == len(self._workers) < _MOST_TRIPS:
            self._workers.add(asyncio.create_task(self._work(), context=contextvars.Context()))

    def _note_slow(self, worker: asyncio.Task[Any]) -> None:
        self._slow.add(worker)
        self._add_worker()

    async def _work(self) -> None:
        worker = asyncio.current_task()
        assert worker
        try:
            while (batch := await self._gathered()) and self._workers - self._slow == {worker}:
                del self._queue[: len(batch)]
                self._was_shared = len(batch) > 1
                timer = worker.get_loop().call_later(_SLOW_SECONDS, self._note_slow, worker)
                try:
                    await self._answer(batch)
                finally:
                    timer.cancel()
                    self._slow.discard(worker)
        finally:
            self._workers.discard(worker)

    async def _gathered(self) -> list[tuple[_Request, asyncio.Future[_Answer]]]:
        waiting = 0
        while self._was_shared and waiting < len(self._queue) < _MOST_AT_ONCE:
            waiting = len(self._queue)
            for _ in range(_QUIET_ROUNDS):
                await asyncio.sleep(0)
        return self._queue[:_MOST_AT_ONCE]

    async def _answer(self, batch: list[tuple[_Request, asyncio.Future[_Answer]]]) -> None:
        successes = self._successes
        try:
            answered = list(zip(batch, await self._trip([request for request, _ in batch]), strict=True))
        except Unavailable as error:
            _fail(batch, error)
            # If no trip gets through, those behind would each wait their turn for the same refusal.
            if self._successes == successes and len(self._slow) == _MOST_TRIPS:
                behind, self._queue = self._queue, []
                _fail(behind, Unavailable(error.reason))
        except Exception as error:
            if len(batch) == 1:
                return _fail(batch, error)
            for each in batch:  # one request's fault must not become another tenant's
                await self._answer([each])
        else:
            self._successes += 1
            for (_, waiter), answer in answered:
                if not waiter.done():
                    waiter.set_result(answer)


def _fail(batch: list[tuple[_Request, asyncio.Future[_Answer]]], error: Exception) -> None:
    for _, waiter in batch:
        if not waiter.done():
            waiter.set_exception(error)
