"""The files of users' messages. They have a table of their own, so that reading a log loads none of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain.attachments import File
from ninefold.domain.conversation import Conversation
from ninefold.errors import RequestError, not_found
from ninefold.store.conversations.user_bytes import UserBytes
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.schema import attachments, conversations
from ninefold.store.scope import Scope

_row = attachments.c


@dataclass(frozen=True)
class Uploads:
    """The files that came with some messages. They are stored in the same commit."""

    files: Mapping[str, File]
    conversation_limit: int

    async def store(self, connection: AsyncConnection, conversation: Conversation, users: UserBytes) -> None:
        """The conversation's row must be locked. Nothing is written until both limits have been checked."""
        is_its = _row.conversation_id == conversation.id
        stored = await connection.scalars(select(_row.id).where(is_its, _row.id.in_(self.files)))
        new = {key: self.files[key] for key in self.files.keys() - set(stored)}
        total = await connection.scalar(select(func.sum(_row.size)).where(is_its)) or 0
        if total + sum(file.size for file in new.values()) > self.conversation_limit:
            detail = (
                f"The conversation's attachments would be over their limit of {self.conversation_limit:,} "
                "bytes. The message was not stored. Send less, or start a new conversation."
            )
            raise RequestError("conversation_too_large", detail)
        await users.require_room(connection, conversation, sum(len(file.url) for file in new.values()))
        if rows := [{"conversation_id": conversation.id, "id": key} | new[key]._asdict() for key in new]:
            await connection.execute(insert(attachments), rows)


@dataclass(frozen=True)
class Attachments:
    database: Database
    scope: Scope
    conversation_id: str

    async def get(self, attachment_id: str) -> File:
        return File(*await self._read(attachment_id, _row.media_type, _row.size, _row.url))

    async def size(self, attachment_id: str) -> int:
        return int((await self._read(attachment_id, _row.size))[0])

    async def _read(self, attachment_id: str, *columns: ColumnElement[Any]) -> AnyRow:
        query = select(*columns).join_from(attachments, conversations)
        is_it = (_row.conversation_id == self.conversation_id) & (_row.id == attachment_id)
        if not (rows := await self.database.read(query.where(self.scope.conversations, is_it))):
            raise not_found("attachment")
        return rows[0]
