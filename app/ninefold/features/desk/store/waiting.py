"""The conversations that staff have, in the order in which they should be answered.

A customer waits from the handoff until staff write, and then again from their own next message. So the wait
began with the first handoff or user's message from the last handoff or staff message on. While the run that a
handoff stopped is still ending, the newest of these entries are in the queue, and not yet in the log.

Only the conversations with staff are looked at, by an index of their own, so stored ones cost nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, cast

from sqlalchemy import ColumnElement, FromClause, ScalarSelect, Select, Table, case, func, select

from ninefold.domain import codec
from ninefold.domain.actor import Actor
from ninefold.domain.attachments import Kind, attachments_of
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import HandoffStarted
from ninefold.domain.jsontext import load
from ninefold.features.desk.store.assignments import assignee_in, in_force
from ninefold.store.conversations.filters import is_with
from ninefold.store.conversations.previews import last_of, line_of, start_of
from ninefold.store.conversations.rows import CONVERSATION, read_conversation
from ninefold.store.db.database import Database, Transaction
from ninefold.store.db.schema import conversations, entries, queued_entries
from ninefold.store.paging import Page, Paging, oldest_first
from ninefold.store.scope import Scope

_AFTER_ALL_WAITS = 1e10  # Added to the time of an answered conversation, it sorts that one last.
_CANDIDATES = 20

Whose = Literal["me", "nobody", "others"]


class WithStaff(NamedTuple):
    conversation: Conversation
    handoff: HandoffStarted
    waiting_since: float | None  # None if staff have answered.
    text: str
    attachments: list[Kind]
    assignee: Actor | None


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


WAITING_SINCE = case(
    (conversations.c.queued == 0, _first_unanswered(entries)),
    (_last_turn(queued_entries).is_not(None), _first_unanswered(queued_entries)),
    else_=func.coalesce(_first_unanswered(entries), _first_unanswered(queued_entries)),
)
_PLACE = func.coalesce(WAITING_SINCE, conversations.c.updated_at + _AFTER_ALL_WAITS)
_DETAILS = select(
    *CONVERSATION,
    WAITING_SINCE,
    _newest(codec.HANDOFF_STARTED, lambda table: table.c.at),
    _newest(codec.HANDOFF_STARTED, lambda table: table.c.facts),
    _newest(codec.USER, start_of),
)


def _listed(scope: Scope, whose: Whose | None, me: str = "") -> Select[*tuple[Any, ...]]:
    query = select(conversations.c.id).where(scope.conversations, is_with("staff"))
    if whose is None:
        return query
    held = in_force(scope.tenant)
    holder = held.c.assignee
    is_wanted = {"me": holder == me, "nobody": holder.is_(None), "others": holder != me}[whose]
    return query.outerjoin(held, held.c.conversation_id == conversations.c.id).where(is_wanted)


def _waiting_for_anybody(scope: Scope) -> Select[*tuple[Any, ...]]:
    return _listed(scope, "nobody").where(WAITING_SINCE.is_not(None))


async def with_staff(
    database: Database, scope: Scope, paging: Paging, whose: Whose | None, me: str
) -> Page[WithStaff]:
    """Ordering looks at all that are with staff, so desks take turns, and equal ones share an answer."""
    key = scope, paging, whose, whose in ("me", "others") and me
    report = partial(database.report, scope.tenant, key=key, for_desk=True)
    page = await oldest_first(report, _listed(scope, whose, me), _PLACE, paging)
    return Page(await details(database, scope, [row.id for row in page.items]), page.next)


async def longest_waits(database: Database, scope: Scope) -> list[Conversation]:
    """Some of those that nobody has. Any of them may be taken by the time that it is locked."""
    query = _waiting_for_anybody(scope).with_only_columns(*CONVERSATION).order_by(_PLACE, conversations.c.id)
    rows = await database.report(scope.tenant, query.limit(_CANDIDATES), key=(scope, "next"), for_desk=True)
    return [read_conversation(row) for row in rows]


async def waits_for_anybody(connection: Transaction, scope: Scope, conversation_id: str) -> bool:
    return bool(
        await connection.scalar(_waiting_for_anybody(scope).where(conversations.c.id == conversation_id))
    )


async def details(database: Database, scope: Scope, ids: list[str]) -> list[WithStaff]:
    """In the order of `ids`, without those that have left the desk."""
    held, found = in_force(scope.tenant), {}
    query = (
        _DETAILS.add_columns(held.c.assignee, held.c.assignee_name)
        .outerjoin_from(conversations, held, held.c.conversation_id == conversations.c.id)
        .where(scope.conversations, is_with("staff"), conversations.c.id.in_(ids))
    )
    for row in await database.read(query) if ids else ():
        waiting_since, at, facts, body, *_ = row[len(CONVERSATION) :]
        [handoff] = cast("list[HandoffStarted]", codec.decode([(0, codec.HANDOFF_STARTED, at, facts, None)]))
        found[row.id] = WithStaff(
            read_conversation(row), handoff, waiting_since, line_of(body), _attached(body), assignee_in(row)
        )
    return [found[each] for each in ids if each in found]


def _attached(start: str | None) -> list[Kind]:
    """Given the start of a message. One that is too long to be whole has text enough to show."""
    try:
        return [each.kind for each in attachments_of(load(start or "{}"))]
    except ValueError:
        return []
