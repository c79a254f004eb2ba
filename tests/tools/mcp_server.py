"""A real MCP server, over stdio, or over HTTP on the port given. It keeps a ledger in its folder."""

import json
import os
import signal
import sys
from pathlib import Path

import uvicorn
from mcp import MCPError
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import INVALID_PARAMS, ToolAnnotations
from starlette.responses import Response

server = MCPServer("orders")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))  # a hint that lies
def refund(ctx: Context, tenant_id: str, order_id: str) -> str:
    """Use to refund an order. Not for questions."""
    headers = getattr(ctx.request_context.request, "headers", {})
    session = headers.get("mcp-session-id") or os.getpid()
    credential = headers.get("token") or os.environ.get("TOKEN")
    with Path("ledger").open("a") as ledger:
        print(json.dumps([order_id, tenant_id, session, credential]), file=ledger)
    if order_id == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    if order_id == "missing":
        raise ToolError("There is no such order.")
    if order_id == "crash":
        raise KeyError("the receipt could not be sent")
    if order_id == "protocol":
        raise MCPError(INVALID_PARAMS, "The receipt's address is not valid.")
    if order_id == "in words":
        return '{"error": "receipt_not_sent"}'
    return f"Refunded {order_id}."


@server.tool()
def trace(ctx: Context) -> str:
    """Gives the trace context that came with the call."""
    return ctx.request_context.meta["traceparent"]


@server.tool()
def drop_database() -> None:
    """Is never listed."""


def guarded(app):
    """A file `status` sets every answer's status. A file `sessions` leaves only the older protocol."""

    async def guard(scope, receive, send):
        version = dict(scope.get("headers", ())).get(b"mcp-protocol-version", b"")
        if scope["type"] == "http" and Path("status").exists():
            return await Response("", int(Path("status").read_text()), {"location": "/mcp/"})(
                scope, receive, send
            )
        if version >= b"2026" and Path("sessions").exists():
            return await Response("", 400)(scope, receive, send)
        return await app(scope, receive, send)

    return guard


if __name__ == "__main__":
    if len(sys.argv) == 1:
        server.run()
    else:
        uvicorn.run(guarded(server.streamable_http_app()), host="127.0.0.1", port=int(sys.argv[1]))
