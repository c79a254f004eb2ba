"""Hands the outbox's events to their readers: at least once, fairly between tenants, and on any replica.

Each reader has its own claims and its own number of tries at once, so a slow one holds up no other. No run
ever waits for a reader. If a handler raises, or its replica dies, the event comes again under the same id.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ninefold import clock
from ninefold.backoff import backoff
from ninefold.engine.chores import Chore, cancel_all, every, one_round, spawn
from ninefold.errors import SetupError
from ninefold.store.db.database import Database
from ninefold.store.db.outages import Unavailable
from ninefold.store.outbox.deliveries import Deliveries, Delivery
from ninefold.store.outbox.pauses import is_paused
from ninefold.store.outbox.subscribers import Subscriber
from ninefold.telemetry.logs import Logger

_TRIES_AT_ONCE = 32


class Retry(NamedTuple):
    error: str
    seconds: float | None  # None gives the event up.


@dataclass(frozen=True)
class Reader(Subscriber):
    handle: Callable[[Delivery, Logger], Awaitable[Retry | None]]
    timeout: float  # After that, `handle` is cancelled and tried again later.
    in_order: bool = True  # An event waits until the earlier ones of its conversation are done or given up.
    must_finish: bool = False  # A replica that stops waits for its tries, since a cut one would be in doubt.
    pausing_errors: tuple[str, ...] = ()  # While an event waits after one of these, all others wait too.


@contextlib.asynccontextmanager
async def reading(readers: Sequence[Reader], database: Database, logger: Logger) -> AsyncIterator[None]:
    polls, names = set[asyncio.Task[None]](), [reader.name for reader in readers]
    for name in (each for each in names if names.count(each) > 1):
        raise SetupError(f"webhooks.{name}: the service has a reader of that name; choose another")
    feeders = [_Feeder(reader, database, logger) for reader in readers]
    for feeder in feeders:
        spawn(polls, every(Chore(clock.poll_seconds, feeder.claim), feeder.failed))
    try:
        yield
    finally:
        await asyncio.gather(*(each.finish() for each in feeders))
        await cancel_all(polls)
        await cancel_all([task for each in feeders for task in each.tasks])


class _Feeder:
    def __init__(self, reader: Reader, database: Database, logger: Logger) -> None:
        self._reader = reader
        self._is_paused = partial(is_paused, database, reader.name, reader.pausing_errors)
        self._deliveries = Deliveries(database, reader.name, in_order=reader.in_order)
        self._logger = logger
        self.tasks = set[asyncio.Task[None]]()
        self._claim_seconds = reader.timeout + database.deadlines.work
        self._room = _TRIES_AT_ONCE
        self._has_backlog = self._is_stopping = False

    async def finish(self) -> None:
        self._is_stopping = True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._reader.timeout):
                # While a claim is under way, it holds all the room.
                while self._reader.must_finish and (self.tasks or self._room < _TRIES_AT_ONCE):
                    await asyncio.sleep(0.02)

    async def claim(self) -> None:
        if self._is_stopping or not (most := self._room):
            return
        self._room, claimed = 0, []
        try:
            if not (self._reader.pausing_errors and await self._is_paused()):
                claimed = await self._deliveries.claim(most, self._claim_seconds)
        finally:
            self._room += most - len(claimed)
        self._has_backlog = len(claimed) == most
        for delivery in claimed:
            spawn(self.tasks, one_round(partial(self._try, delivery), self.failed))

    def failed(self, error: Exception) -> None:
        if not isinstance(error, Unavailable):  # That is reported already, and the work comes due again.
            self._logger.error("internal_error", reader=self._reader.name, error=error)

    async def _try(self, delivery: Delivery) -> None:
        try:
            async with asyncio.timeout(self._reader.timeout):
                retry = await self._reader.handle(delivery, self._logger)
        except Exception as error:
            code = "timeout" if isinstance(error, TimeoutError) else "internal_error"
            retry = Retry(code, backoff(1, delivery.tries, longest=3600))
            if code != "timeout":  # A replica that was only paused runs out of time too.
                self.failed(error)
        finally:
            self._room += 1
        if retry:
            await self._deliveries.mark_failed(delivery, *retry)
            return
        await self._deliveries.mark_delivered(delivery.id)
        # Only a success claims more at once, so the backlog of a reader that keeps failing costs little.
        if self._reader.in_order or (self._has_backlog and self._room >= _TRIES_AT_ONCE // 2):
            await self.claim()
