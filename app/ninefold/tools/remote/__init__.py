"""What OpenAPI and MCP tools share: credentials, HTTP statuses, and other parties' schemas."""
