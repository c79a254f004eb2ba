"""A receiver of webhooks, which checks each signature with the standard's own library."""

import base64
import json

from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.loopback import Loopback, Raw
from tests.support.ports import free_port


def secret(word):
    return "whsec_" + base64.b64encode(word.encode().ljust(32, b".")).decode()


def dead_webhook():
    """Options of `serve`, for a webhook at an address where nobody listens."""
    webhook = {"url": f"http://127.0.0.1:{free_port()}", "secret_env": "HOOK_SECRET"}
    return {"webhooks": {"dead": webhook}, "environment": {"HOOK_SECRET": secret("any")}}


class Receiver(Loopback):
    def __init__(self):
        super().__init__(self._answer)
        self.secret, self.requests, self.taken = secret("first"), [], {}
        self.answer = lambda request: Raw(200)

    @property
    def config(self):
        return {"url": f"{self.url}/hooks?token=hidden", "secret_env": "HOOK_SECRET"}

    def of_type(self, name):
        return [each["data"] for each in list(self.taken.values()) if each["type"] == name]

    def _answer(self, request):
        self.requests.append((request.headers, request.body))
        try:
            Webhook(self.secret).verify(request.body, dict(request.headers))
        except WebhookVerificationError:
            return Raw(401)
        if (answer := self.answer(request)) and answer.status < 300:
            self.taken[request.headers["webhook-id"]] = json.loads(request.body)
        return answer
