"""A write that waits for staff. Its backend pays whatever it is sent, and keeps a ledger."""

import asyncio
import json
from pathlib import Path

from ninefold import tool


async def _takes_a_moment():
    """So that messages and withdrawals also come between a decision and its write."""
    await asyncio.sleep(0.03)
    return "staff"


@tool(approval=_takes_a_moment)
async def compensate(order_id: str):
    """Waits for staff."""
    with Path("pending_ledger").open("a") as ledger:
        ledger.write(json.dumps({"order": order_id}) + "\n")
    await asyncio.sleep(0.1)
