"""Follows a run from any replica: through its feed if it is driven here, and else by the shared poll."""

import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import TypeGuard

from ninefold import clock
from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import (
    Arrival,
    CallResult,
    Entry,
    HandoffStarted,
    OutcomeSettled,
    RunRecovered,
    Status,
    UserMessage,
)
from ninefold.domain.runs import RunState
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.feed import IDLE_SECONDS, Delta, Item
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.run.live_runs import LiveRuns
from ninefold.errors import RequestError
from ninefold.service import answers, views
from ninefold.service.events import (
    Event,
    HandoffQueued,
    KeepAlive,
    MessageQueued,
    ReceiptChanged,
    StoredEvent,
    TextDelta,
    TextReset,
    UserSpoke,
    events_of,
)
from ninefold.store.conversations import Conversations
from ninefold.store.db.database import Database
from ninefold.store.db.outages import Unavailable
from ninefold.store.scope import Scope

# How long a replica that has drained still waits with its clients for another to finish their runs.
LINGER_SECONDS = 10


class Subscription:
    _queue_length: int | None = None  # Set it to be told "queued" when the queue is longer than that.
    _linger_seconds = LINGER_SECONDS

    def __init__(
        self,
        live: LiveRuns,
        database: Database,
        conversation: Conversation,
        state: ConversationState,
        first: int,
        caller: Caller,
        *,
        leased: LeasedRun | None = None,
    ) -> None:
        """It follows the run of entry `first`, which is the first entry that concerns the client."""
        self.conversation = conversation
        self.state = state  # As far as it has been followed.
        self.run = state.run_at(first)
        self._first = first
        self.for_user = caller.is_user
        self._store = Conversations(database, Scope(conversation.tenant), caller.memory)
        self._live = live
        self._leased = leased  # It is kept for its feed, which may close before it is first read.

    @property
    def answer(self) -> answers.Run:
        return views.run_answer(self.conversation, self.run, self.state.settled, for_user=self.for_user)

    @property
    def failure(self) -> str | None:
        return views.failure_text(self.run, for_user=self.for_user)

    @property
    def is_outdated(self) -> bool:
        """People have gone on with the conversation since its run ended."""
        since = self.state.between(self.run.ending.seq + 1) if self.run.ending else []
        return not all(isinstance(each, OutcomeSettled) for each in since)

    @property
    def is_with_staff(self) -> bool:
        return self.state.handoff is not None

    def turn_at(self, seq: int) -> range:
        """The seqs of this entry's turn: some user messages in a row, and all that answers them."""
        log = self.state.between(0)

        def begins_a_turn(at: int) -> bool:
            return isinstance(log[at], UserMessage) and not isinstance(log[at - 1], UserMessage)

        seqs = range(len(log))
        start = next(filter(begins_a_turn, reversed(seqs[: seq + 1])), 0)
        return range(start, next(filter(begins_a_turn, seqs[seq + 1 :]), sys.maxsize))

    def through_last_run(self) -> None:
        """For a client that wants every later event, and not those of one run."""
        self.run = self.state.run

    async def settled(self, unsettled: tuple[Status, ...] = ("running",)) -> RunState:
        try:
            async for item in self._new_items(lambda: self.run.status not in unsettled, is_live=False):
                if item == "stalled":
                    raise Unavailable
        except RequestError as error:
            detail = f"{error.detail} The run is stored and will go on: follow its conversation."
            ids = {"conversation_id": self.conversation.id, "run_id": self.run.id}
            raise RequestError(error.code, detail, retry_after=error.retry_after, **ids) from None
        return self.run

    def rest_before(self, seq: int) -> tuple[int, set[str | None]]:
        """A place up to `seq` from which `history` is quick, and the ids of the calls before that place."""
        if not (earlier := self.state.earlier) or earlier.head > seq:
            return 0, set()
        made = (each for each in earlier.finished_calls if isinstance(each.result, CallResult))
        return earlier.head, {each.call.id for each in made}

    def history(self, first: int = 0) -> Iterator[StoredEvent]:
        """The events of the conversation so far."""
        return self._replay(first, self.state.head)

    async def events(self, *, rejoined: bool = False) -> AsyncIterator[Event]:
        """From `first` until the run ends or waits.

        A client that has `rejoined` may hold part of the open step's text, and is told to drop it.
        """
        end = self.run.ending.seq + 1 if self.run.ending else self.state.head
        for stored in self._replay(self._first, end):
            rejoined = rejoined and isinstance(stored, UserSpoke)
            yield stored
        for stored in self._replay(max(self._first, end), self.state.head) if self.state.settled else ():
            if isinstance(stored, ReceiptChanged) and stored.run_id == self.run.id:
                yield stored  # What the run's ending said of this write is out of date.
        async for event in self.new_events(rejoined=rejoined):
            yield event

    async def new_events(
        self, *, rejoined: bool = False, until: Callable[[], bool] | None = None
    ) -> AsyncIterator[Event]:
        """By default, until the run ends or waits."""
        has_text = False
        async for item in self._new_items(until or (lambda: self.run.status != "running"), is_live=True):
            if isinstance(item, Delta):
                if rejoined:
                    yield TextReset()
                rejoined, has_text = False, True
                yield TextDelta(self.state.head, item.text)
            elif item == "reset" or isinstance(item, RunRecovered):
                if has_text or rejoined:
                    yield TextReset()
                rejoined = has_text = False
            elif item == "queued":
                for queued in () if self._queue_length is None else await self._queued():
                    yield queued
            elif isinstance(item, str):
                yield KeepAlive()
            else:
                for event in events_of(self.conversation, self.state, for_user=self.for_user):
                    rejoined = has_text = False
                    yield event

    async def queued_messages(self) -> list[MessageQueued]:
        return [each for each in await self._queued() if isinstance(each, MessageQueued)]

    async def _queued(self) -> list[MessageQueued | HandoffQueued]:
        queued, conversation_id = await self._store.queued(self.conversation.id), self.conversation.id
        if self._queue_length is not None:
            self._queue_length = len(queued)
        self.conversation = replace(self.conversation, queued=len(queued))
        messages = views.visible_messages(conversation_id, queued, for_user=self.for_user, queued=True)
        handoffs = [
            HandoffQueued(conversation_id, views.handoff_answer(each, for_user=self.for_user))
            for each in queued
            if isinstance(each, HandoffStarted)
        ]
        return [*handoffs, *(MessageQueued(conversation_id, message) for message in messages)]

    def _replay(self, first: int, end: int) -> Iterator[StoredEvent]:
        then = self.state.before(first)
        for entry in self.state.between(first, end):
            apply(then, entry)
            yield from events_of(self.conversation, then, for_user=self.for_user)

    async def _new_items(self, is_done: Callable[[], bool], *, is_live: bool) -> AsyncIterator[Item]:
        if is_done():
            return
        async for item in self._watch(is_live=is_live):
            if _is_entry(item):
                apply(self.state, item)
                if self._queue_length and isinstance(item, Arrival):  # The queue moves to the log as a whole.
                    self._queue_length, self.conversation = 0, replace(self.conversation, queued=0)
            yield item
            if is_done():
                return

    async def _watch(self, *, is_live: bool) -> AsyncIterator[Item]:
        live, quiet_since = self._live, clock.monotonic()
        while True:
            leased, self._leased = self._leased or live.leased.get(self.conversation.id), None
            if leased and leased.state.first <= self.state.head:
                for entry in leased.state.between(self.state.head, leased.feed_start):
                    yield entry
                position = leased.feed_start
                async for item in leased.feed.read(is_live=is_live):
                    if position >= self.state.head:  # This subscription has seen what came before that.
                        yield item
                    position += _is_entry(item)
                if self.conversation.id in live.leased:  # This replica has taken the run up again.
                    continue
            seconds = quiet_since + IDLE_SECONDS - clock.monotonic()
            polled = await live.poll.entries(self.conversation, self.state.head, seconds, self._queue_length)
            if polled is None:
                yield "queued"
            for entry in polled or ():
                quiet_since = clock.monotonic()
                yield entry
            self._leave_if_drained()
            if clock.monotonic() - quiet_since >= IDLE_SECONDS:
                quiet_since = clock.monotonic()
                yield "idle"

    def _leave_if_drained(self) -> None:
        linger = 0 if self._store.database.is_sqlite else self._linger_seconds
        if self._live.drained_at is not None and clock.monotonic() - self._live.drained_at >= linger:
            self._live.refuse_if_draining()


def _is_entry(item: Item) -> TypeGuard[Entry]:
    return not isinstance(item, (str, Delta))
