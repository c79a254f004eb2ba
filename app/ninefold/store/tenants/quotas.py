"""A tenant's limits. They are counted in the database, so they hold across replicas."""

from dataclasses import replace

from sqlalchemy import Executable, delete, func, insert, literal, select
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.domain.tenant import Tenant
from ninefold.errors import RequestError
from ninefold.ids import day_of
from ninefold.store.db.database import Execute
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import conversations, starts, tenants, usage_by_model
from ninefold.store.tenants.usage import EMBEDDINGS

_DAY = 86400


async def admit(connection: AsyncConnection, tenant: Tenant) -> None:
    """Counts one start, or refuses it. The tenant's row stays locked until the start is committed."""
    await connection.execute(
        select(tenants.c.id).where(tenants.c.id == tenant.id).with_for_update(key_share=True)
    )
    await check(connection.execute, tenant)
    await count_start(connection, tenant)


async def count_start(connection: AsyncConnection, tenant: Tenant) -> None:
    if "runs_per_minute" in tenant.limits:
        await connection.execute(
            delete(starts).where(starts.c.tenant == tenant.id, starts.c.at <= now() - 60)
        )
        await connection.execute(insert(starts).values(tenant=tenant.id, at=now()))


async def check(execute: Execute, tenant: Tenant, *, but: str | None = None) -> None:
    for name, limit in tenant.limits.items():
        if name == but:
            continue
        [(used, wait)] = await execute(_USED_AND_WAIT[name](tenant.id))
        if (used or 0) >= limit:
            detail = f"The tenant has reached its limit of {limit} {name.replace('_', ' ')}."
            raise RequestError("quota_exceeded", detail, retry_after=wait or 60, limit=name)


async def check_tokens(execute: Execute, tenant: Tenant) -> None:
    """For a model call that is no run."""
    daily = {name: limit for name, limit in tenant.limits.items() if name == "tokens_per_day"}
    await check(execute, replace(tenant, limits=daily))


def _starts(tenant: str) -> Executable:
    return select(func.count(), func.min(starts.c.at) + 60 - now()).where(
        starts.c.tenant == tenant, starts.c.at > now() - 60
    )


def _running(tenant: str) -> Executable:
    return select(func.count(), literal(1)).where(
        conversations.c.status == "running", conversations.c.tenant == tenant
    )


def tokens_today(tenant: str, *, of_embeddings: bool = False) -> Executable:
    """Embeddings have the daily limit to themselves, so that loading articles cannot use up that of runs."""
    moment, used = clock.now(), usage_by_model.c
    return select(func.sum(used.prompt_tokens + used.completion_tokens), literal(_DAY - moment % _DAY)).where(
        used.tenant == tenant,
        used.day == day_of(moment),
        used.agent == EMBEDDINGS if of_embeddings else used.agent != EMBEDDINGS,
    )


_USED_AND_WAIT = {"runs_per_minute": _starts, "concurrent_runs": _running, "tokens_per_day": tokens_today}
