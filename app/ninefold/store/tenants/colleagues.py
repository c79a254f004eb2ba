"""Who may act as staff in a tenant now. Work is assigned only to these, and lapses when one drops out."""

from sqlalchemy import Subquery, func, select

from ninefold.store.db.dialects import now
from ninefold.store.db.schema import keys, sign_ins, staff_grants


def colleagues(tenant_id: str) -> Subquery:
    """It has the `id` and the `name` of an `Actor`, once for each key and each signed-in person."""
    is_live = keys.c.expires_at.is_(None) | (keys.c.expires_at > now())
    staff = select(keys.c.id, keys.c.name).where(keys.c.tenant == tenant_id, keys.c.role != "viewer", is_live)
    people = (
        select(sign_ins.c.person, func.max(sign_ins.c.name))
        .join_from(sign_ins, staff_grants)
        .where(staff_grants.c.granted.in_([tenant_id, "*"]), sign_ins.c.expires_at > now())
        .group_by(sign_ins.c.person)
    )
    return staff.union_all(people).subquery()
