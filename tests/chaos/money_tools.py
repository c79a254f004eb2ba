"""Writes under caps and a repeat window, on a backend that can say whether each one happened.

The ledger is a folder with a symbolic link for each idempotency key. Making a link is atomic and fails if
it exists, so a write and `reconcile` can race for a key, and only one of them gets it.
"""

import asyncio
import json
import random
from contextlib import suppress
from pathlib import Path

from ninefold import Context, ToolError, tool

LEDGER = Path("money")
# By chance alone, one short storm in fifty would lack one of the two verdicts of `reconcile`.
SURE_FATES = {"U1": 1, "U2": 2, "U13": 1, "U14": 2}


async def _pay(ctx, **entry):
    fate = int(ctx.idempotency_key[:2], 16) % 12
    if entry["tool"] == "gift":
        fate = SURE_FATES.get(ctx.user, fate)
    if fate == 0:
        raise ToolError("declined", "The bank said no.")
    if fate == 1:
        raise ConnectionError("before paying")
    await asyncio.sleep(0.05)
    (LEDGER / ctx.idempotency_key).symlink_to(json.dumps(entry | {"user": ctx.user}))
    await asyncio.sleep(0.1)
    if fate == 2:
        raise ConnectionError("after paying")


def _was_paid(ctx: Context):
    if random.random() < 0.2:
        return None
    link = LEDGER / ctx.idempotency_key
    with suppress(FileExistsError):
        link.symlink_to("null")
    return str(link.readlink()) != "null"


@tool(repeat_window=0, reconcile=_was_paid, reconcile_after=0.2, timeout=10)
async def credit(ctx: Context, pool: str, amount: int):
    """Has two caps, one for the user and one for the pool. No window stops its repeats before they do."""
    await _pay(ctx, tool="credit", pool=pool, amount=amount)


@tool(same_by=["item"], repeat_window=86400, reconcile=_was_paid, reconcile_after=0.2, timeout=10)
async def gift(ctx: Context, item: str, note: str):
    """Must never run twice for one user and item, in any of their conversations."""
    await _pay(ctx, tool="gift", item=item)
