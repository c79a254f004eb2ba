"""Tools that write down each time they run."""

from ninefold import Context, ToolError, testing, tool
from tests.support.model import call, calls

# For a sandbox's script.
READ, REFUND = testing.call("read_order", order_id="A1"), testing.call("refund", order_id="A1")


class Shop:
    def __init__(self, **refund_options):
        self.ran, self.contexts = [], []
        self.during_read = self.during_refund = lambda: None

        @tool(effect="read")
        def read_order(ctx: Context, order_id: str) -> dict:
            """Use to look an order up."""
            self._note(ctx, "read", order_id)
            self.during_read()
            if order_id == "missing":
                raise ToolError("order_not_found", "No such order.")
            return {"order_id": order_id, "status": "paid"}

        @tool(**{"backoff": 0.001} | refund_options)
        def refund(ctx: Context, order_id: str, cents: int = 100) -> dict:
            """Use to refund an order."""
            self._note(ctx, "refund", order_id)
            return self.during_refund() or {"refunded": cents}

        self.tools = [read_order, refund]

    def _note(self, ctx, *what):
        self.ran.append(what)
        self.contexts.append(ctx)

    @property
    def refunds(self):
        return [order for name, order in self.ran if name == "refund"]


def read(order_id="A1", **more):
    return call("read_order", {"order_id": order_id}, **more)


def refund(order_id="A1", **more):
    return call("refund", {"order_id": order_id}, **more)


def refunding(order_id="A1"):
    return calls(refund(order_id))


def raising(*errors):
    """Raises each error in turn, and after that does nothing."""
    left = list(errors)

    def act():
        if left:
            raise left.pop(0)

    return act
