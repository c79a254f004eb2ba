"""An agent's instructions, settings and tools, and a request joined from text that is already JSON."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import cached_property

from ninefold.domain.entries import Dialect
from ninefold.domain.jsontext import Json, digest, dump
from ninefold.domain.tool_choice import ToolChoice
from ninefold.prompt.template import TENANT_INSTRUCTIONS, Values, fill, placeholders

ROUTER = "select_tool_group"

# Stored steps are rebuilt with this text, so it must never change.
_ABOUT_OUTPUT = "Your final answer must be JSON of this schema, with no other text:"


@dataclass(frozen=True)
class Snapshot:
    """An agent as one tenant had it when a step was taken. Stored once, under its content hash."""

    instructions: str
    settings: Json
    parallel_tool_calls: bool
    tools: list[Json]
    groups: dict[str, list[str]] | None = None  # tool names by group, when the router is on
    is_template: bool = False  # the instructions have placeholders, which each run fills
    output_schema: Json | None = None

    @cached_property
    def text(self) -> str:
        fields = asdict(self)
        for name in ("is_template", "output_schema"):
            if not fields[name]:  # It then has the id that older releases gave it, and they can read it.
                del fields[name]
        return dump(fields)

    @cached_property
    def id(self) -> str:
        return digest(self.text)[:20]

    @classmethod
    def from_text(cls, text: str) -> "Snapshot":
        return cls(**json.loads(text))

    @property
    def takes_tenant_instructions(self) -> bool:
        return self.is_template and TENANT_INSTRUCTIONS in placeholders(self.instructions)

    @cached_property
    def _tool_texts(self) -> dict[str, str]:
        return {tool["function"]["name"]: dump(tool) for tool in self.tools}

    @property
    def tool_names(self) -> Collection[str]:
        return self._tool_texts.keys()

    def definition_of(self, name: str) -> Json | None:
        return next((tool["function"] for tool in self.tools if tool["function"]["name"] == name), None)

    def offered(self, group: str | None) -> list[str]:
        """The names of the tools that a step sees."""
        if self.groups is None:
            return list(self._tool_texts)
        return [*self.groups.get(group or "", []), *self._in_no_group]

    @cached_property
    def _in_no_group(self) -> list[str]:
        """The service's own tools, such as the router."""
        grouped = {name for names in (self.groups or {}).values() for name in names}
        return [name for name in self._tool_texts if name not in grouped]

    def opening(
        self,
        *,
        conversation_id: str,
        dialect: Dialect,
        model: str,
        tool_choice: ToolChoice,
        group: str | None,
        values: Values | None = None,
        settings: Json | None = None,
        omit: Collection[str] = (),
        asks_for_output: bool = False,
    ) -> str:
        """A request's text, up to and including its system message. `request_body` completes it."""
        head: Json = {"model": model}
        if dialect == "mistral":
            head["prompt_cache_key"] = conversation_id
        head |= self.settings if settings is None else settings
        tools = ""
        if asks_for_output:  # Mistral is reported to refuse `response_format` beside tools.
            wanted = {"name": "answer", "schema": self.output_schema, "strict": True}
            head["response_format"] = {"type": "json_schema", "json_schema": wanted}
        elif offered := self.offered(group):
            head |= {"tool_choice": tool_choice, "parallel_tool_calls": self.parallel_tool_calls}
            tools = f'"tools":[{",".join(self._tool_texts[name] for name in offered)}],'
        for name in omit:
            head.pop(name, None)
        text = self.instructions
        if self.is_template:
            assert values
            text = fill(text, values)
        if self.output_schema:
            text = f"{text}\n\n{_ABOUT_OUTPUT}\n{dump(self.output_schema)}".lstrip()
        system = dump({"role": "system", "content": text}) + "," if text else ""
        return f'{dump(head)[:-1]},{tools}"messages":[{system}'


def request_body(opening: str, messages: list[str]) -> bytes:
    return f"{opening}{','.join(messages)}]}}".encode()


class RequestHash:
    """Hashes requests that have one opening, and a list of messages that only grows.

    Each message is read once, so the hashes of all of a conversation's steps cost what its log is long.
    """

    def __init__(self, opening: str) -> None:
        self._hash = hashlib.sha256(opening.encode())
        self._count = 0

    def of(self, messages: list[str]) -> str:
        if new := messages[self._count :]:
            self._hash.update(",".join(["", *new] if self._count else new).encode())
            self._count = len(messages)
        whole = self._hash.copy()
        whole.update(b"]}")
        return whole.hexdigest()[:20]
