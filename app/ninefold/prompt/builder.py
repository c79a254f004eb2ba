"""Builds the request for a conversation's next step. Runs, replay and `ninefold doctor` all use it."""

from dataclasses import dataclass, field

from ninefold.domain.entries import Recipient, Step, StepRequest
from ninefold.domain.jsontext import Json
from ninefold.domain.state import ConversationState
from ninefold.domain.tool_choice import ToolChoice
from ninefold.prompt.attachments import shown_attachments
from ninefold.prompt.outgoing import RULES, OutgoingCopy
from ninefold.prompt.snapshot import Snapshot, request_hash
from ninefold.prompt.template import Values
from ninefold.prompt.trimming import Cut


@dataclass(frozen=True)
class StepSpec:
    """What a step is asked, whichever model answers it."""

    snapshot: Snapshot
    tool_choice: ToolChoice
    group: str | None
    refused: tuple[int, ...] = ()  # In replay, the messages that the stored step had to leave out.
    values: Values | None = None  # They fill the instructions, if those are a template.
    asks_for_output: bool = False


@dataclass
class RequestBuilder:
    """It keeps its work for the next step, so it must be given one conversation's states, in order."""

    conversation_id: str
    _copies: dict[Recipient, OutgoingCopy] = field(default_factory=dict)

    def build(
        self,
        state: ConversationState,
        spec: StepSpec,
        recipient: Recipient,
        model: str,
        cut: Cut,
        rules: int = RULES,
        settings: Json | None = None,
    ) -> tuple[bytes, StepRequest]:
        """The request's body, and the record from which `rebuild` makes that body again.

        The body has a slot in place of each attachment. That holds the file's own hash, so the request's
        hash covers the file although it is not loaded here.
        """
        refused = state.refused.union(spec.refused, cut.refused)
        copy = self._copies.get(recipient)
        wanted = cut.trim, refused, rules, shown_attachments(state, recipient, cut.trim, refused)
        if copy is None or (copy.trim, copy.refused, copy.rules, copy.shown) != wanted:
            copy = self._copies[recipient] = OutgoingCopy(recipient, *wanted)
        asks_for_output = spec.asks_for_output and bool(spec.snapshot.output_schema)
        body = spec.snapshot.request(
            copy.messages(state),
            conversation_id=self.conversation_id,
            dialect=recipient.dialect,
            omit=recipient.omit,
            model=model,
            tool_choice=spec.tool_choice,
            group=spec.group,
            values=spec.values,
            settings=settings,
            asks_for_output=asks_for_output,
        )
        return body, StepRequest(
            recipient,
            model=model,
            snapshot=spec.snapshot.id,
            group=spec.group,
            tool_choice=spec.tool_choice,
            trim=cut.trim,
            refused=cut.refused,
            rules=rules,
            hash=request_hash(body),
            repairs=dict(copy.repairs),
            unseen=copy.unseen,
            settings=settings,
            asks_for_output=asks_for_output,
        )

    def rebuild(
        self, state: ConversationState, step: Step, snapshot: Snapshot, values: Values | None = None
    ) -> StepRequest:
        """Builds what a stored step was asked, from the state before it."""
        sent = step.request
        spec = StepSpec(
            snapshot, sent.tool_choice, sent.group, values=values, asks_for_output=sent.asks_for_output
        )
        cut = Cut(sent.trim, sent.refused)
        return self.build(state, spec, sent.recipient, sent.model, cut, sent.rules, sent.settings)[1]
