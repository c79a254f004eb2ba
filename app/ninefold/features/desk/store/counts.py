"""How much work there is, and whose. Each kind is found by an index that holds only what is open."""

from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, case, func, literal, select, true, union_all

from ninefold.domain.actor import Actor
from ninefold.features.desk.store.assignments import assignee_in, in_force
from ninefold.features.desk.store.waiting import WAITING_SINCE
from ninefold.store.conversations.filters import is_with
from ninefold.store.conversations.open_approvals import open_requests
from ninefold.store.db.database import Database
from ninefold.store.db.schema import conversations, unknown_outcomes

Kind = Literal["waiting", "answered", "approvals", "unknown_outcomes", "follow_ups"]


class Work(NamedTuple):
    """Work of one kind: that of one assigned conversation, or all that is nobody's."""

    kind: Kind
    conversation_id: str | None
    assignee: Actor | None
    amount: int


def _open_work(tenant: str) -> list[Select[*tuple[Any, ...]]]:
    def of_outcomes(kind: Kind) -> Select[*tuple[Any, ...]]:
        return select(literal(kind), unknown_outcomes.c.conversation_id).filter_by(tenant=tenant)

    is_its = conversations.c.tenant == tenant
    at_the_desk = case((WAITING_SINCE.is_(None), "answered"), else_="waiting")
    return [
        select(at_the_desk.label("kind"), conversations.c.id).where(is_its, is_with("staff")),
        select(literal("approvals"), conversations.c.id).select_from(open_requests(is_its, "staff")),
        of_outcomes("unknown_outcomes").where(unknown_outcomes.c.state == "unknown"),
        of_outcomes("follow_ups").where(unknown_outcomes.c.needs_follow_up == true()),
    ]


async def open_work(database: Database, tenant: str) -> list[Work]:
    """It does not depend on who asks, so all of a tenant's consoles can share one answer."""
    work, held = union_all(*_open_work(tenant)).subquery(), in_force(tenant)
    groups = work.c.kind, held.c.conversation_id, held.c.assignee, held.c.assignee_name
    query = select(*groups, func.count()).outerjoin_from(work, held, held.c.conversation_id == work.c.id)
    rows = await database.report(tenant, query.group_by(*groups), key="counts", for_desk=True)
    return [Work(row.kind, row.conversation_id, assignee_in(row), row[-1]) for row in rows]
