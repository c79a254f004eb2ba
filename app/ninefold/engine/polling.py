"""One poll for all of a replica's clients that follow runs on other replicas.

Each round asks how long the followed conversations are, in one query. It then reads the new entries of each
one that has grown, once, however many clients follow it. If any stream stays open across runs, one more query
asks which of their keys have been revoked.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.engine.feed import Feed
from ninefold.errors import not_found
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.queries import lengths
from ninefold.store.db.database import Database
from ninefold.store.db.outages import Unavailable
from ninefold.store.scope import Scope
from ninefold.store.tenants import Tenants


@dataclass(frozen=True, eq=False)
class _Waiter:
    tenant: str
    start: int
    queued: int | None
    answer: asyncio.Future[list[Entry] | None]


class SharedPoll:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[str, set[_Waiter]] = {}
        # By conversation: what ends each stream, and the id of its key.
        self._followers: dict[str, dict[Callable[[], None], str]] = {}

    @contextlib.contextmanager
    def following(self, conversation_id: str, key_id: str, on_revoked: Callable[[], None]) -> Iterator[None]:
        """For a stream that stays open across runs."""
        followers = self._followers.setdefault(conversation_id, {})
        followers[on_revoked] = key_id
        try:
            yield
        finally:
            del followers[on_revoked]
            if not followers:
                del self._followers[conversation_id]

    def is_followed(self, conversation_id: str) -> bool:
        return conversation_id in self._followers

    async def entries(
        self, conversation: Conversation, start: int, seconds: float, queued: int | None = None
    ) -> list[Entry] | None:
        """Waits for the entries from `start` on. Gives none if `seconds` pass first.

        It gives None if the log has not grown, but the queue is longer than `queued`.
        """
        waiter = _Waiter(conversation.tenant, start, queued, asyncio.get_running_loop().create_future())
        waiters = self._waiters.setdefault(conversation.id, set())
        waiters.add(waiter)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    return await waiter.answer
            return []
        finally:
            waiters.discard(waiter)
            if not waiters:
                del self._waiters[conversation.id]

    def wake(self, conversation_id: str | None = None) -> None:
        """Ends the waits on one conversation, or on all, with no entries."""
        for each in list(self._waiters) if conversation_id is None else [conversation_id]:
            for waiter in self._waiters.get(each, ()):
                _answer(waiter, [])

    async def poll(self, feeds: Mapping[str, Feed]) -> None:
        """`feeds` are those of this replica's followed runs. They lack only the news of the queue."""
        try:
            await self._notice_revoked_keys()
        finally:
            await self._serve_all(feeds)

    async def _notice_revoked_keys(self) -> None:
        if asked := {end: key_id for each in self._followers.values() for end, key_id in each.items()}:
            live = await Tenants(self._database).live_keys(list(set(asked.values())))
            for on_revoked, key_id in asked.items():
                if key_id not in live:
                    on_revoked()

    async def _serve_all(self, feeds: Mapping[str, Feed]) -> None:
        round_ = {each: list(waiters) for each, waiters in self._waiters.items()}
        if not (round_ or feeds):
            return
        try:
            found = await lengths(self._database, [*round_, *feeds])
            for conversation_id in feeds.keys() & found.keys():
                feeds[conversation_id].note_queue(found[conversation_id][1])
            for conversation_id, waiters in round_.items():
                await self._serve(conversation_id, waiters, found.get(conversation_id))
        except Unavailable as error:
            for waiter in (waiter for waiters in round_.values() for waiter in waiters):
                _answer(waiter, Unavailable(error.reason))
            raise

    async def _serve(
        self, conversation_id: str, waiters: list[_Waiter], found: tuple[int, int] | None
    ) -> None:
        if found is None:  # it has ended and been erased
            for waiter in waiters:
                _answer(waiter, not_found("conversation"))
            return
        length, queued = found
        for waiter in waiters:
            if waiter.queued is not None and waiter.start >= length and queued > waiter.queued:
                _answer(waiter, None)
        if behind := [each for each in waiters if each.start < length and not each.answer.done()]:
            store = Conversations(self._database, Scope(behind[0].tenant))
            new = await store.entries(conversation_id, min(each.start for each in behind))
            for waiter in behind:
                _answer(waiter, [entry for entry in new if entry.seq >= waiter.start])


def _answer(waiter: _Waiter, answer: list[Entry] | Exception | None) -> None:
    if waiter.answer.done():
        return
    if isinstance(answer, Exception):
        waiter.answer.set_exception(answer)
    else:
        waiter.answer.set_result(answer)
