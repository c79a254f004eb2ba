"""One poll for all of a replica's clients that follow runs on other replicas.

Each round asks, in one query, which of the followed conversations have grown. It then reads the new entries
of each of those once, however many clients follow it. If any stream stays open across runs, one more query
asks which of their keys have been revoked.

Most followers are open widgets in which nothing happens, and a replica may have thousands. So a round does
almost no work of its own for a conversation that has not changed.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import TypeVar

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.engine.feed import Feed
from ninefold.errors import not_found
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.news import ENDLESS, Lengths, longer_than
from ninefold.store.db.database import Database
from ninefold.store.db.outages import Unavailable
from ninefold.store.scope import Scope
from ninefold.store.tenants import Tenants

_Member = TypeVar("_Member")


class _Waiter:
    __slots__ = ("answer", "first_round", "seen", "tenant")

    def __init__(self, tenant: str, seen: Lengths, first_round: int) -> None:
        self.tenant = tenant
        self.seen = seen
        self.first_round = first_round
        self.answer: asyncio.Future[list[Entry] | None] = asyncio.get_running_loop().create_future()

    def tell(self, answer: list[Entry] | Exception | None) -> None:
        if self.answer.done():
            return
        if isinstance(answer, Exception):
            self.answer.set_exception(answer)
        else:
            self.answer.set_result(answer)


class SharedPoll:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rounds = 0
        self._waiters: dict[str, set[_Waiter]] = {}
        self._seen: dict[str, Lengths] = {}  # By conversation, no more than any of its waiters has seen.
        # What ends each stream that stays open across runs: by its conversation, and by its key.
        self._followers: dict[str, set[Callable[[], None]]] = {}
        self._by_key: dict[str, set[Callable[[], None]]] = {}

    @contextlib.contextmanager
    def following(self, conversation_id: str, key_id: str, on_revoked: Callable[[], None]) -> Iterator[None]:
        """For a stream that stays open across runs."""
        self._followers.setdefault(conversation_id, set()).add(on_revoked)
        self._by_key.setdefault(key_id, set()).add(on_revoked)
        try:
            yield
        finally:
            _remove(self._followers, conversation_id, on_revoked)
            _remove(self._by_key, key_id, on_revoked)

    def is_followed(self, conversation_id: str) -> bool:
        return conversation_id in self._followers

    async def entries(
        self, conversation: Conversation, start: int, seconds: float, queued: int | None = None
    ) -> list[Entry] | None:
        """Waits for the entries from `start` on. Gives none if `seconds` pass first.

        It gives None if the log has not grown, but the queue is longer than `queued`.
        """
        seen = Lengths(start, ENDLESS if queued is None else queued)
        waiter = _Waiter(conversation.tenant, seen, self._rounds + 1)
        self._waiters.setdefault(conversation.id, set()).add(waiter)
        self._seen[conversation.id] = _least(self._seen.get(conversation.id), seen)
        timer = asyncio.get_running_loop().call_later(seconds, waiter.tell, [])
        try:
            return await waiter.answer
        finally:
            timer.cancel()
            _remove(self._waiters, conversation.id, waiter)
            if conversation.id not in self._waiters:
                del self._seen[conversation.id]

    def wake(self, conversation_id: str | None = None) -> None:
        """Ends the waits on one conversation, or on all, with no entries."""
        for each in self._waiters if conversation_id is None else [conversation_id]:
            for waiter in self._waiters.get(each, ()):
                waiter.tell([])

    async def poll(self, feeds: Mapping[str, Feed]) -> None:
        """`feeds` are those of this replica's followed runs. They lack only the news of the queue."""
        try:
            await self._notice_revoked_keys()
        finally:
            await self._serve_all(feeds)

    async def _notice_revoked_keys(self) -> None:
        if asked := list(self._by_key):
            for key_id in set(asked) - await Tenants(self._database).live_keys(asked):
                for on_revoked in self._by_key.get(key_id, ()):
                    on_revoked()

    async def _serve_all(self, feeds: Mapping[str, Feed]) -> None:
        seen = self._seen | {
            each: _least(self._seen.get(each), Lengths(ENDLESS, feed.queue_length))
            for each, feed in feeds.items()
        }
        if not seen:
            return
        self._rounds = this_round = self._rounds + 1
        try:
            for conversation_id, found in (await longer_than(self._database, seen)).items():
                if found and conversation_id in feeds:
                    feeds[conversation_id].note_queue(found.queue)
                await self._serve(conversation_id, found)
        except Unavailable as error:
            for waiter in (waiter for each in seen for waiter in self._waiters.get(each, ())):
                if waiter.first_round <= this_round:  # Later rounds may have a sound connection.
                    waiter.tell(Unavailable(error.reason))
            raise

    async def _serve(self, conversation_id: str, found: Lengths | None) -> None:
        if not (waiters := list(self._waiters.get(conversation_id, ()))):
            return
        self._seen[conversation_id] = reduce(_least, (each.seen for each in waiters))
        if found is None:  # It has ended and been erased.
            for waiter in waiters:
                waiter.tell(not_found("conversation"))
            return
        for waiter in waiters:
            if waiter.seen.log == found.log and waiter.seen.queue < found.queue:
                waiter.tell(None)
        if behind := [each for each in waiters if each.seen.log < found.log and not each.answer.done()]:
            store = Conversations(self._database, Scope(behind[0].tenant))
            new = await store.entries(conversation_id, min(each.seen.log for each in behind))
            for waiter in behind:
                waiter.tell([entry for entry in new if entry.seq >= waiter.seen.log])


def _least(one: Lengths | None, other: Lengths) -> Lengths:
    return Lengths(min(one.log, other.log), min(one.queue, other.queue)) if one else other


def _remove(groups: dict[str, set[_Member]], name: str, member: _Member) -> None:
    groups[name].remove(member)
    if not groups[name]:
        del groups[name]
