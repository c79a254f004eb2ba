"""All that erasing a user would delete, as one JSON document. It is read and sent a few rows at a time."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, Select, Table, literal, select, tuple_

from ninefold import clock
from ninefold.domain import codec
from ninefold.domain.jsontext import Json, dump, load
from ninefold.errors import not_found
from ninefold.ids import timestamp
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.schema import attachments, conversations, metadata, queued_entries
from ninefold.store.scope import Scope

_ROWS_AT_ONCE = 20

_OF_CONVERSATION = (
    "id",
    "external_id",
    "channel",
    "agent",
    "context",
    "status",
    "handler",
    "created_at",
    "updated_at",
)
# Each table that is erased with its conversation, so a new one cannot be forgotten. The queue is read before
# the log: an entry that moves meanwhile is then given twice, and is not missed.
TABLES = {"queued_entries": queued_entries} | {
    name: table
    for name, table in metadata.tables.items()
    if any(link.references(conversations) and link.ondelete == "CASCADE" for link in table.foreign_keys)
}


@dataclass(frozen=True)
class Export:
    database: Database
    tenant: str
    user: str
    private_keys: Collection[str]  # Of the tenant's context, which older releases stored with each run.

    async def pieces(self) -> AsyncIterator[str]:
        """The first piece comes after the first read, so that an outage can still be given its status."""
        head = dump({"tenant": self.tenant, "user": self.user, "exported_at": timestamp(clock.now())})
        opening, gap = f'{head[:-1]},"conversations":[', ""
        order = [conversations.c.created_at, conversations.c.id]
        theirs = select(conversations).where(Scope(self.tenant, self.user).conversations)
        async for page in self._pages(theirs, order):
            for row in page:
                yield opening + gap + dump(_fields(row, _OF_CONVERSATION))[:-1]
                this = theirs.where(conversations.c.number == row.number)
                for name, table in TABLES.items():
                    async for piece in self._list(name, table, this):
                        yield piece
                if not await self.database.read(this):
                    raise not_found("conversation")  # It was erased meanwhile, so its lists may lack rows.
                yield "}"
                opening, gap = "", ","
        yield opening + "]}"

    async def _list(
        self, name: str, table: Table, conversation: Select[*tuple[Any, ...]]
    ) -> AsyncIterator[str]:
        [link] = (each for each in table.foreign_keys if each.references(conversations))
        its_rows = conversation.with_only_columns(table).join_from(table, conversations)
        opening, gap = f',"{name}":[', ""
        order = [column for column in table.primary_key if column is not link.parent] or [link.parent]
        async for page in self._pages(its_rows, order, 1 if table is attachments else _ROWS_AT_ONCE):
            for row in page:
                is_entry = "facts" in table.c
                text = _entry(row, self.private_keys) if is_entry else dump(_fields(row, row._fields))
                yield opening + gap + text
                opening, gap = "", ","
        yield opening + "]"

    async def _pages(
        self, wanted: Select[*tuple[Any, ...]], order: list[Column[Any]], most: int = _ROWS_AT_ONCE
    ) -> AsyncIterator[list[AnyRow]]:
        query = first = wanted.order_by(*order).limit(most)
        while rows := await self.database.read(query):
            yield rows
            if len(rows) < most:
                return
            last = [literal(rows[-1]._mapping[column], column.type) for column in order]
            query = first.where(tuple_(*order) > tuple_(*last))


def _fields(row: AnyRow, names: Sequence[str]) -> Json:
    values = {name: row._mapping[name] for name in names}
    values |= {name: each.decode() for name, each in values.items() if isinstance(each, bytes)}
    return values | {name: timestamp(each) for name, each in values.items() if name.endswith("_at") and each}


def _entry(row: AnyRow, private_keys: Collection[str]) -> str:
    details = load(row.facts)
    for key in private_keys if row.kind == codec.RUN_STARTED else ():
        details.get("context", {}).pop(key, None)
    head = dump({"seq": row.seq, "kind": row.kind, "created_at": timestamp(row.at), "details": details})
    return f'{head[:-1]},"message":{row.body or "null"}}}'
