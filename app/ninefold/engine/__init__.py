"""Carries runs out: leases, model calls, guards and tool calls. Knows nothing of callers or of HTTP."""
