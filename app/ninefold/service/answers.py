"""The one model of each answer about conversations. The API sends these, and `ninefold.testing` too."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import MISSING, WithJsonSchema

from ninefold.domain.attachments import Kind
from ninefold.domain.entries import (
    Approver,
    Cause,
    CheckVerdict,
    Fate,
    Handler,
    HandoffCause,
    Outcome,
    Resolution,
    RuleVerdict,
    Status,
)
from ninefold.domain.jsontext import Json

Timestamp = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]
Date = Annotated[str, WithJsonSchema({"type": "string", "format": "date"})]

LEFT_OUT: Any = MISSING  # A field with this value is not sent.


def as_json(answer: Any) -> Any:
    """Unlike `dataclasses.asdict`, it copies nothing that is JSON already."""
    if isinstance(answer, list):
        return [as_json(each) for each in answer]
    if hasattr(answer, "__dataclass_fields__"):
        return {name: as_json(each) for name, each in vars(answer).items() if each is not LEFT_OUT}
    return answer


@dataclass(frozen=True)
class Tokens:
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int


@dataclass(frozen=True)
class ToolCall:
    id: str | None
    name: str
    outcome: str | None
    summary: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Approval:
    id: str
    conversation_id: str
    user: str | None
    tool: str
    arguments: Json | None
    approver: Approver
    created_at: Timestamp
    expires_at: Timestamp
    summary: str | None = None
    reason: str = ""  # Why it is needed.
    queued_messages: int = 0  # How many the user has sent since, which staff should read first.
    locale: str = "en"  # Its summary has that language's words, and its way of writing numbers.


@dataclass(frozen=True)
class WithdrawnApproval(Approval):
    state: Literal["withdrawn"] = "withdrawn"


@dataclass(frozen=True)
class UnknownOutcome:
    id: str
    conversation_id: str
    user: str | None
    tool: str
    arguments: Json
    idempotency_key: str
    state: Resolution
    created_at: Timestamp
    resolved_at: Timestamp | None
    resolved_by: str | None
    reconcile_tries: int = 0
    key_id: str | None = None  # Of the key that resolved it.
    key_name: str | None = None
    needs_follow_up: bool = False


@dataclass(frozen=True)
class Receipt:
    id: str
    tool: str
    summary: str | None
    fate: Fate


@dataclass(frozen=True)
class Source:
    id: str
    title: str
    url: str | None


@dataclass(frozen=True)
class Check:
    check: str
    verdict: CheckVerdict
    detail: str


@dataclass(frozen=True)
class Write:
    """Once it is erased, it has no conversation, user, arguments or summary."""

    id: str
    conversation_id: str | None
    user: str | None
    tool: str
    arguments: Json | None
    summary: str | None
    outcome: str | None  # None while it is under way.
    state: Resolution | None  # Only an unknown outcome has one.
    created_at: Timestamp
    fate: Fate
    idempotency_key: str
    approved_by: str | None
    amounts: dict[str, str]  # By cap.
    currency: str | None


@dataclass(frozen=True)
class Run:
    conversation_id: str
    run_id: str
    status: Status
    reply: str | None
    code: str | None
    cause: Cause | None
    steps: int
    messages_left_out: int
    degraded: bool
    usage: Tokens
    tool_calls: list[ToolCall]
    approvals: list[Approval]
    handed_off: bool = field(default=False, kw_only=True)
    variant: str = field(default="", kw_only=True)  # The agent whose definition served it.
    instructions_version: int | None = field(default=None, kw_only=True)
    cost: str | None = field(default=None, kw_only=True)  # None if it is unknown, and for a user.
    output: Any = field(default=None, kw_only=True)  # The parsed answer of an agent with `output_schema`.
    receipts: list[Receipt] = field(default_factory=list, kw_only=True)
    sources: list[Source] = field(default_factory=list, kw_only=True)
    checks: list[Check] = field(default=LEFT_OUT, kw_only=True)  # A user is not shown them.
    locale: str = field(default="en", kw_only=True)
    disclosure: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class Accepted:
    """The answer to messages that are stored, but have started no run."""

    conversation_id: str
    run_id: None
    status: Literal["queued", "with_staff", "opened"]


@dataclass(frozen=True)
class Decision:
    """An approval that a call needed. It has no `decided_at` while it is open, or if it was withdrawn."""

    approver: Approver
    arguments: Json
    approve: bool | None = None
    reason: str | None = None
    by: str | None = None
    key_id: str | None = None
    expired: bool = False
    decided_at: Timestamp | None = None
    asked_because: str = ""
    key_name: str | None = None


@dataclass(frozen=True)
class CallDetail(ToolCall):
    arguments: Any
    result: str | None
    seconds: float | None
    recoveries: list[str]
    remembered: Json
    approval: Decision | None
    approvals: list[Decision]
    unknown_outcome: UnknownOutcome | None
    rules: dict[str, RuleVerdict] = field(default_factory=dict)
    over_caps: list[str] = field(default_factory=list)
    fate: Fate = "waiting"


@dataclass(frozen=True)
class StepDetail:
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
    cost: str | None = None
    created_at: Timestamp = ""
    checks: list[Check] = field(default_factory=list)
    stopped_text: str | None = None  # `text` has only what the customer was shown of it.
    resumed: bool = False  # No model was asked: the service took up a call that was pending.
    sources: list[Source] = field(default_factory=list)


@dataclass(frozen=True)
class Summary:
    """A try at summarising older turns, made before a run's first step."""

    text: str | None  # None if it failed.
    failure: str | None
    messages: int  # How many it speaks for, with the summaries before it.
    model: str | None  # None if no model gave a reply.
    usage: Tokens
    cost: str | None


@dataclass(frozen=True)
class RunDetail(Run):
    detail: str | None
    context: Json
    started_at: Timestamp
    seconds: float
    recoveries: int
    input: list[Json]
    step_details: list[StepDetail]
    # What staff and the user wrote before the next run, and no run was to answer.
    messages_after: list["VisibleMessage"] = field(default_factory=list)
    # Those of each message of `input`, if any has one.
    input_attachments: list[list["Attachment"]] = LEFT_OUT
    summary: Summary = LEFT_OUT

    @property
    def calls(self) -> list[CallDetail]:
        """Like `tool_calls`, with each one's arguments and result."""
        return [call for step in self.step_details for call in step.calls]


@dataclass(frozen=True)
class ConversationRow:
    id: str
    agent: str
    user: str | None
    status: Status
    created_at: Timestamp
    updated_at: Timestamp
    handler: Handler = field(default="agent", kw_only=True)
    channel: str | None = field(default=None, kw_only=True)
    external_id: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Preview:
    """It is about the last run or call that the list's filter matched, or else about the last failed run."""

    text: str  # A line of the user's last message before that, or of their last of all.
    run_id: str | None
    code: str | None
    matches: int | None  # How many runs or calls matched, if the filter is about those.


@dataclass(frozen=True)
class ListedConversation(ConversationRow):
    # A user is shown neither of these two. The outcome is None until it has been worked out.
    outcome: Outcome | None = LEFT_OUT
    topic: str | None = LEFT_OUT
    preview: Preview = LEFT_OUT


@dataclass(frozen=True)
class Attachment:
    id: str
    kind: Kind
    media_type: str
    size: int
    name: str | None


@dataclass(frozen=True)
class AttachmentLimits:
    """What one message may hold. An agent that takes no attachments has no media types."""

    media_types: list[str]
    max_files: int
    max_bytes: int


@dataclass(frozen=True)
class VisibleMessage:
    role: Literal["user", "assistant"]
    content: str
    created_at: Timestamp
    id: str = ""
    author: Literal["user", "agent", "staff"] = "user"
    client_id: str | None = None  # What a frontend gave with its own message.
    queued: bool = False  # It waits for a run to end.
    key_name: str | None = None  # Of the key with which staff wrote it. A user is not shown it.
    attachments: list[Attachment] = LEFT_OUT
    sources: list[Source] = field(default_factory=list)
    by: str | None = LEFT_OUT  # The name of whoever of the staff wrote it. A user is not shown it.

    @property
    def shown_id(self) -> str:
        """The id by which a client knows the message: its own, if it gave one."""
        return self.id if self.client_id is None else self.client_id


@dataclass(frozen=True)
class Handoff:
    cause: HandoffCause
    code: str | None  # A user is shown neither this nor the reason.
    reason: str | None
    started_at: Timestamp


@dataclass(frozen=True)
class Feedback:
    conversation_id: str
    run_id: str
    good: bool
    comment: str | None
    by: str  # "user", or a key's id.
    created_at: Timestamp


@dataclass(frozen=True)
class Colleague:
    id: str
    name: str | None


@dataclass(frozen=True)
class Closed:
    outcome: str | None
    topic: str | None
    closed_at: Timestamp
    by: str | None


@dataclass(frozen=True)
class Undelivered:
    """A message that its channel could not deliver, or is not known to have delivered."""

    text: str
    error: str
    created_at: Timestamp


@dataclass(frozen=True, kw_only=True)
class AtTheDesk(ConversationRow):
    """A user is shown none of these."""

    assignee: Colleague | None = LEFT_OUT
    closed: Closed | None = LEFT_OUT
    outcome: Outcome = LEFT_OUT
    topic: str | None = LEFT_OUT
    undelivered: list[Undelivered] = LEFT_OUT  # Only a conversation on a channel has it.
    # These two are None while the agent has it.
    on_release: Literal["agent_answers", "nothing"] | None = LEFT_OUT
    on_close: Literal["agent_answers", "nothing"] | None = LEFT_OUT


@dataclass(frozen=True)
class Conversation(AtTheDesk):
    messages: list[VisibleMessage]
    runs: list[Run]
    handoff: Handoff | None = None
    feedback: list[Feedback] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)  # Those that are open, oldest first.
    locale: str = "en"
    disclosure: str = ""  # It tells the customer that they are talking to an AI.


@dataclass(frozen=True)
class Language:
    locale: str
    disclosure: str | None  # None if the caller has no such agent.


@dataclass(frozen=True)
class Transcript:
    messages: list[Json]
