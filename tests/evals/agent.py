"""The agent that cases are played against: the source of its tools, and its model."""

import json

from tests.support.loopback import Loopback, Raw
from tests.support.model import call, calls, error, says

TOOLS = '''
import os
import signal
import time
from decimal import Decimal
from pathlib import Path

from ninefold import Context, ToolError, lifespan, tool


def note(text):
    with Path("ledger").open("a") as ledger:
        print(text, file=ledger)


@lifespan
def shop():
    note("opened")
    yield


@tool(effect="read")
def look(ctx: Context, order: str) -> dict:
    """Use to look an order up."""
    print("A tool may print.")
    note(f"look {order} {ctx.tenant} {ctx.user} {ctx.context}")
    if order == "stuck":
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(300)
    if order == "crash":
        raise KeyError("no such column")
    if order == "missing":
        raise ToolError("not_found", "No such order.")
    return {"status": "paid"}


@tool(repeat_window=3600, approval=lambda amount: "staff" if amount > 100 else None)
def refund(order: str, amount: Decimal, reason: str = "none") -> dict:
    """Use to refund an order."""
    if order == "unpaid":
        raise ToolError("not_paid", "Nothing was paid.")
    note(f"refund {order} {amount}")
    return {"refunded": amount}


@tool(effect="idempotent")
def voucher(order: str) -> str:
    """Use to send a voucher."""
    note(f"voucher {order}")
    return "sent"
'''


def obeys(request):
    """Makes the calls that the user lists, such as "look A1; refund A1 5", and quotes the last result."""
    messages = request["messages"]
    last = max(index for index, each in enumerate(messages) if each["role"] == "user")
    wanted = [each.split() for each in messages[last]["content"].split(";")]
    wanted = [each for each in wanted if each[0] in ("look", "refund", "voucher", "transfer_to_staff")]
    results = [each["content"] for each in messages[last:] if each["role"] == "tool"]
    if len(results) < len(wanted):
        name, *values = wanted[len(results)]
        return calls(call(name, dict(zip(["order", "amount", "reason"], values, strict=False))))
    return says(f"Result: {results[-1]}" if results else f"You said: {messages[last]['content']}")


def unexpected(write, outcome="", key="calls"):
    """The failure of a case that does not expect this write."""
    advice = f"To allow it, add it to `{key}`, or set `no_other_writes: false`."
    return f"no_other_writes: The write {write} was not expected{outcome}. {advice}"


def embeddings_at(stack, refused=()):
    """Starts a provider for which "back" means "return". Gives its configuration and what it got."""
    sent = []

    def answer(request):
        sent.extend(texts := json.loads(request.body)["input"])
        if any(word in text for word in refused for text in texts):
            return error(404, "No such model")
        vectors = [[1, 0] if "return" in each or "back" in each else [0, 1] for each in texts]
        return Raw(200, {"data": [{"index": at, "embedding": each} for at, each in enumerate(vectors)]})

    stack.callback((server := Loopback(answer)).close)
    provider = f'[providers.vectors]\nbase_url = "{server.url}/v1"\n'
    return provider + '[knowledge]\nembeddings = { provider = "vectors", model = "embed" }\n', sent
