"""The shapes of answers, for the OpenAPI document. Tests hold the real answers to them."""

from datetime import date, datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

from ninefold.store.effects import State
from ninefold.tools.authoring import Approver, Effect
from ninefold.transcript.entries import Status
from ninefold.transcript.jsontext import Json

_Item = TypeVar("_Item")


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None


class Tokens(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int


class ToolCall(BaseModel):
    id: str | None
    name: str
    outcome: str | None


class Approval(BaseModel):
    id: str
    conversation_id: str
    user: str | None
    tool: str
    arguments: Json | None
    approver: Approver
    created_at: datetime
    expires_at: datetime


class UnknownOutcome(BaseModel):
    id: str
    conversation_id: str
    user: str | None
    tool: str
    arguments: Json
    idempotency_key: str
    state: State
    created_at: datetime
    resolved_at: datetime | None
    resolved_by: str | None


class Run(BaseModel):
    conversation_id: str
    run_id: str
    status: Status
    reply: str | None
    code: str | None
    cause: Literal["looping", "progressing"] | None
    steps: int
    messages_left_out: int
    degraded: bool
    usage: Tokens
    tool_calls: list[ToolCall]
    approvals: list[Approval]


class CallDetail(ToolCall):
    arguments: Any
    result: str | None
    seconds: float | None
    recoveries: list[str]
    approval: Json | None
    approvals: list[Json]
    unknown_outcome: UnknownOutcome | None


class StepDetail(BaseModel):
    step: int
    provider: str
    model: str
    seconds: float
    fault: str | None
    group: str | None
    request_id: str | None
    finish_reason: str | None
    usage: Tokens
    repairs: dict[str, int]
    text: str
    message: Json
    calls: list[CallDetail]


class RunDetail(Run):
    detail: str | None
    context: Json
    started_at: datetime
    seconds: float
    recoveries: int
    input: list[Json]
    step_details: list[StepDetail]


class ConversationSummary(BaseModel):
    id: str
    agent: str
    user: str | None
    status: Status
    created_at: datetime
    updated_at: datetime


class VisibleMessage(BaseModel):
    role: Literal["user", "assistant"]
    content: str
    created_at: datetime


class Conversation(ConversationSummary):
    messages: list[VisibleMessage]
    runs: list[Run]


class Transcript(BaseModel):
    messages: list[Json]


class ReplayedStep(BaseModel):
    step: int
    verdict: str
    recorded: Json | str | None = None
    replayed: Json | str | None = None
    code: str | None = None
    detail: str | None = None


class Replay(BaseModel):
    mode: Literal["verify", "rerun"]
    ok: bool
    steps: list[ReplayedStep]
    usage: Tokens | None = None


class Tool(BaseModel):
    name: str
    description: str
    parameters: Json
    effect: Effect
    approval: Literal["user", "staff", "rule"] | None
    public: bool
    group: str


class Agent(BaseModel):
    name: str
    provider: str
    model: str
    instructions: str
    max_steps: int
    tools: list[Tool]


class Day(Tokens):
    day: date
    runs: int


class ToolStats(BaseModel):
    tool: str
    calls: int
    errors: dict[str, int]


class AgentStats(BaseModel):
    agent: str
    max_steps: int | None
    runs: int
    steps: dict[str, int]
    failures: dict[str, int]
    causes: dict[str, int]
    tools: list[ToolStats]


class Stats(BaseModel):
    since: datetime
    agents: list[AgentStats]


class Token(BaseModel):
    token: str
    expires_at: datetime


class KeyRecord(BaseModel):
    id: str
    created_at: datetime


class Tenant(BaseModel):
    id: str
    agents: list[str]
    tools: list[str]
    context: Json
    limits: dict[str, int]
    keys: list[KeyRecord]


class NewKey(BaseModel):
    id: str
    key: str


class Health(BaseModel):
    status: Literal["ok"]
