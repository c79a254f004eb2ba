"""The outgoing copy: the stored messages with the least repair that makes them legal for one provider.

A healthy message goes out as the very text that was stored. Nothing here is ever written back.
Each step records the version of the rules that built its request, and replay rebuilds it by that version.
A change to what this file produces for an existing log needs a new version, and the old ones must stay.

    1   repairs ids, names, arguments and fields; leaves out empty replies; trims the oldest turns
    2   also leaves out the messages that a provider has refused
    3   also leaves out text that a check stopped, and adds the service's notes
    4   also makes roles alternate, as many chat templates demand, and gives Azure an image's URL in an object
"""

import hashlib
import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ninefold.domain.attachments import SLOT, Attachment, with_slots
from ninefold.domain.entries import (
    ApprovalRequested,
    ApprovalWithdrawn,
    AssistantMessage,
    CallResult,
    Entry,
    HandoffEnded,
    ImportedResult,
    Message,
    MessageEntry,
    Opening,
    OutcomeSettled,
    Recipient,
    ResumedCall,
    ServiceMessage,
    StaffMessage,
    Step,
    UserMessage,
)
from ninefold.domain.jsontext import Json, as_object, dump, load, without_half_characters
from ninefold.domain.messages import (
    TOOL_NAME,
    Call,
    is_text_chunk,
    is_usable_id,
    outside_thinking_tags,
    plain_text,
)
from ninefold.domain.state import ConversationState
from ninefold.prompt.attachments import Shown, legal_part, note_for
from ninefold.prompt.notes import (
    BACK_FROM_STAFF,
    BEFORE_A_RESUMED_CALL,
    BEFORE_AN_OPENING,
    about_settlement,
    about_withdrawal,
)

REPAIR_VERSION = 4
NO_REPLY = "(No reply was given here.)"
REPAIRS = (
    "call_id",
    "call_name",
    "arguments",
    "fields",
    "left_out",
    "note",
    "trimmed",
    "refused",
    "staff",
    "attachment",
    "preface",
    "stopped",
    "service_note",
    "joined",
)

_NINE = re.compile(r"[a-zA-Z0-9]{9}")
_ALPHABET = string.ascii_letters + string.digits
_NOTE = dump({"role": "assistant", "content": NO_REPLY})
_REFUSED = "(This was left out, because it was too long or could not be accepted.)"
_FROM_STAFF = "(A member of our staff wrote this, not the assistant:)"
_LONGEST_STOPPED_TEXT = 8000
_PLACEHOLDER_NAME = "invalid_tool_name"
_MISTRAL_CHUNKS = ("thinking", "reference")


@dataclass
class OutgoingCopy:
    """Grows with the log, so that a step pays only for the entries that are new to it."""

    recipient: Recipient
    trim: int  # entries before this seq are left out, except imported system messages
    refused: frozenset[int]  # the seqs of messages that must not be sent
    repair_version: int
    shown: Shown  # the attachments that are sent, each as a slot for its URL
    preface: Sequence[str]  # the messages that stand in for those before `trim`
    repairs: Counter[str] = field(default_factory=Counter)
    imported_instructions: list[str] = field(default_factory=list)  # go out in the one system message
    _seen: int = 0
    _sent: list[str] = field(default_factory=list)
    _last_role: str = "system"
    _answers: list[str] = field(default_factory=list)  # go out only once something answers them
    _calls: list[tuple[str, str]] = field(default_factory=list)  # the last reply's ids and names, as sent
    _notes: list[str] = field(default_factory=list)  # go out when the model is next to speak
    _have_staff_written: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.repair_version <= REPAIR_VERSION:
            raise ValueError(f"version {self.repair_version} of the repair rules belongs to a newer release")

    @property
    def unseen(self) -> int:
        """How many of the stored messages from `trim` on the model is not shown."""
        return self.repairs["left_out"] + self.repairs["refused"]

    def messages(self, state: ConversationState) -> list[str]:
        """The messages as JSON texts, up to where the model would speak next."""
        if self._seen < self.trim:
            self._add_all(state, state.system)
            self._sent += self.preface
            self._seen = self.trim
            if self.trim > state.summarised_until:
                self.repairs["trimmed"] = 1
        elif not self._seen:
            self._skip_what_needed_no_repair(state)
        if self._seen < state.head:
            self._add_all(state, state.between(self._seen))
            self._end(state.to_correct)
        self._seen = state.head
        return self._sent

    def _add_all(self, state: ConversationState, new: Sequence[Entry]) -> None:
        following = iter([entry for entry in new if isinstance(entry, MessageEntry)][1:])
        for entry in new:
            if isinstance(entry, MessageEntry):
                if isinstance(entry, ResumedCall):
                    if self._answers:  # Some chat templates demand a user's turn between two answers.
                        self.repairs["service_note"] += 1
                        self._send("user", dump({"role": "user", "content": BEFORE_A_RESUMED_CALL}))
                elif self._notes and isinstance(entry, Step):
                    self._add_notes()
                after = next(following, None)
                if self.repair_version >= 2 and entry.seq in self.refused:
                    self._add_stand_in(entry, after)
                else:
                    self._add(entry)
            elif self.repair_version >= 3:
                self._take_note_of(state, entry)

    def _take_note_of(self, state: ConversationState, entry: Entry) -> None:
        if isinstance(entry, OutcomeSettled):
            self._notes.append(about_settlement(entry))
        elif isinstance(entry, ApprovalWithdrawn) and not entry.by_model:
            [request] = state.between(entry.request_seq, entry.request_seq + 1)
            assert isinstance(request, ApprovalRequested)
            self._notes.append(about_withdrawal(request))
        elif isinstance(entry, HandoffEnded):
            if not self._have_staff_written:  # Then the model's last word may be that they will.
                self._notes.append(BACK_FROM_STAFF)
            self._have_staff_written = False

    def _end(self, stopped: Step | None) -> None:
        """Only the step after a stopped text is shown that text, and told what was wrong with it."""
        if stopped and stopped.calls:
            self._notes.append(stopped.correction or "")
        if self._notes:
            self._add_notes()
        if stopped and not stopped.calls:
            for role, text in (
                ("assistant", stopped.text[:_LONGEST_STOPPED_TEXT]),
                ("user", stopped.correction),
            ):
                self._sent.append(dump({"role": role, "content": without_half_characters(text or "")}))

    def _add_notes(self) -> None:
        """They join the last result, or else the answer before the user's message. No user writes there."""
        self.repairs["service_note"] += len(self._notes)
        notes, self._notes = self._notes, []
        place = -1 if self._last_role == "tool" else -2
        if (
            len(self._sent) < -place
            or SLOT in self._sent[place]
            or (last := load(self._sent[place]))["role"] == "system"
        ):
            return  # The model has said nothing yet that a note could put right.
        said = outside_thinking_tags(last) if place == -2 else plain_text(last.get("content"))
        self._sent[place] = dump(last | {"content": without_half_characters("\n\n".join([said, *notes]))})

    def _skip_what_needed_no_repair(self, state: ConversationState) -> None:
        """If the last step's request had no repair, all that is before it goes out as stored, unread."""
        step = state.last_step
        if not step or step.request.repairs or step.request.repair_version != self.repair_version:
            return
        if self.refused or state.attached or state.last_news:
            return
        before = [entry for entry in state.between(0, step.seq) if isinstance(entry, Message)]
        if step.request.recipient == self.recipient and before[-1].role != "assistant":
            self._sent = [entry.body for entry in before]
            self._seen, self._last_role = step.seq, before[-1].role

    def _add(self, entry: MessageEntry) -> None:
        if isinstance(entry, AssistantMessage):
            self._add_assistant(entry)
        elif isinstance(entry, CallResult | ImportedResult):
            self._send("tool", self._text(entry, self._result(entry)))
        elif isinstance(entry, StaffMessage):
            self._add_from_staff(entry)
        elif isinstance(entry, ServiceMessage):
            self._answers.append(entry.body)
        elif isinstance(entry, Opening):
            self._open_for_the_user()
            self._answers.append(entry.body)
        elif entry.role == "system" and self.repair_version >= 4:
            self.repairs["joined"] += 1
            self.imported_instructions.append(plain_text(entry.message.get("content")))
        else:
            if not self._answers and self._last_role in ("user", "tool"):
                self.repairs["note"] += 1
                self._answers.append(_NOTE)
            self._send(entry.role, self._user_or_system(entry))

    def _open_for_the_user(self) -> None:
        """Some chat templates demand that the user speaks first."""
        self.repairs["service_note"] += 1
        self._sent.append(dump({"role": "user", "content": BEFORE_AN_OPENING}))
        self._last_role = "user"

    def _user_or_system(self, entry: Message) -> str:
        message = self._keep(entry.message, "role", "content")
        self._put(message, "role", entry.role, "fields")
        if not isinstance(parts := message.get("content"), list):
            return self._text(entry, message)
        attached = {each.part: each for each in entry.attachments} if isinstance(entry, UserMessage) else {}
        message["content"] = [
            self._attachment(entry, part, attached[index])
            if index in attached
            else self._keep(part, "type", "text")
            for index, part in enumerate(parts)
        ]
        return with_slots(message) if attached else self._text(entry, message)

    def _attachment(self, entry: Message, part: Json, attachment: Attachment) -> Json:
        if (entry.seq, attachment.part) not in self.shown:
            self.repairs["attachment"] += 1
            return note_for(attachment)
        if (legal := legal_part(part, attachment, self.recipient, self.repair_version)) != part:
            self.repairs["fields"] += 1
        return legal

    def _add_from_staff(self, entry: StaffMessage) -> None:
        """It goes in the assistant's role, where no user can forge the mark.

        It is joined to the answers before it, since some chat templates demand that roles alternate.
        """
        self.repairs["staff"] += 1
        self._have_staff_written = True
        before = [outside_thinking_tags(load(text)) for text in self._answers]
        content = "\n\n".join([*before, f"{_FROM_STAFF} {entry.message['content']}"])
        self._answers = [dump({"role": "assistant", "content": content})]

    def _add_stand_in(self, entry: MessageEntry, following: Message | None) -> None:
        """Nothing of a refused message is sent. Where the request needs a message there, a note stands in."""
        self.repairs["refused"] += 1
        if isinstance(entry, AssistantMessage) and entry.calls:
            calls = [
                {"type": "function", "function": {"name": call.name, "arguments": "{}"}}
                for call in entry.calls
            ]
            stand_in: Json = {"role": "assistant", "content": _REFUSED, "tool_calls": calls}
        elif isinstance(entry, CallResult | ImportedResult):
            outcome = f" The call's outcome was: {entry.outcome}." if entry.outcome else ""
            stand_in = {"role": "tool", "content": _REFUSED + outcome}
        elif entry.role == "user" and not (following and following.role == "user"):
            stand_in = {"role": "user", "content": _REFUSED}
        else:
            return
        self._add(replace(entry, body=dump(stand_in)))

    def _add_assistant(self, entry: AssistantMessage) -> None:
        if isinstance(entry, Step) and self._answers:
            # A resumed run: its request could not end on the summary of the failed one.
            self.repairs["left_out"] += len(self._answers)
            self._answers.clear()
        if isinstance(entry, Step) and entry.is_stopped:
            self.repairs["stopped"] += 1
            if entry.calls:
                said = without_half_characters(entry.text[: entry.released])
                self._send("assistant", dump(self._assistant(entry) | {"content": said}))
        elif entry.calls:
            self._send("assistant", self._text(entry, self._assistant(entry)))
        elif (isinstance(entry, Step) and entry.fault) or not outside_thinking_tags(entry.message).strip():
            self.repairs["left_out"] += 1
        else:
            self._answers.append(self._text(entry, self._assistant(entry)))

    def _send(self, role: str, text: str) -> None:
        if self.repair_version >= 4:
            if self._last_role == "system" and (self._answers or role != "user"):
                self._open_for_the_user()
            # A template does not count a message with calls as a turn, so no answer may stand before one.
            if role == "assistant" and self._answers:
                text, self._answers = self._joined([*self._answers, text]), []
            elif len(self._answers) > 1:
                self._answers = [self._joined(self._answers)]
        self._sent += self._answers
        self._answers.clear()
        self._sent.append(text)
        self._last_role = role

    def _joined(self, replies: list[str]) -> str:
        """The last of these assistant messages, with the text of them all."""
        self.repairs["joined"] += len(replies) - 1
        messages = [load(each) for each in replies]
        return dump(
            messages[-1] | {"content": "\n\n".join(filter(None, map(outside_thinking_tags, messages)))}
        )

    @staticmethod
    def _text(entry: Message, repaired: Json) -> str:
        return entry.body if repaired == entry.message else dump(repaired)

    def _assistant(self, entry: AssistantMessage) -> Json:
        own = isinstance(entry, Step) and entry.request.recipient.provider == self.recipient.provider
        # Mistral refuses every field that it does not know. The others take back what they sent.
        echo = own and self.recipient.dialect == "openai"
        message = dict(entry.message)
        if not echo:
            prefix = ("prefix",) if message.get("prefix") is False else ()
            message = self._keep(message, "role", "content", "tool_calls", *prefix)
        self._put(message, "role", "assistant", "fields")
        self._put(message, "content", self._content(message.get("content"), own=own), "fields")
        self._calls = []
        if entry.calls:
            message["tool_calls"] = [
                self._call(entry, call, as_object(stored), own=own, echo=echo)
                for call, stored in zip(entry.calls, message["tool_calls"], strict=True)
            ]
        else:
            self._put(message, "tool_calls", None, "fields")
        return message

    def _content(self, content: Any, *, own: bool) -> Any:
        if content is None or isinstance(content, str):
            return content
        if not isinstance(content, list) or self.recipient.dialect == "openai":
            return plain_text(content)
        chunks = [
            chunk if own else {"type": "text", "text": chunk["text"]}
            for chunk in content
            if is_text_chunk(chunk) or (own and as_object(chunk).get("type") in _MISTRAL_CHUNKS)
        ]
        return chunks or ""

    def _call(self, entry: Message, call: Call, stored: Json, *, own: bool, echo: bool) -> Json:
        sent, function = dict(stored), dict(as_object(stored.get("function")))
        if not echo:
            index = ("index",) if isinstance(stored.get("index"), int) else ()
            sent = self._keep(sent, "id", "type", "function", *index)
            function = self._keep(function, "name", "arguments")
        if "type" in sent or self.recipient.dialect == "openai":
            self._put(sent, "type", "function", "fields")
        call_id = self._call_id(entry, call, own=own)
        name = call.name if TOOL_NAME.fullmatch(call.name) else _PLACEHOLDER_NAME
        self._put(sent, "id", call_id, "call_id")
        self._put(function, "name", name, "call_name")
        self._put(function, "arguments", self._arguments(call), "arguments")
        self._calls.append((call_id, name))
        sent["function"] = function
        return sent

    def _call_id(self, entry: Message, call: Call, *, own: bool) -> str:
        needs_nine = self.recipient.nine_char_ids or (self.recipient.dialect == "mistral" and not own)
        if (
            call.id is not None
            and is_usable_id(call.id)
            and all(call.id != taken for taken, _ in self._calls)
            and (not needs_nine or _NINE.fullmatch(call.id))
        ):
            return call.id
        seed = hashlib.sha256(f"{entry.seq}:{call.position}".encode()).digest()
        return "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in seed[:9])

    def _arguments(self, call: Call) -> Any:
        raw = call.raw_arguments
        if isinstance(raw, dict):
            return raw if self.recipient.dialect == "mistral" else dump(raw)
        is_object = isinstance(raw, str) and raw.lstrip().startswith("{") and call.arguments is not None
        return raw if is_object else "{}"

    def _result(self, entry: CallResult | ImportedResult) -> Json:
        call_id, name = self._calls[entry.position]
        message = self._keep(entry.message, "role", "tool_call_id", "name", "content")
        message["tool_call_id"] = call_id
        if "name" in message:
            message["name"] = name
        self._put(message, "content", plain_text(message.get("content")), "fields")
        return message

    def _keep(self, stored: Json, *fields: str) -> Json:
        kept = {name: value for name, value in stored.items() if name in fields}
        if len(kept) < len(stored):
            self.repairs["fields"] += 1
        return kept

    def _put(self, target: Json, name: str, value: object, repair: str) -> None:
        if target.get(name) != value:
            self.repairs[repair] += 1
            target[name] = value
