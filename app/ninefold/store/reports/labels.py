"""Labels say which conversations a filter may find, in the order in which a list has them.

They only narrow the search. The filter itself is still put to each conversation, so one label too many does
no harm, and most are never taken off.
"""

from typing import Any

from sqlalchemy import ColumnElement, Select, Text, case, literal_column, select, type_coerce, union
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain import codec
from ninefold.store.conversations.rows import VARIANT
from ninefold.store.db.prepared import Prepared, PreparedInsert
from ninefold.store.db.schema import conversations, entries, feedback, labels
from ninefold.store.reports.batch import IN_BATCH, ITS_NEW_ENTRY

_row, _entry = conversations.c, entries.c


def _text(words: str) -> ColumnElement[str]:
    return literal_column(f"'{words}'", Text)


def _label(name: str, *values: ColumnElement[Any]) -> ColumnElement[str]:
    """It is null if a value is."""
    label = _text(name)
    for value in values:
        label = label + _text(" ") + type_coerce(value, Text)
    return label


def _labelled(label: ColumnElement[str]) -> Select[*tuple[Any, ...]]:
    query = select(_row.number, label.label("label"), _row.tenant, _row.created_at)
    return query.select_from(conversations).where(IN_BATCH)


def _of_entries(*choices: tuple[ColumnElement[bool], ColumnElement[str]]) -> Select[*tuple[Any, ...]]:
    return _labelled(case(*choices)).join(entries, ITS_NEW_ENTRY)


_IS_RESULT, _HAS_FAILED = _entry.tool.is_not(None), _entry.steps.is_not(None) & _entry.code.is_not(None)
_FOUND = union(
    _labelled(_label("agent", _row.agent)),
    _labelled(_label("channel", _row.channel)),
    _labelled(case((feedback.c.good, _text("feedback good")), else_=_text("feedback bad"))).join(feedback),
    _of_entries(
        (_entry.kind == codec.RUN_STARTED, _label("variant", VARIANT)),
        (_IS_RESULT, _label("tool", _entry.tool)),
        (_HAS_FAILED, _text("failed run")),
    ),
    _of_entries((_IS_RESULT, _label("tool_code", _entry.code)), (_HAS_FAILED, _label("code", _entry.code))),
    _of_entries((_IS_RESULT, _label("call", _entry.tool, _entry.code))),
).subquery()
_NEW = select(_FOUND).where(_FOUND.c.label.is_not(None))
_ADD_FOUND = PreparedInsert(
    labels, lambda insert: insert.from_select(list(labels.c), _NEW).on_conflict_do_nothing()
)
_ADD = PreparedInsert(labels, lambda insert: insert.on_conflict_do_nothing())
_CHECKED_STEPS = Prepared(
    select(_row.number, _row.tenant, _row.created_at, _entry.facts)
    .join_from(conversations, entries, ITS_NEW_ENTRY)
    .where(IN_BATCH, _entry.kind == codec.STEP, _entry.facts.contains('"checks":[['))
)


async def add_labels(connection: AsyncConnection, numbers: list[int]) -> None:
    await _ADD_FOUND.run(connection, {"numbers": numbers})
    steps = await _CHECKED_STEPS.run(connection, {"numbers": numbers})
    await put_labels(
        connection, [(*step[:3], f"check {name}") for step in steps for name in codec.checks_in(step.facts)]
    )


async def put_labels(connection: AsyncConnection, rows: list[tuple[Any, ...]]) -> None:
    """Each has its conversation's number, tenant and `created_at`, and the label."""
    names = ("number", "tenant", "created_at", "label")
    await _ADD.run_many(connection, [dict(zip(names, row, strict=True)) for row in rows])
