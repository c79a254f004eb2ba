"""Writes as a beginner would declare them. Their backend pays whatever it is sent, and keeps a ledger."""

import asyncio
import json
from decimal import Decimal
from pathlib import Path

from ninefold import tool


async def _pay(order_id):
    with Path("plain_ledger").open("a") as ledger:
        ledger.write(json.dumps({"order": order_id}) + "\n")
    await asyncio.sleep(0.1)
    return {"paid": order_id}


@tool
async def pay_back(order_id: str, amount: Decimal, reason: str):
    """Has no options at all."""
    return await _pay(order_id)


@tool(approval="staff")
async def pay_back_much(order_id: str, amount: Decimal, reason: str):
    """Waits for staff."""
    return await _pay(order_id)
