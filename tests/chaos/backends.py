"""The model and the webhook's receiver of a storm.

Those of `tests.support` take a thread for each connection and keep every request, which is too costly here.
"""

import json
import traceback
from collections import Counter

from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from tests.chaos import channels, customers, desk, money, orders, pending, summaries, tenants
from tests.support.judge import judge_mistral
from tests.support.model import finishing
from tests.support.receiver import secret

HOOK_SECRET = secret("storm")

_SCRIPTS = {
    "acme": orders.reply_to,
    "globex": money.reply_to,
    "initech": desk.reply_to,
    "hooli": desk.reply_to,
    channels.TENANT: channels.reply_to,
    "stark": pending.reply_to,
    "umbrella": customers.reply_to,
}


class Backends:
    def __init__(self):
        self.refused, self.instructions = [], tenants.Instructions()
        self.events, self.deliveries = {}, Counter()  # Both are by the `webhook-id`.
        self._runner = web.ServerRunner(web.Server(self._answer, access_log=None), shutdown_timeout=1)
        self._webhook = Webhook(HOOK_SECRET)

    async def __aenter__(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=512).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _answer(self, request):
        try:
            body = await request.read()
        except ConnectionError:  # The sender was killed half way.
            return web.Response(status=400)
        if request.path == "/v1/models":
            return web.json_response({"object": "list", "data": []})
        if request.path == "/hooks":
            return web.Response(status=self._receive(body, request.headers))
        return await self._complete(request.path, body)

    async def _complete(self, path, body):
        try:
            assert path == "/v1/chat/completions"
            judge_mistral(request := json.loads(body))
            reply = await self._reply_to(request)
        except Exception:
            self.refused.append(f"{traceback.format_exc(limit=-1)}{body.decode()}")
            reply = None
        if not reply:
            return web.json_response({"object": "error", "message": "Refused"}, status=400)
        return web.json_response(finishing(reply, "tool_calls" if reply["tool_calls"] else "stop").body)

    def _reply_to(self, request):
        if summaries.is_asked_for(request):
            return summaries.reply_to(request)
        self.instructions.note(request["messages"])
        tenant = request["messages"][0]["content"].split()[1]
        return _SCRIPTS[tenant](request)

    def _receive(self, body, headers):
        """It refuses some events the first time that they come."""
        event_id = headers["webhook-id"]
        self.deliveries[event_id] += 1
        try:
            event = self._webhook.verify(body, dict(headers))
        except WebhookVerificationError:
            return 401
        if event_id.endswith("0") and self.deliveries[event_id] == 1:
            return 503
        self.events[event_id] = event["data"]["conversation_id"], event["type"]
        return 200
