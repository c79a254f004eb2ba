"""The tools that the frozen stores were written with. Each write adds a line to the file in LEDGER."""

import os
from decimal import Decimal
from pathlib import Path

from ninefold import tool


def _approver(amount: Decimal):
    return "staff" if amount > 100 else "user" if amount > 50 else None


@tool(effect="read", group="orders")
def read_order(order_id: str):
    """Looks an order up."""
    return {"order_id": order_id, "status": "paid"}


@tool(approval=_approver, group="money")
def refund(order_id: str, amount: Decimal, reason: str = "none"):
    """Refunds an order."""
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        print(order_id, file=ledger)
    if order_id == "lost":
        raise ConnectionResetError
    if order_id == "fatal":
        os.kill(os.getpid(), 9)
    return {"refunded": amount}
