"""Tools with a ledger of their own, in a file that survives any crash of the service."""

import asyncio
import json
import os
from pathlib import Path

from ninefold import Context, tool


async def _enter(ctx, name, order_id):
    line = {"tool": name, "order": order_id, "key": ctx.idempotency_key, "pid": os.getpid()}
    with Path("ledger").open("a") as ledger:
        ledger.write(json.dumps(line) + "\n")
    await asyncio.sleep(0.15)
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


@tool(approval=lambda order_id: "staff" if order_id.endswith("0") else None)
async def refund(ctx: Context, order_id: str):
    """Must never run twice."""
    return await _enter(ctx, "refund", order_id)
