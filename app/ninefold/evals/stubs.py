"""Gives a case's stubs in place of tools, so that an eval runs no write unless it is live."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ninefold.agents.agent import Agent
from ninefold.domain.connection import Connection
from ninefold.domain.jsontext import Json, as_object, dump
from ninefold.tools.authoring import Context, Handoff
from ninefold.tools.definition import Tool
from ninefold.tools.encoding import encode
from ninefold.tools.results import HANDED_OFF, Result


@dataclass
class Stubs:
    """Stands between an agent and its tools. Validation, rules, approvals and caps all come before it."""

    agent: Agent
    is_live: bool
    connections: Mapping[str, Connection] = field(default_factory=dict)  # By toolset.
    results: Json = field(default_factory=dict)  # By tool. They change from turn to turn.

    def covers(self, name: str) -> bool:
        tool = self.agent.tools.get(name)
        return tool is not None and (name in self.results or not (tool.is_read or self.is_live))

    def stubbed_agent(self, tenant: str) -> Agent:
        """It has no fallback and no canary, since another model's answer would pass for this one's."""
        tools = {name: self._stubbed(self._offered(tool, tenant)) for name, tool in self.agent.tools.items()}
        return replace(self.agent, tools=tools, models=self.agent.models[:1], canary=None, _by_tools={})

    def _offered(self, tool: Tool, tenant: str) -> Tool:
        """A `per_tenant` tool is offered without a connection too, since its stub needs none."""
        if not tool.check_connection or tool.toolset in self.connections or tenant in (tool.tenants or ()):
            return tool

        async def invoke(*_: object) -> None:
            raise LookupError(f"{tool.name} has no stub, and --connections has nothing for {tool.toolset}")

        return replace(tool, tenants=None, check_connection=None, invoke=invoke, fallback=None)

    def _stubbed(self, tool: Tool) -> Tool:
        async def invoke(context: Context, values: Json) -> Any:
            if not self.covers(tool.name):
                return await tool.invoke(context, values)
            if tool.name not in self.results:  # It succeeds, whatever the tool's `succeeds_if` asks for.
                return Result("ok", '{"status":"ok"}', "yes")
            result = self.results[tool.name]
            if as_object(result).get("status") == HANDED_OFF:
                raise Handoff("Its stub hands off.")
            return result if isinstance(result, str) else dump(result, encode)

        if tool.is_read or self.is_live:
            return replace(tool, invoke=invoke)
        return replace(tool, invoke=invoke, fallback=None, reconcile=None)
