"""One poll for all of a replica's clients that follow runs on other replicas.

Each round asks how long the followed conversations are, in one query. It then reads the new entries of each
one that has grown, once, however many clients follow it.
"""

import asyncio
import contextlib
from dataclasses import dataclass

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.errors import not_found
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.queries import heads
from ninefold.store.db.database import Database
from ninefold.store.db.outages import Unavailable
from ninefold.store.scope import Scope


@dataclass(frozen=True, eq=False)
class _Waiter:
    tenant: str
    start: int
    answer: asyncio.Future[list[Entry]]


class SharedPoll:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[str, set[_Waiter]] = {}

    async def entries(self, conversation: Conversation, start: int, seconds: float) -> list[Entry]:
        """Waits for the entries from `start` on. Gives none if `seconds` pass first."""
        waiter = _Waiter(conversation.tenant, start, asyncio.get_running_loop().create_future())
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

    async def poll(self) -> None:
        if not (round_ := {each: list(waiters) for each, waiters in self._waiters.items()}):
            return
        try:
            lengths = await heads(self._database, list(round_))
            for conversation_id, waiters in round_.items():
                await self._serve(conversation_id, waiters, lengths.get(conversation_id))
        except Unavailable as error:
            for waiter in (waiter for waiters in round_.values() for waiter in waiters):
                _answer(waiter, Unavailable(error.reason))
            raise

    async def _serve(self, conversation_id: str, waiters: list[_Waiter], length: int | None) -> None:
        if length is None:  # it has ended and been erased
            for waiter in waiters:
                _answer(waiter, not_found("conversation"))
        elif behind := [each for each in waiters if each.start < length and not each.answer.done()]:
            store = Conversations(self._database, Scope(behind[0].tenant))
            new = await store.entries(conversation_id, min(each.start for each in behind))
            for waiter in behind:
                _answer(waiter, [entry for entry in new if entry.seq >= waiter.start])


def _answer(waiter: _Waiter, answer: list[Entry] | Exception) -> None:
    if waiter.answer.done():
        return
    if isinstance(answer, Exception):
        waiter.answer.set_exception(answer)
    else:
        waiter.answer.set_result(answer)
