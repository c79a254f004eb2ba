"""The files of users' messages. They have a table of their own, so that reading a log loads none of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain.attachments import File
from ninefold.errors import RequestError, not_found
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.schema import attachments, conversations
from ninefold.store.scope import Scope

_row = attachments.c


@dataclass(frozen=True)
class Uploads:
    """The files that came with some messages. They are stored in the same commit."""

    files: Mapping[str, File]
    conversation_limit: int

    async def store(self, database: Database, connection: AsyncConnection, conversation_id: str) -> None:
        adding = database.insert(attachments).on_conflict_do_nothing()
        rows = [
            {"conversation_id": conversation_id, "id": key} | file._asdict()
            for key, file in self.files.items()
        ]
        await connection.execute(adding, rows)
        total = select(func.sum(_row.size)).where(_row.conversation_id == conversation_id)
        if (await connection.scalar(total) or 0) > self.conversation_limit:
            detail = (
                f"The conversation's attachments would be over their limit of {self.conversation_limit:,} "
                "bytes. The message was not stored. Send less, or start a new conversation."
            )
            raise RequestError("conversation_too_large", detail)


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
