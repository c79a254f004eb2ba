"""Conversations and entries, to and from their rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ninefold.store.database import AnyRow
from ninefold.store.schema import conversations, entries
from ninefold.transcript.entries import Entry, Status
from ninefold.transcript.jsontext import Json, dump, load


@dataclass(frozen=True)
class Conversation:
    id: str
    tenant: str
    agent: str
    user: str | None
    context: Json
    status: Status
    created_at: float
    updated_at: float


@dataclass(frozen=True)
class Lease:
    """The right to append to one conversation, for as long as its epoch is still this one."""

    conversation: Conversation
    epoch: int


CONVERSATION = [
    conversations.c[name]
    for name in ("id", "tenant", "agent", "user_id", "context", "status", "created_at", "updated_at")
]
ENTRY = [entries.c.seq, entries.c.kind, entries.c.at, entries.c.facts, entries.c.body]


def read_conversation(row: AnyRow) -> Conversation:
    return Conversation(*row[: len(CONVERSATION)])


def read_entries(rows: Sequence[Sequence[Any]]) -> list[Entry]:
    facts = load(f"[{','.join([row[3] for row in rows])}]")  # one call is much cheaper than many
    return [
        Entry(seq, kind, at, known, body) for (seq, kind, at, _, body), known in zip(rows, facts, strict=True)
    ]


def entry_rows(conversation: int, added: Iterable[Entry]) -> list[Json]:
    rows = []
    for entry in added:
        is_result = entry.kind == "tool" and not entry.imported
        code = entry.facts["outcome"] if is_result else entry.facts.get("code")
        rows.append(
            {
                "conversation": conversation,
                "seq": entry.seq,
                "kind": entry.kind,
                "at": entry.at,
                "facts": dump(entry.facts),
                "body": entry.body,
                "tool": entry.facts["tool"] if is_result else None,
                "code": None if code == "ok" else code,
                "steps": entry.facts.get("steps"),
            }
        )
    return rows
