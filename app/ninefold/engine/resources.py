"""What every run on one replica shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ninefold.agents.agent import Agent, Model
from ninefold.auth.provider_keys import KeyCipher
from ninefold.domain.tenant import Tenant
from ninefold.pacing import Pacer
from ninefold.shares import Shares
from ninefold.store.conversations.snapshots import Snapshots
from ninefold.store.conversations.user_bytes import UserBytes
from ninefold.store.db.database import Database
from ninefold.store.outbox.subscribers import Outbox
from ninefold.store.runs.journal import Journal
from ninefold.store.runs.queue import Queue
from ninefold.store.runs.run_starts import RunStarts
from ninefold.store.runs.write_permissions import WritePermissionReader
from ninefold.telemetry import Telemetry
from ninefold.telemetry.secrets import Redactor
from ninefold.tools.definition import Tool, tool_named


@dataclass(frozen=True)
class Resources:
    agents: dict[str, Agent]
    deps: Mapping[str, Any]  # What each toolset's lifespan has yielded.
    database: Database
    journal: Journal
    run_starts: RunStarts
    write_permissions: WritePermissionReader
    snapshots: Snapshots
    telemetry: Telemetry
    redact: Redactor
    approval_seconds: float
    max_conversation_bytes: int
    max_conversation_entries: int
    max_posted_messages: int  # In one request of a user token.
    user_bytes: UserBytes
    queue: Queue
    max_queued_messages: int
    outbox: Outbox
    cipher: KeyCipher
    max_attachment_bytes: int  # In one conversation.
    attachment_bytes: Shares  # Those in the requests to models that are under way.
    replies: Pacer = field(default_factory=Pacer)  # For models' replies that come together.
    call_keys: dict[str, dict[bytes, str]] = field(default_factory=dict)  # What `CallKeys` keeps, by agent.

    @cached_property
    def any_agent_masks_cards(self) -> bool:
        return any(agent.masks_cards for agent in self.agents.values())

    def under_tenants_key(self, model: Model, tenant: Tenant) -> Model:
        """If the tenant has a key for the model's provider, the operator's is never used in its place."""
        provider = model.provider.recipient.provider
        if (stored := tenant.provider_keys.get(provider)) is None:
            return model
        api_key = self.cipher.decrypt(tenant.id, provider, stored)
        return replace(model, provider=model.provider.with_key(api_key), own_key=True)

    def reconciling_tool(self, agent: str, name: str) -> Tool | None:
        """The agent's tool that has or had that name, if it has a `reconcile` function."""
        tool = tool_named(self.agents[agent].tools, name) if agent in self.agents else None
        return tool if tool and tool.reconcile else None
