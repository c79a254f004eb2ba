"""Follows a run from any replica: through its feed if it is driven here, and else by the shared poll."""

import time
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass

from ninefold.errors import Refusal
from ninefold.runs.feed import IDLE_SECONDS, Item
from ninefold.runs.owned import OwnedRun
from ninefold.runs.replica import Replica
from ninefold.store.conversations import Conversations
from ninefold.store.outages import Unavailable
from ninefold.store.rows import Conversation
from ninefold.transcript.entries import Entry, Log, Run

# How long a replica that has drained still waits with its clients for another to finish their runs.
LINGER_SECONDS = 10

_MAY_SETTLE = ("run_ended", "approval_requested")


@dataclass
class Follower:
    replica: Replica
    store: Conversations
    conversation: Conversation
    log: Log  # as far as it has been followed
    first: int  # the first entry that concerns the client
    owned: OwnedRun | None = None  # kept for its feed, which may close before it is first read

    def __post_init__(self) -> None:
        self._run_start = self.log.run_at(min(self.first, len(self.log) - 1)).start.seq

    @property
    def run(self) -> Run:
        later = (each.seq for each in self.log[self._run_start + 1 :] if each.kind == "run_started")
        return Run(self.log[self._run_start : next(later, None)], self.log)

    async def settled(self, unsettled: Collection[str] = ("running",)) -> Run:
        try:
            async for item in self.new_items(unsettled):
                if item == "stalled":
                    raise Unavailable
        except Refusal as refusal:
            detail = f"{refusal.detail} The run is stored and will go on: follow its conversation."
            ids = {"conversation_id": self.conversation.id, "run_id": self.run.id}
            raise Refusal(
                refusal.status, refusal.code, detail, retry_after=refusal.retry_after, **ids
            ) from None
        return self.run

    def through_last_run(self) -> None:
        """For a client that wants every later event, and not those of one run."""
        self._run_start = self.log.last_run.start.seq

    async def items(self) -> AsyncIterator[Item]:
        for entry in self.log[self.first : self.run.entries[-1].seq + 1]:
            yield entry
        async for item in self.new_items():
            yield item

    async def new_items(self, unsettled: Collection[str] = ("running",)) -> AsyncIterator[Item]:
        if self.run.status not in unsettled:
            return
        async for item in self._watch():
            if isinstance(item, Entry):
                self.log.append(item)
            yield item
            if isinstance(item, Entry) and item.kind in _MAY_SETTLE and self.run.status not in unsettled:
                return

    async def _watch(self) -> AsyncIterator[Item]:
        quiet_since = time.monotonic()
        while True:
            owned, self.owned = self.owned or self.replica.owned.get(self.conversation.id), None
            if owned and owned.feed_start <= len(self.log):
                position = owned.feed_start
                async for item in owned.feed.read():
                    if position >= len(self.log):  # anything before that, this follower has seen
                        yield item
                    position += isinstance(item, Entry)
                if self.conversation.id in self.replica.owned:  # this replica has taken the run up again
                    continue
            seconds = quiet_since + IDLE_SECONDS - time.monotonic()
            for entry in await self.replica.poll.entries(self.conversation, len(self.log), seconds):
                quiet_since = time.monotonic()
                yield entry
            self._leave_if_drained()
            if time.monotonic() - quiet_since >= IDLE_SECONDS:
                quiet_since = time.monotonic()
                yield "idle"

    def _leave_if_drained(self) -> None:
        linger = 0 if self.store.database.is_sqlite else LINGER_SECONDS
        if self.replica.drained_at is not None and time.monotonic() - self.replica.drained_at >= linger:
            self.replica.refuse_if_draining()
