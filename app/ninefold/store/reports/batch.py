"""How the statements of a report's table find the conversations and the entries that it is to read."""

from typing import Any

from sqlalchemy import BindParameter, ColumnElement, bindparam, func, literal_column, select

from ninefold.store.db.schema import conversations, entries, reported_logs

LATE_SECONDS = 3600  # A change is late if it comes this long after its conversation began.

NUMBERS: BindParameter[Any] = bindparam("numbers", expanding=True)
IN_BATCH = conversations.c.number.in_(NUMBERS)
# SQLite wants its index's condition verbatim.
IS_UNREPORTED: ColumnElement[Any] = literal_column("NOT conversations.is_reported")


def read_until(number: ColumnElement[int]) -> ColumnElement[int]:
    """The seq of that conversation's first entry that has not been read."""
    head = select(reported_logs.c.head).where(reported_logs.c.number == number)
    return func.coalesce(head.correlate_except(reported_logs).scalar_subquery(), 0)


ITS_NEW_ENTRY = (entries.c.conversation == conversations.c.number) & (
    entries.c.seq >= read_until(conversations.c.number)
)
