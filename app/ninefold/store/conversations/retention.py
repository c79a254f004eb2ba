"""Deletes what has grown too old, for every tenant.

A conversation is kept while somebody waits for it. Each such wait ends by itself or is in a list for staff,
so nothing is kept for ever unseen. A conversation with queued messages counts as having an active run.
"""

from typing import Any

from sqlalchemy import Select, Table, delete, exists, select

from ninefold.domain import codec
from ninefold.store.conversations.queries import UNSETTLED
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import conversations, deliveries, entries, idempotency_records
from ninefold.store.reports.reader import keep_reader_out
from ninefold.store.runs.idempotency import IDEMPOTENCY_SECONDS

_BATCH = 200
_ABANDONED_SECONDS = 7 * 86400  # A delivery that is this late is for a reader that no replica has any more.

_LAST_WORD = (
    select(entries.c.kind)
    .where(entries.c.conversation == conversations.c.number)
    .where(entries.c.kind.in_([codec.HANDOFF_STARTED, codec.USER, codec.STAFF]))
    .order_by(entries.c.seq.desc())
    .limit(1)
    .scalar_subquery()
)
_WAITS_AT_THE_DESK = (conversations.c.handler == "staff") & (_LAST_WORD != codec.STAFF)
_HAS_EVENTS_TO_DELIVER = exists().where(
    deliveries.c.conversation_id == conversations.c.id, deliveries.c.due_at > now() - _ABANDONED_SECONDS
)


async def delete_expired(database: Database, retention_seconds: float | None) -> int:
    """Gives the number of conversations erased. Works in batches, so that no lock is held for long."""
    expired = select(idempotency_records.c.id).where(
        idempotency_records.c.created_at < now() - IDEMPOTENCY_SECONDS
    )
    await delete_in_batches(database, idempotency_records, expired)
    if retention_seconds is None:
        return 0
    idle = select(conversations.c.id).where(
        conversations.c.updated_at < now() - retention_seconds,
        ~(UNSETTLED | _WAITS_AT_THE_DESK | _HAS_EVENTS_TO_DELIVER),
    )
    if erased := await delete_in_batches(database, conversations, idle):
        await database.clear_write_ahead_log()
    return erased


async def delete_in_batches(database: Database, table: Table, ids: Select[*tuple[Any, ...]]) -> int:
    """Rows that are locked are left for the next time."""
    batch = ids.limit(_BATCH).with_for_update(skip_locked=True, of=table).correlate(None)
    count = 0
    while True:
        async with database.transaction(slow=True) as connection:
            if table is conversations:  # The log reader locks them, and often.
                await connection.run_sync(keep_reader_out)
            deleted = (await connection.execute(delete(table).where(table.c.id.in_(batch)))).rowcount
        if not deleted:
            return count
        count += deleted
