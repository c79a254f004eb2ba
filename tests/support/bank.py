"""A write that moves money, a rule for it, and a model that makes the calls that the user lists."""

import json
from decimal import Decimal

from ninefold import Context, History, ToolError, TransientError, rule, tool
from tests.support.client import outcomes
from tests.support.model import call, calls, says

LOOK_UP = ("look_up", {})
FAULTS = {
    "refused": ToolError("refused", "The bank said no."),
    "busy": TransientError(),
    "crash": KeyError("after paying"),
    "cut off": ConnectionError(),
}


class Bank:
    """A payment whose `note` names one of the faults ends that way. A "doubtful" one pays, with an error."""

    def __init__(self, **options):
        self.paid, self.contexts = [], []
        self.during = lambda ctx: None

        @tool(effect="read")
        def look_up(account: str = "A") -> dict:
            """Use to look an account up."""
            if account == "missing":
                raise ToolError("no_account", "There is no such account.")
            return {"account": account, "open": account != "closed"}

        @tool(**{"backoff": 0.001} | options)
        def pay(
            ctx: Context, amount: Decimal | None = None, account: str | None = "A", note: str = ""
        ) -> dict:
            """Use to pay."""
            self.contexts.append(ctx)
            fault = self.during(ctx) or note
            if fault not in ("refused", "busy"):
                self.paid.append(amount)
            if fault in FAULTS:
                raise FAULTS[fault]
            return {"paid": amount} | ({"error": "receipt_bounced"} if fault == "doubtful" else {})

        self.tools = [look_up, pay]


def obeys(request):
    last = request["messages"][-1]
    is_order = last["role"] == "user" and last["content"].startswith("[")
    return calls(*(call(*each) for each in json.loads(last["content"]))) if is_order else says("Done.")


def order(*wanted):
    """A user's message, from pairs of a tool's name and its arguments."""
    return json.dumps(wanted)


def payment(amount, **more):
    return "pay", {"amount": amount, **more}


def pays(api, amount, user="alice", context=None, **more):
    """The run of a new conversation that asks for one payment."""
    return api.ask(order(payment(amount, **more)), user=user, context=context)


def fate(run):
    """Whom its last call waits for, or else that call's outcome."""
    return run["approvals"][0]["approver"] if run["approvals"] else outcomes(run)[-1]


def cap(**changes):
    return {"amounts": {"pay": "amount"}, "per": ["user"], "max": 100} | changes


@rule("pay")
def only_open_accounts(history: History, account):
    if not any(
        each.tool == "look_up" and each.result == {"account": account, "open": True} for each in history.calls
    ):
        raise ToolError("not_open", "Look the account up first.")
