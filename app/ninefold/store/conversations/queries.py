"""Reading, cancelling and erasing the conversations in one scope."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from sqlalchemy import ColumnElement, case, delete, exists, func, literal, select, update

from ninefold.domain import codec
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, UNREAD, ApprovalRequested, Arrival, Entry, UserMessage
from ninefold.domain.state import ConversationState, fold
from ninefold.errors import RequestError, not_found
from ninefold.store.conversations.feedback import FROM_USER
from ninefold.store.conversations.rows import CONVERSATION, ENTRY, QUEUED_ENTRY, VARIANT, read_conversation
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import byte_length
from ninefold.store.db.schema import conversations, effects, entries, feedback, queued_entries
from ninefold.store.scope import Page, Paging, Scope, newest_first, not_before

_ITS_ENTRY = entries.c.conversation == conversations.c.number
_LARGE_BYTES = 32_000
_IS_LARGE = (entries.c.kind == codec.USER) & (byte_length(entries.c.body) > _LARGE_BYTES)
_BRIEF_ENTRY = [*ENTRY[:-1], case((_IS_LARGE, UNREAD), else_=entries.c.body)]
UNSETTLED = conversations.c.status.in_(ACTIVE) | exists().where(
    effects.c.conversation_id == conversations.c.id, effects.c.state == "unknown"
)


@dataclass(frozen=True)
class Filter:
    user: str | None = None
    agent: str | None = None
    status: str | None = None
    code: str | None = None
    tool: str | None = None
    tool_code: str | None = None
    since: float | None = None
    handler: str | None = None
    feedback: str | None = None
    variant: str | None = None

    @property
    def may_scan(self) -> bool:
        """No index narrows these filters, so a page may cost a look at all of a tenant's conversations."""
        return not self.user and any(
            (self.agent, self.code, self.tool, self.tool_code, self.since, self.feedback, self.variant)
        )

    def conditions(self, *, for_user: bool = False) -> list[ColumnElement[bool]]:
        exact = {"user_id": self.user, "agent": self.agent, "status": self.status}
        found = [conversations.c[name] == value for name, value in exact.items() if value]
        has_entry = exists().where(_ITS_ENTRY)
        if self.since is not None:
            found.append(not_before(conversations.c.updated_at, self.since))
        if self.handler:  # As a literal, or a prepared statement could not use the index of those with staff.
            found.append(conversations.c.handler == literal(self.handler, literal_execute=True))
        if self.feedback:
            is_its = feedback.c.conversation_id == conversations.c.id
            given = exists().where(is_its, feedback.c.good == (self.feedback == "good"))
            found.append(given.where(feedback.c.given_by == FROM_USER) if for_user else given)
        if self.variant:
            found.append(has_entry.where(entries.c.kind == codec.RUN_STARTED, VARIANT.in_([self.variant])))
        if self.code:
            found.append(has_entry.where(entries.c.kind == codec.RUN_ENDED, entries.c.code == self.code))
        if self.tool or self.tool_code:
            has_call = has_entry.where(
                entries.c.tool == self.tool if self.tool else entries.c.tool.is_not(None)
            )
            if self.tool_code:
                has_call = has_call.where(
                    entries.c.code == (None if self.tool_code == "ok" else self.tool_code)
                )
            found.append(has_call)
        return found


@dataclass(frozen=True)
class Conversations:
    database: Database
    scope: Scope

    async def get(self, conversation_id: str) -> Conversation:
        rows = await self.database.read(select(*CONVERSATION).where(self._is(conversation_id)))
        if not rows:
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
        conversation = await self.get(conversation_id)
        query = select(*_BRIEF_ENTRY).join(conversations).where(self._is(conversation_id))
        if not (rows := await self.database.read(query.order_by(entries.c.seq))):
            raise not_found("conversation")
        state = fold(codec.decode(rows))
        size = sum([len(row[3]) + len(row[4] or "") for row in rows])
        unread = {entry.seq for entry in state.log if isinstance(entry, UserMessage) and entry.is_unread}
        if wanted := unread - state.refused:
            query = select(*ENTRY).join(conversations).where(self._is(conversation_id))
            rows = await self.database.read(query.where(entries.c.seq.in_(wanted)))
            whole = {entry.seq: entry for entry in codec.decode(rows)}
            state = fold(whole.get(entry.seq, entry) for entry in state.log)
            size += sum(len(row.body) - len(UNREAD) for row in rows)
        return replace(conversation, loaded_bytes=size), state

    async def stored_bytes(self, conversation_id: str) -> int:
        query = select(func.sum(byte_length(entries.c.body))).join_from(entries, conversations)
        return int((await self.database.read(query.where(self._is(conversation_id))))[0][0] or 0)

    async def entries(self, conversation_id: str, start: int = 0) -> list[Entry]:
        query = select(*ENTRY).join(conversations).where(self._is(conversation_id), entries.c.seq >= start)
        return codec.decode(await self.database.read(query.order_by(entries.c.seq)))

    async def queued(self, conversation_id: str) -> list[Arrival]:
        query = select(*QUEUED_ENTRY).join(conversations).where(self._is(conversation_id))
        rows = await self.database.read(query.order_by(queued_entries.c.seq))
        return cast("list[Arrival]", codec.decode(rows))

    async def page(self, wanted: Filter, paging: Paging) -> Page[Conversation]:
        query = select(*CONVERSATION).where(
            self.scope.conversations, *wanted.conditions(for_user=self.scope.user is not None)
        )
        is_report = wanted.may_scan and self.scope.user is None
        read = partial(self.database.report, self.scope.tenant) if is_report else self.database.read
        page = await newest_first(read, query, paging)
        return page.map(read_conversation)

    async def waiting(self, paging: Paging) -> Page[tuple[Conversation, ApprovalRequested]]:
        """The conversations that wait for approval, each with its open request, which is its last one."""
        other = entries.alias()
        last = select(func.max(other.c.seq)).where(
            other.c.conversation == conversations.c.number, other.c.kind == codec.APPROVAL_REQUESTED
        )
        query = (
            select(*CONVERSATION, *ENTRY)
            .select_from(conversations)
            .join(entries, _ITS_ENTRY & (entries.c.seq == last.correlate(conversations).scalar_subquery()))
            .where(self.scope.conversations, conversations.c.status == "awaiting_approval")
        )
        page = await newest_first(self.database.read, query, paging)
        requests = cast("list[ApprovalRequested]", codec.decode([row[-len(ENTRY) :] for row in page.items]))
        return Page(list(zip(map(read_conversation, page.items), requests, strict=True)), page.next)

    async def ask_to_cancel(self, conversation_id: str, run_start: int) -> None:
        """Flags the run for its owner, or wakes it if it waits. Leaves a later run alone."""
        later_run = exists().where(
            _ITS_ENTRY,
            entries.c.seq > run_start,
            entries.c.kind == codec.RUN_STARTED,
        )
        async with self.database.transaction() as connection:
            # Locked first, or a run that begins while the update waits for the row would not be seen.
            await connection.execute(
                select(conversations.c.id).where(self._is(conversation_id)).with_for_update()
            )
            await connection.execute(
                update(conversations)
                .where(self._is(conversation_id), conversations.c.status.in_(ACTIVE), ~later_run)
                .values(cancel=True, wake_at=case((conversations.c.status == "awaiting_approval", 0.0)))
            )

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
                    "A run is active or an effect is unresolved. Cancel or resolve it first.",
                    conversation_id=held,
                )
            await connection.execute(delete(conversations).where(self.scope.conversations, which, ~UNSETTLED))
        await self.database.clear_write_ahead_log()
        return bool(locked)

    def _is(self, conversation_id: str) -> ColumnElement[bool]:
        return self.scope.conversations & (conversations.c.id == conversation_id)


async def lengths(database: Database, conversation_ids: list[str]) -> dict[str, tuple[int, int]]:
    """The length of each one's log and queue. It reaches across tenants, and so gives nothing else."""
    row = conversations.c
    query = select(row.id, row.head, row.queued).where(row.id.in_(conversation_ids))
    return {each.id: (each.head, each.queued) for each in await database.read(query)}
