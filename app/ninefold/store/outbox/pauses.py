"""Whether a reader of the outbox is paused, as when a webhook's receiver has asked to be left alone.

A pause has no row of its own. It lasts while a delivery that failed with one of the reader's pausing errors
waits for its next try. So it holds on every replica, and after a restart.
"""

from collections.abc import Collection

from sqlalchemy import case, select, update

from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import deliveries

_row = deliveries.c
# Only an admin's retry makes a delivery pending after an error. The times spare reading through a backlog.
_WAS_RETRIED = (_row.state == "pending") & _row.error.is_not(None) & _row.due_at.between(now() - 60, now())


async def is_paused(database: Database, reader: str, errors: Collection[str]) -> bool:
    """If an admin has just retried a failed delivery, it ends the pause."""
    pauses = (_row.state == "failed") & _row.error.in_(errors) & (_row.due_at > now())
    its = select(_row.id).where(_row.webhook == reader).limit(1)
    if not await database.read(its.where(pauses)):
        return False
    if not await database.read(its.where(_WAS_RETRIED)):
        return True
    # The retried delivery loses its error, so that it ends no later pause.
    ending = update(deliveries).values(due_at=now(), error=case((_row.state == "failed", _row.error)))
    await database.write(ending.where(_row.webhook == reader, pauses | _WAS_RETRIED))
    return False
