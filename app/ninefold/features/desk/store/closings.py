"""How staff last closed each conversation."""

from typing import NamedTuple

from sqlalchemy import delete, insert, select

from ninefold.domain.actor import Actor
from ninefold.domain.conversation import Conversation
from ninefold.features.desk.store.assignments import assignee_in, in_force
from ninefold.store.db.database import Database, Transaction
from ninefold.store.db.schema import closings, conversations


class Closing(NamedTuple):
    seq: int  # The length of the log that was closed.
    outcome: str | None
    topic: str | None
    key_id: str
    key_name: str | None
    closed_at: float


_CLOSING = [closings.c[name] for name in Closing._fields]


async def last_closing(connection: Transaction, conversation: Conversation) -> Closing | None:
    rows = await connection.execute(select(*_CLOSING).where(closings.c.conversation_id == conversation.id))
    return next(map(Closing._make, rows), None)


async def put_closing(connection: Transaction, conversation: Conversation, closing: Closing) -> None:
    await connection.execute(delete(closings).where(closings.c.conversation_id == conversation.id))
    await connection.execute(insert(closings).values(conversation_id=conversation.id, **closing._asdict()))


async def assignee_and_closing(
    database: Database, conversation: Conversation
) -> tuple[Actor | None, Closing | None]:
    held = in_force(conversation.tenant)
    query = (
        select(*_CLOSING, held)
        .select_from(conversations.outerjoin(closings))
        .outerjoin(held, held.c.conversation_id == conversations.c.id)
        .where(conversations.c.id == conversation.id)
    )
    for row in await database.read(query):
        return assignee_in(row), Closing(*row[: len(_CLOSING)]) if row.key_id else None
    return None, None
