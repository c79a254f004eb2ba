"""Deletes what has expired: idempotency records, caps' charges, and conversations past their retention."""

from ninefold.engine.calls.charges import configured_windows
from ninefold.engine.chores import Chore
from ninefold.engine.resources import Resources
from ninefold.store.conversations.retention import delete_expired


def tidying(resources: Resources, retention_seconds: float | None) -> Chore:
    async def tidy() -> None:
        if erased := await delete_expired(resources.database, retention_seconds):
            resources.telemetry.logger.info("conversations_expired", count=erased)
        await resources.journal.caps.forget_expired(configured_windows(resources.agents.values()))

    return Chore(min(retention_seconds or 600, 600), tidy)
