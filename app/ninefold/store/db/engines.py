"""Opens a database's pool of connections."""

from typing import Any

from sqlalchemy import URL, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from ninefold.store.db.connector import Connector
from ninefold.store.db.options import read_options
from ninefold.store.db.outages import reason_of

QUEUE_SECONDS = 10  # for a free connection, or for SQLite's one write lock


def open_engine(
    url: URL, *, connections: int, silence_seconds: float, statement_seconds: float, autocommit: bool = False
) -> AsyncEngine:
    """With `statement_seconds` at 0, a statement may take any time. `autocommit` is only for PostgreSQL."""
    options: dict[str, Any] = {
        "hide_parameters": True,
        "pool_size": connections,
        "max_overflow": 0,
        "pool_timeout": QUEUE_SECONDS,
    }
    if url.get_backend_name() == "sqlite":
        engine = create_async_engine(url, connect_args={"timeout": QUEUE_SECONDS}, **options)
        event.listen(engine.sync_engine, "connect", _prepare_sqlite)
    else:
        timeouts = {
            "idle_in_transaction_session_timeout": int(silence_seconds * 1000),
            "statement_timeout": int(statement_seconds * 1000),
        }
        options |= {"isolation_level": "AUTOCOMMIT" if autocommit else "READ COMMITTED"}
        connector = Connector(read_options(url), timeouts)
        engine = create_async_engine("postgresql+asyncpg://", async_creator=connector, **options)
    event.listen(engine.sync_engine, "handle_error", _reconnect_if_read_only)
    return engine


def _prepare_sqlite(connection: Any, _: Any) -> None:
    cursor = connection.cursor()
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    """A connection to a demoted server, or one opened in a read-only spell, would stay read-only."""
    if reason_of(context.original_exception) == "read_only":
        context.is_disconnect = True
