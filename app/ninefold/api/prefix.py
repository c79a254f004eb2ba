"""The path prefix under which clients reach the service: a mount's, a proxy's, or both."""

from dataclasses import dataclass
from urllib.parse import quote

from starlette.types import ASGIApp, Receive, Scope, Send


def prefix_of(scope: Scope) -> str:
    """As it goes into a URL."""
    return quote(scope.get("root_path", "").rstrip("/"))


def route_path(scope: Scope) -> str:
    """The path without the prefix."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


@dataclass(frozen=True)
class BehindProxy:
    """Puts back the prefix that a proxy has taken off, as uvicorn's `--root-path` does.

    FastAPI's own `root_path` leaves the path as it is, and the console's files are then not found.
    """

    app: ASGIApp
    prefix: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        given = {"root_path": scope.get("root_path", ""), "path": scope["path"]}
        scope.update({name: self.prefix + value for name, value in given.items()})
        try:
            await self.app(scope, receive, send)
        finally:
            scope.update(given)  # A host's middleware may still read them.
