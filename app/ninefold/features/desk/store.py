"""The conversations that staff have, in the order in which they should be answered.

A customer waits from the handoff until staff write, and then again from their own next message. So the wait
began with the first handoff or user's message from the last handoff or staff message on. While the run that a
handoff stopped is still ending, the newest of these entries are in the queue, and not yet in the log.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, FromClause, ScalarSelect, Table, case, func, select

from ninefold.domain import codec
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import HandoffStarted
from ninefold.store.conversations.filters import is_with
from ninefold.store.conversations.previews import last_of, line_of, start_of
from ninefold.store.conversations.rows import CONVERSATION, read_conversation
from ninefold.store.db.database import Database
from ninefold.store.db.schema import conversations, entries, queued_entries
from ninefold.store.scope import Page, Paging, Scope, oldest_first

_AFTER_ALL_WAITS = 1e10  # Added to the time of an answered conversation, it sorts that one last.


class WithStaff(NamedTuple):
    conversation: Conversation
    handoff: HandoffStarted
    waiting_since: float | None  # None if staff have answered.
    text: str


def _last_turn(table: Table) -> ScalarSelect[int]:
    """The seq of the last handoff or staff message."""
    entry = table.alias()
    query = select(entry.c.seq).where(
        entry.c.conversation == conversations.c.number,
        entry.c.kind.in_([codec.HANDOFF_STARTED, codec.STAFF]),
    )
    return query.order_by(entry.c.seq.desc()).limit(1).correlate(conversations).scalar_subquery()


def _first_unanswered(table: Table) -> ScalarSelect[float]:
    query = select(table.c.at).where(
        table.c.conversation == conversations.c.number,
        table.c.seq >= func.coalesce(_last_turn(table), 0),
        table.c.kind.in_([codec.HANDOFF_STARTED, codec.USER]),
    )
    return query.order_by(table.c.seq).limit(1).scalar_subquery()


def _newest(kind: str, column: Callable[[FromClause], ColumnElement[Any]]) -> ColumnElement[Any]:
    return func.coalesce(
        *(
            last_of(table, kind, select(column(table)).where(table.c.conversation == conversations.c.number))
            for table in (queued_entries, entries)
        )
    )


_WAITING_SINCE = case(
    (conversations.c.queued == 0, _first_unanswered(entries)),
    (_last_turn(queued_entries).is_not(None), _first_unanswered(queued_entries)),
    else_=func.coalesce(_first_unanswered(entries), _first_unanswered(queued_entries)),
)
_PLACE = func.coalesce(_WAITING_SINCE, conversations.c.updated_at + _AFTER_ALL_WAITS)
_DETAILS = select(
    *CONVERSATION,
    _WAITING_SINCE,
    _newest(codec.HANDOFF_STARTED, lambda table: table.c.at),
    _newest(codec.HANDOFF_STARTED, lambda table: table.c.facts),
    _newest(codec.USER, start_of),
)


async def with_staff(database: Database, scope: Scope, paging: Paging) -> Page[WithStaff]:
    """Ordering looks at all that are with staff, so desks take turns, and equal ones share an answer."""
    theirs = (scope.conversations, is_with("staff"))
    report = partial(database.report, scope.tenant, key=(scope, paging), for_desk=True)
    page = await oldest_first(report, select(conversations.c.id).where(*theirs), _PLACE, paging)
    ids = [row.id for row in page.items]
    found = {}
    for row in await database.read(_DETAILS.where(*theirs, conversations.c.id.in_(ids))) if ids else ():
        waiting_since, at, facts, body = row[len(CONVERSATION) :]
        [handoff] = cast("list[HandoffStarted]", codec.decode([(0, codec.HANDOFF_STARTED, at, facts, None)]))
        found[row.id] = WithStaff(read_conversation(row), handoff, waiting_since, line_of(body))
    return Page([found[each] for each in ids if each in found], page.next)
