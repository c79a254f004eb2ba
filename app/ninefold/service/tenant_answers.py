"""The one model of each answer about a tenant or the service. `answers.py` has those about conversations."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import WithJsonSchema

from ninefold.domain.entries import Effect
from ninefold.domain.jsontext import Json
from ninefold.domain.tenant import Role
from ninefold.service.answers import LEFT_OUT, Timestamp, Tokens
from ninefold.store.outbox.deliveries import DeliveryState

Date = Annotated[str, WithJsonSchema({"type": "string", "format": "date"})]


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


@dataclass(frozen=True)
class Day(Tokens):
    day: Date  # For a month, its first day.
    runs: int
    cost: str | None = None  # None if any part of it is unknown.
    known_cost: str | None = None  # The part that is known, if any is.
    own_key_cost: str | None = None  # What the tenant's own provider keys paid of the known part.
    agent: str | None = LEFT_OUT
    provider: str | None = LEFT_OUT
    model: str | None = LEFT_OUT


@dataclass(frozen=True)
class ToolStats:
    tool: str
    calls: int
    errors: dict[str, int]


@dataclass(frozen=True)
class RunStats:
    max_steps: int | None
    runs: int
    steps: dict[str, int]
    cut_off: dict[str, int]  # Those of `steps` that ended with `step_limit`.
    failures: dict[str, int]
    causes: dict[str, int]
    tools: list[ToolStats]


@dataclass(frozen=True)
class VariantStats(RunStats):
    variant: str


@dataclass(frozen=True)
class AgentStats(RunStats):
    agent: str
    # One for each definition, if a canary serves the agent or has done.
    variants: list[VariantStats] = field(default_factory=list)


@dataclass(frozen=True)
class Stats:
    since: Timestamp
    agents: list[AgentStats]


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
class Me:
    tenant: str
    key_id: str
    name: str | None
    role: Role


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


@dataclass(frozen=True)
class NewKey:
    id: str
    key: str
    name: str | None = None
    role: Role = "owner"
    expires_at: Timestamp | None = None


@dataclass(frozen=True)
class Delivery:
    id: str
    webhook: str
    tenant: str
    conversation_id: str
    type: str
    state: DeliveryState
    tries: int
    error: str | None
    created_at: Timestamp
    next_try_at: Timestamp | None


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]
