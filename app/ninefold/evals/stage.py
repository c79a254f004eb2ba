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

from ninefold.agents.agent import Agent
from ninefold.agents.config import Config
from ninefold.agents.secrets import Secrets
from ninefold.api.replica import Service
from ninefold.assembly import Parts, open_parts, open_replica
from ninefold.domain.jsontext import load
from ninefold.evals.case_files import FiledCase
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import migrate
from ninefold.testing import isolation


@dataclass(frozen=True)
class Stage:
    parts: Parts
    empty_store: Path
    log: io.StringIO
    # The stores that have a tenant's articles, by the tenant and their folder.
    with_articles: dict[tuple[str, Path | None], Path] = field(default_factory=dict)

    @asynccontextmanager
    async def replica(self, agent: Agent, filed: FiledCase) -> AsyncIterator[Service]:
        store = self.with_articles.get((filed.case.tenant, filed.articles), self.empty_store)
        with tempfile.TemporaryDirectory(dir=self.empty_store.parent) as folder:
            settings = isolation.settings(Path(shutil.copy(store, folder)))
            async with open_replica(settings, replace(self.parts, agents={agent.name: agent})) as service:
                try:
                    yield service
                finally:
                    await service.worker.drain()  # After Ctrl-C, a live write still finishes.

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
