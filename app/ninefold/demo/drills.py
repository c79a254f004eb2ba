"""Tools with which the demo shows a recovery, the user's approval and an unknown outcome."""

import secrets

from ninefold import Context, TransientError, tool
from ninefold.demo.shop import TransactionId

_turned_away: set[str] = set()


@tool(effect="read", backoff=0.2, public=True)
async def track_parcel(ctx: Context, transaction_id: TransactionId) -> dict[str, str]:
    """Use when the customer asks where their parcel is. Not for payments."""
    if ctx.idempotency_key not in _turned_away:
        _turned_away.add(ctx.idempotency_key)
        raise TransientError("the carrier is busy, as it is at every first attempt")
    _turned_away.remove(ctx.idempotency_key)
    return {"transaction_id": transaction_id, "parcel": "on its way"}


@tool(
    approval="user",
    summary={"en": "Send a voucher for {transaction_id}", "de": "Gutschein für {transaction_id} senden"},
)
async def send_voucher(transaction_id: TransactionId) -> dict[str, str]:
    """Use when the customer asks for a voucher to make up for an order. Not for refunds."""
    return {"transaction_id": transaction_id, "voucher": f"SORRY-{secrets.token_hex(3).upper()}"}


@tool(
    approval="user",
    summary={
        "en": "Book a courier to collect {transaction_id}",
        "de": "Abholung für {transaction_id} buchen",
    },
)
async def book_courier(transaction_id: TransactionId) -> None:
    """Use when the customer wants an item collected from their home. Not for where a parcel is."""
    raise ConnectionResetError(f"the courier hung up on {transaction_id}, as it always does")
