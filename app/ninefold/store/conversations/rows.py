"""Conversations and entries, to and from their rows."""

from collections.abc import Iterable

from ninefold.domain.codec import encode
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.domain.jsontext import Json
from ninefold.store.db.database import AnyRow
from ninefold.store.db.schema import conversations, entries

CONVERSATION = [
    conversations.c[name]
    for name in ("id", "tenant", "agent", "user_id", "context", "status", "created_at", "updated_at")
]
ENTRY = [entries.c.seq, entries.c.kind, entries.c.at, entries.c.facts, entries.c.body]


def read_conversation(row: AnyRow) -> Conversation:
    return Conversation(*row[: len(CONVERSATION)])


def entry_rows(conversation: int, added: Iterable[Entry]) -> list[Json]:
    return [encode(entry)._asdict() | {"conversation": conversation} for entry in added]


def is_stored_as(entry: Entry, row: AnyRow) -> bool:
    """Is this row of `ENTRY` that very entry? It tells our own commit from somebody else's."""
    return tuple(row) == encode(entry)[: len(ENTRY)]
