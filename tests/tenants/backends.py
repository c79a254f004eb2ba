"""A tenant's own backend. It serves an API, an MCP server and OAuth tokens, and records what it is sent."""

import json

from tests.support.loopback import Loopback, Raw
from tests.tools import bare_mcp
from tests.tools.described import describe

ENCRYPTION_KEY = "an-encryption-key-of-at-least-32-characters"
ENCRYPTED = {"encryption_keys": [ENCRYPTION_KEY], "log_content": True}


class Backend(Loopback):
    """`reply(request)` gives its answer to a call. Over MCP, a 200's body becomes the result's text."""

    def __init__(self):
        super().__init__(self._answer)
        self.seen, self.called, self.tokens = [], [], 0
        self.reply = lambda request: Raw(200, {"status": "paid"})

    @property
    def credentials(self):
        return [each.get("authorization") for each in self.called]

    def _answer(self, request):
        self.seen.append(f"{request.path} {request.headers} {request.body}")
        if request.path.endswith("/token"):
            self.tokens += 1
            return Raw(200, {"access_token": f"issued-token-{self.tokens}", "expires_in": 3600})
        is_mcp = request.path.startswith("/mcp")
        if is_mcp and b"tools/call" not in request.body:
            return bare_mcp.over_http(request)
        self.called.append(request.headers)
        if (answer := self.reply(request)) and is_mcp and answer.status == 200:
            text = answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
            result = {"content": [{"type": "text", "text": text}]}
            return Raw(200, {"jsonrpc": "2.0", "id": json.loads(request.body)["id"], "result": result})
        return answer


def openapi_toolset(folder, *parameters, **more):
    amount = {"name": "amount", "in": "query", "schema": {"type": "number"}}
    pay = {"operationId": "pay", "parameters": [amount, *parameters]}
    described = describe(folder, {"/things": {"get": {"operationId": "look"}, "post": pay}}, **more)
    return {
        "openapi": "api.json",
        "operations": described["operations"],
        "per_tenant": True,
        "tools": described["tools"],
    }


def connect(client, tenant="acme", toolset="api", **connection):
    return client.admin.put(f"/tenants/{tenant}/connections/{toolset}", json=connection)


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}
