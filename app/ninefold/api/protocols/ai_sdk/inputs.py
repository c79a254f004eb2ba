"""What `useChat` posts. Of its history, only the last message and the answers to approvals are read."""

from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ninefold.api.inputs import Name
from ninefold.domain.attachments import attachment_part
from ninefold.domain.history import MAX_MESSAGES
from ninefold.domain.jsontext import Json, as_object
from ninefold.errors import RequestError
from ninefold.service.approvals import Decision
from ninefold.service.new_runs import Post


class UIMessage(BaseModel):
    id: str = ""
    role: str
    parts: Annotated[list[Json], Field(fail_fast=True)] = []


class Answer(NamedTuple):
    approval_id: str
    decision: Decision


class ChatRequest(BaseModel):
    """Other fields are ignored, since an app may add its own to every request."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "chat-1",
                    "messages": [{"id": "m1", "role": "user", "parts": [{"type": "text", "text": "Hi"}]}],
                }
            ]
        }
    )

    id: Name
    messages: Annotated[list[UIMessage], Field(fail_fast=True, max_length=MAX_MESSAGES)] = []
    message: UIMessage | None = Field(None, description="The last message alone, in place of `messages`")
    trigger: str | None = None
    message_id: str | None = Field(None, alias="messageId")

    @model_validator(mode="after")
    def _has_a_message(self) -> Self:
        self.messages = self.messages or ([self.message] if self.message else [])
        if not self.messages:
            raise ValueError("needs messages")
        for count, each in enumerate(self.messages, 1):
            if each.role == "assistant" and each.id == self.message_id and not self.is_regenerate:
                del self.messages[count:]  # The client adds the answer to this message, whatever follows it.
        if (last := self.messages[-1]).role == "user" and not (0 < len(last.id) <= 200 and last.parts):
            raise ValueError("the last message needs an id of up to 200 characters, and parts")
        return self

    @property
    def is_regenerate(self) -> bool:
        return self.trigger == "regenerate-message"

    @property
    def is_edit(self) -> bool:
        return self.message_id == self.messages[-1].id and not self.is_regenerate

    def take_post(self) -> Post:
        """Its last message, if that is a user's. The parts go with it, so that no file is held twice."""
        if (last := self.messages[-1]).role != "user":
            return Post()
        parts, last.parts = [stored for part in last.parts if (stored := _as_stored(part))], []
        is_plain = len(parts) == 1 and isinstance(parts[0].get("text"), str)
        return Post([{"role": "user", "content": parts[0]["text"] if is_plain else parts}], client_id=last.id)

    @property
    def answers(self) -> list[Answer]:
        """Oldest first. Nothing else of a tool's part is read, so its input and output cannot be forged."""
        parts = (part for each in self.messages if each.role == "assistant" for part in each.parts)
        return [
            _answer(as_object(part.get("approval")))
            for part in parts
            if part.get("state") == "approval-responded"
        ]


def _as_stored(part: Json) -> Json | None:
    """An app's own `data-` parts are not meant for the model."""
    if part.get("type") == "text" and part.get("text") != "":
        return {"type": "text", "text": part.get("text")}
    if part.get("type") == "file":
        is_image = str(part.get("mediaType")).lower().startswith("image")
        return attachment_part(str(part.get("url")), is_image=is_image, name=part.get("filename"))
    return None


def _answer(approval: Json) -> Answer:
    approved, reason = approval.get("approved"), approval.get("reason")
    if not isinstance(approved, bool) or not isinstance(approval.get("id"), str):
        raise RequestError("invalid_request", 'An approval needs its "id", and "approved": true or false.')
    return Answer(approval["id"], Decision(approved, reason[:2000] if isinstance(reason, str) else None))
