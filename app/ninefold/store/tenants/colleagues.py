"""Who may act as staff in a tenant now. Work is assigned only to these, and lapses when one drops out."""

from sqlalchemy import Subquery, select

from ninefold.store.db.dialects import now
from ninefold.store.db.schema import keys


def colleagues(tenant_id: str) -> Subquery:
    """It has the `id` and the `name` of an `Actor`, once for each."""
    is_live = keys.c.expires_at.is_(None) | (keys.c.expires_at > now())
    staff = select(keys.c.id, keys.c.name).where(keys.c.tenant == tenant_id, keys.c.role != "viewer", is_live)
    return staff.subquery()
