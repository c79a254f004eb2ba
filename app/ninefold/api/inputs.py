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
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from ninefold.domain.entries import Approver, Handler, OnBusy, Outcome, Resolution, Status
from ninefold.domain.history import MAX_MESSAGES
from ninefold.domain.jsontext import Json, map_long_numbers
from ninefold.domain.tool_choice import ToolChoice, read_choice
from ninefold.store.conversations.filters import Filter, Had
from ninefold.store.paging import Paging
from ninefold.words import search_words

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

_MOST_FIELDS = 50
_CONVERSATION_ID = re.compile(r"\bconv_[0-9a-f]{20,}", re.IGNORECASE)


def _unspaced(value: object) -> object:
    """An offset's `+`, typed into a URL as it is, arrives as a space."""
    return re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", value) if isinstance(value, str) else value


Moment = Annotated[
    datetime,
    BeforeValidator(_unspaced),
    AfterValidator(lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC)),
]


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


TenantText = Annotated[str, Field(max_length=20_000)]


def example(**fields: Any) -> ConfigDict:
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
    model_config = example()
    context: Context | None = None
    tool_choice: Choice | None = None


class NewMessages(Resumption):
    messages: Messages
    client_id: Name | None = Field(None, description="A frontend's own id, which the messages come back with")


class NewTurn(NewMessages):
    model_config = example(messages=[{"role": "user", "content": "And when was it paid?"}])
    on_busy: OnBusy | None = Field(None, description="While a run is active; by default the agent's")


class NewConversation(NewMessages):
    model_config = example(messages=[{"role": "user", "content": "Is T1001 paid?"}])
    messages: Messages | None = None  # type: ignore[assignment]
    opening: Annotated[TenantText, AfterValidator(not_blank)] | None = Field(
        None, description="The tenant's own first words, in place of `messages`. They start no run"
    )
    agent: Name | None = None
    user: Name | None = None
    external_id: Name | None = Field(None, description="Your own id for it, which is unique in the tenant")

    @model_validator(mode="after")
    def _has_one_beginning(self) -> Self:
        if not (self.messages or self.opening):
            raise ValueError("messages: Field required, unless there is an opening")
        if self.opening and (self.messages or self.tool_choice or self.client_id):
            raise ValueError("opening: starts no run, so it takes no messages, tool_choice or client_id")
        return self


class Cancellation(Body):
    model_config = example()
    run_id: Name | None = Field(None, description="Cancel only this run, and not a later one")


class ApprovalDecision(Body):
    model_config = example(approve=False, reason="The parcel was delivered.", by="support-desk")
    approve: bool
    reason: str | None = Field(None, max_length=2000)
    by: Name | None = None
    messages_read: bool | Limit = Field(
        False, description="The approver has read all of the queued messages, or the first so many"
    )


class Resolve(Body):
    model_config = example(happened=True)
    happened: bool
    by: Name | None = None


class StrictQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")


class AgentQuery(StrictQuery):
    agent: Name | None = None


class TranscriptQuery(StrictQuery):
    view: Literal["stored", "request"] = "stored"


class PageQuery(StrictQuery):
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = None

    @property
    def paging(self) -> Paging:
        return Paging(self.limit, self.cursor)


class ConversationQuery(PageQuery):
    user: Name | None = None
    agent: Name | None = None
    external_id: Name | None = None
    channel: Name | None = None
    status: Status | None = None
    handler: Handler | None = None
    feedback: Literal["good", "bad"] | None = Field(None, description="Any of its runs was judged so")
    variant: Name | None = Field(None, description="Any of its runs was served by this agent's definition")
    code: Name | None = Field(None, description="Any of its runs failed with this code")
    tool: Name | None = Field(None, description="It has a call to this tool")
    tool_code: Name | None = Field(None, description="It has a call with this outcome")
    check: Name | None = Field(None, description="This check or reply rule objected to one of its replies")
    since: Moment | None = Field(None, description="It has changed since then; UTC unless an offset is given")
    any_failed: bool = Field(False, description="Any of its runs failed, and not only the last")
    ended_since: Moment | None = Field(
        None, description="The matching run or call itself ended since then, and `variant` served it"
    )
    started_since: Moment | None = None
    started_until: Moment | None = None
    outcome: Outcome | None = None
    topic: Name | None = None
    last_variant: Name | None = Field(None, description="This agent's definition served its last run")
    had: Had | None = None
    q: Name | None = Field(
        None, description="Words of its visible messages or of its user's id, or its own id"
    )
    preview: bool = Field(False, description="Give each item a line of text, and its matching run")

    @property
    def wanted(self) -> Filter:
        given = self.model_dump(exclude={"limit", "cursor", "preview", "q"})
        given |= {name: each.timestamp() for name, each in given.items() if isinstance(each, datetime)}
        if self.q and (named := _CONVERSATION_ID.search(self.q)):
            return Filter(**given, id=named[0].lower())
        return Filter(**given, words=tuple(search_words(self.q)) if self.q else None)


class WaitingQuery(PageQuery):
    order: Literal["newest", "longest_wait"] = "newest"


class ApprovalQuery(WaitingQuery):
    approver: Approver | None = None
    user: Name | None = None
    conversation_id: Name | None = None


class EffectQuery(WaitingQuery):
    state: Resolution = "unknown"
    follow_up: bool = Field(False, description="Those that did not happen, until staff have followed them up")
    conversation_id: Name | None = None


class PeriodQuery(PageQuery):
    since: Moment | None = Field(None, description="It started then or later; UTC unless an offset is given")
    until: Moment | None = Field(None, description="It started before then; UTC unless an offset is given")

    @field_validator("until")
    @classmethod
    def _is_after_since(cls, until: datetime | None, info: ValidationInfo) -> datetime | None:
        if until and (since := info.data.get("since")) and until < since:
            raise ValueError("is before since")
        return until


class WriteQuery(PeriodQuery):
    conversation_id: Name | None = None
    user: Name | None = None
    tool: Name | None = None
