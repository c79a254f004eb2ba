"""Delivers the outbox, as due work (see `store/runs/due_work.py`). Any replica may deliver any event.

Each webhook has its own claims and its own number of requests at once, so a slow or dead receiver holds up no
other. No run ever waits for a delivery. A replica that dies in the middle of a try leaves the event to come
due again, and so a receiver may get an event twice, always under the same id.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from functools import partial

import aiohttp

from ninefold import clock
from ninefold.backoff import jitter
from ninefold.engine.chores import cancel_all, every, one_round, spawn
from ninefold.outbound import open_session
from ninefold.store.db.database import Database
from ninefold.store.db.outages import Unavailable
from ninefold.store.outbox.deliveries import Deliveries, Delivery
from ninefold.telemetry import Telemetry
from ninefold.webhooks.receivers import Failure, Receiver

_HOUR = 3600
# The wait after each failed try. They add up to more than three days.
RETRY_SECONDS = (3, 10, 60, 300, 1800, 2 * _HOUR, 5 * _HOUR, 10 * _HOUR, 14 * _HOUR, 20 * _HOUR, 24 * _HOUR)

_TRIES_AT_ONCE = 32


@contextlib.asynccontextmanager
async def sending(
    receivers: Sequence[Receiver], database: Database, telemetry: Telemetry
) -> AsyncIterator[None]:
    """A try that is cut off at the end comes due again, on any replica."""
    if not receivers:
        yield
        return
    deliveries, tasks = Deliveries(database), set[asyncio.Task[None]]()
    # A receiver may have closed a kept connection, and that would look like its failure.
    async with open_session(reuse_connections=False) as session:
        for receiver in receivers:
            sender = _Sender(receiver, deliveries, session, telemetry, tasks, database.deadlines.work)
            spawn(tasks, every(clock.poll_seconds, sender.claim, sender.failed))
        try:
            yield
        finally:
            await cancel_all(tasks)


class _Sender:
    def __init__(
        self,
        receiver: Receiver,
        deliveries: Deliveries,
        session: aiohttp.ClientSession,
        telemetry: Telemetry,
        tasks: set[asyncio.Task[None]],
        seconds_to_record: float,
    ) -> None:
        self._receiver = receiver
        self._deliveries = deliveries
        self._session = session
        self._logger = telemetry.logger.bind(webhook=receiver.name)
        self._metrics = telemetry.metrics
        self._tasks = tasks
        self._claim_seconds = receiver.config.timeout + seconds_to_record
        self._room = _TRIES_AT_ONCE
        self._has_backlog = False
        for outcome in ("delivered", "failed", "given_up"):
            self._metrics.webhook_tries.labels(receiver.name, outcome)

    async def claim(self) -> None:
        if not (most := self._room):
            return
        self._room, claimed = 0, []
        try:
            claimed = await self._deliveries.claim(self._receiver.name, most, self._claim_seconds)
        finally:
            self._room += most - len(claimed)
        self._has_backlog = len(claimed) == most
        for delivery in claimed:
            spawn(self._tasks, one_round(partial(self._try, delivery), self.failed))

    def failed(self, error: Exception) -> None:
        if not isinstance(error, Unavailable):  # That is reported already, and the work comes due again.
            self._logger.error("internal_error", error=error)

    async def _try(self, delivery: Delivery) -> None:
        try:
            failure = await self._receiver.send(self._session, delivery.id, delivery.body)
        finally:
            self._room += 1
        if failure:
            await self._put_off(delivery, failure)
            return
        self._count("delivered")
        await self._deliveries.mark_delivered(delivery.id)
        # Only a success claims more at once, so a dead receiver's backlog costs little.
        if self._has_backlog and self._room >= _TRIES_AT_ONCE // 2:
            await self.claim()

    async def _put_off(self, delivery: Delivery, failure: Failure) -> None:
        wait = None
        if delivery.tries <= len(RETRY_SECONDS):
            asked = min(failure.retry_after or 0, RETRY_SECONDS[-1])
            wait = max(jitter(RETRY_SECONDS[delivery.tries - 1]), asked)
        self._count("failed" if wait else "given_up")
        (self._logger.warning if wait else self._logger.error)(
            "webhook_failed" if wait else "webhook_given_up",
            tenant=delivery.tenant,
            conversation_id=delivery.conversation_id,
            delivery_id=delivery.id,
            code=failure.error,
            tries=delivery.tries,
        )
        await self._deliveries.mark_failed(delivery, failure.error, wait)

    def _count(self, outcome: str) -> None:
        with self._metrics.harmless():
            self._metrics.webhook_tries.labels(self._receiver.name, outcome).inc()
