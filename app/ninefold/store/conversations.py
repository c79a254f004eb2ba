"""Reading, cancelling and erasing the conversations in one scope."""

from dataclasses import dataclass
from functools import partial

from sqlalchemy import ColumnElement, case, delete, exists, func, select, update

from ninefold.errors import Refusal, not_found
from ninefold.store.database import Database
from ninefold.store.dialects import byte_length
from ninefold.store.rows import CONVERSATION, ENTRY, Conversation, read_conversation, read_entries
from ninefold.store.schema import conversations, effects, entries
from ninefold.store.scope import Page, Paging, Scope, newest_first
from ninefold.transcript.entries import ACTIVE, UNREAD, Entry, Log
from ninefold.transcript.refused import refused_messages

_ITS_ENTRY = entries.c.conversation == conversations.c.number
_LARGE_BYTES = 32_000
_IS_LARGE = (entries.c.kind == "user") & (byte_length(entries.c.body) > _LARGE_BYTES)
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

    @property
    def may_scan(self) -> bool:
        """No index narrows these filters, so a page may cost a look at all of a tenant's conversations."""
        return not self.user and any((self.agent, self.code, self.tool, self.tool_code, self.since))

    def conditions(self) -> list[ColumnElement[bool]]:
        exact = {"user_id": self.user, "agent": self.agent, "status": self.status}
        found = [conversations.c[name] == value for name, value in exact.items() if value]
        has_entry = exists().where(_ITS_ENTRY)
        if self.since is not None:
            found.append(conversations.c.updated_at >= self.since)
        if self.code:
            found.append(has_entry.where(entries.c.kind == "run_ended", entries.c.code == self.code))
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

    async def load(self, conversation_id: str) -> tuple[Conversation, Log]:
        conversation = await self.get(conversation_id)
        if not (log := Log(await self.entries(conversation_id))):
            raise not_found("conversation")  # erased just now
        return conversation, log

    async def load_for_run(self, conversation_id: str) -> tuple[Conversation, Log]:
        """Like `load`, but a large user message that a provider has refused is not read: it is left empty."""
        conversation = await self.get(conversation_id)
        query = select(*_BRIEF_ENTRY).join(conversations).where(self._is(conversation_id))
        rows = await self.database.read(query.order_by(entries.c.seq))
        if not (log := Log(read_entries(rows))):
            raise not_found("conversation")
        unread = {entry.seq for entry in log if entry.is_unread}
        if unread and (wanted := unread - refused_messages(log)):
            texts = select(entries.c.seq, entries.c.body).join(conversations).where(self._is(conversation_id))
            for seq, body in await self.database.read(texts.where(entries.c.seq.in_(wanted))):
                log[seq].body = body
        log.loaded_bytes = sum(len(row[3]) for row in rows) + sum(entry.size for entry in log)
        return conversation, log

    async def stored_bytes(self, conversation_id: str) -> int:
        query = select(func.sum(byte_length(entries.c.body))).join_from(entries, conversations)
        return int((await self.database.read(query.where(self._is(conversation_id))))[0][0] or 0)

    async def entries(self, conversation_id: str, start: int = 0) -> list[Entry]:
        query = select(*ENTRY).join(conversations).where(self._is(conversation_id), entries.c.seq >= start)
        return read_entries(await self.database.read(query.order_by(entries.c.seq)))

    async def page(self, wanted: Filter, paging: Paging) -> Page[Conversation]:
        query = select(*CONVERSATION).where(self.scope.conversations, *wanted.conditions())
        is_report = wanted.may_scan and self.scope.user is None
        read = partial(self.database.report, self.scope.tenant) if is_report else self.database.read
        page = await newest_first(read, query, paging)
        return Page([read_conversation(row) for row in page.items], page.next)

    async def waiting(self, paging: Paging) -> Page[tuple[Conversation, Entry]]:
        """The conversations that wait for approval, each with its request, which is its last entry."""
        is_last = _ITS_ENTRY & (entries.c.seq == conversations.c.head - 1)
        query = (
            select(*CONVERSATION, entries.c.seq, entries.c.at, entries.c.facts)
            .join(entries, is_last)
            .where(self.scope.conversations, conversations.c.status == "awaiting_approval")
        )
        page = await newest_first(self.database.read, query, paging)
        requests = read_entries(
            [(row.seq, "approval_requested", row.at, row.facts, None) for row in page.items]
        )
        return Page(list(zip(map(read_conversation, page.items), requests, strict=True)), page.next)

    async def ask_to_cancel(self, conversation_id: str, run_start: int) -> None:
        """Flags the run for its owner, or wakes it if it waits. Leaves a later run alone."""
        later_run = exists().where(
            _ITS_ENTRY,
            entries.c.seq > run_start,
            entries.c.kind == "run_started",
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
                raise Refusal(
                    409,
                    "not_erasable",
                    "A run is active or an effect is unresolved. Cancel or resolve it first.",
                    conversation_id=held,
                )
            await connection.execute(delete(conversations).where(self.scope.conversations, which, ~UNSETTLED))
            return bool(locked)

    def _is(self, conversation_id: str) -> ColumnElement[bool]:
        return self.scope.conversations & (conversations.c.id == conversation_id)


async def heads(database: Database, conversation_ids: list[str]) -> dict[str, int]:
    """How many entries each conversation has. It reaches across tenants, and so gives nothing else."""
    query = select(conversations.c.id, conversations.c.head).where(conversations.c.id.in_(conversation_ids))
    return {row.id: row.head for row in await database.read(query)}
