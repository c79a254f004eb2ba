"""AG-UI's request, checked so that a long list of faults costs no more than its first."""

from typing import Annotated, Any

from ag_ui import core
from fastapi import Request
from pydantic import Field, field_validator

from ninefold.api.access import service_of
from ninefold.domain.history import MAX_MESSAGES
from ninefold.domain.jsontext import as_object
from ninefold.errors import RequestError
from ninefold.loop.decide import MAX_CALLS_RUN_IN_A_STEP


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
        return messages

    @field_validator("resume", mode="before")
    @classmethod
    def _has_few_answers(cls, answers: Any) -> Any:
        if isinstance(answers, list) and len(answers) > MAX_CALLS_RUN_IN_A_STEP:  # no step asks about more
            raise ValueError(f"over the limit of {MAX_CALLS_RUN_IN_A_STEP} answers")
        return answers
