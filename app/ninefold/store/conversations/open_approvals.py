"""The approvals that are open: those that a run waits for, and those that are pending."""

from typing import NamedTuple, cast

from sqlalchemy import ColumnElement, Join, Text, exists, func, select, union_all
from sqlalchemy import cast as cast_to

from ninefold.domain import codec
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ApprovalRequested, Approver
from ninefold.store.conversations.filters import ITS_ENTRY
from ninefold.store.conversations.rows import CONVERSATION, ENTRY, read_conversation
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import approver_fact
from ninefold.store.db.schema import conversations, entries, pending_approvals, queued_entries
from ninefold.store.paging import Page, Paging, newest_first, oldest_first
from ninefold.store.scope import Scope

_row, _other = conversations.c, entries.alias()
_OF_ITS_LOG = _other.c.conversation == _row.number
_LAST_REQUEST = select(func.max(_other.c.seq)).where(_OF_ITS_LOG, _other.c.kind == codec.APPROVAL_REQUESTED)
_WRITTEN_SINCE = select(func.count()).where(
    _OF_ITS_LOG, _other.c.seq > entries.c.seq, _other.c.kind == codec.USER
)
_QUEUED = select(func.count()).where(
    queued_entries.c.conversation == _row.number, queued_entries.c.kind == codec.USER
)
_COLUMNS = (
    *(column.label(f"its_{column.name}") for column in CONVERSATION),
    *ENTRY,
    (_WRITTEN_SINCE.scalar_subquery() + _QUEUED.scalar_subquery()).label("written_since"),
    _row.created_at,
    (cast_to(_row.id, Text) + "-" + cast_to(entries.c.seq, Text)).label("id"),
)


class OpenApproval(NamedTuple):
    conversation: Conversation
    request: ApprovalRequested
    written_since: int  # How many messages the user has sent since the request.


def open_requests(wanted: ColumnElement[bool], approver: Approver | None = None) -> Join:
    """The wanted rows of `conversations`, each joined with the rows in `entries` of its open requests."""
    waited_for = select(_row.number, _LAST_REQUEST.scalar_subquery().label("seq"))
    pending = select(pending_approvals.c.conversation, pending_approvals.c.seq)
    # With a join, SQLite would go through all of the tenant's conversations.
    is_wanted = exists().where(_row.number == pending_approvals.c.conversation, wanted)
    found = union_all(
        waited_for.where(wanted, _row.status == "awaiting_approval"),
        pending.where(is_wanted, ~pending_approvals.c.is_withdrawn),
    ).subquery()
    is_it = ITS_ENTRY & (entries.c.seq == found.c.seq)
    is_it = is_it & (approver_fact(entries.c.facts) == approver) if approver else is_it
    return found.join(conversations, _row.number == found.c.number).join(entries, is_it)


async def open_approvals(
    database: Database,
    scope: Scope,
    paging: Paging,
    *,
    longest_first: bool = False,
    approver: Approver | None = None,
    user: str | None = None,
    conversation_id: str | None = None,
) -> Page[OpenApproval]:
    wanted = scope.conversations
    for column, value in (_row.user_id, user), (_row.id, conversation_id):
        wanted = wanted if value is None else wanted & (column == value)
    query = select(*_COLUMNS).select_from(open_requests(wanted, approver))
    if longest_first:
        return (await oldest_first(database.read, query, entries.c.at, paging)).map(_read)
    return (await newest_first(database.read, query, paging)).map(_read)


def _read(row: AnyRow) -> OpenApproval:
    [request] = cast("list[ApprovalRequested]", codec.decode([row[len(CONVERSATION) :][: len(ENTRY)]]))
    return OpenApproval(read_conversation(row), request, row.written_since)
