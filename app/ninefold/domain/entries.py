"""The kinds of entry in a conversation's log. Each is a frozen class, and `Entry` is their union.

The log only grows. An entry's `seq` is its index in the log, and `at` is when it was added. A message keeps
the provider's or the client's JSON untouched in `body`, and what we know about it sits in the other fields.

To add a kind, write its class and list it in `Entry` and in the codec. mypy then points to each place that
must handle it. A field's name and default are part of the stored form, as `codec.py` explains.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from ninefold.domain.actor import Actor
from ninefold.domain.attachments import Attachment, attachments_of
from ninefold.domain.jsontext import Json, load
from ninefold.domain.messages import Call, calls_of, spoken_text
from ninefold.domain.tool_choice import ToolChoice

EndStatus = Literal["completed", "failed", "cancelled"]
Status = Literal["running", "awaiting_approval", EndStatus]
Effect = Literal["read", "idempotent", "write"]
Approver = Literal["user", "staff"]
Dialect = Literal["mistral", "openai"]
Ran = Literal["yes", "failed", "unknown"]  # `loop/repeats.py` says what each one means.
Fate = Literal["waiting", "under_way", "done", "fell_back", "not_run", "no_effect", "may_have_run"]
Resolution = Literal["unknown", "happened", "not_happened"]  # Of a write that was cut off.
RuleVerdict = Literal["allowed", "denied", "asked", "would_deny", "would_ask", "failed"]
# What is wrong with a reply that came with HTTP 200. A newer release may have stored another one.
Fault = Literal[
    "filtered_reply",
    "empty_reply",
    "truncated_reply",
    "truncated_call",
    "tool_choice_ignored",
    "leaked_tool_call",
    "invalid_output",
    "reply_withheld",
]
CheckName = Literal[
    "leaked_tool_call", "leaked_internals", "false_claim", "wrong_amount", "unknown_link", "unknown_id"
]
CheckMode = Literal["enforce", "observe", "off"]
CheckVerdict = Literal["stopped", "would_stop"]
Handler = Literal["agent", "staff"]
Cause = Literal["looping", "progressing"]  # Why a run hit its step ceiling.
Outcome = Literal["open", "confirmed", "assumed", "handed_off", "unresolved"]  # Of a conversation.
OnBusy = Literal["reject", "queue", "interrupt"]
# The model asked, a tool or a reply rule raised `Handoff`, a code of `handoff_on` came up, or a person asked.
HandoffCause = Literal["model", "tool", "rule", "code", "user", "staff"]

ACTIVE: tuple[Status, ...] = ("running", "awaiting_approval")
UNREAD = "{}"  # The body of a user message whose text was not loaded.
PENDING = "pending"  # The outcome of a call whose approval was set aside.
WITHHELD: tuple[Fault, ...] = ("reply_withheld", "leaked_tool_call")


class Tokens(NamedTuple):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0


class Prices(NamedTuple):
    """For a million tokens, as decimal strings."""

    input: str
    cached: str
    output: str


class Finding(NamedTuple):
    """A check or a reply rule has objected to a step's text."""

    check: str
    verdict: CheckVerdict
    detail: str


class Source(NamedTuple):
    """An article of the tenant's help centre, as it was named when a search found it."""

    id: str
    title: str
    url: str | None


class Recipient(NamedTuple):
    """All that a request needs to know about the provider that it is for."""

    provider: str
    dialect: Dialect
    nine_char_ids: bool = False
    omit: tuple[str, ...] = ()  # The fields and the types of part that it refuses.


class StepRequest(NamedTuple):
    """Enough to build a step's request again, and what building it came to."""

    recipient: Recipient
    model: str
    snapshot: str  # The id of the agent's instructions, settings and tools.
    group: str | None
    tool_choice: ToolChoice
    trim: int  # The messages before this seq were left out.
    refused: tuple[int, ...]  # The request was rejected with these messages, and was taken without them.
    repair_version: int  # Of the rules in `prompt/outgoing.py`.
    hash: str
    repairs: Mapping[str, int]
    unseen: int  # How many stored messages the model was not shown.
    settings: Json | None = None  # A fallback's, if they differ from the snapshot's.
    asks_for_output: bool = False  # It had no tools, and the snapshot's schema as its `response_format`.
    # How many of the oldest writes the list of earlier writes left out. None if there was to be no list.
    unlisted: int | None = None

    @property
    def model_key(self) -> tuple[str, str]:
        """The provider's name and the model's, as in `Model.key`."""
        return self.recipient.provider, self.model


@dataclass(frozen=True)
class _Entry:
    seq: int
    at: float


@dataclass(frozen=True)
class Message(_Entry):
    role: ClassVar[Literal["system", "user", "assistant", "tool"]]
    body: str

    @cached_property
    def message(self) -> Json:
        parsed: Json = load(self.body)
        return parsed

    @property
    def size(self) -> int:
        """About what it adds to a request, in bytes."""
        return len(self.body)


@dataclass(frozen=True)
class AssistantMessage(Message):
    role = "assistant"

    @cached_property
    def calls(self) -> list[Call]:
        return calls_of(self.message)


@dataclass(frozen=True, kw_only=True)
class RunStarted(_Entry):
    run_id: str
    context: Json = field(default_factory=dict)
    tool_choice: ToolChoice = "auto"
    send_again: tuple[int, ...] = ()  # Refused messages that a resumed run offers once more.
    variant: str | None = None  # The canary that serves it. None stands for the conversation's own agent.
    instructions_version: int | None = None  # Of the tenant's own instructions, if it has any.
    reads_only: bool = False  # It follows a stop, or a protocol's retry, so nobody has asked for a write.
    locale: str = "en"
    user_locale: str | None = None  # The same, if it is a token's own and not the tenant's.
    today: str | None = None  # In the tenant's time zone, if it has one.
    disclosure: str | None = None  # If its agent rewords it.
    resumes: int | None = None  # The seq of the pending approval whose decision it carries out.


@dataclass(frozen=True)
class UserMessage(Message):
    role = "user"
    _: KW_ONLY
    client_id: str | None = None  # A frontend's own id for the message.
    # Only a message that started no run of its own has these. The run that takes it up reads them.
    message_id: str | None = None
    context: Json | None = None
    tool_choice: ToolChoice | None = None
    by_token: bool = False
    locale: str | None = None  # Its token's own.
    stopped: bool = False  # It asks for no write: it is a retry, or was cancelled in the queue.

    @property
    def is_unread(self) -> bool:
        """It is large and a provider has refused it, so its text was not loaded."""
        return self.body == UNREAD

    @property
    def attachments(self) -> list[Attachment]:
        return attachments_of(self.message) if '"attachment:' in self.body else []  # Few need parsing.

    @property
    def size(self) -> int:
        return len(self.body) + sum(each.size for each in self.attachments)


@dataclass(frozen=True, kw_only=True)
class StaffMessage(Message):
    """What a member of staff wrote to the user."""

    role = "assistant"
    message_id: str
    actor: Actor
    by: str | None = None  # Who wrote it, if a backend's key relays for several people.


@dataclass(frozen=True)
class ServiceMessage(Message):
    """A run's last word, which no model wrote: the `handoff_message`, or the text for a withheld reply."""

    role = "assistant"


@dataclass(frozen=True)
class ConversationOpened(_Entry):
    """It comes before an opening, because clients ask for a whole conversation as the events after 0."""


@dataclass(frozen=True)
class Opening(Message):
    """The tenant's own words, with which it began the conversation. No run belongs to them."""

    role = "assistant"


@dataclass(frozen=True)
class ImportedSystem(Message):
    """The system message of a history that came from elsewhere."""

    role = "system"


@dataclass(frozen=True)
class ImportedReply(AssistantMessage):
    """An assistant message of a history that came from elsewhere."""


@dataclass(frozen=True, kw_only=True)
class ImportedResult(Message):
    """A tool message of a history that came from elsewhere."""

    role = "tool"
    position: int  # Of its call, among those of the assistant message before it.
    effect: Effect | None = None
    # Only the first release stored these three.
    outcome: str | None = None
    ran: Ran | None = None
    fingerprint: str | None = None


@dataclass(frozen=True, kw_only=True)
class Step(AssistantMessage):
    """A model's reply to one of our requests."""

    request: StepRequest
    usage: Tokens
    seconds: float
    finish: str | None = None
    fault: Fault | None = None
    stopped_because: str | None = None  # Why it does not fit the `output_schema`.
    fallback: bool = False  # It came from another model than the agent's own.
    request_id: str | None = None
    prices: Prices | None = None  # Those of its time. None if its cost is unknown.
    own_key: bool = False  # It was asked under the tenant's own provider key.
    thinks_first: bool = False  # Its model was known to begin with thinking that has no opening tag.
    has_output: bool = False  # Its text is JSON of the agent's `output_schema`.
    checks: tuple[Finding, ...] = ()
    sources: tuple[Source, ...] = ()  # The articles that its text cites, or else rests on.
    lacks_answer: bool = False  # After a search of articles, its text says that they do not tell.
    # Only a step whose text was stopped has these three.
    correction: str | None = None  # What the model is told about it.
    released: int = 0  # This many characters had passed and been streamed by then, and stay shown.
    handoff: str | None = None  # The reason, if a reply rule asked for staff. It may be empty.

    @property
    def is_stopped(self) -> bool:
        return self.correction is not None

    @property
    def is_withheld(self) -> bool:
        """Its text was stopped and it has no calls, so it has come to nothing."""
        return self.is_stopped and not self.calls

    @property
    def text(self) -> str:
        return spoken_text(self.message, thinks_first=self.thinks_first)


@dataclass(frozen=True, kw_only=True)
class ResumedCall(Step):
    """A call whose approval was pending, made again by the service as the first step of a later run.

    No model was asked, and nothing was paid. Its `request` says only for whom the first call was written.
    """

    # It is the same write, so it keeps the key and the receipt of the call that the model made.
    idempotency_key: str
    reply_seq: int
    position: int


@dataclass(frozen=True, kw_only=True)
class HistorySummary(_Entry):
    """A try at summarising the turns before `end`. It is no message, so transcripts do not have it."""

    start: int  # The model was shown the last summary, and the messages from this seq on.
    end: int
    summarised: int  # How many messages before `end` it speaks for, with the summaries before it.
    left_out: int  # How many of them no summary was made from.
    step: Step | None = None  # The model's reply, if it gave one.
    failure: str | None = None  # The code of why it is not used. Its run then trims those turns.

    @property
    def text(self) -> str:
        return self.step.text.strip() if self.step else ""


@dataclass(frozen=True, kw_only=True)
class CallStarted(_Entry):
    position: int  # Of the call, among those of the last step.
    tool: str
    effect: Effect
    public: bool = False
    call_label: str | None = None  # The tool's `summary`, filled in.
    # A read stores none of these.
    fingerprint: str | None = None
    arguments: Json | None = None
    amounts: Mapping[str, str] | None = None  # By cap, as decimal strings.
    currency: str | None = None  # An ISO 4217 code.
    sent_key: str | None = None  # Its idempotency key, if a parameter takes that in another spelling.


@dataclass(frozen=True, kw_only=True)
class CallResult(Message):
    role = "tool"
    position: int
    tool: str
    outcome: str  # "ok", or an error code.
    ran: Ran | None = None
    effect: Effect | None = None
    fingerprint: str | None = None
    aborted: bool = False
    recoveries: tuple[str, ...] = ()
    seconds: float | None = None  # None if a guard answered, and the tool never ran.
    public: bool = False
    group: str | None = None  # The group that a call to the router chose.
    remembered: Json | None = None  # What the tool added to the context with `ctx.remember`.
    call_label: str | None = None  # Only if the call has no start, which would hold it.
    rules: Mapping[str, RuleVerdict] | None = None  # What each of the tool's rules said.
    over_caps: tuple[str, ...] = ()  # The caps that denied it.
    handoff: str | None = None  # The reason, if the call asked for staff. It may be empty.
    is_refused_write: bool = False  # It was a write with valid arguments, and it never started.
    # Only a search of the tenant's articles has these two. The sources are in the order of its content.
    query: str | None = None
    sources: tuple[Source, ...] = ()
    # Only an unknown outcome has these two. Staff look the write up by them.
    idempotency_key: str | None = None
    arguments: Json | None = None


@dataclass(frozen=True, kw_only=True)
class ApprovalRequested(_Entry):
    position: int
    tool: str
    arguments: Json
    fingerprint: str
    approver: Approver
    expires_at: float
    call_label: str | None = None
    reason: str | None = None  # Why it is needed. The first release stored none.
    caps: tuple[str, ...] = ()  # Those that the reason names. An approval lets the call exceed only these.
    is_read: bool = False
    locale: str = "en"  # Its run's.


@dataclass(frozen=True, kw_only=True)
class ApprovalDecided(_Entry):
    request_seq: int
    approve: bool
    reason: str | None = None
    by: str | None = None
    actor: Actor | None = None  # None if it expired.
    expired: bool = False
    messages_read: int = 0  # How many of the queued messages whoever decided had read.
    by_message: bool = False  # On a channel, the user wrote something else than their consent.


@dataclass(frozen=True, kw_only=True)
class ApprovalSetAside(_Entry):
    """The run stops waiting, so that the conversation can go on. The approval is pending from now on."""

    request_seq: int
    approver: Approver
    expires_at: float


@dataclass(frozen=True, kw_only=True)
class ApprovalWithdrawn(_Entry):
    """For a pending approval, it may come at any time."""

    request_seq: int
    by_model: bool = False
    actor: Actor | None = None  # If a key or a member of staff sent it.


@dataclass(frozen=True, kw_only=True)
class OutcomeSettled(_Entry):
    """Staff or `reconcile` have found out whether a write that was cut off happened. It may come at any time.

    It describes the write in full, since that may lie before a checkpoint.
    """

    idempotency_key: str
    resolution: Resolution
    run_id: str
    reply_seq: int
    position: int
    tool: str
    call_label: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunRecovered(_Entry):
    crashed: bool  # False after an orderly handover.


@dataclass(frozen=True, kw_only=True)
class RunEnded(_Entry):
    status: EndStatus
    steps: int
    code: str | None = None
    detail: str | None = None  # For staff: it may quote the provider.
    retry_after: float | None = None
    refused: tuple[int, ...] = ()  # The messages that caused the failure, which are not sent again.
    cause: Cause | None = None


@dataclass(frozen=True, kw_only=True)
class HandoffStarted(_Entry):
    cause: HandoffCause
    code: str | None = None  # The one of `handoff_on` that came up.
    reason: str | None = None
    actor: Actor | None = None  # None if the run handed off by itself.
    stops_run: bool = False  # It cancelled the run before it, which nobody else had done.


@dataclass(frozen=True, kw_only=True)
class HandoffEnded(_Entry):
    actor: Actor


MessageEntry = (
    UserMessage
    | StaffMessage
    | ServiceMessage
    | Opening
    | ImportedSystem
    | ImportedReply
    | ImportedResult
    | Step
    | ResumedCall
    | CallResult
)
Entry = (
    MessageEntry
    | ConversationOpened
    | RunStarted
    | HistorySummary
    | CallStarted
    | ApprovalRequested
    | ApprovalDecided
    | ApprovalSetAside
    | ApprovalWithdrawn
    | OutcomeSettled
    | RunRecovered
    | RunEnded
    | HandoffStarted
    | HandoffEnded
)
# What a user may read.
Spoken = UserMessage | AssistantMessage | StaffMessage | ServiceMessage | Opening
# What people add to a conversation. During a run it waits in the queue, and has no seq yet.
Arrival = UserMessage | StaffMessage | HandoffStarted | HandoffEnded
# What a run may no longer add once staff have the conversation.
BlockedDuringHandoff = Step | ServiceMessage | HandoffStarted


def approval_id(conversation_id: str, seq: int) -> str:
    return f"{conversation_id}-{seq}"


def message_id(conversation_id: str, entry: Spoken) -> str:
    """A message that may have to wait for its seq is given an id when it arrives."""
    own = entry.message_id if isinstance(entry, UserMessage | StaffMessage) else None
    return own or f"{conversation_id}-m{entry.seq}"


def author_of(entry: Spoken) -> Literal["user", "agent", "staff"]:
    return "user" if entry.role == "user" else "staff" if isinstance(entry, StaffMessage) else "agent"
