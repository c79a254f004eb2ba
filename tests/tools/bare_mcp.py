"""An MCP server without an SDK, whose one tool answers with the very text that it was sent."""

import json
import sys
from types import SimpleNamespace

PAY = {"name": "pay", "inputSchema": {"type": "object", "properties": {"amount": {"type": "number"}}}}


def answer(text):
    request = json.loads(text)
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "bare", "version": "1"},
        },
        "tools/list": {"tools": [PAY]},
        "tools/call": {"content": [{"type": "text", "text": text}]},
    }
    if "id" not in request:
        return None
    known = request["method"] in results
    outcome = (
        {"result": results[request["method"]]} if known else {"error": {"code": -32601, "message": "No."}}
    )
    return {"jsonrpc": "2.0", "id": request["id"]} | outcome


def over_http(request):
    body = answer(request.body.decode()) if request.command == "POST" else None
    return SimpleNamespace(status=200 if body else 202, body=body or "", headers={})


if __name__ == "__main__":
    for reply in filter(None, map(answer, sys.stdin)):
        print(json.dumps(reply), flush=True)
