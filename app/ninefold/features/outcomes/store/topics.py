"""The labels that are to be asked for, of every tenant."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import select, update

from ninefold.domain.conversation import Conversation
from ninefold.domain.cost import add_costs
from ninefold.domain.jsontext import Json
from ninefold.store.conversations.rows import CONVERSATION, read_conversation
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import conversations, topics
from ninefold.store.runs.due_work import DueWork

_row = conversations.c


class TopicClaim(NamedTuple):
    conversation: Conversation
    seq: int
    tries: int


@dataclass(frozen=True)
class Topics:
    database: Database

    async def claim(self, most: int, seconds: float) -> list[TopicClaim]:
        due = select(topics.c.id).where(topics.c.due_at <= now()).order_by(topics.c.due_at)
        claimed = {row.id: row for row in await DueWork(self.database, topics).claim(due, most, seconds)}
        found = await self.database.read(select(*CONVERSATION).where(_row.id.in_(claimed))) if claimed else []
        return [
            TopicClaim(read_conversation(row), claimed[row.id].seq, claimed[row.id].tries) for row in found
        ]

    async def put_off(self, claim: TopicClaim, seconds: float) -> None:
        await DueWork(self.database, topics).put_off(claim.conversation.id, claim.tries, seconds)

    async def finish(self, claim: TopicClaim, topic: str | None, cost: str | None) -> None:
        """Without a topic it is given up. A request that has been made since then stays due."""
        this = topics.c.id == claim.conversation.id
        async with self.database.transaction() as connection:
            await connection.execute(
                update(conversations).where(_row.id == claim.conversation.id).values(is_reported=False)
            )
            if not (old := (await connection.execute(select(topics).where(this))).first()):
                return
            values: Json = {"topic": topic or old.topic, "cost": add_costs(filter(None, [old.cost, cost]))}
            await connection.execute(
                update(topics).where(this).values(values | ({"due_at": None} if old.seq == claim.seq else {}))
            )
