"""The statements that every conversation makes. They are compiled once, and go straight to asyncpg.

SQLAlchemy's work around such a statement costs more CPU than the driver's does. It still writes the SQL, and
on SQLite it runs the statement too. Only a `TypeDecorator` of ours converts a value, so every other column
must be of a type that the driver takes as it is.
"""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import ARRAY, BinaryExpression, BindParameter, Row, Table, TypeDecorator, any_, bindparam
from sqlalchemy.dialects.postgresql import asyncpg
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.sql import operators, visitors

from ninefold import clock
from ninefold.store.db.dialects import Insert, insert_into

AnyRow = Row[*tuple[Any, ...]]
Values = Mapping[str, Any]

_DIALECT = asyncpg.dialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]


def driver_of(connection: AsyncConnection) -> Any:
    assert connection.sync_connection
    return connection.sync_connection.connection.driver_connection


class Prepared:
    """Run it only on a connection from `Database`, which deals with the driver's faults."""

    def __init__(self, statement: Any) -> None:
        self.statement = self._on_sqlite = statement
        self._forms: dict[tuple[str, ...], _Compiled] = {}

    async def run(self, connection: AsyncConnection, values: Values) -> list[AnyRow]:
        """Its rows, whose columns can be read by name or by place."""
        if connection.dialect.name == "sqlite":
            result = await connection.execute(self._on_sqlite, values)
            return list(result) if result.returns_rows else []
        form = self._form(values)
        return form.rows(await driver_of(connection).fetch(form.sql, *form.arguments(values)))

    async def run_many(self, connection: AsyncConnection, many: Sequence[Values]) -> list[AnyRow]:
        """Runs it for each of them, in one round trip. They must all have the same names."""
        if not many:
            return []
        if connection.dialect.name == "sqlite":
            result = await connection.execute(self._on_sqlite, many)
            return list(result) if result.returns_rows else []
        form = self._form(many[0])
        return form.rows(await driver_of(connection).fetchmany(form.sql, list(map(form.arguments, many))))

    def _form(self, values: Values) -> "_Compiled":
        """The names of the values decide which columns an INSERT or an UPDATE sets."""
        if (names := tuple(values)) not in self._forms:
            self._forms[names] = _Compiled(self.statement, names)
        return self._forms[names]


class PreparedInsert(Prepared):
    """For one with an ON CONFLICT clause, for which each database has a class of its own."""

    def __init__(self, table: Table, finish: Callable[[Insert], Any]) -> None:
        super().__init__(finish(insert_into(table, is_sqlite=False)))
        self._on_sqlite = finish(insert_into(table, is_sqlite=True))


class _Compiled:
    def __init__(self, statement: Any, names: Sequence[str]) -> None:
        with_arrays: Any = visitors.replacement_traverse(statement, {}, _list_as_array)
        compiled = with_arrays.compile(dialect=_DIALECT, column_keys=list(names))
        self.sql, self._order = compiled.string, compiled.positiontup
        binds = [compiled.binds[name] for name in self._order]
        self._constants = {
            name: bind.value for name, bind in zip(self._order, binds, strict=True) if not bind.required
        }
        self._writers = [(place, write) for place, bind in enumerate(binds) if (write := _writer(bind.type))]
        columns = statement.exported_columns
        self._row: Any = namedtuple("Row", columns.keys(), rename=True)  # type: ignore[misc]
        self._readers = [
            (place, partial(column.type.process_result_value, dialect=_DIALECT))
            for place, column in enumerate(columns)
            if isinstance(column.type, TypeDecorator)
        ]

    def arguments(self, values: Values) -> list[Any]:
        known = {**self._constants, **values, "clock_ahead": clock.ahead}
        return _converted([known[name] for name in self._order], self._writers)

    def rows(self, records: Sequence[Any]) -> list[AnyRow]:
        if not self._row._fields:  # SQLAlchemy may have an INSERT return its key unasked.
            return []
        return [self._row._make(_converted(list(record), self._readers)) for record in records]


def _list_as_array(element: Any, **_: Any) -> Any:
    """`IN (…)` would be another statement for each length of its list, which must be a named `bindparam`."""
    is_in = isinstance(element, BinaryExpression) and element.operator is operators.in_op
    if is_in and isinstance(element.right, BindParameter):
        return element.left == any_(bindparam(element.right.key, type_=ARRAY(element.left.type)))
    return None


def _writer(kind: Any) -> Callable[[Any], Any] | None:
    if isinstance(kind, ARRAY) and (write := _writer(kind.item_type)):
        return lambda items: list(map(write, items))
    return partial(kind.process_bind_param, dialect=_DIALECT) if isinstance(kind, TypeDecorator) else None


def _converted(values: list[Any], changes: Sequence[tuple[int, Callable[[Any], Any]]]) -> list[Any]:
    for place, change in changes:
        values[place] = change(values[place])
    return values
