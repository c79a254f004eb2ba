"""Staff's notes. They are not in the log, so no stream, transcript or request to a model can hold one."""

from typing import Any, NamedTuple

from sqlalchemy import Select, func, insert, select

from ninefold.domain.conversation import Conversation
from ninefold.store.db.database import Database, Transaction
from ninefold.store.db.schema import notes
from ninefold.store.paging import Page, Paging

_MOST_SEQ = 2**31 - 1


class Note(NamedTuple):
    seq: int
    content: str
    written_by: str | None
    key_id: str
    key_name: str | None
    created_at: float


async def count_notes(connection: Transaction, conversation: Conversation) -> int:
    return await connection.scalar(_its(conversation).with_only_columns(func.count())) or 0


async def add_note(connection: Transaction, conversation: Conversation, note: Note) -> None:
    await connection.execute(insert(notes).values(conversation_id=conversation.id, **note._asdict()))


async def notes_from(database: Database, conversation: Conversation, seq: int, most: int) -> list[Note]:
    query = _its(conversation).where(notes.c.seq >= seq).order_by(notes.c.seq).limit(most)
    return [Note(*row) for row in await database.read(query)]


async def page_of_notes(database: Database, conversation: Conversation, paging: Paging) -> Page[Note]:
    [last] = paging.position(int) or [-1]
    found = await notes_from(database, conversation, max(0, min(last + 1, _MOST_SEQ)), paging.limit + 1)
    return paging.cut(found, lambda note: [note.seq])


def _its(conversation: Conversation) -> Select[*tuple[Any, ...]]:
    return select(*(notes.c[name] for name in Note._fields)).where(notes.c.conversation_id == conversation.id)
