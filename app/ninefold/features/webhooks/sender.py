"""Makes each webhook a reader of the log, and decides when a failed event is tried again."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial

import aiohttp

from ninefold import clock
from ninefold.agents.config import Config
from ninefold.agents.secrets import Secrets
from ninefold.backoff import jitter
from ninefold.engine.readers import Reader, Retry
from ninefold.features.webhooks.receivers import GONE, PAUSING_ERRORS, Failure, Receiver, load_receivers
from ninefold.outbound import open_session
from ninefold.store.outbox.deliveries import Delivery
from ninefold.telemetry.logs import Logger
from ninefold.telemetry.metrics import Metrics

_HOUR = 3600
# The wait after each failed try. They add up to more than three days.
RETRY_SECONDS = (3, 10, 60, 300, 1800, 2 * _HOUR, 5 * _HOUR, 10 * _HOUR, 14 * _HOUR, 20 * _HOUR, 24 * _HOUR)
_LONGEST_UNASKED_PAUSE = 60
_LONG_PAUSE = 300  # The operator is told of one that lasts so many seconds.


@contextlib.asynccontextmanager
async def open_readers(config: Config, secrets: Secrets, metrics: Metrics) -> AsyncIterator[list[Reader]]:
    readers = []
    # A receiver may have closed a kept connection, and that would look like its failure.
    async with open_session(reuse_connections=False) as session:
        for receiver in load_receivers(config, secrets):
            for outcome in ("delivered", "failed", "given_up"):
                metrics.webhook_tries.labels(receiver.name, outcome)
            metrics.webhook_pauses.labels(receiver.name)
            its, send = receiver.config, partial(_send, receiver, session, metrics)
            longest = its.timeout + 1  # So that the receiver's own timeout comes first, and is named.
            # An event that its receiver keeps refusing must not hold back a request for approval for days.
            readers.append(
                Reader(
                    receiver.name,
                    its.events,
                    its.tenants,
                    send,
                    longest,
                    in_order=False,
                    pausing_errors=PAUSING_ERRORS,
                )
            )
        yield readers


async def _send(
    receiver: Receiver, session: aiohttp.ClientSession, metrics: Metrics, delivery: Delivery, logger: Logger
) -> Retry | None:
    failure = await receiver.send(session, delivery.id, delivery.body)
    wait = _wait_after(failure, delivery) if failure else None
    with metrics.harmless():
        outcome = "delivered" if not failure else "failed" if wait else "given_up"
        metrics.webhook_tries.labels(receiver.name, outcome).inc()
    if not failure:
        return None
    (logger.warning if wait else logger.error)(
        "webhook_failed" if wait else "webhook_given_up",
        webhook=receiver.name,
        tenant=delivery.tenant,
        conversation_id=delivery.conversation_id,
        delivery_id=delivery.id,
        code=failure.error,
        detail=failure.detail,
        tries=delivery.tries,
    )
    if wait and wait >= _LONG_PAUSE and failure.error in PAUSING_ERRORS:
        logger.error("webhook_paused", webhook=receiver.name, code=failure.error, seconds=round(wait))
        with metrics.harmless():
            metrics.webhook_pauses.labels(receiver.name).inc()
    return Retry(failure.error, wait)


def _wait_after(failure: Failure, delivery: Delivery) -> float | None:
    """None gives the event up. Short pauses use up its tries early, so its days must have passed too."""
    if delivery.tries > len(RETRY_SECONDS) and clock.now() - delivery.created_at >= sum(RETRY_SECONDS):
        return None
    planned, longest = RETRY_SECONDS[min(delivery.tries, len(RETRY_SECONDS)) - 1], RETRY_SECONDS[-1]
    if failure.error == GONE:
        return longest
    if failure.error in PAUSING_ERRORS:  # Every event waits with this one.
        planned = min(planned, _LONGEST_UNASKED_PAUSE)
    return max(jitter(planned), min(failure.retry_after or 0, longest))
