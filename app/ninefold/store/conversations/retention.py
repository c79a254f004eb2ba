"""Deletes what has grown too old, for every tenant."""

from typing import Any

from sqlalchemy import Select, Table, delete, select

from ninefold.store.conversations.queries import UNSETTLED
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import conversations, deliveries, receipts
from ninefold.store.runs.idempotency import IDEMPOTENCY_SECONDS

_BATCH = 200
_KEEP_DELIVERED_SECONDS = 7 * 86400


async def delete_expired(database: Database, retention_seconds: float | None) -> int:
    """Gives the number of conversations erased. Works in batches, so that no lock is held for long."""
    old_receipts = select(receipts.c.id).where(receipts.c.created_at < now() - IDEMPOTENCY_SECONDS)
    await _delete_all(database, receipts, old_receipts)
    delivered = select(deliveries.c.id).where(
        deliveries.c.state == "delivered", deliveries.c.created_at < now() - _KEEP_DELIVERED_SECONDS
    )
    await _delete_all(database, deliveries, delivered)
    if retention_seconds is None:
        return 0
    idle = select(conversations.c.id).where(
        conversations.c.updated_at < now() - retention_seconds, ~UNSETTLED
    )
    if erased := await _delete_all(database, conversations, idle):
        await database.clear_write_ahead_log()
    return erased


async def _delete_all(database: Database, table: Table, ids: Select[*tuple[Any, ...]]) -> int:
    batch = ids.limit(_BATCH).with_for_update(skip_locked=True, of=table).correlate(None)
    count = 0
    while rows := await database.write(
        delete(table).where(table.c.id.in_(batch)).returning(table.c.id), slow=True
    ):
        count += len(rows)
    return count
