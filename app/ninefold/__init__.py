"""The public Python API: what a tool's author needs, and the service as an object.

`ninefold.testing` is public too. Every other module is the service's own.
"""

from typing import TYPE_CHECKING

from ninefold.tools.authoring import (
    AbortRun,
    Context,
    Handoff,
    History,
    PastCall,
    ToolError,
    TransientError,
    lifespan,
    reply_rule,
    rule,
    tool,
)

__all__ = [
    "AbortRun",
    "Context",
    "Handoff",
    "History",
    "Ninefold",
    "PastCall",
    "ToolError",
    "TransientError",
    "lifespan",
    "reply_rule",
    "rule",
    "tool",
]

if TYPE_CHECKING:
    from ninefold.app import Ninefold
else:

    def __getattr__(name: str) -> object:
        """The server takes a second to import, and tools and command-line clients do not need it."""
        if name != "Ninefold":
            raise AttributeError(f"module 'ninefold' has no attribute {name!r}")
        from ninefold.app import Ninefold

        return Ninefold
