"""Whose each conversation is.

A row counts only until it expires, and only while its holder may act as staff. Every read checks both, so
an assignment lapses without a chore.
"""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Subquery, delete, select, update

from ninefold.domain.actor import Actor
from ninefold.domain.conversation import Conversation
from ninefold.store.db.database import AnyRow, Database, Transaction
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import assignments
from ninefold.store.tenants.colleagues import colleagues

_row = assignments.c


class Assignment(NamedTuple):
    holder: Actor
    is_taken: bool  # False if it came only from writing to the customer.


def in_force(tenant: str) -> Subquery:
    people = colleagues(tenant)
    return (
        select(_row.conversation_id, _row.assignee, people.c.name.label("assignee_name"), _row.is_taken)
        .join(people, people.c.id == _row.assignee)
        .where(_row.tenant == tenant, _row.expires_at > now())
        .subquery()
    )


def assignee_in(row: AnyRow) -> Actor | None:
    """For a row that has the columns of `in_force`."""
    return Actor(row.assignee, row.assignee_name) if row.assignee else None


@dataclass(frozen=True)
class Assignments:
    database: Database
    tenant: str
    seconds: float

    async def colleagues(self) -> list[Actor]:
        return [Actor(*row) for row in await self.database.read(select(colleagues(self.tenant)))]

    async def is_colleague(self, connection: Transaction, actor_id: str) -> bool:
        people = colleagues(self.tenant)
        return bool(await connection.scalar(select(people.c.id).where(people.c.id == actor_id)))

    async def of(self, connection: Transaction, conversation: Conversation) -> Assignment | None:
        held = in_force(self.tenant)
        row = (
            await connection.execute(select(held).where(held.c.conversation_id == conversation.id))
        ).first()
        return Assignment(Actor(row.assignee, row.assignee_name), row.is_taken) if row else None

    async def put(
        self, connection: Transaction, conversation: Conversation, actor_id: str, *, is_taken: bool
    ) -> None:
        values = {"assignee": actor_id, "is_taken": is_taken, "expires_at": now() + self.seconds}
        adding = self.database.insert(assignments).values(conversation_id=conversation.id, tenant=self.tenant)
        await connection.execute(
            adding.values(values).on_conflict_do_update(index_elements=["conversation_id"], set_=values)
        )

    async def end(self, connection: Transaction, conversation: Conversation) -> None:
        await connection.execute(delete(assignments).where(_row.conversation_id == conversation.id))

    async def renew_all(self, actor_id: str) -> None:
        """A row that is locked is being renewed or ended anyway."""
        theirs = select(_row.conversation_id).where(
            _row.tenant == self.tenant, _row.assignee == actor_id, _row.expires_at > now()
        )
        free = theirs.with_for_update(skip_locked=True).correlate(None)
        await self.database.write(
            update(assignments).where(_row.conversation_id.in_(free)).values(expires_at=now() + self.seconds)
        )
