"""A conversation's log as AG-UI messages."""

from dataclasses import dataclass, field

from ag_ui import core

from ninefold.loop.replies import shown_text
from ninefold.runs.views import call_view
from ninefold.transcript.entries import Entry, Log
from ninefold.transcript.jsontext import dump
from ninefold.transcript.messages import Call, is_usable_id

ABOUT_A_CALL = ("approval_requested", "call_started", "tool")


@dataclass(frozen=True)
class Thread:
    conversation_id: str
    log: Log
    for_user: bool
    _first_with_id: dict[str | None, Call] = field(default_factory=dict)

    def message_id(self, seq: int) -> str:
        return f"{self.conversation_id}-m{seq}"

    def step_of(self, entry: Entry) -> Entry:
        return next(self.log[seq] for seq in reversed(range(entry.seq)) if self.log[seq].kind == "assistant")

    def call_id(self, entry: Entry) -> str:
        """The provider's id, unless that is unusable or was used before: in a thread, ids are unique."""
        step = self.step_of(entry)
        call = step.calls[entry.facts["call"]]
        first = self._first_with_id.setdefault(call.id, call)  # `messages` has seen the earlier ones
        return str(call.id) if first is call and is_usable_id(call.id) else f"call-{step.seq}-{call.position}"

    def new_call(self, entry: Entry) -> core.ToolCall | None:
        """The call, if this is the first entry about it. Only by then is it known what may be shown."""
        before = self.log[self.step_of(entry).seq : entry.seq]
        if any(each.facts.get("call") == entry.facts["call"] for each in before):
            return None
        shown = call_view(self.log.run_at(entry.seq), entry, for_user=self.for_user)
        function = core.FunctionCall(name=shown["name"], arguments=dump(shown.get("arguments") or {}))
        return core.ToolCall(id=self.call_id(entry), function=function)

    def result(self, entry: Entry) -> core.ToolMessage:
        shown = call_view(self.log.run_at(entry.seq), entry, for_user=self.for_user)
        content = shown.get("result") or dump({"outcome": shown["outcome"]})
        return core.ToolMessage(
            id=self.message_id(entry.seq), tool_call_id=self.call_id(entry), content=content
        )

    def messages(self) -> list[core.Message]:
        messages: list[core.Message] = []
        for entry in self.log:
            if entry.kind == "user" and not entry.is_unread:
                given_id = entry.facts.get("client_id", self.message_id(entry.seq))
                messages.append(core.UserMessage(id=given_id, content=shown_text(entry)))
            elif entry.kind == "assistant":
                reply = core.AssistantMessage(
                    id=self.message_id(entry.seq), content=shown_text(entry) or None
                )
                messages += [reply] if reply.content or entry.calls else []
            elif entry.kind in ABOUT_A_CALL:
                if call := self.new_call(entry):
                    reply.tool_calls = [*(reply.tool_calls or []), call]
                messages += [self.result(entry)] if entry.kind == "tool" else []
        return messages
