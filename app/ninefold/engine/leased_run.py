"""A run in its owner's hands: the state in memory, commits under the lease, and the reasons to stop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Literal, TypeVar

from ninefold import clock
from ninefold.backoff import backoff
from ninefold.domain.entries import BlockedDuringHandoff, CallStarted, Entry, Step
from ninefold.domain.runs import RunState
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.feed import Feed
from ninefold.engine.resources import Resources
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.caps import Charge, Overruns
from ninefold.store.runs.journal import Append, AppendResult
from ninefold.store.runs.leases import Lease

Reason = Literal["deadline", "cancelled", "unread", "handover", "lost"]

_ATTEMPTS_BEFORE_STALL = 5

_Value = TypeVar("_Value")


class Stop(BaseException):
    """Not an Exception, so that no handler for a tool's errors can swallow it."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class LeasedRun:
    def __init__(
        self, resources: Resources, lease: Lease, state: ConversationState, *, streaming: bool = False
    ) -> None:
        self.resources = resources
        self.lease = lease
        self.conversation = lease.conversation
        self.state = state  # With the entries that are not committed yet.
        self.streaming = streaming
        self.is_with_staff = state.handoff is not None  # Or a commit has been refused for that reason.
        self.leaves_queue = False  # It has ended, and entries wait for the next claim.
        self.feed = Feed()
        self.feed_start = self._committed = state.head
        self.unused: list[Step] = []  # Replies that will not be stored. The next commit counts their tokens.
        # A run keeps the definition that it began with, whatever has become of the canary since.
        self.variant = state.run.variant(self.conversation.agent)
        is_served = self.conversation.agent in resources.agents
        self.agent = agent = resources.agents.get(self.variant) if is_served else None
        self._deadline = (
            clock.monotonic() - state.run.seconds_worked + (agent.config.deadline if agent else 0)
        )
        self._stop: Reason | None = None
        self._interruption: asyncio.Timeout | None = None
        self.logger = resources.telemetry.logger.bind(
            tenant=self.conversation.tenant,
            agent=self.conversation.agent,
            variant=state.run.start.variant,
            conversation_id=self.conversation.id,
            run_id=state.run.id,
        )

    @property
    def run(self) -> RunState:
        return self.state.run

    def stamp(self) -> tuple[int, float]:
        """The `seq` and `at` of the next entry."""
        return self.state.head, clock.now()

    def add(self, entry: Entry) -> None:
        """Adds an entry in memory. The next commit stores it."""
        apply(self.state, entry)

    def stop(self, reason: Reason) -> None:
        """Interrupts a model call or reads. A write under way finishes first."""
        if self._stop in (None, "handover") or reason == "lost":
            self._stop = reason
        if self._interruption and not self._interruption.expired():
            self._interruption.reschedule(0)

    @property
    def reason_to_stop(self) -> Reason | None:
        return self._stop or ("deadline" if clock.monotonic() >= self._deadline else None)

    def check(self) -> None:
        if reason := self.reason_to_stop:
            raise Stop(reason)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        self.check()
        try:
            async with asyncio.timeout(self._deadline - clock.monotonic()) as self._interruption:
                yield
        except TimeoutError:
            raise Stop(self._stop or "deadline") from None
        finally:
            self._interruption = None

    async def commit(self, *, hand_over: bool = False, without_effect: str | None = None) -> None:
        """`without_effect` is the key of a write whose charges this commit gives back."""
        if self._committed < self.state.head or hand_over:
            await self._append(hand_over=hand_over, without_effect=without_effect)

    async def commit_unless_stopped(
        self, entries: Sequence[Entry], messages_read: int | None, charges: Sequence[Charge] = ()
    ) -> Overruns:
        """They are taken back after a cancel, behind an unread message, or if the charges do not fit."""
        for entry in entries:
            self.add(entry)
        outcome = await self._append(unless_cancelled=True, charges=charges, messages_read=messages_read)
        if outcome != "stored":
            self.state = self.state.before(entries[0].seq)
        if outcome == "cancelled" or outcome == "unread":
            raise Stop(outcome)
        return outcome if isinstance(outcome, dict) else {}

    async def commit_write_start(
        self, start: CallStarted, messages_read: int | None, charges: Sequence[Charge]
    ) -> Overruns:
        """Returns only while the lease is surely ours, since the write may start right after."""
        asked = clock.monotonic()
        overruns = await self.commit_unless_stopped([start], messages_read, charges)
        if not overruns and clock.monotonic() - asked > self.resources.journal.lease_seconds:
            await self.confirm_owner()
        return overruns

    async def confirm_owner(self, messages_read: int | None = None) -> None:
        """Raises if the lease is lost, and takes note of a cancel or an unread message."""
        outcome = await self._append(unless_cancelled=True, messages_read=messages_read)
        if outcome == "cancelled" or outcome == "unread":
            self.stop(outcome)

    async def _append(
        self,
        *,
        unless_cancelled: bool = False,
        hand_over: bool = False,
        charges: Sequence[Charge] = (),
        without_effect: str | None = None,
        messages_read: int | None = None,
    ) -> AppendResult:
        added = self.state.between(self._committed)
        append = Append(
            self.lease,
            self._committed,
            added,
            self.run,
            unless_cancelled,
            hand_over,
            charges,
            without_effect,
            self.unused,
            messages_read,
        )
        outcome = await self.retry_while_database_is_down(partial(self.resources.journal.append, append))
        if outcome == "conflict":
            self.logger.error("write_conflict", head=self._committed)
        if outcome in ("lost", "conflict"):
            raise Stop("lost")
        if outcome == "with_staff":
            self.is_with_staff = True
            self.unused += [each for each in added if isinstance(each, Step)]
            self.state = self.state.before(
                next(each.seq for each in added if isinstance(each, BlockedDuringHandoff))
            )
            self.feed.add("reset")
            raise Stop("cancelled")
        if outcome == "stored":
            self.leaves_queue = append.leaves_queue
            self._committed = self.state.head
            self.unused = [] if added else self.unused
            self.feed.add(*append.added)
        return outcome

    async def retry_while_database_is_down(self, work: Callable[[], Awaitable[_Value]]) -> _Value:
        """Waits out a database outage. Giving up could throw away the only record of a write's result."""
        attempt, began = 0, clock.monotonic()
        while True:
            try:
                value = await work()
            except Unavailable:
                attempt += 1
                is_long = clock.monotonic() - began > 3 * self.resources.database.deadlines.work
                self.feed.stall(attempt >= _ATTEMPTS_BEFORE_STALL or is_long)
                await asyncio.sleep(backoff(0.1, attempt, longest=0.5))
            else:
                self.feed.stall(False)
                return value
