"""What every run on one replica shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ninefold.agents.agent import Agent
from ninefold.auth.provider_keys import KeyCipher
from ninefold.pacing import Pacer
from ninefold.providers.protocol import Provider
from ninefold.shares import Shares
from ninefold.store.conversations.snapshots import Snapshots
from ninefold.store.db.database import Database
from ninefold.store.outbox.subscribers import Outbox
from ninefold.store.reports.reader import LogReader
from ninefold.store.runs.journal import Journal
from ninefold.store.runs.queue import Queue
from ninefold.store.runs.write_permissions import WritePermissionReader
from ninefold.telemetry import Telemetry
from ninefold.telemetry.secrets import Redactor
from ninefold.tools.definition import Tool, tool_named


@dataclass(frozen=True)
class Resources:
    agents: dict[str, Agent]
    providers: Mapping[str, Provider]
    deps: Mapping[str, Any]  # What each toolset's lifespan has yielded.
    database: Database
    journal: Journal
    write_permissions: WritePermissionReader
    snapshots: Snapshots
    telemetry: Telemetry
    redact: Redactor
    approval_seconds: float
    queue: Queue
    outbox: Outbox
    reports: LogReader
    cipher: KeyCipher
    attachment_bytes: Shares  # Those in the requests to models that are under way.
    features: dict[type, Any] = field(default_factory=dict)  # What each feature has started, by its class.
    replies: Pacer = field(default_factory=Pacer)  # For models' replies that come together.
    call_keys: dict[str, dict[bytes, str]] = field(default_factory=dict)  # What `CallKeys` keeps, by agent.

    def reconciling_tool(self, agent: str, name: str) -> Tool | None:
        """The agent's tool that has or had that name, if it has a `reconcile` function."""
        tool = tool_named(self.agents[agent].tools, name) if agent in self.agents else None
        return tool if tool and tool.reconcile else None
