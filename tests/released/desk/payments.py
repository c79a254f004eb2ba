"""The tools of the frozen agent `desk`. Each write adds a line to the file in LEDGER."""

import os
import time
from decimal import Decimal
from pathlib import Path

from ninefold import tool


def _record(name):
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        print(name, file=ledger)
    return {"done": name}


@tool
def pay(order_id: str, amount: Decimal, currency: str, reason: str):
    """Pays money back."""
    result = _record(order_id)
    if order_id == "endless":
        time.sleep(600)
    return result


@tool
def voucher(order_id: str, amount: Decimal, reason: str):
    """Sends a voucher."""
    return _record(order_id)


@tool
def close_account(account: str):
    """Closes an account."""
    return _record(account)
