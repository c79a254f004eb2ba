"""Reaches a test's database directly, whether it is SQLite or PostgreSQL."""

import asyncio
import sqlite3
from contextlib import closing

from ninefold.store.db.database import Database
from ninefold.store.db.schema import metadata
from ninefold.store.db.urls import parse_url
from tests.support import postgres


def sql(database_url, statement):
    if not database_url.startswith("sqlite"):
        return postgres.query(database_url, statement)
    with (
        closing(sqlite3.connect(database_url.removeprefix("sqlite:///"), timeout=10)) as connection,
        connection,
    ):
        return connection.execute(statement).fetchall()


def every_row(database_url):
    """Of every table, as one text."""
    return str([sql(database_url, f"SELECT * FROM {table}") for table in metadata.tables])


def on_database(url, work, **options):
    """Awaits `work` with the service's own `Database`."""

    async def run():
        database = Database(parse_url(url), **options)
        try:
            return await work(database)
        finally:
            await database.close()

    return asyncio.run(run())
