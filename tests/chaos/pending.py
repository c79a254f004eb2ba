"""The part of a storm in which customers write and withdraw while staff approve, and its audit."""

import asyncio
import itertools
import re
from collections import Counter

from tests.chaos.ledger import Ledger
from tests.support.client import at, outcomes
from tests.support.model import call, calls, says, user

CONFIG = """
[toolsets.pending]
python = "pending_tools.py"
"""
# What happens to a request before staff decide it, and what the customer does at that very moment.
_WAYS = list(
    itertools.product(["question", "staff message", "nothing"], ["withdraw", "never mind", "question"])
)
_TOO_LATE = ("already_decided", "approval_withdrawn", "conversation_busy", "unread_messages")


async def reply_to(request):
    last = request["messages"][-1]
    if last["role"] == "user" and last["content"].startswith("Compensate"):
        return calls(call("compensate", {"order_id": last["content"].split()[-1]}))
    can_withdraw = any(each["function"]["name"] == "withdraw_request" for each in request["tools"])
    if last["role"] == "user" and last["content"].startswith("Never mind") and can_withdraw:
        return calls(
            call("withdraw_request", {"id": re.findall(r"conv_\w+-\d+", str(request["messages"]))[-1]})
        )
    await asyncio.sleep(0.05)
    return says("Very well.")


class Requests:
    def __init__(self, api, folder):
        self.api, self._ledger = api, Ledger(folder / "pending_ledger")
        self._withdrawn = set()  # The orders whose withdrawal the service acknowledged.

    async def converse(self, number, dice):
        (turn, way), order = divmod(number, len(_WAYS)), f"W{number}"
        (before, meanwhile), customer = _WAYS[way], await self.api.as_user(dice, order)
        body = {"messages": [user(f"Compensate {order}")], "agent": "support"}
        if not (run := await customer.post(dice, "/conversations", body, order))["approvals"]:
            return
        path = f"/approvals/{run['approvals'][0]['id']}"

        async def say(text):
            body = {"messages": [user(text)], "on_busy": "queue"}
            await customer.post(dice, at(run, "/messages"), body, text)

        async def approve(path, name, pause=0):
            await asyncio.sleep(pause)
            body = {"approve": True, "messages_read": True, "by": name}
            await self.api.post(dice, path, body, f"{name} {path} {dice.random()}", may_get=_TOO_LATE)

        async def act(pause):
            await asyncio.sleep(pause)
            if meanwhile != "withdraw":
                await say("Never mind" if meanwhile == "never mind" else "Any news?")
            elif "code" not in await customer.post(dice, f"{path}/withdraw", {}, "no", may_get=_TOO_LATE):
                self._withdrawn.add(order)

        if before == "question":
            await say("When do you open?")
        elif before == "staff message":
            await self.api.post(
                dice, at(run, "/staff-messages"), {"content": "We are checking."}, f"hi {order}"
            )
        if turn == 0:  # The customer is first for sure, so that a short storm has each situation too.
            await act(0)
        deciding = (approve(path, name, dice.random() * 0.1) for name in ("Ann", "Ben"))
        await asyncio.gather(*deciding, *([act(dice.random() * 0.15)] if turn else []))
        while (shown := await self.api.read(at(run)))["approvals"] or shown["status"] == "running":
            await asyncio.gather(
                asyncio.sleep(0.1),
                *(approve(f"/approvals/{each['id']}", "Ann") for each in shown["approvals"]),
            )

    async def audit(self):
        stored = await self.api.of_each(await self.api.all("/conversations"), "/timeline")
        paid, seen = Counter(each["order"] for each in self._ledger.read_on()), Counter()
        withdrawn, lost = set(self._withdrawn), []
        for each in stored.values():
            order, runs = each["user"], each["runs"]
            made = [(run, call) for run in runs for step in run["step_details"] for call in step["calls"]]
            if any((call["name"], call["outcome"]) == ("withdraw_request", "ok") for _, call in made):
                withdrawn.add(order)
                seen["by the model"] += 1
            seen["pending"] += "pending" in outcomes(runs[0])
            asked = [(run, call) for run, call in made if call["name"] == "compensate" and call["approvals"]]
            if asked and order not in withdrawn and not (paid[order] or _is_explained(*asked[-1], runs)):
                lost.append(order)
            seen["paid late"] += bool(paid[order]) and len(asked) > 1
            seen["paid with staff"] += bool(paid[order]) and each["handler"] == "staff"
        return {
            "approvals left pending by a message": seen["pending"],
            "pending approvals that were paid": seen["paid late"],
            "of those, while staff had the conversation": seen["paid with staff"],
            "requests that a customer withdrew": len(self._withdrawn),
            "requests that the model withdrew": seen["by the model"],
        }, {
            "writes after a withdrawal": [order for order in withdrawn if paid[order]],
            "approvals lost": lost + [each["id"] for each in await self.api.all("/approvals")],
            "approvals paid twice": [order for order in paid if paid[order] > 1],
        }


def _is_explained(run, call, runs):
    """An approved write may go unpaid if it was cut off, or stopped by a message that a later run saw."""
    is_answered = "wrote again first" in (call["result"] or "") and runs[-1] is not run and runs[-1]["input"]
    return call["approval"]["approve"] and (call["fate"] == "may_have_run" or run["code"] or is_answered)
