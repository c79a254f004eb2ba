"""The rule that the measure of features turns on."""

from ninefold import History, ToolError, rule


@rule("refund")
def only_paid_orders(history: History, order_id: str) -> None:
    payments = [call.result for call in history.calls if call.tool == "get_payment"]
    if f"order {order_id} was paid" not in payments:
        raise ToolError("not_paid", "Look the payment up first. Only a paid order can be refunded.")
