"""The end of a conversation as it stands under its lock, against which a sender's view is checked."""

from sqlalchemy import func, select

from ninefold.domain import codec
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.store.conversations.rows import ENTRY, QUEUED_ENTRY
from ninefold.store.db.database import Transaction
from ninefold.store.db.schema import conversations, entries, queued_entries


async def latest_entries(connection: Transaction, conversation: Conversation) -> list[Entry]:
    """The log from the last message that a person wrote, without tools' results, and then the queue."""
    number = await connection.scalar(
        select(conversations.c.number).where(conversations.c.id == conversation.id)
    )
    entry = entries.alias()
    written = select(entry.c.seq).where(
        entry.c.conversation == number, entry.c.kind.in_([codec.USER, codec.STAFF])
    )
    first = func.coalesce(written.order_by(entry.c.seq.desc()).limit(1).scalar_subquery(), 0)
    log = select(*ENTRY).where(
        entries.c.conversation == number, entries.c.seq >= first, entries.c.kind != codec.RESULT
    )
    queue = select(*QUEUED_ENTRY).where(queued_entries.c.conversation == number)
    return codec.decode([*sorted(await connection.execute(log)), *sorted(await connection.execute(queue))])
