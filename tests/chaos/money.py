"""The part of a storm in which each customer asks for money in three tabs at once, and its audit."""

import json
import threading
from collections import Counter
from contextlib import suppress

from tests.support.model import call, calls, says

TABS, CREDIT, USER_MAX, POOL_MAX = 3, 40, 100, 120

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

_meetings = {}


def wish(customer, tab):
    return f"Credit {customer} {tab}"


def reply_to(request):
    """It holds each tab's reply back until the others are there too, so that their writes race."""
    messages = request["messages"]
    _, customer, tab = messages[1]["content"].split()
    if len(messages) > 4:
        return says("That is all.")
    with suppress(threading.BrokenBarrierError):
        _meetings.setdefault((customer, len(messages)), threading.Barrier(TABS)).wait(1)
    if len(messages) == 2:
        return calls(call("credit", {"pool": f"P{int(customer) // 2}", "amount": CREDIT}))
    return calls(call("gift", {"item": "mug", "note": f"Asked for in tab {tab}"}))


def audit(folder, effects, database_log):
    """What happened, and what must be zero. `effects` has the unknown outcomes by their state."""
    ledger = {link.name: json.loads(str(link.readlink())) for link in (folder / "money").iterdir()}
    paid = {key: entry for key, entry in ledger.items() if entry}
    credits = [each for each in paid.values() if each["tool"] == "credit"]
    gifts = Counter(each["user"] for each in paid.values() if each["tool"] == "gift")

    def passed(subject, most):
        totals = Counter()
        for each in credits:
            totals[each[subject]] += each["amount"]
        return sum(total > most for total in totals.values())

    happened = {
        "capped writes in the ledger": len(credits),
        "writes with a repeat window in the ledger": gifts.total(),
        "writes reconciled as having happened": len(effects["happened"]),
        "writes reconciled as not having happened": len(effects["not_happened"]),
    }
    return happened, {
        "caps passed": passed("user", USER_MAX) + passed("pool", POOL_MAX),
        "repeats inside a window": sum(count > 1 for count in gifts.values()),
        "wrong verdicts from reconcile": sum(each["id"] not in paid for each in effects["happened"])
        + sum(each["id"] in paid for each in effects["not_happened"]),
        "writes that reconcile never settled": len(effects["unknown"]),
        "deadlocks": database_log.count("deadlock detected"),
    }
