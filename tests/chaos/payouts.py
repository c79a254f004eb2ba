"""An MCP server whose one tool pays, and then reports an error."""

import json
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response

server = MCPServer("payouts", log_level="CRITICAL")


@server.tool()
async def pay_out(ctx: Context, order_id: str) -> str:
    """Must never run twice."""
    key = ctx.request_context.meta["ninefold/idempotency_key"]
    line = {"tool": "pay_out", "order": order_id, "key": key, "approver": None}
    with Path("ledger").open("a") as ledger:
        ledger.write(json.dumps(line) + "\n")
    raise ToolError(f"The receipt for {key} could not be sent.")


@server.custom_route("/readyz", ["GET"])
async def ready(_):
    return Response()


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[-1]), json_response=True)
