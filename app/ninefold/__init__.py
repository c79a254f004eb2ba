"""What the author of a tool needs. Everything else in this package is the service, and is private."""

from ninefold.tools.authoring import AbortRun, Context, ToolError, TransientError, tool

__all__ = ["AbortRun", "Context", "ToolError", "TransientError", "tool"]
