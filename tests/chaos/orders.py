"""The part of a storm in which each customer asks for a refund and then asks again, and its audit."""

import asyncio
import random
from collections import Counter
from string import ascii_lowercase

from tests.chaos import summaries
from tests.chaos.ledger import Ledger
from tests.support.client import at
from tests.support.judge import judge_mistral
from tests.support.model import call, calls, says, user

CONFIG = """
[toolsets.payouts]
mcp = "{url}/mcp"
operations = ["pay_out"]
shared = true
"""


def last_asked(messages):
    return next(each["content"] for each in reversed(messages) if each["role"] == "user")


async def reply_to(request):
    """Reads and reserves, refunds, and answers. In the next turn it tries the same again."""
    await asyncio.sleep(0.05)
    last, asked = request["messages"][-1], last_asked(request["messages"])
    order = {"order_id": asked.split()[-1]}
    if last["role"] == "user" and asked.startswith("Refund"):
        return calls(call("read_order", order), call("reserve", order))
    if last["role"] == "user" or last["name"] == "reserve":
        return calls(call("pay_out" if order["order_id"][-1] in "37" else "refund", order))
    return says(f"Answer {''.join(random.choices(ascii_lowercase, k=14))}")


class Orders:
    def __init__(self, api, folder):
        self.api, self.ledger = api, Ledger(folder / "ledger")
        self._acknowledged = {}  # for each order, the texts that its client saw taken
        self._approved = set()  # each order and approver that a client said yes for

    async def converse(self, number, dice):
        order, run = f"A{number}", None
        seen = self._acknowledged.setdefault(order, [])
        opening, texts = {"user": order, "agent": "support"}, [f"Refund {order}", f"Please, again {order}"]
        if number % 13 == 0:  # The fourth turn is the first whose checkpoint hides the refund.
            opening["agent"] = summaries.AGENT
            texts += [f"Once more {order}", f"For the last time {order}"]
        for text in texts:
            path, more = (at(run, "/messages"), {}) if run else ("/conversations", opening)
            run = await self.api.post(dice, path, {"messages": [user(text)]} | more, text)
            seen.append(text)
            while run["status"] == "awaiting_approval":
                approval = run["approvals"][0]["id"]
                self._approved.add((order, run["approvals"][0]["approver"]))
                run = await self.api.post(dice, f"/approvals/{approval}", {"approve": True}, approval)
            seen.extend(filter(None, [run["reply"]]))

    async def audit(self):
        stored = await self.api.all("/conversations")
        unknown = {each["idempotency_key"] for each in await self.api.all("/effects")}
        transcripts = await self.api.of_each(stored, "/transcript")
        texts = {
            each["user"]: [message["content"] for message in transcripts[each["id"]]["messages"]]
            for each in stored
        }
        requests = await self.api.of_each(stored, "/transcript", view="request")
        self.ledger.read_on()
        writes = self.ledger.writes
        refunds = Counter(each["order"] for each in writes if each["tool"] in ("refund", "pay_out"))
        reserved = {(each["order"], each["key"]) for each in writes if each["tool"] == "reserve"}
        return {
            "conversations that ask again for a refund": len(stored),
            "refunds in the ledger": sum(each["tool"] == "refund" for each in writes),
            "MCP writes that paid and then failed": sum(each["tool"] == "pay_out" for each in writes),
            "unknown outcomes": len(unknown),
        }, {
            "writes run twice": _repeated(refunds) + _repeated(Counter(order for order, _ in reserved)),
            "writes without the approval that they needed": [
                each
                for each in writes
                if each["approver"] is not None and (each["order"], each["approver"]) not in self._approved
            ],
            "conversations made twice": _repeated(Counter(each["user"] for each in stored)),
            "acknowledged messages lost or doubled": [
                (order, text)
                for order, seen in self._acknowledged.items()
                for text in seen
                if texts.get(order, []).count(text) != 1
            ],
            "writes neither recorded nor listed as unknown": [
                each
                for each in writes
                if each["key"] not in unknown and not _is_recorded(each, texts.get(each["order"], []))
            ],
            "transcripts illegal": [each for each, request in requests.items() if not _is_legal(request)],
        }


def _repeated(counts):
    return [name for name, count in counts.items() if count > 1]


def _is_recorded(write, texts):
    if write["tool"] == "pay_out":
        return any(text.startswith('{"error":"remote_error"') and write["key"] in text for text in texts)
    return f'{{"key":"{write["key"]}"}}' in texts


def _is_legal(request):
    try:
        judge_mistral(request)
    except Exception:
        return False
    return True
