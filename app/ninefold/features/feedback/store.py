"""What users and staff thought of answers. Each has one rating on a run, and a later one replaces it."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import dump
from ninefold.errors import not_found
from ninefold.store.conversations.user_bytes import UserBytes
from ninefold.store.db.database import Database
from ninefold.store.db.schema import FROM_USER, conversations, feedback
from ninefold.store.scope import Scope


class Rating(NamedTuple):
    run_id: str
    given_by: str  # FROM_USER, or a key's id.
    good: bool
    comment: str | None
    created_at: float


@dataclass(frozen=True)
class Feedback:
    """It takes a conversation that the caller has loaded, and so may see."""

    database: Database
    conversation: Conversation

    async def put(self, rating: Rating, user_bytes: UserBytes) -> None:
        values = rating._asdict() | {"conversation_id": self.conversation.id}
        adding = self.database.insert(feedback).values(values)
        async with self.database.transaction() as connection:
            kept = select(conversations.c.id).where(self._is_this)
            if not await connection.scalar(kept.with_for_update(key_share=True)):
                raise not_found("conversation")
            if rating.given_by == FROM_USER and rating.comment:
                same = {column.name: values[column.name] for column in feedback.primary_key}
                earlier = await connection.scalar(select(feedback.c.comment).filter_by(**same))
                growth = len(dump(rating.comment)) - len(dump(earlier))
                await user_bytes.require_room(connection, self.conversation, growth)
            await connection.execute(
                adding.on_conflict_do_update(index_elements=feedback.primary_key, set_=values)
            )

    async def all(self) -> list[Rating]:
        query = select(*(feedback.c[name] for name in Rating._fields))
        query = query.join_from(feedback, conversations).where(self._is_this).order_by(feedback.c.created_at)
        return [Rating(*row) for row in await self.database.read(query)]

    @property
    def _is_this(self) -> ColumnElement[bool]:
        return Scope(self.conversation.tenant).conversations & (conversations.c.id == self.conversation.id)
