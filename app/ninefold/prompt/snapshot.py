"""An agent's instructions, settings and tools, as a step was given them."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import cached_property

from ninefold.domain.jsontext import Json, digest, dump
from ninefold.prompt.template import TENANT_INSTRUCTIONS, placeholders

ROUTER = "select_tool_group"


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
    def tool_texts(self) -> dict[str, str]:
        return {tool["function"]["name"]: dump(tool) for tool in self.tools}

    @property
    def tool_names(self) -> Collection[str]:
        return self.tool_texts.keys()

    def definition_of(self, name: str) -> Json | None:
        return next((tool["function"] for tool in self.tools if tool["function"]["name"] == name), None)

    def offered(self, group: str | None) -> list[str]:
        """The names of the tools that a step sees."""
        if self.groups is None:
            return list(self.tool_texts)
        return [*self.groups.get(group or "", []), *self._in_no_group]

    @cached_property
    def _in_no_group(self) -> list[str]:
        """The service's own tools, such as the router."""
        grouped = {name for names in (self.groups or {}).values() for name in names}
        return [name for name in self.tool_texts if name not in grouped]
