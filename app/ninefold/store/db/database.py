"""Connections and transactions, with a deadline on both sides of every wait.

A connection can go silent while TCP stays up. On our side, each use of a connection has a deadline, after
which the connection is cut. On PostgreSQL's side, a statement and an idle transaction each have a timeout.
One state escapes both timeouts: a backend that has part of a request and waits for the rest. It keeps its
locks for ever, so every replica looks for such backends, and ends them.

On PostgreSQL, BEGIN and COMMIT are sent from here, so that a transaction also covers the statements that go
straight to the driver (see `prepared.py`).
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from sqlalchemy import URL, Executable, Table, false, text, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.errors import RequestError
from ninefold.store.db.clean_up import clean_up
from ninefold.store.db.connector import is_pooled
from ninefold.store.db.dialects import Insert, insert_into
from ninefold.store.db.engines import QUEUE_SECONDS, open_engine
from ninefold.store.db.options import read_options
from ninefold.store.db.outages import Unavailable, outages
from ninefold.store.db.prepared import AnyRow as AnyRow
from ninefold.store.db.prepared import Prepared, Values, driver_of
from ninefold.store.db.report_queue import ReportQueue
from ninefold.store.db.schema import conversations

Transaction = AsyncConnection  # For code outside the store, which only passes it on.
Execute = Callable[[Executable], Awaitable[Iterable[AnyRow]]]  # `Database.read`, or a connection's `execute`

_WRITE_NOTHING = update(conversations).where(false()).values(cancel=False)
_END_ORPHANS = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user
        AND application_name = current_setting('application_name')
        AND state = 'active' AND wait_event_type = 'Client'
        AND state_change < clock_timestamp() - make_interval(secs => :seconds)
""")


@dataclass(frozen=True)
class Deadlines:
    """In seconds."""

    work: float = 10  # for one statement or transaction
    silence: float = 10  # for PostgreSQL to hear from a client in the middle of one
    report: float = 30  # for one that may touch a great many rows


class Database:
    def __init__(
        self,
        url: URL,
        *,
        connections: int = 10,
        reports_at_once: int = 1,
        deadlines: Deadlines | None = None,
        on_fault: Callable[[Unavailable], None] = lambda _: None,
    ) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.deadlines = deadlines = deadlines or Deadlines()
        if not self.is_sqlite and (most := read_options(url).most_connections):
            connections, reports_at_once = min(connections, most), min(reports_at_once, most - 1)
        self._engine = open_engine(
            url,
            connections=connections,
            silence_seconds=deadlines.silence,
            statement_seconds=deadlines.work,
            autocommit=True,
        )
        self._sqlite_writer = asyncio.Lock()
        self._reports = ReportQueue(reports_at_once, deadlines.report / 3)
        self._desks = ReportQueue(reports_at_once, deadlines.report / 3)
        self._on_fault = on_fault

    async def read(self, statement: Executable | Prepared, values: Values | None = None) -> list[AnyRow]:
        """If a connection fails it, tries once more: the fault may be that one connection's."""
        has_connected = False
        try:
            async with self._connection(self.deadlines.work) as connection:
                has_connected = True
                return await _run(connection, statement, values)
        except Unavailable:
            if not has_connected:
                raise
        async with self._connection(self.deadlines.work) as connection:
            return await _run(connection, statement, values)

    async def report(
        self, tenant: str, statement: Executable, key: Hashable = None, *, for_desk: bool = False
    ) -> list[AnyRow]:
        """A read that may be slow. One tenant's reports with the same `key` may share an answer.

        Customers wait for the desk, so its reads have a queue of their own.
        """

        async def work() -> list[AnyRow]:
            async with self._connection(self.deadlines.report, begins=True) as connection:
                await self._allow_slow(connection)
                return list(await connection.execute(statement))

        return await (self._desks if for_desk else self._reports).run(tenant, key or object(), work)

    @asynccontextmanager
    async def transaction(self, *, slow: bool = False) -> AsyncIterator[AsyncConnection]:
        is_committing = False
        try:
            async with (
                self._sqlite_turn() if self.is_sqlite else nullcontext(),
                self._connection(
                    self.deadlines.report if slow else self.deadlines.work, begins=True
                ) as connection,
                connection.begin() if self.is_sqlite else nullcontext(),
            ):
                if self.is_sqlite:
                    # SQLite ignores FOR UPDATE. Taking its one write lock at once has the same effect.
                    await connection.exec_driver_sql("BEGIN IMMEDIATE")
                if slow:
                    await self._allow_slow(connection)
                yield connection
                is_committing = True
        except Unavailable as error:
            error.in_doubt = is_committing
            raise

    async def write(
        self, statement: Executable | Prepared, values: Values | None = None, *, slow: bool = False
    ) -> list[AnyRow]:
        """One statement as its own transaction. Gives the rows of its RETURNING clause.

        On a direct connection to PostgreSQL it commits in the same round trip, so a connection that goes
        silent leaves no lock.
        """
        alone = self.is_sqlite or slow
        opening = self.transaction(slow=slow) if alone else self._connection(self.deadlines.work)
        async with opening as connection:
            return await _run(connection, statement, values)

    def insert(self, table: Table) -> Insert:
        return insert_into(table, is_sqlite=self.is_sqlite)

    async def ping(self) -> None:
        """Raises unless the database takes writes."""
        await self.write(_WRITE_NOTHING)

    async def clear_write_ahead_log(self) -> None:
        """SQLite's log file keeps old copies of erased pages. A long read may hold them for now."""
        if self.is_sqlite:
            async with self._sqlite_turn(), self._connection(self.deadlines.work) as connection:
                await connection.exec_driver_sql("PRAGMA busy_timeout = 250")  # Writers wait meanwhile.
                try:
                    await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                finally:
                    if not connection.invalidated:  # A cancel discards the connection.
                        await connection.exec_driver_sql(f"PRAGMA busy_timeout = {QUEUE_SECONDS * 1000}")

    async def end_orphans(self) -> int:
        """Ends this service's backends that have waited too long for the rest of a request."""
        return (
            0 if self.is_sqlite else len(await self.read(_END_ORPHANS, {"seconds": self.deadlines.silence}))
        )

    async def close(self) -> None:
        await self._engine.dispose()

    @asynccontextmanager
    async def _connection(self, seconds: float, *, begins: bool = False) -> AsyncIterator[AsyncConnection]:
        """`begins` asks for a transaction on PostgreSQL. Behind a pooler there always is one."""
        with self._reported():
            async with (
                asyncio.timeout(QUEUE_SECONDS + seconds) as connecting,
                self._engine.connect() as connection,
            ):
                connecting.reschedule(None)
                driver = driver_of(connection)
                # SQLite cannot go silent, and may first have to wait for another process's lock.
                seconds += QUEUE_SECONDS * self.is_sqlite
                deadline = time.monotonic() + seconds
                timer = asyncio.get_running_loop().call_later(seconds, self._cut, driver)
                try:
                    if begin := self._begin_for(driver, is_asked=begins):
                        await driver.execute(begin)
                    yield connection
                    if begin:
                        await driver.execute("COMMIT;")
                except BaseException as error:
                    is_late = time.monotonic() >= deadline - 0.01
                    if not self.is_sqlite:
                        await clean_up(connection, error)
                    # A driver that is cut between two of its own steps can raise anything.
                    if is_late and isinstance(error, Exception) and not isinstance(error, RequestError):
                        raise Unavailable("timeout") from error
                    raise
                finally:
                    timer.cancel()

    def _begin_for(self, driver: Any, *, is_asked: bool) -> str | None:
        is_needed = (is_asked and not self.is_sqlite) or is_pooled(driver)
        return "BEGIN ISOLATION LEVEL READ COMMITTED;" if is_needed else None

    def _cut(self, driver: Any) -> None:
        if self.is_sqlite:
            # The task is kept only so that it is not collected before it has run.
            self._interruption = asyncio.create_task(driver.interrupt())
        else:
            driver.terminate()  # unlike a cancel or a rollback, this needs no answer from the server

    @asynccontextmanager
    async def _sqlite_turn(self) -> AsyncIterator[None]:
        with self._reported():
            async with asyncio.timeout(QUEUE_SECONDS + self.deadlines.work):
                await self._sqlite_writer.acquire()
        try:
            yield
        finally:
            self._sqlite_writer.release()

    async def _allow_slow(self, connection: AsyncConnection) -> None:
        """It runs on one core, so that the others are left for runs, and by an index wherever there is one.

        The planner would otherwise read a whole table when it overrates a word, or last saw the table empty.
        """
        if not self.is_sqlite:
            await driver_of(connection).execute(
                f"SET LOCAL statement_timeout = {int(self.deadlines.report * 1000)}; SET LOCAL jit = off;"
                " SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL enable_seqscan = off"
            )

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            with outages():
                yield
        except Unavailable as error:
            self._on_fault(error)
            raise


async def _run(
    connection: AsyncConnection, statement: Executable | Prepared, values: Values | None
) -> list[AnyRow]:
    if isinstance(statement, Prepared):
        return await statement.run(connection, values or {})
    result = await connection.execute(statement, values)
    return list(result) if result.returns_rows else []
