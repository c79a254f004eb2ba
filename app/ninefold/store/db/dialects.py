"""The few SQL expressions that differ between SQLite and PostgreSQL."""

from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Double, Integer, Table, Text, bindparam
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from ninefold import clock

Insert = postgresql.Insert | sqlite.Insert

_SHARD_LOCKS = 0x75736167  # any number that all replicas agree on
_CLOCK_AHEAD = bindparam("clock_ahead", type_=Double, callable_=lambda: clock.ahead)


def insert_into(table: Table, *, is_sqlite: bool) -> Insert:
    """An INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if is_sqlite else postgresql.insert(table)


class _database_time(FunctionElement[float]):
    type = Double()
    inherit_cache = True


def now() -> ColumnElement[float]:
    """The database's clock: the only one that all replicas share."""
    return _database_time() + _CLOCK_AHEAD


@compiles(_database_time, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


@compiles(_database_time, "sqlite")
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


class whole_part(FunctionElement[int]):
    """Of a number that is not negative."""

    type = BigInteger()
    inherit_cache = True


@compiles(whole_part, "postgresql")
def _postgresql_whole_part(element: whole_part, compiler: Any, **options: Any) -> str:
    return f"CAST(floor({compiler.process(element.clauses, **options)}) AS BIGINT)"


@compiles(whole_part, "sqlite")
def _sqlite_whole_part(element: whole_part, compiler: Any, **options: Any) -> str:
    return f"CAST({compiler.process(element.clauses, **options)} AS INTEGER)"


class byte_length(FunctionElement[int]):
    type = Integer()
    inherit_cache = True


@compiles(byte_length, "postgresql")
def _postgresql_byte_length(element: byte_length, compiler: Any, **options: Any) -> str:
    return f"octet_length({compiler.process(element.clauses, **options)})"


@compiles(byte_length, "sqlite")
def _sqlite_byte_length(element: byte_length, compiler: Any, **options: Any) -> str:
    return f"length(CAST({compiler.process(element.clauses, **options)} AS BLOB))"


class name_fact(FunctionElement[str]):
    """One fact of an entry, given its `facts` and the fact's key. It is only for facts that hold a name.

    PostgreSQL's JSON functions refuse a text with NUL anywhere in it, so there the text is searched. These
    facts are stored before the arguments, and so the first match is never a model's text.
    """

    type = Text()
    inherit_cache = True


@compiles(name_fact, "postgresql")
def _postgresql_name_fact(element: name_fact, compiler: Any, **options: Any) -> str:
    facts, name = (compiler.process(each, **options) for each in element.clauses)
    return f"""split_part(split_part({facts}, '"' || {name} || '":"', 2), '"', 1)"""


@compiles(name_fact, "sqlite")
def _sqlite_name_fact(element: name_fact, compiler: Any, **options: Any) -> str:
    facts, name = (compiler.process(each, **options) for each in element.clauses)
    return f"json_extract({facts}, '$.' || {name})"


class approver_fact(FunctionElement[str]):
    """Who is asked, from a request's `facts`. It comes after the arguments, so the last match counts."""

    type = Text()
    inherit_cache = True


@compiles(approver_fact, "postgresql")
def _postgresql_approver_fact(element: approver_fact, compiler: Any, **options: Any) -> str:
    return f"""substring({compiler.process(element.clauses, **options)} FROM '^.*"approver":"([a-z]+)"')"""


@compiles(approver_fact, "sqlite")
def _sqlite_approver_fact(element: approver_fact, compiler: Any, **options: Any) -> str:
    return f"json_extract({compiler.process(element.clauses, **options)}, '$.approver')"
