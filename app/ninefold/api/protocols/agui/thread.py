"""A conversation as AG-UI messages, built up from its events."""

from dataclasses import dataclass, field

from ag_ui import core

from ninefold.api.protocols.call_ids import CallIds
from ninefold.domain.jsontext import dump
from ninefold.service import events
from ninefold.service.answers import LEFT_OUT, Receipt, VisibleMessage, as_json


@dataclass
class Thread:
    conversation_id: str
    messages: list[core.Message] = field(default_factory=list)
    asked_about: str | None = None  # The id of the call that last needed approval.
    late_receipts: list[Receipt] = field(default_factory=list)  # A snapshot has no place for these.
    _replies: dict[int, core.AssistantMessage] = field(default_factory=dict)
    _call_ids: CallIds = field(default_factory=CallIds)

    def message_id(self, seq: int) -> str:
        return f"{self.conversation_id}-m{seq}"

    def add_message(self, message: VisibleMessage) -> None:
        """One that no step made, or that is still queued."""
        if message.author == "user":
            files = None if message.attachments is LEFT_OUT else {"attachments": as_json(message.attachments)}
            self.messages.append(
                core.UserMessage(id=message.shown_id, content=message.content, metadata=files)
            )
        else:
            name = "staff" if message.author == "staff" else None
            self.messages.append(core.AssistantMessage(id=message.id, content=message.content, name=name))

    def reply(self, seq: int) -> core.AssistantMessage:
        if seq not in self._replies:
            self._replies[seq] = core.AssistantMessage(id=self.message_id(seq))
            self.messages.append(self._replies[seq])
        return self._replies[seq]

    def call_id(self, call: events.Call) -> str:
        return self._call_ids.of(call)

    def add_call(self, call: events.Call) -> core.ToolCall | None:
        """Gives the call if it is new to the thread. Several events may be about one call."""
        if call in self._call_ids:
            return None
        function = core.FunctionCall(name=call.name, arguments=dump(call.arguments or {}))
        added, reply = core.ToolCall(id=self.call_id(call), function=function), self.reply(call.reply_seq)
        reply.tool_calls = [*(reply.tool_calls or []), added]
        return added

    def add_result(self, event: events.ToolFinished) -> core.ToolMessage:
        content = event.result or dump({"outcome": event.outcome})
        added = core.ToolMessage(
            id=self.message_id(event.seq), tool_call_id=self.call_id(event.call), content=content
        )
        self.messages.append(added)
        return added
