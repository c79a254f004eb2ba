"""The answers about tenants, their keys and their agents."""

from dataclasses import dataclass, field
from typing import Literal

from ninefold.domain.entries import Effect
from ninefold.domain.jsontext import Json
from ninefold.domain.tenant import Role
from ninefold.service.answers import Timestamp


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    effect: Effect
    approval: Literal["user", "staff", "rule"] | None
    public: bool
    group: str


@dataclass(frozen=True)
class Canary:
    agent: str
    share: float
    definition: "Agent"  # As it serves this tenant, who may be unable to name it as an agent.


@dataclass(frozen=True)
class InstructionsVersion:
    version: int
    text: str
    note: str | None
    by: str  # The key's name, or else its id.
    key_id: str
    created_at: Timestamp


@dataclass(frozen=True)
class Agent:
    name: str
    provider: str
    model: str
    instructions: str
    max_steps: int
    max_stalled_steps: int
    tools: list[Tool]
    is_template: bool = False  # `instructions` is the text of its `instructions_file`.
    editable: bool = False  # It takes the tenant's own instructions.
    canary: Canary | None = None
    topics: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Token:
    token: str
    expires_at: Timestamp


@dataclass(frozen=True)
class KeyRecord:
    id: str
    created_at: Timestamp
    name: str | None = None
    role: Role = "owner"
    expires_at: Timestamp | None = None


@dataclass(frozen=True)
class TenantRole:
    id: str
    role: Role


@dataclass(frozen=True)
class Me:
    tenant: str
    key_id: str
    name: str | None
    role: Role
    kind: Literal["key", "person"]
    tenants: list[TenantRole]


@dataclass(frozen=True)
class Tenant:
    id: str
    agents: list[str]
    tools: list[str]
    context: Json
    limits: dict[str, int]
    keys: list[KeyRecord]
    caps: dict[str, str] = field(default_factory=dict)
    providers: list[str] = field(default_factory=list)  # Those for which it has a key of its own.
    locale: str | None = None
    timezone: str | None = None
    connections: list[str] = field(default_factory=list)  # The toolsets for which it has one.
    missing_connections: list[str] = field(default_factory=list)  # It is not offered these toolsets.
    channels: list[str] = field(default_factory=list)
    deleted_at: Timestamp | None = None  # Set while it is being erased.


@dataclass(frozen=True)
class Connection:
    """The address without its query, and the names of what else is set."""

    base_url: str | None
    headers: list[str]
    oauth: list[str]
    secrets: list[str]


@dataclass(frozen=True)
class NewKey:
    id: str
    key: str
    name: str | None = None
    role: Role = "owner"
    expires_at: Timestamp | None = None
