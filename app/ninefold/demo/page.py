"""The sample shop's own site: a page with the widget, and the one route that it needs from a backend."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from ninefold.auth.callers import Gate


def shop_site(gate: Gate, key: str) -> APIRouter:
    """Every visitor is signed in as alice, of the tenant that has this key."""
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    async def page() -> FileResponse:
        return FileResponse(Path(__file__).with_name("shop.html"))

    @router.post("/token")
    async def token() -> dict[str, str]:
        return {"token": gate.mint(await gate.caller(key), "alice", {}, None, 900)[0]}

    return router
