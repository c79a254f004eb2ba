"""A row for each pending approval, so that lists and the clock find it without reading logs.

The row is added and deleted in the commits that change the log. It also settles the race between a decision
and a withdrawal. A withdrawal only marks the row, which it can do even while a run owns the log, and a
decision is stored only if it deletes a row without that mark.
"""

from sqlalchemy import ColumnElement, case, delete, exists, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain.actor import Actor
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import (
    ApprovalDecided,
    ApprovalSetAside,
    ApprovalWithdrawn,
    HandoffStarted,
)
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import conversations, pending_approvals

_row = pending_approvals.c
_WITHDRAW = update(pending_approvals).values(is_withdrawn=True, due_at=0)
_DUE = (
    select(
        conversations.c.tenant, conversations.c.id, _row.seq, _row.is_withdrawn, _row.key_id, _row.key_name
    )
    .join(pending_approvals)
    .where(_row.due_at <= now(), conversations.c.status != "running")
    .order_by(_row.due_at)
    .limit(50)
)
HAS_PENDING_APPROVAL = exists().where(_row.conversation == conversations.c.number, ~_row.is_withdrawn)
ChangesPending = ApprovalSetAside | ApprovalWithdrawn | HandoffStarted


async def keep_up_with(connection: AsyncConnection, number: int, entry: ChangesPending) -> None:
    """For an entry that joins the log."""
    its = _row.conversation == number
    if isinstance(entry, ApprovalSetAside):
        values = {"seq": entry.request_seq, "approver": entry.approver, "due_at": entry.expires_at}
        await connection.execute(insert(pending_approvals).values(conversation=number, **values))
    elif isinstance(entry, ApprovalWithdrawn):
        await connection.execute(delete(pending_approvals).where(its, _row.seq == entry.request_seq))
    else:  # A customer's consent must not make a write that staff have taken over to stop.
        await connection.execute(_WITHDRAW.where(its, _row.approver == "user"))


async def take_to_decide(connection: AsyncConnection, number: int, decided: ApprovalDecided) -> bool:
    """False if it has been withdrawn, or if a person's decision comes too late."""
    taking = delete(pending_approvals).filter_by(
        conversation=number, seq=decided.request_seq, is_withdrawn=False
    )
    taking = taking if decided.expired else taking.where(_row.due_at > now())
    return await connection.scalar(taking.returning(_row.seq)) is not None


def _is_of(conversation: Conversation) -> ColumnElement[bool]:
    number = select(conversations.c.number).filter_by(id=conversation.id, tenant=conversation.tenant)
    return _row.conversation == number.scalar_subquery()


async def still_pending(database: Database, conversation: Conversation) -> set[int]:
    return {
        seq
        for (seq,) in await database.read(select(_row.seq).where(_is_of(conversation), ~_row.is_withdrawn))
    }


async def mark_withdrawn(
    database: Database, conversation: Conversation, seq: int, actor: Actor | None
) -> bool:
    """False if it is no longer pending. Of two who withdraw it, the first is recorded."""
    marking = _WITHDRAW.where(_is_of(conversation), _row.seq == seq)
    for column, value in zip((_row.key_id, _row.key_name), actor or (), strict=False):
        marking = marking.values({column: case((_row.is_withdrawn, column), else_=value)})
    return bool(await database.write(marking.returning(_row.seq)))


async def due(database: Database, conversation_id: str | None = None) -> list[AnyRow]:
    """Those that have expired or been withdrawn, in logs that no run owns. The withdrawn ones come first."""
    return await database.read(_DUE.where(conversations.c.id == conversation_id) if conversation_id else _DUE)
