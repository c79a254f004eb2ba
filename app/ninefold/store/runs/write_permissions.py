"""What must be read afresh before a call: a tenant's tools, connections and unknown outcomes."""

from dataclasses import dataclass

from sqlalchemy import bindparam, select

from ninefold.domain.conversation import Conversation
from ninefold.domain.tenant import Tenant
from ninefold.store.db.batches import Batches
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import tenants, unknown_outcomes

_MAY_BEAR = (unknown_outcomes.c.tenant == tenants.c.id) & (
    unknown_outcomes.c.conversation_id.in_(bindparam("conversations", expanding=True))
    | (
        (unknown_outcomes.c.state == "unknown")
        & unknown_outcomes.c.user_id.in_(bindparam("users", expanding=True))
    )
)
_PERMISSIONS = Prepared(
    select(tenants.c.id.label("asked"), tenants.c.profile, tenants.c.connections, unknown_outcomes)
    .outerjoin(unknown_outcomes, _MAY_BEAR)
    .where(tenants.c.id.in_(bindparam("tenants", expanding=True)))
)


@dataclass(frozen=True)
class WritePermissions:
    tenant: Tenant
    blocked: set[str]  # tools with an unknown outcome in this conversation, or for its user
    freed: set[str]  # keys of this conversation's calls that turned out not to have happened


class WritePermissionReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.of = Batches(self._read)

    async def _read(self, batch: list[Conversation]) -> list[WritePermissions]:
        values = {
            "tenants": list({each.tenant for each in batch}),
            "conversations": [each.id for each in batch],
            "users": [each.user for each in batch],
        }
        rows = await self._database.read(_PERMISSIONS, values)
        return [_permissions(each, [row for row in rows if row.asked == each.tenant]) for each in batch]


def _permissions(conversation: Conversation, rows: list[AnyRow]) -> WritePermissions:
    own = [row for row in rows if row.conversation_id == conversation.id]
    users = [row for row in rows if conversation.user is not None and row.user_id == conversation.user]
    return WritePermissions(
        Tenant(conversation.tenant, **rows[0].profile, connections=rows[0].connections or {}),
        blocked={row.tool for row in own + users if row.state == "unknown"},
        freed={row.id for row in own if row.state == "not_happened"},
    )
