"""JSON in and out: the limits on a body, and an encoding that survives any text."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from ninefold.api.access import admit, service_of
from ninefold.api.limits import hold
from ninefold.domain.jsontext import TooDeep, TooMany, dump, parse
from ninefold.errors import RequestError
from ninefold.service.answers import as_json
from ninefold.shares import Holder

_COUNTED_BY = 4096  # bytes of a body; less than that is not worth counting


class JsonResponse(JSONResponse):
    def render(self, content: Any) -> bytes:
        return dump(as_json(content)).encode()


def _too_large(limit: int) -> RequestError:
    size = f"{limit / 2**20:.3g} MiB ({limit:,} bytes)"
    return RequestError("body_too_large", f"The body is over the limit of {size}.")


class _JsonRequest(Request):
    async def load(self, holder: Holder) -> None:
        limits = service_of(self).limits
        if int(self.headers.get("content-length", 0)) > limits.body_bytes:
            raise _too_large(limits.body_bytes)
        body, held = bytearray(), 0
        try:
            async with asyncio.timeout(limits.body_seconds):
                async for chunk in self.stream():
                    body += chunk
                    if len(body) > limits.body_bytes:
                        raise _too_large(limits.body_bytes)
                    if (more := len(body) - held) >= _COUNTED_BY:
                        hold(self, limits.bodies, holder, more)
                        held += more
            self._body = bytes(body)
            self._json = parse(self._body, limits.body_values) if body else None
        except TimeoutError:
            detail = f"The body did not arrive within {limits.body_seconds:g} s."
            raise RequestError("body_timeout", detail) from None
        except TooMany:
            detail = f"The body is over the limit of {limits.body_values:,} JSON values."
            raise RequestError("invalid_request", detail) from None
        except TooDeep as error:
            raise RequestError("body_too_deep", f"The body's {error}.") from None
        except (ValueError, ClientDisconnect) as error:
            raise RequestError("invalid_json", f"The body is not valid JSON: {error}.") from None


class _JsonRoute(APIRoute):
    """Reads every body as JSON, whatever its Content-Type: `curl -d` alone claims to send a form.

    That opens no door to cross-site forms, since credentials never travel in cookies.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if self.body_field is None:
            return handle

        async def handle_json(request: Request) -> Response:
            headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            loaded = _JsonRequest(request.scope, request.receive)
            await loaded.load(await admit(loaded, self))
            return await handle(loaded)

        return handle_json


def new_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=_JsonRoute, default_response_class=JsonResponse)
