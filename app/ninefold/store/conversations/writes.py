"""Lists a tenant's writes. They are read from the conversations' logs, so a write stores nothing for this."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

from sqlalchemy import Text, func, literal, literal_column, select, tuple_
from sqlalchemy import cast as sql_cast

from ninefold.domain import codec
from ninefold.domain.entries import CallResult, CallStarted, Entry
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import name_fact
from ninefold.store.db.schema import Name, conversations, entries
from ninefold.store.scope import Page, Paging, Scope, newest_first, not_before

_later = entries.alias()
# A write runs alone, so what follows its start is its result, or its own second start after a crash.
_NEXT = (
    select(func.min(_later.c.seq))
    .where(
        _later.c.conversation == entries.c.conversation,
        _later.c.seq > entries.c.seq,
        _later.c.kind.in_([codec.CALL_STARTED, codec.RESULT]),
    )
    .scalar_subquery()
)
_STARTS = (
    select(
        (conversations.c.id + "-" + sql_cast(entries.c.seq, Text)).label("id"),
        entries.c.at.label("created_at"),
        conversations.c.id.label("conversation_id"),
        conversations.c.user_id,
        entries.c.conversation,
        entries.c.seq,
    )
    .join_from(entries, conversations)
    .where(
        entries.c.kind == codec.CALL_STARTED, name_fact(entries.c.facts, literal_column("'effect'")) != "read"
    )
)


class Write(NamedTuple):
    conversation_id: str
    user: str | None
    start: CallStarted
    result: CallResult | None  # None while it is under way.


@dataclass(frozen=True)
class Writes:
    database: Database
    tenant: str

    async def page(
        self,
        paging: Paging,
        *,
        user: str | None,
        tool: str | None,
        since: float | None,
        conversation_id: str | None = None,
    ) -> Page[Write]:
        query = _STARTS.where(Scope(self.tenant, user).conversations)
        if tool is not None:
            query = query.where(name_fact(entries.c.facts, literal_column("'tool'")) == literal(tool, Name))
        if since is not None:
            query = query.where(not_before(entries.c.at, since))
        if conversation_id is not None:
            query = query.where(conversations.c.id == conversation_id)
        # With neither, no index narrows it, and so it may cost a look at all of the tenant's entries.
        read = self.database.read if user or conversation_id else partial(self.database.report, self.tenant)
        page = await newest_first(read, query, paging)
        pairs = await self._with_next([(row.conversation, row.seq) for row in page.items])
        writes = []
        for row in page.items:
            # It is not there if it has been erased just now. One that was started again is listed for that.
            start, after = pairs.get((row.conversation, row.seq), (None, None))
            if isinstance(start, CallStarted) and not isinstance(after, CallStarted):
                writes.append(
                    Write(row.conversation_id, row.user_id, start, cast("CallResult | None", after))
                )
        return Page(writes, page.next)

    async def _with_next(
        self, places: list[tuple[int, int]]
    ) -> dict[tuple[int, int], tuple[Entry, Entry | None]]:
        """Each start, and the start or result that follows it. A result's text is not read."""
        after = entries.alias()
        query = (
            select(
                entries.c.conversation,
                *(table.c[name] for table in (entries, after) for name in ("seq", "kind", "at", "facts")),
            )
            .join_from(entries, conversations)
            .outerjoin(
                after,
                (after.c.conversation == entries.c.conversation) & (after.c.seq == _NEXT.correlate(entries)),
            )
            .where(
                Scope(self.tenant).conversations,
                entries.c.conversation.in_({number for number, _ in places}),
                tuple_(entries.c.conversation, entries.c.seq).in_(places),
            )
        )
        found = {}
        for row in await self.database.read(query) if places else ():
            start, *rest = codec.decode([(*each, "") for each in (row[1:5], row[5:]) if each[1]])
            found[row[0], start.seq] = start, rest[0] if rest else None
        return found
