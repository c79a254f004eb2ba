"""A subscription that stays open across runs, waits and handoffs, until its credential ends."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from ninefold.auth.callers import Caller
from ninefold.service.events import Event, KeepAlive, MessageQueued
from ninefold.service.subscription import Subscription


class Following(Subscription):
    _queue_length = 0
    _linger_seconds = 0  # Its client waits for no answer, and reconnects to another replica.

    async def follow(self, caller: Caller, *, rejoined: bool) -> AsyncIterator[Event]:
        lifetime, events = _Lifetime(caller.expires_at), self._all_events(rejoined=rejoined)
        with self._worker.poll.following(self.conversation.id, caller.key_id, lifetime.end):
            while event := await lifetime.next_of(events):
                yield event

    async def _all_events(self, *, rejoined: bool) -> AsyncIterator[Event]:
        for stored in self._replay(self._first, self.state.head):
            yield stored
        announced = set()
        for queued in await self.queued_messages() if self.conversation.queued else ():
            announced.add(queued.message.id)
            yield queued
        yield KeepAlive()  # The first one tells the client that it has caught up.
        async for event in self.new_events(rejoined=rejoined, until=lambda: False):
            if isinstance(event, MessageQueued):
                if event.message.id in announced:
                    continue
                announced.add(event.message.id)
            yield event


class _Lifetime:
    """That of a credential: until a token expires, or its key is revoked."""

    def __init__(self, expires_at: float | None) -> None:
        self._expires_at = expires_at
        self._waiting: asyncio.Timeout | None = None

    def end(self) -> None:
        self._expires_at = 0
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    async def next_of(self, events: AsyncIterator[Event]) -> Event | None:
        """None once it is over. The timeout must not span a `yield`, or it would cancel the reader."""
        left = None if self._expires_at is None else self._expires_at - time.time()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left) as self._waiting:
                    return await anext(events) if left is None or left > 0 else None
            return None
        finally:
            self._waiting = None
