"""Reads a database's URL, and opens its pool of connections."""

from pathlib import Path
from typing import Any

import asyncpg
from sqlalchemy import URL, event, exc, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from ninefold.errors import SetupError
from ninefold.store.db.outages import reason_of

QUEUE_SECONDS = 10  # for a free connection, or for SQLite's one write lock


def parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        if not (folder := Path(str(url.database)).parent).is_dir():
            raise SetupError(f"NINEFOLD_DATABASE_URL: there is no folder {folder}")
        return url.set(drivername="sqlite+aiosqlite")
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql")
    raise SetupError("NINEFOLD_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")


def open_engine(
    url: URL, *, connections: int, silence_seconds: float, statement_seconds: float
) -> AsyncEngine:
    """With `statement_seconds` at 0, a statement may take any time."""
    options: dict[str, Any] = {
        "hide_parameters": True,
        "pool_size": connections,
        "max_overflow": 0,
        "pool_timeout": QUEUE_SECONDS,
    }

    async def connect() -> Any:
        # asyncpg reads the URL itself, and so understands libpq's options such as sslmode.
        pasted = url.difference_update_query(["channel_binding", "connect_timeout"])
        named = pasted.set(query={"application_name": "ninefold", **pasted.query})
        connection = await asyncpg.connect(named.render_as_string(hide_password=False), timeout=5)
        try:
            await connection.execute(
                f"SET idle_in_transaction_session_timeout = {int(silence_seconds * 1000)};"
                f"SET statement_timeout = {int(statement_seconds * 1000)}",
                timeout=5,
            )
        except BaseException:
            connection.terminate()
            raise
        return connection

    if url.get_backend_name() == "sqlite":
        engine = create_async_engine(url, connect_args={"timeout": QUEUE_SECONDS}, **options)
        event.listen(engine.sync_engine, "connect", _prepare_sqlite)
    else:
        engine = create_async_engine("postgresql+asyncpg://", async_creator=connect, **options)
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
