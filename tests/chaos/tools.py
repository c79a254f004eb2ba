"""Tools with a ledger of their own, in a file that survives any crash of the service."""

import asyncio
import json
import os
import time
from pathlib import Path

from ninefold import Context, tool

VERSION = 0  # each deploy raises it
WRITE_SECONDS = 0.15


def _approver(order_id):
    """Every other version wants staff for the orders that the one before left to the user."""
    return {"0": "staff", "5": "staff" if VERSION % 2 else "user"}.get(order_id[-1])


async def _enter(ctx, name, order_id):
    line = {"tool": name, "order": order_id, "key": ctx.idempotency_key, "pid": os.getpid()}
    line["approver"] = _approver(order_id) if name == "refund" else None
    line["returns_at"] = time.time() + WRITE_SECONDS
    with Path("ledger").open("a") as ledger:
        ledger.write(json.dumps(line) + "\n")
    await asyncio.sleep(WRITE_SECONDS)
    return {"key": ctx.idempotency_key}


@tool(effect="read")
async def read_order(order_id: str):
    """Looks an order up."""
    await asyncio.sleep(0.02)
    return {"order_id": order_id}


@tool(effect="idempotent")
async def reserve(ctx: Context, order_id: str):
    """May run again, but only with the same key."""
    return await _enter(ctx, "reserve", order_id)


if VERSION % 4 < 2:

    @tool(approval=_approver)
    async def refund(ctx: Context, order_id: str):
        """Must never run twice."""
        return await _enter(ctx, "refund", order_id)

else:

    @tool(approval=_approver)
    async def refund(ctx: Context, order_id: str, reason: str = "none"):
        """Must never run twice, though it has gained a parameter."""
        return await _enter(ctx, "refund", order_id)
