"""A write for customers on channels. Its backend pays whatever it is sent, and keeps a ledger."""

import asyncio
import json
import time
from pathlib import Path

from ninefold import Context, tool


def _asks_only_on_whatsapp(ctx: Context):
    """By e-mail and SMS, the service must ask by itself."""
    return "user" if ctx.user.startswith("whatsapp:") else None


@tool(approval=_asks_only_on_whatsapp)
async def reimburse(order_id: str):
    """Pays."""
    with Path("channel_ledger").open("a") as ledger:
        ledger.write(json.dumps({"order": order_id, "at": time.time()}) + "\n")
    await asyncio.sleep(0.1)
