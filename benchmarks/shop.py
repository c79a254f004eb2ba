"""The tools that every contender gets. They do no work, so what is measured is the service."""

INSTRUCTIONS = "You help a shop's customers. Check the order and its payment before you refund it."


async def get_order(order_id: str) -> str:
    """Use when the customer asks about an order. Not for payments."""
    return f"order {order_id} was delivered"


async def get_payment(order_id: str) -> str:
    """Use when the customer asks whether an order was paid. Not for deliveries."""
    return f"order {order_id} was paid"


async def refund(order_id: str, cents: int) -> str:
    """Use when the customer asks for money back. Not before checking the payment."""
    return f"order {order_id} got {cents} back"


def right_answer(order_id: str) -> str:
    return f"order {order_id} got 4990 back; order {order_id} was delivered; order {order_id} was paid"
