"""Tools behind an HTTP API or an MCP server. They become ordinary tools, and go through the one executor."""
