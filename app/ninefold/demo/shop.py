"""The sample shop's tools and rules, on a SQLite file of its own (SHOP_DATABASE, by default shop.db).

Every query goes through `_payments`, which takes the tenant and the customer from the context.
The model names a transaction, but never whose it is.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, WithJsonSchema

from ninefold import Context, History, ToolError, rule, tool

# On a channel, the user is an address or a number.
CONTACTS = dict.fromkeys(("email:alice@example.com", "sms:+14155550123", "whatsapp:+14155550123"), "alice")
STAFF_APPROVE_ABOVE = Decimal("100.00")

# The guards compare validated values, so this is where "t1001" must become "T1001".
TransactionId = Annotated[
    str,
    Field(pattern=r"^[\w-]{1,32}$", description="The transaction's id, such as T1001"),
    AfterValidator(str.upper),
]
Amount = Annotated[
    Decimal,
    Field(gt=0, max_digits=10, decimal_places=2),
    WithJsonSchema(
        {"type": "number", "exclusiveMinimum": 0, "description": "Euros to give back, such as 12.50"}
    ),
]


@tool(effect="read", public=True)
def retrieve_payment_status(ctx: Context, transaction_id: TransactionId) -> dict[str, object]:
    """Use when the customer asks whether a payment went through, is paid, or was refunded.
    Not for the day it was paid, and not for deliveries."""
    with _shop() as shop:
        row = _payment(shop, ctx, transaction_id)
    return _describe(row)


@tool(effect="read", public=True)
def retrieve_payment_date(ctx: Context, transaction_id: TransactionId) -> dict[str, object]:
    """Use when the customer asks on which day they paid or were charged.
    Not for finding out if the money has arrived."""
    with _shop() as shop:
        row = _payment(shop, ctx, transaction_id)
    return {"transaction_id": row["id"], "paid_on": row["day"] if row["status"] == "paid" else None}


@tool(effect="read")
def search_orders(
    ctx: Context,
    status: Annotated[
        Literal["paid", "pending", "failed"] | None,
        Field(description="Only orders whose payment is in this state"),
    ] = None,
    since: Annotated[
        date | None, Field(description="Only orders from this day on, such as 2026-10-01")
    ] = None,
) -> list[dict[str, object]]:
    """Use when the customer wants to see their orders, or does not know the transaction's id.
    Do not use it when they have given an id."""
    with _shop() as shop:
        rows = _payments(
            shop,
            ctx,
            "status = coalesce(:status, status) AND day >= :since",
            status=status,
            since=str(since or ""),
        )
    return [{**_describe(row), "item": row["item"], "ordered_on": row["day"]} for row in rows]


def _staff_for_large_refunds(ctx: Context, transaction_id: str, amount: Decimal) -> Literal["staff"] | None:
    """It sees the refunds that were made without the agent too. Only the cap holds for requests at once."""
    with _shop() as shop:
        refunded = _euros(_payment(shop, ctx, transaction_id)["refunded"])
    return "staff" if refunded + amount > STAFF_APPROVE_ABOVE else None


@tool(
    effect="idempotent",
    approval=_staff_for_large_refunds,
    summary={
        "en": "Refund {amount:.2f} of {transaction_id}",
        "de": "{amount:money} für {transaction_id} erstatten",
    },
    currency="EUR",
)
def refund_payment(ctx: Context, transaction_id: TransactionId, amount: Amount) -> dict[str, object]:
    """Use when the customer asks for their money back and has said for which payment and how much.
    Not for questions about a refund that was already made."""
    cents = int(amount * 100)
    with _shop() as shop:
        shop.execute("BEGIN IMMEDIATE")
        row = _payment(shop, ctx, transaction_id)
        # The key is stored in the refund's own transaction. That is what makes this tool idempotent.
        if shop.execute("INSERT OR IGNORE INTO refunds VALUES (?)", [ctx.idempotency_key]).rowcount:
            left = row["cents"] - row["refunded"] if row["status"] == "paid" else 0
            if cents > left:
                raise ToolError("not_refundable", f"At most {_euros(left)} of {row['id']} can be refunded.")
            shop.execute("UPDATE payments SET refunded = refunded + ? WHERE rowid = ?", [cents, row["rowid"]])
            shop.execute("UPDATE balances SET cents = cents - ? WHERE tenant = ?", [cents, ctx.tenant])
        return {**_describe(_payment(shop, ctx, transaction_id)), "refunded_now": _euros(cents)}


def _was_replacement_sent(ctx: Context) -> bool:
    """Takes the key if it is free, so that an attempt that is still on its way can send nothing."""
    with _shop() as shop:
        shop.execute("INSERT OR IGNORE INTO replacements VALUES (?, NULL, NULL)", [ctx.idempotency_key])
        sent = "SELECT 1 FROM replacements WHERE idempotency_key = ? AND payment IS NOT NULL"
        return shop.execute(sent, [ctx.idempotency_key]).fetchone() is not None


@tool(
    same_by=["transaction_id"],
    repeat_window=30 * 86400,
    summary={"en": "Send a replacement for {transaction_id}", "de": "Ersatz für {transaction_id} senden"},
    reconcile=_was_replacement_sent,
)
def send_replacement(
    ctx: Context,
    transaction_id: TransactionId,
    reason: Annotated[str, Field(max_length=200, description="What is wrong with the item")],
) -> dict[str, object]:
    """Use when the customer's item came broken and they want a new one. Not for giving money back."""
    with _shop() as shop:
        row = _payment(shop, ctx, transaction_id)
        values = [ctx.idempotency_key, row["rowid"], reason]
        if not shop.execute("INSERT OR IGNORE INTO replacements VALUES (?, ?, ?)", values).rowcount:
            raise ToolError("called_off", "This replacement was called off.")
    return {"transaction_id": row["id"], "replacing": row["item"]}


@rule("send_replacement")
@rule("refund_payment", mode="observe")
def only_paid_orders(history: History, transaction_id: str) -> None:
    """For refunds it only observes, as a new rule does until its figures look right."""
    seen = [
        call.result["status"]
        for call in history.calls
        if call.tool == "retrieve_payment_status" and call.arguments["transaction_id"] == transaction_id
    ]
    if seen[-1:] != ["paid"]:
        raise ToolError("not_paid", "Look the payment's status up first. This is only for a paid order.")


def _payment(shop: sqlite3.Connection, ctx: Context, transaction_id: str) -> sqlite3.Row:
    for row in _payments(shop, ctx, "id = :id", id=transaction_id.upper()):
        return row
    # The same answer for somebody else's transaction: even that it exists is not this caller's to know.
    raise ToolError("transaction_not_found", f"There is no transaction {transaction_id}.")


def _payments(shop: sqlite3.Connection, ctx: Context, condition: str, **values: object) -> list[sqlite3.Row]:
    """A conversation without a user is the tenant's own staff, who see all of its customers."""
    return shop.execute(
        "SELECT rowid, * FROM payments WHERE tenant = :tenant AND (:user IS NULL OR customer = :user)"
        f" AND {condition} ORDER BY day DESC LIMIT 20",
        {"tenant": ctx.tenant, "user": CONTACTS.get(ctx.user or "", ctx.user), **values},
    ).fetchall()


def _describe(row: sqlite3.Row) -> dict[str, object]:
    amounts = {"amount": _euros(row["cents"]), "refunded": _euros(row["refunded"])}
    return {"transaction_id": row["id"], "status": row["status"], **amounts}


def _euros(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


@contextmanager
def _shop() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(os.environ.get("SHOP_DATABASE", "shop.db"), timeout=10)) as shop, shop:
        shop.row_factory = sqlite3.Row
        if not shop.execute("SELECT 1 FROM sqlite_master WHERE name = 'replacements'").fetchone():
            shop.executescript(_SAMPLE_DATA)
        yield shop


_SAMPLE_DATA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS payments (
    tenant, id, customer, item, status, day, cents, refunded, PRIMARY KEY (tenant, id)
);
CREATE TABLE IF NOT EXISTS balances (tenant PRIMARY KEY, cents);
CREATE TABLE IF NOT EXISTS refunds (idempotency_key PRIMARY KEY);
CREATE TABLE IF NOT EXISTS replacements (idempotency_key PRIMARY KEY, payment, reason);
INSERT OR IGNORE INTO payments VALUES
    ('acme',   'T1001', 'alice', 'Kettle',           'paid',    '2026-10-05',  4990, 0),
    ('acme',   'T1002', 'alice', 'Tea towels',       'pending', '2026-11-12',  1850, 0),
    ('acme',   'T1003', 'alice', 'Espresso machine', 'paid',    '2026-11-20', 42000, 0),
    ('acme',   'T1004', 'bob',   'Toaster',          'failed',  '2026-12-01',  3500, 0),
    ('globex', 'T2001', 'carol', 'Desk lamp',        'paid',    '2026-10-18',  7500, 0),
    ('globex', 'T2002', 'carol', 'Office chair',     'pending', '2026-12-03', 26000, 0);
INSERT OR IGNORE INTO balances VALUES ('acme', 46990), ('globex', 7500);
COMMIT;
"""
