"""Customers who reword a request, reload the page or object, and the model that serves them.

For two objections in three, the model holds its call back until the objection is acknowledged, so that no
fault can keep the two from meeting. The third races with the write.
"""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import suppress

from tests.chaos.api import wait_until
from tests.support.client import ASYNC, at
from tests.support.files import text
from tests.support.model import call, calls, says, user

CONFIG = """
[toolsets.plain]
python = "plain_tools.py"
"""
OBJECTION = "Wait, don't"

# Both are by order.
_model_is_asked, _model_may_call = defaultdict(asyncio.Event), defaultdict(asyncio.Event)


async def _for_a_while(event):
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), 30)


async def reply_to(request):
    """It asks for a refund whenever that is the last thing that it is told, and gives that as its reason."""
    last = request["messages"][-1]
    if last["role"] != "user" or OBJECTION in last["content"]:
        return says("Very well.")
    order = last["content"].split()[-1]
    _model_is_asked[order].set()
    await _for_a_while(_model_may_call[order])
    await asyncio.sleep(0.1)
    name = "pay_back_much" if "much" in last["content"] else "pay_back"
    return calls(call(name, {"order_id": order, "amount": 90, "reason": last["content"]}))


class Customer:
    """Each public method is one way to behave. The user's id is also that of their order."""

    def __init__(self, staff, api, order, dice, *, races):
        self._staff, self._api, self._dice, self._races = staff, api, dice, races
        self.order, self._request = order, f"Refund {order}"
        self.objected_at = self.stopped_at = None  # When the service acknowledged it.
        self.seen = Counter()  # What only this client can know.
        if races:
            _model_may_call[order].set()

    async def reword(self):
        _model_may_call[self.order].set()
        await self._say(
            await self._start(self._request), f"It is broken, so refund {self.order}", headers=None
        )

    async def reload(self):
        _model_may_call[self.order].set()
        first = asyncio.create_task(self._start(self._request))
        if not self._races:
            await first
        await asyncio.gather(first, self._start(f"Hello again, please refund {self.order}"))

    async def object(self):
        await self._object(await self._start_and_leave())

    async def object_behind_an_approval(self):
        _model_may_call[self.order].set()
        if not (run := await self._start(f"Refund much of {self.order}"))["approvals"]:
            return
        objecting = asyncio.create_task(self._object(run))
        if not self._races:
            await objecting
        path, refusals = f"/approvals/{run['approvals'][0]['id']}", ("unread_messages", "already_decided")
        answer = await self._staff.post(self._dice, path, {"approve": True}, f"yes {path}", may_get=refusals)
        await objecting
        if answer.get("code") == "unread_messages":
            self.seen["unread_messages"] += 1
            await self._staff.post(self._dice, path, {"approve": False}, f"no {path}", may_get=refusals)

    async def cancel_and_retry(self):
        body = {"threadId": self.order, "runId": "r", "messages": [user(self._request) | {"id": "m"}]}
        await self._cancel_between("/agents/support/ag-ui", body, body)

    async def cancel_and_regenerate(self):
        body = {"id": self.order, "messages": [{"id": "m", "role": "user", "parts": [text(self._request)]}]}
        await self._cancel_between("/agents/support/ai-sdk", body, body | {"trigger": "regenerate-message"})

    async def hand_off_and_release(self):
        run = await self._start_and_leave()
        await self._stop(self._staff, at(run, "/handoff"), {"reason": "Fraud: do not refund"})
        await self._staff.post(self._dice, at(run, "/release"), {}, f"release {self.order}")

    async def cancel_with_a_refund_queued(self):
        run = await self._start_and_leave()
        _model_may_call[f"{self.order}b"].set()
        await self._say(run, f"Also refund {self.order}b")
        await self._stop(self._api, at(run, "/cancel"), {})

    async def _start(self, words, headers=None):
        body = {"messages": [user(words)], "agent": "support"}
        return await self._api.post(self._dice, "/conversations", body, words, headers)

    async def _start_and_leave(self):
        run = await self._start(self._request, ASYNC)
        await self._until_the_model_thinks()
        return run

    async def _until_the_model_thinks(self):
        await _for_a_while(_model_is_asked[self.order])
        await asyncio.sleep(self._dice.random() * 0.15)

    async def _say(self, run, words, headers=ASYNC):
        body = {"messages": [user(words)], "on_busy": "queue"}
        await self._api.post(self._dice, at(run, "/messages"), body, words, headers)

    async def _object(self, run):
        await self._say(run, OBJECTION)
        self.objected_at = time.time()
        _model_may_call[self.order].set()

    async def _stop(self, who, path, body):
        answer = await who.post(self._dice, path, body, f"stop {self.order}")
        self.stopped_at = time.time()
        _model_may_call[self.order].set()
        return answer

    async def _cancel_between(self, path, first, again):
        async def conversations():
            return (await self._api.read("/conversations"))["items"]

        streaming = asyncio.create_task(self._api.stream(self._dice, path, first))
        await self._until_the_model_thinks()
        await wait_until(conversations)
        [found], who = await conversations(), self._dice.choice([self._api, self._staff])
        run = await self._stop(who, f"/conversations/{found['id']}/cancel", {})
        await streaming
        await self._api.stream(self._dice, path, again)
        self.seen["asked again after a cancel"] += run["status"] == "cancelled"


WAYS = [name for name in vars(Customer) if not name.startswith("_")]


def conversations_of(customers):
    """One who reloads has two."""
    return customers + len(range(WAYS.index("reload"), customers, len(WAYS)))
