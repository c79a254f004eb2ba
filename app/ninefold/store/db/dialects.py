"""The few SQL expressions that differ between SQLite and PostgreSQL."""

from typing import Any

from sqlalchemy import Double, Integer
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

_SHARD_LOCKS = 0x75736167  # any number that all replicas agree on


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


class free_shard(FunctionElement[int]):
    """The lowest number that no other open transaction has taken. A row of that number is not locked."""

    type = Integer()
    inherit_cache = True


@compiles(free_shard, "postgresql")
def _postgresql_free_shard(*_: Any, **__: Any) -> str:
    is_free = f"pg_try_advisory_xact_lock({_SHARD_LOCKS}, n)"
    return f"coalesce((SELECT n FROM generate_series(0, 255) n WHERE {is_free} LIMIT 1), 256)"


@compiles(free_shard, "sqlite")
def _sqlite_free_shard(*_: Any, **__: Any) -> str:
    return "0"


class byte_length(FunctionElement[int]):
    type = Integer()
    inherit_cache = True


@compiles(byte_length, "postgresql")
def _postgresql_byte_length(element: byte_length, compiler: Any, **options: Any) -> str:
    return f"octet_length({compiler.process(element.clauses, **options)})"


@compiles(byte_length, "sqlite")
def _sqlite_byte_length(element: byte_length, compiler: Any, **options: Any) -> str:
    return f"length(CAST({compiler.process(element.clauses, **options)} AS BLOB))"
