"""Fills a database before a measure: with real turns, and with copies of them that are made in SQL."""

import secrets
from functools import partial

from benchmarks.load import drive, turns
from benchmarks.stage import Server
from tests.support.postgres import query

MESSAGES_IN_A_TURN = 7


def grow(server: Server, count: int, conversation_id: str | None = None) -> str:
    """Takes this many turns, in that conversation or else in a new one. Gives its id."""
    if conversation_id is None:
        [conversation_id], count = drive(server, turns(), 1, 1), count - 1
    drive(server, turns(ids=[conversation_id] * count), count, 1)
    return conversation_id


def long_conversation(server: Server, messages: int) -> str:
    return grow(server, round(messages / MESSAGES_IN_A_TURN))


def columns_of(server: Server, table: str, **changes: str) -> str:
    """As that server has them, since it may be of another commit."""
    names = "SELECT column_name FROM information_schema.columns WHERE table_name = $1"
    rows = query(server.database, f"{names} ORDER BY ordinal_position", table)
    return ", ".join(changes.get(name, f"{table}.{name}") for (name,) in rows)


def copy_conversation(
    server: Server, conversation_id: str, count: int, ids: list[str] | None = None
) -> list[str]:
    """Each copy has its own id and time, and a user whose name is that id.

    Reports leave out a great many copies, or filling them would take the CPU from whatever is measured next.
    """
    ids, columns = ids or [f"conv_{secrets.token_hex(10)}" for _ in range(count)], partial(columns_of, server)

    def copy_rows(table: str, order: str) -> str:
        return f"""
            INSERT INTO {table} SELECT {columns(table, conversation="made.number")} FROM {table}, made
            WHERE conversation = (SELECT number FROM conversations WHERE id = $2) ORDER BY {order}"""

    own = {"number": "nextval('conversations_number_seq')", "created_at": "created_at - n"}
    own |= {"is_reported": str(count > 1000)}
    # The setting keeps the ledger's trigger, which serves older replicas, from working through each copy.
    made = f"""
        INSERT INTO conversations SELECT {columns("conversations", id="copy", user_id="copy", **own)}
        FROM conversations, unnest($1::text[]) WITH ORDINALITY AS copies (copy, n)
        WHERE id = $2 AND set_config('ninefold.keeps_ledger', 'on', true) = 'on'
        RETURNING number"""
    summaries = (
        f", summaries AS ({copy_rows('checkpoints', 'made.number')})" if columns("checkpoints") else ""
    )
    copying = f"WITH made AS ({made}){summaries} {copy_rows('entries', 'made.number, seq')}"
    query(server.database, copying, ids, conversation_id)
    return ids
