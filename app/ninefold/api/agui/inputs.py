"""AG-UI's request, checked so that a long list of faults costs no more than its first."""

from typing import Annotated, Any

from ag_ui import core
from pydantic import Field, field_validator

from ninefold.transcript.history import MAX_MESSAGES
from ninefold.transcript.jsontext import as_object

_MOST_PARTS = 1000
_MOST_ANSWERS = 32


class RunAgentInput(core.RunAgentInput):
    messages: Annotated[list[core.Message], Field(fail_fast=True)]
    tools: Annotated[list[core.Tool], Field(fail_fast=True)] | None = None
    context: Annotated[list[core.Context], Field(fail_fast=True)] | None = None
    resume: Annotated[list[core.ResumeEntry], Field(fail_fast=True)] | None = None

    @field_validator("messages", mode="before")
    @classmethod
    def _has_few_messages(cls, messages: Any) -> Any:
        if not isinstance(messages, list):
            return messages
        if len(messages) > MAX_MESSAGES:
            raise ValueError(f"over the limit of {MAX_MESSAGES}. Send only the last")
        for message in messages:
            if any(
                isinstance(each, list) and len(each) > _MOST_PARTS for each in as_object(message).values()
            ):
                raise ValueError(f"a message is over the limit of {_MOST_PARTS} parts or calls")
        return messages

    @field_validator("resume", mode="before")
    @classmethod
    def _has_few_answers(cls, answers: Any) -> Any:
        if isinstance(answers, list) and len(answers) > _MOST_ANSWERS:
            raise ValueError(f"over the limit of {_MOST_ANSWERS} answers")
        return answers
