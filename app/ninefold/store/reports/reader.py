"""Reads what is new in the logs into the tables behind reports.

A trigger clears a conversation's `is_reported` whenever it changes, so a run stores nothing for reports, and
no writer can forget them. The reader locks a batch of such conversations, has each table read their new
entries, and sets the flag again, all in one commit. So each entry counts exactly once, whatever crashes.
Conversations from before these tables existed are simply ones that have not been read yet.

Erasing a conversation leaves its row in `reported_logs` without a conversation. The reader then takes it out
of the other tables. One replica reads at a time, so the totals that all conversations share need no lock.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    case,
    delete,
    func,
    or_,
    select,
    true,
    update,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import byte_length
from ninefold.store.db.outages import Unavailable
from ninefold.store.db.prepared import Prepared, PreparedInsert
from ninefold.store.db.schema import conversations, entries, labels, message_words, reported_logs
from ninefold.store.paging import up_to_size
from ninefold.store.reports.batch import IN_BATCH, IS_UNREPORTED, ITS_NEW_ENTRY, LATE_SECONDS
from ninefold.store.reports.labels import add_labels
from ninefold.store.reports.totals import OUTCOMES, TALLIES
from ninefold.store.scope import Scope

_LOCK = 0x7265706F  # Any number that all replicas agree on.
_BATCH = 200
_BATCH_BYTES = 1_000_000  # Of new entries, unless one conversation has more.
_PATIENCE = 2  # The seconds for which a request may wait for the reader.

_row, _log = conversations.c, reported_logs.c
_NEW_BYTES = select(func.sum(byte_length(entries.c.facts) + func.coalesce(byte_length(entries.c.body), 0)))
_SIZE = func.coalesce(_NEW_BYTES.where(ITS_NEW_ENTRY).scalar_subquery(), 0).label("size")
_ERASED = select(_log.number).where(_log.conversation.is_(None))
_LATE_CHANGE = case((_row.updated_at >= _row.created_at + LATE_SECONDS, _row.updated_at))
_AS_READ = select(_row.number, _row.number, _row.tenant, _row.head, _row.created_at, _LATE_CHANGE).where(
    IN_BATCH
)
_ADVANCE = PreparedInsert(
    reported_logs,
    lambda insert: insert.from_select(list(_log), _AS_READ).on_conflict_do_update(
        index_elements=["number"], set_={name: insert.excluded[name] for name in ("head", "late_change_at")}
    ),
)
_MARK_AS_READ = Prepared(update(conversations).where(IN_BATCH).values(is_reported=True))


class ReportTable(NamedTuple):
    # It is given the numbers of locked conversations, and finds what it has not read by `ITS_NEW_ENTRY`.
    add: Callable[[AsyncConnection, list[int]], Awaitable[None]]
    # The numbers of those that it must read again only because time has passed.
    due: Callable[[], Select[Any]] | None = None


class LogReader:
    def __init__(self, database: Database) -> None:
        self.tables = [ReportTable(add_labels)]  # Features add theirs as they start.
        self._database = database
        self._turn = asyncio.Lock()

    async def keep_up(self) -> None:
        """A replica's chore. It leaves running conversations for later, and takes half the time at most."""
        at_rest = _row.status != "running"
        is_behind = await self._has_any([*self._waiting(at_rest), _ERASED])
        while is_behind:
            async with self._turn:
                began = clock.monotonic()
                is_behind = await self._read_batch(at_rest) == "more"
            await asyncio.sleep(is_behind * min(clock.monotonic() - began, 1))

    async def catch_up(self, scope: Scope, *, only_newest: bool = False) -> None:
        """Lets a request see what has just happened. After an upgrade, older ones may be left unread."""
        deadline = clock.monotonic() + _PATIENCE
        with contextlib.suppress(Unavailable, TimeoutError):
            if not await self._has_any(self._waiting(scope.conversations)):
                return
            async with asyncio.timeout(_PATIENCE) as waiting, self._turn:
                waiting.reschedule(None)
                while (left := await self._read_batch(scope.conversations)) != "done":
                    if clock.monotonic() > deadline or (only_newest and left == "more"):
                        return
                    await asyncio.sleep(0.02 if left == "busy" else 0)

    def _waiting(self, which: ColumnElement[bool]) -> list[Select[Any]]:
        wanted = select(_row.number).where(which)
        newest = wanted.where(IS_UNREPORTED).order_by(_row.tenant.desc(), _row.created_at.desc())
        dues = (table.due().subquery() for table in self.tables if table.due)
        return [newest, *(wanted.join(due, due.c.number == _row.number) for due in dues)]

    async def _has_any(self, queries: list[Select[Any]]) -> bool:
        found = (each.limit(1).scalar_subquery().is_not(None) for each in queries)
        return bool((await self._database.read(select(or_(*found))))[0][0])

    async def _read_batch(self, which: ColumnElement[bool]) -> Literal["done", "more", "busy"]:
        async with self._database.transaction(slow=True) as connection:
            is_free = true() if self._database.is_sqlite else func.pg_try_advisory_xact_lock(_LOCK)
            if not await connection.scalar(select(is_free)):
                return "busy"
            if erased := list(await connection.scalars(_ERASED.limit(_BATCH))):
                await _forget(connection, erased)
            sizes: dict[int, int] = {}
            for query in self._waiting(which):
                claim = (
                    query.add_columns(_SIZE).limit(_BATCH).with_for_update(skip_locked=True, of=conversations)
                )
                sizes |= {row.number: row.size for row in await connection.execute(claim)}
            if numbers := up_to_size(sizes, _BATCH_BYTES):
                for table in self.tables:
                    await table.add(connection, numbers)
                await _ADVANCE.run(connection, {"numbers": numbers})
                await _MARK_AS_READ.run(connection, {"numbers": numbers})
        return "more" if len(numbers) < len(sizes) or max(len(sizes), len(erased)) >= _BATCH else "done"


async def _forget(connection: AsyncConnection, numbers: list[int]) -> None:
    for totals in (TALLIES, OUTCOMES):
        await totals.remove(connection, numbers)
    for table in (labels, reported_logs):
        await connection.execute(delete(table).where(table.c.number.in_(numbers)))


def keep_reader_out(connection: Connection) -> None:
    """Until the transaction ends. On SQLite, having its one write lock does that."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def empty_tables(connection: Connection) -> None:
    """Replicas then fill them again, as after an upgrade."""
    keep_reader_out(connection)
    connection.execute(update(conversations).where(_row.is_reported).values(is_reported=False))
    for table in (reported_logs, labels, message_words, *TALLIES.tables, *OUTCOMES.tables):
        connection.execute(delete(table))
