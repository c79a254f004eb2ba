import asyncio
from typing import Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

from ninefold.settings import read_settings
from ninefold.store.db.schema import metadata
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import on_connection


def as_text(kind: str, item: object, _: object) -> str | Literal[False]:
    """A migration must not import the schema, which changes. All of the schema's own types are text."""
    return "sa.Text()" if kind == "type" and isinstance(item, TypeDecorator) else False


def is_in_the_schema(name: str | None, *_: object) -> bool:
    """The index of words is a table on SQLite and an index on PostgreSQL, so only its migration has it."""
    return name != "word_index"


def run(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=metadata,
        render_as_batch=True,
        render_item=as_text,
        include_name=is_in_the_schema,
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:  # the alembic command
    asyncio.run(on_connection(parse_url(read_settings().database_url), run))
