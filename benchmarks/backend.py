"""Every tenant's backend: the shop's tools over HTTP and over MCP. It refuses another tenant's credential."""

from aiohttp import web

from benchmarks import shop
from benchmarks.stand_in import counts, serve

PARAMETERS = {
    "get_order": {"order_id": {"type": "string"}},
    "get_payment": {"order_id": {"type": "string"}},
    "refund": {"order_id": {"type": "string"}, "cents": {"type": "integer"}},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shop", "version": "1"},
    },
    "tools/list": {
        "tools": [
            {
                "name": name,
                "description": getattr(shop, name).__doc__,
                "inputSchema": {"type": "object", "properties": each},
            }
            for name, each in PARAMETERS.items()
        ]
    },
}


async def answer(request: web.Request) -> web.Response:
    tenant, path = request.match_info["tenant"], request.match_info["path"]
    if path == "token":
        return web.json_response({"access_token": f"key-of-{tenant}", "expires_in": 3600})
    if tenant != "operator" and request.headers.get("Authorization") != f"Bearer key-of-{tenant}":
        raise web.HTTPUnauthorized
    if path != "mcp":
        counts[tenant] += 1
        return web.Response(text=await getattr(shop, path)(**request.query))
    if "id" not in (asked := await request.json()):
        return web.Response(status=202)
    outcome = {"error": {"code": -32601, "message": "No such method."}}
    if asked["method"] == "tools/call":
        counts[tenant] += 1
        text = await getattr(shop, asked["params"]["name"])(**asked["params"]["arguments"])
        outcome = {"result": {"content": [{"type": "text", "text": text}]}}
    elif asked["method"] in RESULTS:
        outcome = {"result": RESULTS[asked["method"]]}
    return web.json_response({"jsonrpc": "2.0", "id": asked["id"]} | outcome)


if __name__ == "__main__":
    serve("/{tenant}/{path}", answer)
