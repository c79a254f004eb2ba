import asyncio

from alembic import context
from sqlalchemy import Connection

from ninefold.settings import read_settings
from ninefold.store.db.database import parse_url
from ninefold.store.db.schema import metadata
from ninefold.store.migrate import on_connection


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:  # the alembic command
    asyncio.run(on_connection(parse_url(read_settings().database_url), run))
