"""A subscription that stays open across runs, waits and handoffs, until its credential ends.

Nothing happens in most followed conversations. So between runs a follower rests: it lets go of the state,
keeps only its place in the log, and loads the state again when there is news. What it costs meanwhile does
not depend on the length of its conversation.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from ninefold import clock
from ninefold.auth.callers import Caller
from ninefold.engine.feed import IDLE_SECONDS
from ninefold.service.events import Event, HandoffQueued, KeepAlive, MessageQueued
from ninefold.service.subscription import Subscription


class Following(Subscription):
    _queue_length = 0
    _is_quiet = True  # The last event was a keep-alive.
    _linger_seconds = 0  # Its client waits for no answer, and reconnects to another replica.

    async def follow(self, caller: Caller, *, rejoined: bool) -> AsyncIterator[Event]:
        lifetime, events = _Lifetime(caller.expires_at), self._all_events(rejoined=rejoined)
        with self._live.poll.following(self.conversation.id, caller.credential, lifetime.end):
            while event := await lifetime.next_of(events):
                yield event

    async def _all_events(self, *, rejoined: bool) -> AsyncIterator[Event]:
        announced: set[str] = set()
        async for event in self._stored_events(self._first):
            if _is_new(event, announced):
                yield event
        yield KeepAlive()  # The first one tells the client that it has caught up.
        while True:
            async for event in self.new_events(rejoined=rejoined, until=self._may_rest):
                self._is_quiet = isinstance(event, KeepAlive)
                if _is_new(event, announced):
                    yield event
            head, rejoined = self.state.head, False
            del self.state, self.run
            if self._store.memory:
                self._store.memory.release()
            while not await self._wait_for_news(head):
                yield KeepAlive()
            async for event in self._wake(head):
                if _is_new(event, announced):
                    yield event

    async def _stored_events(self, first: int) -> AsyncIterator[Event]:
        for stored in self._replay(first, self.state.head):
            yield stored
        self._queue_length = 0
        for queued in await self._queued() if self.conversation.queued else ():
            yield queued

    def _may_rest(self) -> bool:
        is_driven_here = self.conversation.id in self._live.leased
        return self._is_quiet and not is_driven_here and self.state.run.status != "running"

    async def _wait_for_news(self, head: int) -> bool:
        """False if it is time for a keep-alive. Those cost less in batches, so they share moments."""
        seconds = IDLE_SECONDS - clock.monotonic() % clock.poll_seconds
        polled = await self._live.poll.entries(self.conversation, head, seconds, self._queue_length)
        self._leased = self._live.leased.get(self.conversation.id)
        if polled == [] and not self._leased:
            self._leave_if_drained()
            return False
        return True

    async def _wake(self, head: int) -> AsyncIterator[Event]:
        self.conversation, self.state = await self._store.load_tail(self.conversation.id, head)
        self.run, self._is_quiet = self.state.run, False
        if self._leased:  # The run's feed has the entries from there on, and the text between them.
            self.state = self.state.before(head)
        else:
            async for event in self._stored_events(head):
                yield event


def _is_new(event: Event, announced: set[str]) -> bool:
    """The queue is always read as a whole, but each of its entries is announced once."""
    if not isinstance(event, MessageQueued | HandoffQueued):
        return True
    name = event.message.id if isinstance(event, MessageQueued) else event.handoff.started_at
    is_new = name not in announced
    announced.add(name)
    return is_new


class _Lifetime:
    """That of a credential: until it expires, its key is revoked, or its person signs out."""

    def __init__(self, expires_at: float | None) -> None:
        self._expires_at = expires_at
        self._waiting: asyncio.Timeout | None = None

    def end(self) -> None:
        self._expires_at = 0
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    async def next_of(self, events: AsyncIterator[Event]) -> Event | None:
        """None once it is over. The timeout must not span a `yield`, or it would cancel the reader."""
        left = None if self._expires_at is None else self._expires_at - clock.now()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left) as self._waiting:
                    return await anext(events) if left is None or left > 0 else None
            return None
        finally:
            self._waiting = None
