"""Copies what has been found out about unknown outcomes into their conversations' logs.

Receipts, streams and the model all learn of it from there. While a run is at work, only its owner may add to
the log, and it does so before each step. Otherwise whoever has resolved the outcome does. A chore on every
replica catches up with the rest: those that were resolved during a run's last step, or just before a crash.
"""

from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import false, select, update

from ninefold import clock
from ninefold.domain.receipts import settlements
from ninefold.errors import RequestError
from ninefold.store.conversations.queries import Conversations
from ninefold.store.conversations.rows import add_entries
from ninefold.store.db.database import Database
from ninefold.store.db.schema import conversations, unknown_outcomes
from ninefold.store.scope import Scope

_row, _outcome = conversations.c, unknown_outcomes.c
_IS_TO_LOG = (_outcome.is_logged == false()) & _outcome.state.in_(["happened", "not_happened"])
_DUE = (
    select(_row.tenant, _row.id).join(unknown_outcomes).where(_IS_TO_LOG, _row.status != "running").limit(50)
)


@dataclass(frozen=True)
class Settlements:
    database: Database

    async def catch_up(self) -> None:
        for tenant, conversation_id in set(map(tuple, await self.database.read(_DUE))):
            await self.log(tenant, conversation_id, is_news=False)

    async def log(self, tenant: str, conversation_id: str, *, is_news: bool = True) -> None:
        """If the conversation is busy or the database is away, it leaves the work to `catch_up`."""
        with suppress(RequestError):
            is_its = _IS_TO_LOG & (_outcome.conversation_id == conversation_id)
            found = {
                row.id: row.state for row in await self.database.read(select(unknown_outcomes).where(is_its))
            }
            _, state = await Conversations(self.database, Scope(tenant)).load_for_run(conversation_id)
            added = settlements(state, found, clock.now())
            growing = (
                update(conversations)
                .where(_row.id == conversation_id, _row.head == state.head, _row.status != "running")
                .values(head=state.head + len(added), updated_at=clock.now() if is_news else _row.updated_at)
            )
            async with self.database.transaction() as connection:
                if number := await connection.scalar(growing.returning(_row.number)):
                    await add_entries(connection, [(number, each) for each in added])
                    await connection.execute(
                        update(unknown_outcomes).where(is_its, _outcome.id.in_(found)).values(is_logged=True)
                    )
