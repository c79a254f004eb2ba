"""Paces the erasure of deleted tenants, so that it takes at most half of the database's time."""

import asyncio
import math

from ninefold import clock
from ninefold.engine.chores import Chore
from ninefold.engine.resources import Resources
from ninefold.features.tenants.store import Erasure, deleted_tenants


async def erase(erasure: Erasure, seconds: float = math.inf) -> bool:
    """False if the time was up first, or if the rest has to wait."""
    deadline = clock.monotonic() + seconds
    while (began := clock.monotonic()) < deadline:
        if (progress := await erasure.next_batch()) != "more":
            return progress == "done"
        await asyncio.sleep(clock.monotonic() - began)
    return False


def chores(resources: Resources) -> list[Chore]:
    async def erase_deleted() -> None:
        for tenant in await deleted_tenants(resources.database):
            if await erase(Erasure(resources.database, tenant)):
                resources.telemetry.logger.info("tenant_erased", tenant=tenant)

    return [Chore(2, erase_deleted, at_once=1)]
