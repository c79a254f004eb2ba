"""Tells a fault of the database, which may pass, from a mistake of ours, and says what the fault is."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import asyncpg
from sqlalchemy import exc

from ninefold.errors import RequestError

REASONS = {
    "unreachable": "The database cannot be reached.",
    "timeout": "The database did not answer in time.",
    "read_only": "The database is read-only.",
    "full": "The database is out of space.",
}
# By PostgreSQL's SQLSTATE, or by SQLite's result code.
_REASON_OF: dict[object, str] = {
    "25006": "read_only",
    "42501": "read_only",  # the right to write was taken away
    "53100": "full",
    "57014": "timeout",
    sqlite3.SQLITE_READONLY: "read_only",
    sqlite3.SQLITE_FULL: "full",
    sqlite3.SQLITE_BUSY: "timeout",
}
DRIVER_FAULTS = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
_MISTAKES = (
    exc.IntegrityError,
    exc.ProgrammingError,
    exc.DataError,
    asyncpg.IntegrityConstraintViolationError,
    asyncpg.SyntaxOrAccessError,
    asyncpg.DataError,
)


class Unavailable(RequestError):
    def __init__(self, reason: str = "unreachable") -> None:
        super().__init__("database_unavailable", REASONS[reason], retry_after=1)
        self.reason = reason
        self.in_doubt = False  # a commit was sent, and may have been applied


def reason_of(error: BaseException) -> str | None:
    cause = getattr(error, "orig", error)
    if isinstance(cause, TimeoutError | exc.TimeoutError):
        return "timeout"
    return _REASON_OF.get(getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorcode", 0) & 0xFF)


@contextmanager
def outages() -> Iterator[None]:
    """Turns what may pass into Unavailable, and lets our own mistakes through."""
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError, sqlite3.OperationalError, *DRIVER_FAULTS) as error:
        reason = reason_of(error)
        if reason is None and isinstance(error, _MISTAKES):
            raise
        raise Unavailable(reason or "unreachable") from error
