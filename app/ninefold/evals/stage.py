"""The sandbox of evals. Agents and lifespans open once, and each attempt gets a replica on an empty store.

Attempts must not share a store: one attempt's refund would count against the next one's caps and windows.
"""

import io
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ninefold.agents.agent import Agent, Model
from ninefold.agents.config import Config, Secrets
from ninefold.api.access import Service
from ninefold.app import Parts, open_parts, open_replica
from ninefold.domain.jsontext import Json, as_object, dump, load
from ninefold.engine.side_model import SideModel
from ninefold.store.db.database import parse_url
from ninefold.store.migrate import migrate
from ninefold.testing import isolation
from ninefold.tools.authoring import Context, Handoff
from ninefold.tools.definition import Tool
from ninefold.tools.encoding import encode
from ninefold.tools.results import HANDED_OFF


@dataclass
class Stubs:
    """Stands between an agent and its tools. Validation, rules, approvals and caps all come before it."""

    agent: Agent
    is_live: bool
    results: Json = field(default_factory=dict)  # By tool. They change from turn to turn.

    def covers(self, name: str) -> bool:
        tool = self.agent.tools.get(name)
        return tool is not None and (name in self.results or not (tool.is_read or self.is_live))

    def stubbed_agent(self) -> Agent:
        """It has no fallback and no canary, since another model's answer would pass for this one's."""
        tools = {name: self._stubbed(tool) for name, tool in self.agent.tools.items()}
        return replace(self.agent, tools=tools, models=self.agent.models[:1], canary=None, _by_tools={})

    def _stubbed(self, tool: Tool) -> Tool:
        async def invoke(context: Context, values: Json) -> Any:
            if not self.covers(tool.name):
                return await tool.invoke(context, values)
            result = self.results.get(tool.name, {"status": "ok"})
            if as_object(result).get("status") == HANDED_OFF:
                raise Handoff("Its stub hands off.")
            return result if isinstance(result, str) else dump(result, encode)

        if tool.is_read or self.is_live:
            return replace(tool, invoke=invoke)
        return replace(tool, invoke=invoke, fallback=None, reconcile=None)


@dataclass(frozen=True)
class Stage:
    parts: Parts
    empty_store: Path
    log: io.StringIO

    @asynccontextmanager
    async def replica(self, agent: Agent) -> AsyncIterator[Service]:
        with tempfile.TemporaryDirectory(dir=self.empty_store.parent) as folder:
            settings = isolation.settings(Path(shutil.copy(self.empty_store, folder)))
            async with open_replica(settings, replace(self.parts, agents={agent.name: agent})) as service:
                try:
                    yield service
                finally:
                    await service.worker.drain()  # After Ctrl-C, a live write still finishes.

    def side_model(self, model: Model) -> SideModel:
        return SideModel(model, self.parts.telemetry.logger, self.parts.redact)

    def tracebacks(self, conversation_id: str) -> list[str]:
        """Those of the errors that were logged in this conversation, such as a tool's crash."""
        lines = [load(line) for line in self.log.getvalue().splitlines() if conversation_id in line]
        return [line["traceback"] for line in lines if line["level"] == "error" and "traceback" in line]


@asynccontextmanager
async def open_stage(config: Config, folder: Path) -> AsyncIterator[Stage]:
    environment, log = isolation.environment(), io.StringIO()
    with tempfile.TemporaryDirectory(prefix="ninefold-") as stores:
        settings = isolation.settings(empty_store := Path(stores, "sandbox.db"))
        opening = open_parts(
            settings, isolation.config(config), folder, environment, log, Secrets(environment)
        )
        async with opening as parts:
            await migrate(parse_url(settings.database_url))
            yield Stage(parts, empty_store, log)
