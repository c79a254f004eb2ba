"""Connections and transactions, and the few ways in which SQLite and PostgreSQL differ."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import asyncpg
from sqlalchemy import URL, Double, Executable, Row, Table, event, exc, literal, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from ninefold.errors import Refusal, SetupError

AnyRow = Row[*tuple[Any, ...]]

_PATIENCE = 10  # seconds for a connection, a lock or a statement


class Unavailable(Refusal):
    def __init__(self) -> None:
        super().__init__(503, "database_unavailable", "The database cannot be reached.", retry_after=1)


class now(FunctionElement[float]):
    """The database's clock: the only one that all replicas share."""

    type = Double()
    inherit_cache = True


@compiles(now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


@compiles(now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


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


def open_engine(url: URL, *, connections: int, stall_seconds: float, patience: float | None) -> AsyncEngine:
    options: dict[str, Any] = {
        "hide_parameters": True,
        "pool_size": connections,
        "max_overflow": 0,
        "pool_timeout": _PATIENCE,
    }
    if url.get_backend_name() == "sqlite":
        engine = create_async_engine(url, connect_args={"timeout": _PATIENCE}, **options)
        event.listen(engine.sync_engine, "connect", _prepare_sqlite)
        return engine

    async def connect() -> Any:
        # asyncpg reads the URL itself, and so understands libpq's options such as sslmode.
        pasted = url.difference_update_query(["channel_binding", "connect_timeout"])
        connection = await asyncpg.connect(
            pasted.render_as_string(hide_password=False), timeout=_PATIENCE / 2, command_timeout=patience
        )
        # A replica that freezes inside a transaction must not keep its runs' rows locked.
        await connection.execute(f"SET idle_in_transaction_session_timeout = {int(stall_seconds * 1000)}")
        return connection

    return create_async_engine("postgresql+asyncpg://", async_creator=connect, **options)


def _prepare_sqlite(connection: Any, _: Any) -> None:
    cursor = connection.cursor()
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


@contextmanager
def outages() -> Iterator[None]:
    """Turns what may pass into Unavailable, and lets our own mistakes through."""
    try:
        yield
    except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
        raise
    except (
        exc.DBAPIError,
        exc.TimeoutError,
        OSError,
        sqlite3.OperationalError,
        asyncpg.PostgresError,
        asyncpg.InterfaceError,
        asyncpg.InternalClientError,
    ) as error:
        raise Unavailable from error


class Database:
    def __init__(self, url: URL, *, connections: int = 10, stall_seconds: float = 15) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._engine = open_engine(
            url, connections=connections, stall_seconds=stall_seconds, patience=_PATIENCE
        )
        self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        self._sqlite_writer = asyncio.Lock()

    async def read(self, statement: Executable, values: Mapping[str, Any] | None = None) -> list[AnyRow]:
        with outages():
            async with (self._engine if self.is_sqlite else self._reader).connect() as connection:
                return list(await connection.execute(statement, values))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        with outages():
            if self.is_sqlite:
                # SQLite ignores FOR UPDATE. Taking its one write lock at once has the same effect.
                async with self._sqlite_writer, self._engine.begin() as connection:
                    await connection.exec_driver_sql("BEGIN IMMEDIATE")
                    yield connection
            else:
                async with self._engine.begin() as connection:
                    yield connection

    async def write(self, statement: Executable) -> list[AnyRow]:
        """One statement as its own transaction. Gives the rows of its RETURNING clause."""
        async with self.transaction() as connection:
            result = await connection.execute(statement)
            return list(result) if result.returns_rows else []

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that can take an ON CONFLICT clause."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    async def ping(self) -> None:
        await self.read(select(literal(1)))

    async def close(self) -> None:
        await self._engine.dispose()
