"""Leaves no unfit connection to PostgreSQL in the pool, and no transaction open.

SQLAlchemy cannot do it: it sees neither `Database`'s transactions nor the statements of `prepared.py`.
"""

from contextlib import suppress

from sqlalchemy import exc
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.store.db.outages import DRIVER_FAULTS, reason_of
from ninefold.store.db.prepared import driver_of


async def clean_up(connection: AsyncConnection, error: BaseException) -> None:
    """After an error, rolls back what is open, or else discards the connection."""
    if connection.invalidated:
        return None
    driver = driver_of(connection)
    if not isinstance(error, Exception):  # After a cancel, a statement may still be running.
        return await connection.invalidate()
    # A connection to a demoted server, or one opened in a read-only spell, would stay read-only.
    if reason_of(error) == "read_only":
        driver.terminate()
    try:
        if not driver.is_closed() and driver.is_in_transaction():
            await driver.execute("ROLLBACK;")
    except DRIVER_FAULTS:
        driver.terminate()
    except BaseException:
        await connection.invalidate()
        raise
    if driver.is_closed():
        # This fails at once. SQLAlchemy then renews the whole pool, whose others are probably dead too.
        with suppress(exc.DBAPIError):
            await connection.exec_driver_sql("SELECT")
        await connection.invalidate()
    return None
