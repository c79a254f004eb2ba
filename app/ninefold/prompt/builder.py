"""Builds the request for a conversation's next step. Runs, replay and `ninefold doctor` all use it."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

from ninefold.domain.entries import Recipient, Step, StepRequest
from ninefold.domain.jsontext import Json, dump
from ninefold.domain.state import ConversationState
from ninefold.domain.tool_choice import ToolChoice
from ninefold.prompt.attachments import Shown, shown_attachments
from ninefold.prompt.outgoing import REPAIR_VERSION, OutgoingCopy
from ninefold.prompt.preface import Lines, listed_pending, listed_writes, preface, usable_summary
from ninefold.prompt.snapshot import Snapshot
from ninefold.prompt.template import Values, fill
from ninefold.prompt.trimming import Cut

# Stored steps are rebuilt with this text, so it must never change.
_ABOUT_OUTPUT = "Your final answer must be JSON of this schema, with no other text:"


@dataclass(frozen=True)
class StepSpec:
    """What a step is asked, whichever model answers it."""

    snapshot: Snapshot
    tool_choice: ToolChoice
    group: str | None
    refused: tuple[int, ...] = ()  # In replay, the messages that the stored step had to leave out.
    values: Values | None = None  # They fill the instructions, if those are a template.
    asks_for_output: bool = False
    lists_writes: bool = False  # The writes of the turns that are not sent are listed in their place.

    @property
    def sends_output_schema(self) -> bool:
        return self.asks_for_output and bool(self.snapshot.output_schema)


class _Contents(NamedTuple):
    """What decides a request's messages, beside the log itself."""

    trim: int
    refused: frozenset[int]
    repair_version: int
    shown: Shown
    summarised_until: int
    unlisted: int | None
    # A note changes a message that was already sent, so the copy is then made anew.
    last_news: int
    to_correct: int | None
    pending: str


@dataclass
class _Draft:
    contents: _Contents
    copy: OutgoingCopy
    # By the request's opening: the hash so far, and how many messages are in it.
    hashes: dict[str, tuple["hashlib._Hash", int]] = field(default_factory=dict)
    trimmed: int | None = None  # How many messages before the trim no summary speaks for.

    def hash_of(self, opening: str, messages: list[str]) -> str:
        """The messages only grow, and each is read once. So a log's steps are hashed in linear time."""
        running, count = self.hashes.get(opening) or (hashlib.sha256(opening.encode()), 0)
        if new := messages[count:]:
            running.update(",".join(["", *new] if count else new).encode())
        self.hashes[opening] = running, count + len(new)
        whole = running.copy()
        whole.update(b"]}")
        return whole.hexdigest()[:20]


@dataclass
class RequestBuilder:
    """It keeps its work for the next step, so it must be given one conversation's states, in order."""

    conversation_id: str
    _drafts: dict[Recipient, _Draft] = field(default_factory=dict)
    _lines: Lines = field(default_factory=dict)

    def build(
        self,
        state: ConversationState,
        spec: StepSpec,
        recipient: Recipient,
        model: str,
        cut: Cut,
        settings: Json | None = None,
    ) -> tuple[bytes, StepRequest]:
        """The request's body, and the record from which `rebuild` makes that body again.

        The body has a slot in place of each attachment. That holds the file's own hash, so the request's
        hash covers the file although it is not loaded here.
        """
        draft = self._draft(state, spec, recipient, cut, REPAIR_VERSION)
        messages = draft.copy.messages(state)
        opening = self._opening(spec, draft.copy, model, settings)
        if draft.trimmed is None:
            draft.trimmed = _trimmed(state, draft.contents)
        return f"{opening}{','.join(messages)}]}}".encode(), StepRequest(
            recipient,
            model=model,
            snapshot=spec.snapshot.id,
            group=spec.group,
            tool_choice=spec.tool_choice,
            trim=draft.contents.trim,
            refused=cut.refused,
            repair_version=REPAIR_VERSION,
            hash=draft.hash_of(opening, messages),
            repairs=dict(draft.copy.repairs),
            unseen=draft.trimmed + draft.copy.unseen,
            settings=settings,
            asks_for_output=spec.sends_output_schema,
            unlisted=draft.contents.unlisted,
        )

    def rebuild(
        self, state: ConversationState, step: Step, snapshot: Snapshot, values: Values | None = None
    ) -> str:
        """The hash of what a stored step was asked, built from the state before it."""
        sent, lists_writes = step.request, step.request.unlisted is not None
        spec = StepSpec(
            snapshot, sent.tool_choice, sent.group, (), values, sent.asks_for_output, lists_writes
        )
        cut = Cut(sent.trim, sent.refused, unlisted=sent.unlisted or 0)
        draft = self._draft(state, spec, sent.recipient, cut, sent.repair_version)
        messages = draft.copy.messages(state)
        return draft.hash_of(self._opening(spec, draft.copy, sent.model, sent.settings), messages)

    def _draft(
        self, state: ConversationState, spec: StepSpec, recipient: Recipient, cut: Cut, repair_version: int
    ) -> _Draft:
        refused = state.refused.union(spec.refused, cut.refused)
        trim = max(cut.trim, state.summarised_until)
        shown = shown_attachments(state, recipient, trim, refused)
        unlisted = max(cut.unlisted, state.unlisted) if trim and spec.lists_writes else None
        noted = state.last_news, state.to_correct.seq if state.to_correct else None
        pending = "" if unlisted is None else listed_pending(state, trim)
        contents = _Contents(
            trim, refused, repair_version, shown, state.summarised_until, unlisted, *noted, pending
        )
        draft = self._drafts.get(recipient)
        if draft is None or draft.contents != contents:
            summary = usable_summary(state, refused)
            writes = "" if unlisted is None else listed_writes(state, trim, unlisted, self._lines) + pending
            copy = OutgoingCopy(recipient, trim, refused, repair_version, shown, preface(summary, writes))
            if unlisted or summary is not state.summary:
                copy.repairs["preface"] = 1
            draft = self._drafts[recipient] = _Draft(contents, copy)
        return draft

    def _opening(self, spec: StepSpec, copy: OutgoingCopy, model: str, settings: Json | None) -> str:
        """A request's text, up to and including its system message. The other messages are already JSON."""
        snapshot, recipient = spec.snapshot, copy.recipient
        head: Json = {"model": model}
        if recipient.dialect == "mistral":
            head["prompt_cache_key"] = self.conversation_id
        head |= snapshot.settings if settings is None else settings
        tools = ""
        if spec.sends_output_schema:  # Mistral is reported to refuse `response_format` beside tools.
            wanted = {"name": "answer", "schema": snapshot.output_schema, "strict": True}
            if "strict" in recipient.omit:
                del wanted["strict"]
            head["response_format"] = {"type": "json_schema", "json_schema": wanted}
        elif offered := snapshot.offered(spec.group):
            head |= {"tool_choice": spec.tool_choice, "parallel_tool_calls": snapshot.parallel_tool_calls}
            tools = f'"tools":[{",".join(snapshot.tool_texts[name] for name in offered)}],'
        for name in recipient.omit:
            head.pop(name, None)
        text = snapshot.instructions
        if snapshot.is_template:
            assert spec.values
            text = fill(text, spec.values)
        if snapshot.output_schema:
            text = f"{text}\n\n{_ABOUT_OUTPUT}\n{dump(snapshot.output_schema)}".lstrip()
        text = "\n\n".join(filter(None, [text, *copy.imported_instructions]))
        system = dump({"role": "system", "content": text}) + "," if text else ""
        return f'{dump(head)[:-1]},{tools}"messages":[{system}'


def _trimmed(state: ConversationState, contents: _Contents) -> int:
    count = len(state.trimmable(state.summarised_until, contents.trim))
    if summary := state.summary:
        count += summary.left_out + (summary.summarised if summary.seq in contents.refused else 0)
    return count
