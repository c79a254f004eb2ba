"""AG-UI's request, checked so that a long list of faults costs no more than its first."""

import re
from typing import Annotated, Any

from ag_ui import core
from fastapi import Request
from pydantic import Field, field_validator

from ninefold.api.access import service_of
from ninefold.domain.attachments import attachment_part
from ninefold.domain.history import MAX_MESSAGES
from ninefold.domain.jsontext import Json, as_object, dump
from ninefold.domain.messages import plain_text
from ninefold.errors import RequestError
from ninefold.loop.decide import MAX_CALLS_RUN_IN_A_STEP
from ninefold.service.new_runs import Post


async def limit_parts(request: Request) -> None:
    """Runs as a dependency, before Pydantic, which would name a fault in each of a message's parts."""
    limit = service_of(request).limits.message_parts
    messages = as_object(await request.json()).get("messages")
    if not isinstance(messages, list) or len(messages) > MAX_MESSAGES:
        return  # `RunAgentInput` refuses these without reading a message
    for message in messages:
        if any(isinstance(each, list) and len(each) > limit for each in as_object(message).values()):
            raise RequestError("invalid_request", f"A message is over the limit of {limit:,} parts or calls.")


class RunAgentInput(core.RunAgentInput):
    messages: Annotated[list[core.Message], Field(fail_fast=True)]
    tools: Annotated[list[core.Tool], Field(fail_fast=True)] | None = None
    context: Annotated[list[core.Context], Field(fail_fast=True)] | None = None
    resume: Annotated[list[core.ResumeEntry], Field(fail_fast=True)] | None = None

    @field_validator("messages", mode="before")
    @classmethod
    def _has_few_messages(cls, messages: Any) -> Any:
        if isinstance(messages, list) and len(messages) > MAX_MESSAGES:
            raise ValueError(f"over the limit of {MAX_MESSAGES}. Send only the last")
        if isinstance(messages, list) and messages:
            parts = as_object(messages[-1]).get("content")
            for part in map(as_object, parts if isinstance(parts, list) else ()):
                part |= _as_in_version_1(part) if part.get("type") == "binary" else {}
        return messages

    @field_validator("resume", mode="before")
    @classmethod
    def _has_few_answers(cls, answers: Any) -> Any:
        if isinstance(answers, list) and len(answers) > MAX_CALLS_RUN_IN_A_STEP:  # no step asks about more
            raise ValueError(f"over the limit of {MAX_CALLS_RUN_IN_A_STEP} answers")
        return answers

    @property
    def forces_a_clients_tool(self) -> bool:
        """Each frontend library has its own shape for the choice, but all name the tool in it."""
        props = as_object(self.forwarded_props)
        keys = ("toolChoice", "tool_choice", "toolChoiceFunctionName")
        named = set(re.findall(r'[:,[]"([\w.-]+)"(?!:)', dump([props.get(key) for key in keys])))
        return any(tool.name in named for tool in self.tools or ())

    def take_post(self) -> Post:
        """Its last message, if that is a user's. Only its text stays here, for a stream keeps this input."""
        if not (self.messages and isinstance(last := self.messages[-1], core.UserMessage)):
            return Post()
        content = last.content if isinstance(last.content, str) else list(map(_as_stored, last.content))
        last.content = plain_text(content)
        return Post([{"role": "user", "content": content}], client_id=last.id)


def _as_in_version_1(binary: Json) -> Json:
    """Clients from before AG-UI 1.0 have one part for all files."""
    media_type = str(binary.get("mimeType"))
    kind = "data" if binary.get("data") else "url"
    return {
        "type": "image" if media_type.startswith("image/") else "document",
        "source": {"type": kind, "value": binary.get(kind), "mimeType": media_type},
        "metadata": {"filename": binary.get("filename")},
    }


def _as_stored(part: core.ContentPart) -> Json:
    if not isinstance(part, core.ImagePart | core.DocumentPart):
        return part.model_dump(include={"type", "text"})
    url = part.source.value
    if isinstance(part.source, core.DataSource) and not url.startswith("data:"):
        url = f"data:{part.source.mime_type};base64,{url}"
    name = as_object(part.metadata).get("filename")
    return attachment_part(url, is_image=isinstance(part, core.ImagePart), name=name)
