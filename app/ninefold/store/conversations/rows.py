"""Conversations and entries, to and from their rows."""

from collections.abc import Mapping

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain.codec import encode
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, RunStarted
from ninefold.store.conversations.pending_approvals import ChangesPending, keep_up_with
from ninefold.store.db.database import AnyRow
from ninefold.store.db.prepared import driver_of
from ninefold.store.db.schema import conversations, entries, escape_name, queued_entries

CONVERSATION = [
    conversations.c[name]
    for name in (
        "id",
        "tenant",
        "agent",
        "user_id",
        "context",
        "status",
        "created_at",
        "updated_at",
        "handler",
        "queued",
        "channel",
        "external_id",
    )
]
ENTRY = [entries.c.seq, entries.c.kind, entries.c.at, entries.c.facts, entries.c.body]
QUEUED_ENTRY = [queued_entries.c[column.name] for column in ENTRY]
VARIANT = func.coalesce(entries.c.variant, conversations.c.agent)

_INTO = "INSERT INTO entries (conversation, seq, kind, at, facts, body, tool, code, steps, variant)"
_INSERT = {
    "sqlite": f"{_INTO} VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    "postgresql": f"{_INTO} VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
}


def read_conversation(row: AnyRow) -> Conversation:
    return Conversation(*row[: len(CONVERSATION)])


async def add_entries(
    connection: AsyncConnection, added: list[tuple[int, Entry]], variants: Mapping[int, str | None] = {}
) -> None:
    """Each entry comes with its conversation's number. `variants` has, by number, the canary that adds them.

    These are most of the rows that are written, so they go straight to the driver: binding them by name
    would cost more than encoding them does.
    """
    rows = []
    for number, entry in added:
        if isinstance(entry, ChangesPending):
            await keep_up_with(connection, number, entry)
        *columns, tool, code, steps = encode(entry)
        variant = entry.variant if isinstance(entry, RunStarted) else variants.get(number)
        rows.append((number, *columns, escape_name(tool), escape_name(code), steps, variant))
    if rows and connection.dialect.name == "sqlite":
        await connection.exec_driver_sql(_INSERT["sqlite"], rows)
    elif rows:
        await driver_of(connection).executemany(_INSERT["postgresql"], rows)


def is_stored_as(entry: Entry, row: AnyRow) -> bool:
    """Is this row of `ENTRY` that very entry? It tells our own commit from somebody else's."""
    return tuple(row) == encode(entry)[: len(ENTRY)]
