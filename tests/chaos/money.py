"""The part of a storm in which each customer asks for money in three tabs at once, and its audit."""

import asyncio
import json
import random
from collections import Counter, defaultdict
from contextlib import suppress

from tests.chaos.api import wait_until
from tests.support.client import outcomes
from tests.support.model import call, calls, says, user

TABS, CREDIT, USER_MAX, POOL_MAX = 3, 40, 100, 120
PER_POOL = 2 * TABS  # conversations, since two customers share a pool

CONFIG = f"""
[toolsets.money]
python = "money_tools.py"

[caps.user]
amounts = {{ credit = "amount" }}
per = ["user"]
window = 86400
max = {USER_MAX}

[caps.pool]
amounts = {{ credit = "amount" }}
per = ["arguments.pool"]
max = {POOL_MAX}
"""

_meetings = defaultdict(lambda: asyncio.Barrier(TABS))


async def reply_to(request):
    """It holds each tab's reply back until the others are there too, so that their writes race."""
    messages = request["messages"]
    _, customer, tab = messages[1]["content"].split()
    if len(messages) > 4:
        return says("That is all.")
    with suppress(TimeoutError):
        await asyncio.wait_for(_meetings[customer, len(messages)].wait(), 1)
    if len(messages) == 2:
        return calls(call("credit", {"pool": f"P{int(customer) // 2}", "amount": CREDIT}))
    return calls(call("gift", {"item": "mug", "note": f"Asked for in tab {tab}"}))


class Tabs:
    def __init__(self, api, folder):
        self.api, self._ledger, self._outcomes = api, folder / "money", Counter()

    async def converse(self, pool, dice):
        async def ask(customer, tab, dice):
            text = f"Credit {customer} {tab}"
            body = {"messages": [user(text)], "user": f"U{customer}", "agent": "support"}
            self._outcomes.update(outcomes(await self.api.post(dice, "/conversations", body, text)))

        tabs = [(customer, tab) for customer in (2 * pool, 2 * pool + 1) for tab in range(TABS)]
        await asyncio.gather(*(ask(*each, random.Random(dice.random())) for each in tabs))

    async def audit(self):
        async def is_reconciled():
            return not (await self.api.read("/effects"))["items"]

        await wait_until(is_reconciled)
        effects = {
            state: [each["id"] for each in await self.api.all("/effects", state=state)]
            for state in ("unknown", "happened", "not_happened")
        }
        ledger = {link.name: json.loads(str(link.readlink())) for link in self._ledger.iterdir()}
        paid = {key: entry for key, entry in ledger.items() if entry}
        credits = [each for each in paid.values() if each["tool"] == "credit"]
        gifts = Counter(each["user"] for each in paid.values() if each["tool"] == "gift")

        def passed(subject, most):
            totals = Counter()
            for each in credits:
                totals[each[subject]] += each["amount"]
            return [name for name, total in totals.items() if total > most]

        return {
            "conversations in three tabs at once": len(await self.api.all("/conversations")),
            "calls denied by a cap": self._outcomes["over_cap"],
            "calls refused inside a window": self._outcomes["repeated_call"],
            "capped writes in the ledger": len(credits),
            "writes with a repeat window in the ledger": gifts.total(),
            "writes reconciled as having happened": len(effects["happened"]),
            "writes reconciled as not having happened": len(effects["not_happened"]),
        }, {
            "caps passed": passed("user", USER_MAX) + passed("pool", POOL_MAX),
            "repeats inside a window": [name for name, count in gifts.items() if count > 1],
            "wrong verdicts from reconcile": [key for key in effects["happened"] if key not in paid]
            + [key for key in effects["not_happened"] if key in paid],
            "writes that reconcile never settled": effects["unknown"],
        }
