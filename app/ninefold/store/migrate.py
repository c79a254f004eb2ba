"""Brings a database up to date, or checks that it is."""

import asyncio
import threading
from collections.abc import Callable
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, exc, inspect

from ninefold.errors import SetupError
from ninefold.store.db.engines import open_engine
from ninefold.store.db.outages import Unavailable, outages
from ninefold.store.db.urls import place_of

_LOCK = 0x6E696E65  # any number that all replicas agree on
_IN_EVERY_RELEASE = {"conversations", "entries", "snapshots"}
_NAME_IS_TAKEN = "42P07"  # PostgreSQL's SQLSTATE. SQLite has no code for it.
# Alembic keeps the migration that is under way in globals, and a process may start several services at once.
_one_at_a_time = threading.Lock()


async def migrate(url: URL) -> None:
    def in_its_turn() -> None:
        with _one_at_a_time:
            asyncio.run(on_connection(url, _upgrade))

    await asyncio.to_thread(in_its_turn)


async def require_current(url: URL) -> None:
    await on_connection(url, _check)


async def on_connection(url: URL, work: Callable[[Connection], None]) -> None:
    engine = open_engine(url, connections=1, silence_seconds=600, statement_seconds=0)
    has_connected = False
    try:
        with outages():
            async with engine.begin() as connection:
                has_connected = True
                if connection.dialect.name == "sqlite":
                    # A migration may rebuild a table. Dropping the old one must not delete its children.
                    await connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                await connection.run_sync(work)
    except (Unavailable, exc.DBAPIError) as error:
        # Until it has connected, an error in SQL is about one of the URL's settings.
        if has_connected and not isinstance(error, Unavailable):
            raise
        cause = error.__cause__ if isinstance(error, Unavailable) else error
        reason = str(getattr(cause, "orig", cause)) or "timed out"
        raise SetupError(f"NINEFOLD_DATABASE_URL: cannot use {place_of(url)}: {reason}") from None
    finally:
        await engine.dispose()


def alembic_config(connection: Connection) -> Config:
    here = Path(__file__).parent
    in_wheel, in_checkout = here / "migrations", here.parents[2] / "migrations"
    folder = in_wheel if in_wheel.is_dir() else in_checkout
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _upgrade(connection: Connection) -> None:
    # Replicas that start together queue here, and all but the first find nothing left to do.
    is_sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({_LOCK})")
    if _is_current(connection):
        return
    try:
        command.upgrade(alembic_config(connection), "head")
    except exc.DBAPIError as error:
        said = str(error.orig).rpartition(">: ")[2]  # SQLAlchemy may put the driver's class first.
        if getattr(error.orig, "sqlstate", None) == _NAME_IS_TAKEN or "already exists" in said:
            raise _shared(connection, said) from None
        raise


def _check(connection: Connection) -> None:
    if not _is_current(connection):
        raise SetupError("The database is not migrated. Run `ninefold migrate` first.")


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    tables = set(inspect(connection).get_table_names())
    # Another program may number its revisions as we do, so only the tables tell whose they are.
    if "alembic_version" in tables and not tables >= _IN_EVERY_RELEASE:
        raise _shared(connection, "its table alembic_version is not Ninefold's")
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is not None and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise SetupError(f"The database is at revision {revision}, which belongs to a newer release.")
    return revision == scripts.get_current_head()


def _shared(connection: Connection, sign: str) -> SetupError:
    remedy = (
        "Give Ninefold a file of its own, as in sqlite:///ninefold.db."
        if connection.dialect.name == "sqlite"
        else "Give Ninefold a schema of its own: CREATE SCHEMA ninefold, and add ?schema=ninefold to the URL."
    )
    return SetupError(f"NINEFOLD_DATABASE_URL: another program uses this database: {sign}. {remedy}")
