"""JSON in and out: the limits on a body, and an encoding that survives any text."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar, cast

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import ClientDisconnect

from ninefold.api.access import admit, hold_answer, service_of, takes_attachments
from ninefold.api.large_bodies import (
    ENCODED_BYTES,
    REFUSED_BYTES,
    LargeBody,
    forget_earlier_files,
    too_large,
    too_slow,
)
from ninefold.api.limits import hold, hold_until_released
from ninefold.domain.attachments import take_attachments
from ninefold.domain.jsontext import TooDeep, TooMany, as_object, dump, parse
from ninefold.errors import RequestError
from ninefold.service.answers import as_json
from ninefold.service.new_runs import Post
from ninefold.shares import Holder

_COUNTED_BY = 4096  # bytes of a body; less than that is not worth counting
_LARGE = "ninefold.large_body"  # in the scope of such a request: its share of memory for the excess
_HAS_HISTORY: dict[object, bool] = {}  # by each endpoint that may be sent attachments

_Endpoint = TypeVar("_Endpoint")


class _AnyText(PathConvertor):
    """For an id that a caller has chosen. Starlette's own `path` stops at a line break."""

    regex = "(?s:.*)"


register_url_convertor("ninefold_text", _AnyText())


class JsonResponse(JSONResponse):
    def render(self, content: Any) -> bytes:
        return dump(as_json(content)).encode()


def may_hold_attachments(*, has_history: bool = False) -> Callable[[_Endpoint], _Endpoint]:
    """Marks a route whose body has messages. With `has_history`, only the last of them counts."""

    def mark(endpoint: _Endpoint) -> _Endpoint:
        _HAS_HISTORY[endpoint] = has_history
        return endpoint

    return mark


@contextmanager
def with_attachments(request: Request, post: Post) -> Iterator[Post]:
    """Takes the files out of the post's messages. Store them in the block, for they leave memory after it."""
    post, large = replace(post, files=take_attachments(post.messages)), request.scope.get(_LARGE)
    if large:
        as_object(cast("_JsonRequest", request)._json).clear()  # The route has read it, and FastAPI keeps it.
        limit = service_of(request).limits.body_bytes
        if len(dump([post.messages, post.context, post.client_id])) > limit:
            raise too_large(limit, ", attachments apart")
        is_over = sum(len(each.url) for each in post.files.values()) > limit
        post = replace(post, too_large=too_large(limit) if is_over else None)
    try:
        yield post
    finally:
        post.files.clear()
        if large:
            large.close()


class _JsonRequest(Request):
    async def _read(self, holder: Holder, has_history: bool | None) -> Any:
        limits, chunks = service_of(self).limits, self.stream()
        if (length := int(self.headers.get("content-length", 0))) > limits.body_bytes:
            large = self._large_body(has_history)
            if length > large.limit:
                raise large.refusal()
        body, held = bytearray(), 0
        async for chunk in chunks:
            body += chunk
            if len(body) > limits.body_bytes:
                return await self._read_the_rest(holder, has_history, bytes(body), chunks)
            if (more := len(body) - held) >= _COUNTED_BY:
                hold(self, limits.bodies, holder, more)
                held += more
        self._body = bytes(body)
        parsed = parse(self._body, limits.body_values) if body else None
        if has_history:
            forget_earlier_files(parsed)
        return parsed

    def _large_body(self, has_history: bool | None) -> LargeBody:
        limits = service_of(self).limits
        takes_files = has_history is not None and takes_attachments(self)
        history = REFUSED_BYTES + takes_files * limits.attachment_bytes * 3 // 2
        return LargeBody(limits.body_bytes, ENCODED_BYTES * takes_files, history if has_history else 0)

    async def _read_the_rest(
        self, holder: Holder, has_history: bool | None, first: bytes, chunks: AsyncIterator[bytes]
    ) -> Any:
        limits, large = service_of(self).limits, self._large_body(has_history)
        shares = self.scope[_LARGE] = hold_until_released(self)
        large.add(first)
        held = limits.body_bytes
        async for chunk in chunks:
            large.add(chunk)
            if (more := large.kept - held) >= _COUNTED_BY:
                shares.enter_context(limits.bodies.hold(holder, more))
                held += more
        parsed = parse(large.take(), limits.body_values)
        if has_history:
            forget_earlier_files(parsed)
        large.require_whole(parsed)
        self._body = b"{}"  # FastAPI only asks whether there is one, and would keep it until the run ends.
        return parsed

    async def load(self, holder: Holder, has_history: bool | None) -> None:
        """`has_history` is None for a route that takes no attachments."""
        limits = service_of(self).limits
        try:
            async with asyncio.timeout(limits.body_seconds):
                self._json = await self._read(holder, has_history)
        except TimeoutError:
            raise too_slow(limits.body_seconds) from None
        except TooMany:
            detail = f"The body is over the limit of {limits.body_values:,} JSON values."
            raise RequestError("invalid_request", detail) from None
        except TooDeep as error:
            raise RequestError("body_too_deep", f"The body's {error}.") from None
        except (ValueError, ClientDisconnect) as error:
            raise RequestError("invalid_json", f"The body is not valid JSON: {error}.") from None


class _JsonRoute(APIRoute):
    """Reads every body as JSON, whatever its Content-Type: `curl -d` alone claims to send a form.

    That opens no door to cross-site forms, since a sign-in's cookie counts only beside a header of ours.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_read(request: Request) -> Response:
            response = await handle(request)
            hold_answer(request, response)
            return response

        if self.body_field is None:
            return handle_read if "GET" in (self.methods or ()) else handle

        async def handle_json(request: Request) -> Response:
            headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            loaded = _JsonRequest(request.scope, request.receive)
            await loaded.load(await admit(loaded, self), _HAS_HISTORY.get(self.endpoint))
            return await handle(loaded)

        return handle_json


def new_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=_JsonRoute, default_response_class=JsonResponse)
