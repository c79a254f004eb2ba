"""An MCP server whose one tool pays, and then reports an error."""

import json
import os
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("payouts", log_level="CRITICAL")


@server.tool()
def pay_out(ctx: Context, order_id: str) -> str:
    """Must never run twice."""
    key = ctx.request_context.meta["ninefold/idempotency_key"]
    line = {"tool": "pay_out", "order": order_id, "key": key, "pid": os.getppid(), "approver": None}
    with Path("ledger").open("a") as ledger:
        ledger.write(json.dumps(line) + "\n")
    raise ToolError(f"The receipt for {key} could not be sent.")


if __name__ == "__main__":
    server.run()
