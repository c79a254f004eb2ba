"""The part of a storm in which the customers of `customers.py` come, and its audit."""

from collections import Counter, defaultdict
from datetime import datetime

from tests.chaos.customers import WAYS, Customer
from tests.chaos.ledger import Ledger
from tests.support.client import outcomes

# For each way, what shows that a guard was really put to the test: an outcome, or what the client saw.
_SITUATIONS = {
    "reword": ("repeated_call", "reworded refunds refused"),
    "reload": ("repeated_call", "refunds refused after a reload"),
    "object": ("not_run", "writes held back by an unread message"),
    "object_behind_an_approval": ("unread_messages", "approvals held back by an unread message"),
    "cancel_and_retry": ("asked again after a cancel", "AG-UI retries after a cancel"),
    "cancel_and_regenerate": ("asked again after a cancel", "AI SDK regenerates after a cancel"),
    "hand_off_and_release": ("not_run", "writes held back after a silent release"),
    "cancel_with_a_refund_queued": ("not_run", "queued refunds held back by a cancel"),
}


class SecondThoughts:
    def __init__(self, api, folder):
        self.api, self._ledger = api, Ledger(folder / "plain_ledger")
        self._customers = {}  # Each with their way, by their id.

    async def converse(self, number, dice):
        (turn, way), name = divmod(number, len(WAYS)), f"S{number}"
        customer = Customer(self.api, await self.api.as_user(dice, name), name, dice, races=turn % 3 == 2)
        self._customers[name] = WAYS[way], customer
        await getattr(customer, WAYS[way])()

    async def audit(self):
        stored = await self.api.of_each(await self.api.all("/conversations"))
        seen = defaultdict(Counter)
        for way, customer in self._customers.values():
            seen[way] += customer.seen
        for each in stored.values():
            way, _ = self._customers[each["user"]]
            # Where a stop is the point, only a run that began after it shows anything.
            runs = each["runs"][1:] if way.startswith(("hand_off", "cancel")) else each["runs"]
            seen[way].update(outcome for run in runs for outcome in outcomes(run))
        situations = {title: seen[way][sign] for way in WAYS for sign, title in [_SITUATIONS[way]]}

        paid = Counter(each["order"] for each in self._ledger.read_on())
        started_at = {}  # The list has the newest first.
        for each in await self.api.all("/writes"):
            time = datetime.fromisoformat(each["created_at"]).timestamp()
            started_at.setdefault(each["arguments"]["order_id"], time)

        def paid_after(moment):
            """A start gets its time before it is committed. A payment that has no start is late too."""
            return [
                f"{order}, by {way}"
                for order in paid
                for way, customer in [self._customers[order.removesuffix("b")]]
                if (acknowledged := moment(customer)) and started_at.get(order, float("inf")) > acknowledged
            ]

        return {
            "conversations that reword, reload or object": len(stored),
            "their payments in the ledger": paid.total(),
        } | situations, {
            "second payments by a tool with no options": [order for order in paid if paid[order] > 1],
            "writes started past an unread message": paid_after(lambda customer: customer.objected_at),
            "writes started after a stop": paid_after(lambda customer: customer.stopped_at),
            "situations that never came about": [title for title, count in situations.items() if not count],
        }
