"""What clients send. An unknown field is refused: a misspelt filter must never widen a list."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from ninefold import clock
from ninefold.agents.caps import require_amount
from ninefold.domain.entries import Handler, OnBusy, Status
from ninefold.domain.history import MAX_MESSAGES
from ninefold.domain.jsontext import Json, map_long_numbers
from ninefold.domain.tenant import Role
from ninefold.domain.tool_choice import ToolChoice, read_choice
from ninefold.prompt.template import check_template
from ninefold.service.usage import By, Period
from ninefold.store.conversations.unknown_outcomes import State
from ninefold.store.outbox.deliveries import DeliveryState
from ninefold.store.scope import Paging

Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[list[Name], Field(fail_fast=True)]
# Tools read a context's fractions as floats, however many digits they came with.
Context = Annotated[Json, AfterValidator(lambda context: map_long_numbers(context, float))]
Messages = Annotated[
    list[Json],
    Field(fail_fast=True),
    Field(min_length=1, max_length=MAX_MESSAGES, examples=[[{"role": "user", "content": "Is T1001 paid?"}]]),
]
Choice = Annotated[
    ToolChoice,
    BeforeValidator(read_choice),
    WithJsonSchema({"anyOf": [{"enum": ["auto", "none", "any", "required"]}, {"type": "object"}]}),
]
Limit = Annotated[int, Field(ge=0, le=2**53)]
Amount = Annotated[str, BeforeValidator(lambda value: f"{require_amount(value):f}")]

_MOST_FIELDS = 50


def _unspaced(value: object) -> object:
    """An offset's `+`, typed into a URL as it is, arrives as a space."""
    return re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", value) if isinstance(value, str) else value


Moment = Annotated[
    datetime,
    BeforeValidator(_unspaced),
    AfterValidator(lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC)),
]


def _example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, given: Any) -> Any:
        """Naming each of a great many unknown fields would take seconds."""
        if isinstance(given, dict) and len(given) > _MOST_FIELDS:
            raise ValueError(
                f"has {len(given)} fields, and takes only: {', '.join(cls.model_fields) or 'none'}"
            )
        return given


class Resumption(Body):
    model_config = _example()
    context: Context | None = None
    tool_choice: Choice | None = None


class NewMessages(Resumption):
    messages: Messages
    client_id: Name | None = Field(None, description="A frontend's own id, which the messages come back with")


class NewTurn(NewMessages):
    model_config = _example(messages=[{"role": "user", "content": "And when was it paid?"}])
    on_busy: OnBusy | None = Field(None, description="While a run is active; by default the agent's")


class NewConversation(NewMessages):
    model_config = _example(messages=[{"role": "user", "content": "Is T1001 paid?"}])
    agent: Name | None = None
    user: Name | None = None


class Cancellation(Body):
    model_config = _example()
    run_id: Name | None = Field(None, description="Cancel only this run, and not a later one")


class HandoffRequest(Body):
    model_config = _example(reason="The customer has phoned us.")
    reason: str | None = Field(None, max_length=2000)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


class StaffMessage(Body):
    model_config = _example(content="Hello, I have taken over. How can I help?")
    content: Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(_not_blank)]


class Feedback(Body):
    model_config = _example(good=False, comment="It did not find my order.")
    good: bool
    run_id: Name | None = Field(None, description="By default the last run that has ended")
    comment: str | None = Field(None, max_length=2000)


def _lies_ahead(moment: datetime) -> datetime:
    if (
        not datetime.fromtimestamp(clock.now(), UTC)
        < moment
        <= datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
    ):
        raise ValueError("must be in the future, and before the year 10000")
    return moment


class NewKey(Body):
    model_config = _example(name="Night shift", role="staff")
    name: Annotated[Name, AfterValidator(_not_blank), AfterValidator(str.strip)] | None = None
    role: Role | None = Field(None, description="By default `owner`")
    expires_at: Annotated[Moment, Field(strict=False), AfterValidator(_lies_ahead)] | None = Field(
        None, description="UTC unless an offset is given"
    )


def _as_header_token(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text := text.strip()):
        raise ValueError('must be the key alone, in ASCII, with no spaces and no "Bearer"')
    return text


class ProviderKey(Body):
    model_config = _example(api_key="the-tenants-own-key")
    api_key: Annotated[str, Field(max_length=4096, repr=False), AfterValidator(_as_header_token)]


TenantText = Annotated[str, Field(max_length=20_000)]


class NewInstructions(Body):
    model_config = _example(text="Returns are free for 30 days.", note="The new returns policy")
    text: TenantText
    note: str | None = Field(None, max_length=2000)


class ApprovalDecision(Body):
    model_config = _example(approve=False, reason="The parcel was delivered.", by="support-desk")
    approve: bool
    reason: str | None = Field(None, max_length=2000)
    by: Name | None = None
    messages_read: bool | Limit = Field(
        False, description="The approver has read all of the queued messages, or the first so many"
    )


class Resolution(Body):
    model_config = _example(happened=True)
    happened: bool
    by: Name | None = None


def _as_template(text: str) -> str:
    check_template(text)
    return text


class ReplayRequest(Body):
    model_config = _example(mode="verify")
    mode: Literal["verify", "rerun", "rules"] = "verify"
    agent: Name | None = None
    model: Name | None = None
    instructions: str | None = Field(None, description="Sent as they are")
    instructions_template: Annotated[str, AfterValidator(_as_template)] | None = None
    tenant_instructions: TenantText | None = Field(
        None, description="A draft, in place of the newest version"
    )
    judge: bool = Field(False, description="Have a model compare the replies whose words have changed")
    judge_model: Name | None = Field(None, description="By default the agent's own; it implies `judge`")
    ignore_arguments: Names = Field([], max_length=100, description="Each is `TOOL.NAME`")

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if None not in (self.instructions, self.instructions_template):
            raise ValueError("give instructions or instructions_template, not both")
        return self


class NewToken(Body):
    model_config = _example(user="alice", ttl=900)
    user: Name
    context: Context | None = None
    agents: Names | None = None
    ttl: int = Field(900, ge=1, le=86400, description="Seconds")


class Limits(Body):
    runs_per_minute: Limit | None = None
    concurrent_runs: Limit | None = None
    tokens_per_day: Limit | None = None


class ProfileChange(Body):
    """In `context`, `limits` and `caps`, null removes an entry. Null or `{}` for the whole removes all."""

    model_config = _example(limits={"runs_per_minute": 60})
    agents: Names = Field(default_factory=list)
    tools: Names = Field(default_factory=list)
    context: Context | None = None
    limits: Limits | None = None
    caps: dict[Name, Amount | None] | None = Field(
        None, description="Its own maximum for any of the configured caps"
    )

    @property
    def mentioned(self) -> Json:
        return self.model_dump(exclude_unset=True)


class TenantProfile(ProfileChange):
    """In `limits` and `caps`, null lifts an entry, and null or `{}` for the whole lifts all."""

    model_config = _example(agents=["*"], tools=["*"], context={"currency": "EUR"})
    agents: Names
    tools: Names


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")


class AgentQuery(Query):
    agent: Name | None = None


class TranscriptQuery(Query):
    view: Literal["stored", "request"] = "stored"


class StatsQuery(Query):
    since: Moment | None = None
    variant: Name | None = Field(None, description="Count only what this agent's definition served")


class PageQuery(Query):
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = None

    @property
    def paging(self) -> Paging:
        return Paging(self.limit, self.cursor)


class UsageQuery(PageQuery):
    by: By | None = None
    period: Period = "day"


class ConversationQuery(PageQuery):
    user: Name | None = None
    agent: Name | None = None
    status: Status | None = None
    handler: Handler | None = None
    feedback: Literal["good", "bad"] | None = Field(None, description="Any of its runs was judged so")
    variant: Name | None = Field(None, description="Any of its runs was served by this agent's definition")
    code: Name | None = Field(None, description="Any of its runs failed with this code")
    tool: Name | None = Field(None, description="It has a call to this tool")
    tool_code: Name | None = Field(None, description="It has a call with this outcome")
    since: Moment | None = Field(None, description="It has changed since then; UTC unless an offset is given")
    any_failed: bool = Field(False, description="Any of its runs failed, and not only the last")
    ended_since: Moment | None = Field(
        None, description="The matching run or call itself ended since then, and `variant` served it"
    )
    preview: bool = Field(False, description="Give each item a line of text, and its matching run")


class WaitingQuery(PageQuery):
    order: Literal["newest", "longest_wait"] = "newest"


class EffectQuery(WaitingQuery):
    state: State = "unknown"


class DeliveryQuery(PageQuery):
    state: DeliveryState | None = None
    webhook: Name | None = None
    tenant: Name | None = None


class WriteQuery(PageQuery):
    conversation_id: Name | None = None
    user: Name | None = None
    tool: Name | None = None
    since: Moment | None = Field(None, description="It started then or later; UTC unless an offset is given")
