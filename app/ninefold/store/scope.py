"""What one caller may see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_

from ninefold.store.db.schema import conversations


@dataclass(frozen=True)
class Scope:
    tenant: str
    user: str | None = None  # under a user token: only this user's conversations
    agents: tuple[str, ...] | None = None

    @property
    def values(self) -> dict[str, Any]:
        given = {"in_tenant": self.tenant, "of_user": self.user, "with_agents": self.agents}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def conversations(self) -> ColumnElement[bool]:
        return in_scope(self.values)


def in_scope(values: Mapping[str, Any]) -> ColumnElement[bool]:
    """Given a scope's `values`; or, for a statement that is prepared, a `bindparam` for each of them."""
    conditions = [conversations.c.tenant == values["in_tenant"]]
    if "of_user" in values:
        conditions.append(conversations.c.user_id == values["of_user"])
    if "with_agents" in values:
        conditions.append(conversations.c.agent.in_(values["with_agents"]))
    return and_(*conditions)
