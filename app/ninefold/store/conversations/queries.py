"""Reading, cancelling and erasing the conversations in one scope."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, bindparam, case, delete, exists, func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain import codec
from ninefold.domain.checkpoint import START, Checkpoint
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, UNREAD, Arrival, Entry, UserMessage
from ninefold.domain.jsontext import Json
from ninefold.domain.state import ConversationState, apply, fold
from ninefold.errors import RequestError, not_found
from ninefold.store.conversations.checkpoints import LARGE_BYTES, read_checkpoint
from ninefold.store.conversations.filters import ITS_ENTRY, Filter
from ninefold.store.conversations.loaded_logs import LogMemory
from ninefold.store.conversations.pending_approvals import HAS_PENDING_APPROVAL
from ninefold.store.conversations.previews import Preview, previews
from ninefold.store.conversations.recent import Kept
from ninefold.store.conversations.rows import CONVERSATION, ENTRY, QUEUED_ENTRY, read_conversation
from ninefold.store.conversations.user_bytes import ENTRY_BYTES
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import byte_length
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import (
    checkpoints,
    conversations,
    entries,
    outcomes,
    queued_entries,
    unknown_outcomes,
)
from ninefold.store.paging import Page, Paging
from ninefold.store.reports.lists import filtered_page
from ninefold.store.scope import Scope, in_scope

_IS_LARGE = (entries.c.kind == codec.USER) & (byte_length(entries.c.body) > LARGE_BYTES)
_BRIEF_ENTRY = [*ENTRY[:-1], case((_IS_LARGE, UNREAD), else_=entries.c.body).label("body")]
HAS_UNKNOWN_OUTCOME = exists().where(
    unknown_outcomes.c.conversation_id == conversations.c.id, unknown_outcomes.c.state == "unknown"
)
UNSETTLED = conversations.c.status.in_(ACTIVE) | HAS_UNKNOWN_OUTCOME | HAS_PENDING_APPROVAL


class _Reads(NamedTuple):
    """The reads that every turn makes."""

    row: Prepared
    with_checkpoint: Prepared
    entries: Prepared
    brief_entries: Prepared


@cache
def _reads(scope: tuple[str, ...]) -> _Reads:
    is_this = in_scope({name: bindparam(name) for name in scope}) & (conversations.c.id == bindparam("which"))
    row = select(*CONVERSATION).where(is_this)

    def log(columns: Sequence[ColumnElement[Any]]) -> Prepared:
        query = select(*columns).join_from(entries, conversations)
        return Prepared(query.where(is_this, entries.c.seq >= bindparam("start")).order_by(entries.c.seq))

    with_checkpoint = row.add_columns(checkpoints.c.seq, checkpoints.c.state).outerjoin(checkpoints)
    return _Reads(Prepared(row), Prepared(with_checkpoint), log(ENTRY), log(_BRIEF_ENTRY))


def _text_size(rows: list[AnyRow]) -> int:
    return sum([len(row[3]) + len(row[4] or "") for row in rows])


def _loaded_size(rows: list[AnyRow]) -> int:
    return _text_size(rows) + ENTRY_BYTES * len(rows)


@dataclass(frozen=True)
class Conversations:
    database: Database
    scope: Scope
    memory: LogMemory | None = None  # A request's. What it loads is counted, and may be refused.

    async def get(self, conversation_id: str) -> Conversation:
        if not (rows := await self._read(self._reads.row, conversation_id)):
            raise not_found("conversation")
        return read_conversation(rows[0])

    async def read_log(self, conversation_id: str) -> tuple[Conversation, list[Entry]]:
        return await self.get(conversation_id), await self._whole_log(conversation_id)

    async def _whole_log(self, conversation_id: str) -> list[Entry]:
        if not (log := await self.entries(conversation_id)):
            raise not_found("conversation")  # It was erased just now.
        return log

    async def load(self, conversation_id: str) -> tuple[Conversation, ConversationState]:
        conversation, log = await self.read_log(conversation_id)
        return conversation, fold(log)

    async def load_with_queue(
        self, conversation_id: str
    ) -> tuple[Conversation, ConversationState, list[Arrival]]:
        """The queue may move to the log while the two are read. Each entry is given once all the same."""
        conversation = await self.get(conversation_id)
        queued = await self.queued(conversation_id) if conversation.queued else []
        log = await self._whole_log(conversation_id)
        has_moved = queued and any((type(each), each.at) == (type(queued[0]), queued[0].at) for each in log)
        return conversation, fold(log), [] if has_moved else queued

    async def load_for_run(self, conversation_id: str) -> tuple[Conversation, ConversationState]:
        """Like `load`, but a large user message that a provider has refused is not read: it is left empty."""
        return await self._load_from(await self.get(conversation_id), START)

    async def load_tail(
        self, conversation_id: str, since: int | None = None
    ) -> tuple[Conversation, ConversationState]:
        """Like `load_for_run`, but from the checkpoint on, unless the entry `since` is before that."""
        if since == 0:  # No checkpoint can serve, so none is read.
            return await self.load_for_run(conversation_id)
        conversation, checkpoint = await self.with_checkpoint(conversation_id)
        is_enough = since is None or since >= checkpoint.seq
        return await self._load_from(conversation, checkpoint if is_enough else START)

    async def with_checkpoint(self, conversation_id: str) -> tuple[Conversation, Checkpoint]:
        if not (rows := await self._read(self._reads.with_checkpoint, conversation_id)):
            raise not_found("conversation")
        [row] = rows
        return read_conversation(row), read_checkpoint(row.seq, row.state) if row.seq else START

    async def _load_from(
        self, conversation: Conversation, checkpoint: Checkpoint
    ) -> tuple[Conversation, ConversationState]:
        recent, key = self.memory and self.memory.recent, (conversation.id, checkpoint.seq)
        kept = recent and recent.get(key)
        state, size = (kept and await self._caught_up(conversation, kept)) or await self._folded(
            conversation, checkpoint
        )
        if recent and state.is_at_rest and not state.refused:
            state.earlier = None
            recent.keep(key, state, state.log, size - checkpoint.size)
            state = state.going_on()
        return replace(conversation, loaded_bytes=size), state

    async def _caught_up(
        self, conversation: Conversation, kept: Kept
    ) -> tuple[ConversationState, int] | None:
        reading = partial(self._read, self._reads.brief_entries, conversation.id, start=kept.last.seq)
        rows = await self._counted((conversation.id, kept.last.seq), reading)
        log = codec.decode(rows)
        if log[:1] != [kept.last] or any(isinstance(each, UserMessage) and each.is_unread for each in log):
            return None
        state: ConversationState = kept.value.going_on()
        for entry in log[1:]:
            apply(state, entry)
        return state, state.checkpoint.size + kept.text_size + _text_size(rows[1:])

    async def _folded(
        self, conversation: Conversation, checkpoint: Checkpoint
    ) -> tuple[ConversationState, int]:
        reading = partial(self._read, self._reads.brief_entries, conversation.id, start=checkpoint.seq)
        if not (rows := await self._counted((conversation.id, checkpoint.seq), reading)):
            raise not_found("conversation")
        state = fold(codec.decode(rows), checkpoint)
        size = checkpoint.size + _text_size(rows)
        unread = {entry.seq for entry in state.log if isinstance(entry, UserMessage) and entry.is_unread}
        if wanted := unread - state.refused:
            query = select(*ENTRY).join(conversations).where(self._is(conversation.id))
            reading = partial(self.database.read, query.where(entries.c.seq.in_(wanted)))
            rows = await self._counted((conversation.id, "large", checkpoint.seq), reading)
            whole = {entry.seq: entry for entry in codec.decode(rows)}
            state = fold((whole.get(entry.seq, entry) for entry in state.log), checkpoint)
            size += sum(len(row.body) - len(UNREAD) for row in rows)
        return state, size

    async def stored_bytes(self, conversation_id: str) -> int:
        query = select(func.sum(byte_length(entries.c.body))).join_from(entries, conversations)
        return int((await self.database.read(query.where(self._is(conversation_id))))[0][0] or 0)

    async def entries(self, conversation_id: str, start: int = 0) -> list[Entry]:
        reading = partial(self._read, self._reads.entries, conversation_id, start=start)
        return codec.decode(await self._counted((conversation_id, "whole", start), reading))

    async def queued(self, conversation_id: str) -> list[Arrival]:
        query = select(*QUEUED_ENTRY).join(conversations).where(self._is(conversation_id))
        reading = partial(self.database.read, query.order_by(queued_entries.c.seq))
        rows = await self._counted((conversation_id, "queue"), reading)
        return cast("list[Arrival]", codec.decode(rows))

    async def page(self, wanted: Filter, paging: Paging) -> Page[Conversation]:
        return (await filtered_page(self.database, self.scope, wanted, paging)).map(read_conversation)

    async def previews(self, page: Page[Conversation], wanted: Filter) -> dict[str, Preview]:
        """By id, for a page that this filter gave. One that has been erased since has none."""
        return await previews(self.database.read, self.scope, [each.id for each in page.items], wanted)

    async def outcomes(self, page: Page[Conversation]) -> dict[str, Json]:
        """By id, the `outcome` and the `topic` of each one that the log reader has been through."""
        query = select(conversations.c.id, outcomes.c.outcome, outcomes.c.topic)
        query = query.join(outcomes, outcomes.c.number == conversations.c.number)
        rows = await self.database.read(query.where(conversations.c.id.in_([each.id for each in page.items])))
        return {row.id: {"outcome": row.outcome, "topic": row.topic or None} for row in rows}

    async def ask_to_cancel(self, conversation_id: str, run_start: int | None) -> None:
        """Flags the run for its owner, or wakes it if it waits, and marks the queued messages as stopped.

        With the seq of a run's start, it leaves a later run alone.
        """
        is_active = self._is(conversation_id) & conversations.c.status.in_(ACTIVE)
        if run_start is not None:
            later = entries.c.seq > run_start, entries.c.kind == codec.RUN_STARTED
            is_active &= ~exists().where(ITS_ENTRY, *later)
        async with self.database.transaction() as connection:
            # Locked first, or a run that begins while the update waits for the row would not be seen.
            await connection.execute(
                select(conversations.c.id).where(self._is(conversation_id)).with_for_update()
            )
            if number := await connection.scalar(
                update(conversations)
                .where(is_active)
                .values(cancel=True, wake_at=case((conversations.c.status == "awaiting_approval", 0.0)))
                .returning(conversations.c.number)
            ):
                await _stop_queued_messages(connection, number)

    async def erase(self, conversation_id: str) -> None:
        if not await self._erase(conversations.c.id == conversation_id):
            raise not_found("conversation")

    async def erase_user(self, user: str) -> None:
        await self._erase(conversations.c.user_id == user)

    async def _erase(self, which: ColumnElement[bool]) -> bool:
        async with self.database.transaction(slow=True) as connection:
            chosen = select(conversations.c.id).where(self.scope.conversations, which)
            locked = (await connection.scalars(chosen.order_by(conversations.c.id).with_for_update())).all()
            if held := await connection.scalar(chosen.where(UNSETTLED).limit(1)):
                raise RequestError(
                    "not_erasable",
                    "First cancel its run, withdraw its approvals, and resolve its unknown outcomes.",
                    conversation_id=held,
                )
            await connection.execute(delete(conversations).where(self.scope.conversations, which, ~UNSETTLED))
        await self.database.clear_write_ahead_log()
        return bool(locked)

    @property
    def _reads(self) -> _Reads:
        return _reads(tuple(self.scope.values))

    async def _read(self, statement: Prepared, conversation_id: str, **more: int) -> list[AnyRow]:
        return await self.database.read(statement, self.scope.values | {"which": conversation_id} | more)

    async def _counted(self, what: Hashable, read: Callable[[], Awaitable[list[AnyRow]]]) -> list[AnyRow]:
        """For every read of entries."""
        return await (self.memory.load(what, read, _loaded_size) if self.memory else read())

    def _is(self, conversation_id: str) -> ColumnElement[bool]:
        return self.scope.conversations & (conversations.c.id == conversation_id)


async def _stop_queued_messages(connection: AsyncConnection, number: int) -> None:
    """The conversation's row must be locked."""
    its = queued_entries.c.conversation == number
    for entry in codec.decode((await connection.execute(select(*QUEUED_ENTRY).where(its))).all()):
        if isinstance(entry, UserMessage) and not entry.stopped:
            facts = codec.encode(replace(entry, stopped=True)).facts
            await connection.execute(
                update(queued_entries).where(its, queued_entries.c.seq == entry.seq).values(facts=facts)
            )
