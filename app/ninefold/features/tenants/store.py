"""Deleting a tenant. One commit ends its keys and marks its row, and then any replica erases it in batches.

Each batch is a transaction that finds for itself what is left, so a crash loses no place. The tenant's row
goes last. A conversation is left until its run has ended, and until none of its outcomes is unknown.
"""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Select, Table, delete, select, tuple_, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError
from ninefold.store.conversations.queries import HAS_UNKNOWN_OUTCOME
from ninefold.store.db.database import Database
from ninefold.store.db.schema import (
    cap_charges,
    cap_totals,
    conversations,
    deliveries,
    help_centres,
    keys,
    knowledge_gaps,
    metadata,
    tenants,
    unknown_outcomes,
)
from ninefold.store.paging import up_to_size
from ninefold.store.reports.reader import keep_reader_out

_ROWS = 250  # In one batch.
_BYTES = 4_000_000  # Of conversations in one batch, unless a single one has more.

_GO_WITH_CONVERSATIONS = {conversations, deliveries, knowledge_gaps, unknown_outcomes}

_row = conversations.c

Progress = Literal["more", "waiting", "done"]


async def deleted_tenants(database: Database) -> list[str]:
    query = select(tenants.c.id).where(tenants.c.deleted_at.is_not(None)).order_by(tenants.c.deleted_at)
    return [row.id for row in await database.read(query)]


@dataclass(frozen=True)
class Erasure:
    database: Database
    tenant: str

    async def begin(self) -> None:
        """It keeps its context and connections until the end, since `reconcile` may still need them."""
        this = tenants.c.id == self.tenant
        async with self.database.transaction() as connection:
            profile = await connection.scalar(select(tenants.c.profile).where(this).with_for_update())
            if held := await connection.scalar(self._unknown):
                detail = f"The outcome of a write in {held} is unknown. Resolve it with a key of the tenant."
                raise RequestError("not_erasable", detail, conversation_id=held)
            ending: Json = {
                "profile": (profile or {}) | {"agents": [], "tools": []},
                "deleted_at": clock.now(),
            }
            await connection.execute(
                update(tenants).where(this, tenants.c.deleted_at.is_(None)).values(ending)
            )
            await connection.execute(delete(keys).where(keys.c.tenant == self.tenant))

    async def has_unknown_outcome(self) -> bool:
        return bool(await self.database.read(self._unknown))

    async def next_batch(self) -> Progress:
        # Under this lock no other replica erases it, and its id cannot have gone to a new tenant.
        this = (tenants.c.id == self.tenant) & tenants.c.deleted_at.is_not(None)
        async with self.database.transaction(slow=True) as connection:
            if not await connection.scalar(
                select(tenants.c.id).where(this).with_for_update(skip_locked=True)
            ):
                return "waiting" if await connection.scalar(select(tenants.c.id).where(this)) else "done"
            if await self._erase_conversations(connection):
                return "more"
            if await connection.scalar(select(_row.id).where(_row.tenant == self.tenant).limit(1)):
                return "waiting"
            await connection.run_sync(keep_reader_out)  # It would subtract from totals that are gone.
            for table, its in self._other_rows():
                key = table.primary_key.columns
                some = tuple_(*key).in_(select(*key).where(its).limit(_ROWS).correlate(None)) if key else its
                if (await connection.execute(delete(table).where(some))).rowcount >= _ROWS:
                    return "more"
            await connection.execute(delete(tenants).where(this))
        await self.database.clear_write_ahead_log()
        return "done"

    @property
    def _unknown(self) -> Select[str]:
        return (
            select(unknown_outcomes.c.conversation_id).filter_by(tenant=self.tenant, state="unknown").limit(1)
        )

    async def _erase_conversations(self, connection: AsyncConnection) -> bool:
        """It cancels those that run, and deletes some of the others. False if it could delete none."""
        its = select(_row.id).where(_row.tenant == self.tenant).with_for_update(skip_locked=True)
        running = its.where(_row.status == "running", ~_row.cancel).correlate(None)
        await connection.execute(update(conversations).where(_row.id.in_(running)).values(cancel=True))
        settled = _row.status != "running", ~HAS_UNKNOWN_OUTCOME
        found = await connection.execute(its.add_columns(_row.stored_bytes).where(*settled).limit(_ROWS))
        ids = up_to_size({row.id: row.stored_bytes for row in found}, _BYTES)
        # It is asked again, as a run may have ended with an unknown outcome while the rows were being locked.
        return bool(
            (await connection.execute(delete(conversations).where(_row.id.in_(ids), *settled))).rowcount
        )

    def _other_rows(self) -> list[tuple[Table, ColumnElement[bool]]]:
        """Any table with a `tenant` column is found by itself. Those that point to others come first."""
        subjects = select(cap_totals.c.subject).where(cap_totals.c.tenant == self.tenant)
        return [
            (cap_charges, cap_charges.c.subject.in_(subjects)),
            *(
                (table, table.c.tenant == self.tenant)
                for table in reversed(metadata.sorted_tables)
                if "tenant" in table.c and table not in _GO_WITH_CONVERSATIONS
            ),
            (help_centres, help_centres.c.id == self.tenant),
        ]
