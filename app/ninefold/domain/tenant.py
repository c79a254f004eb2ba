"""A tenant, what it may use, and its keys."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from ninefold.domain.jsontext import Json

Role = Literal["viewer", "staff", "owner"]  # Each may do all that those before it may.
ROLES: tuple[Role, ...] = get_args(Role)


class Key(NamedTuple):
    """All that is known of a tenant's key, but for the secret."""

    id: str
    created_at: float
    name: str | None
    role: Role
    expires_at: float | None


@dataclass(frozen=True)
class Tenant:
    id: str
    agents: list[str]
    tools: list[str]
    context: Json = field(default_factory=dict)
    limits: dict[str, int] = field(default_factory=dict)
    caps: dict[str, str] = field(default_factory=dict)  # Its own maxima, as decimal strings.
    locale: str | None = None
    timezone: str | None = None
    # These are no part of the profile, so replacing that leaves them alone.
    instruction_versions: dict[str, int] = field(default_factory=dict)  # The newest, by agent.
    provider_keys: dict[str, str] = field(default_factory=dict, repr=False)  # Encrypted, by provider.
    connections: dict[str, str] = field(default_factory=dict, repr=False)  # Encrypted, by toolset.
    channels: dict[str, str] = field(default_factory=dict, repr=False)  # Encrypted, by name.
    deleted_at: float | None = None  # It is still there until all of its rows have been erased.

    def has_agent(self, name: str) -> bool:
        return "*" in self.agents or name in self.agents

    def has_tool(self, name: str) -> bool:
        return "*" in self.tools or name in self.tools

    def merged(self, change: Json) -> "Tenant":
        """A list is replaced, and an object takes the entries given. Null removes an entry, and `{}` all."""
        fields: Json = {
            name: change[name] for name in ("agents", "tools", "locale", "timezone") if name in change
        }
        for name in change.keys() & {"context", "limits", "caps"}:
            given = change[name] or {}
            kept = {key: value for key, value in getattr(self, name).items() if given and key not in given}
            fields[name] = kept | {key: value for key, value in given.items() if value is not None}
        return replace(self, **fields)

    @property
    def profile(self) -> Json:
        profile = {"agents": self.agents, "tools": self.tools, "context": self.context, "limits": self.limits}
        # The start looks for the profiles that have caps by that key, and so need not read the others.
        optional = {"caps": self.caps, "locale": self.locale, "timezone": self.timezone}
        return profile | {name: value for name, value in optional.items() if value}
