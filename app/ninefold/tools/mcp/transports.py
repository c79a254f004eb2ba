"""How an MCP server is reached, over HTTP or stdio. It keeps the faults and the digits that the SDK loses."""

import contextlib
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectSendStream
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from ninefold.domain.jsontext import as_object, parse, unquote_numbers
from ninefold.outbound import proxy_for, proxy_variables, without_query
from ninefold.tools.remote.media import text_or_note
from ninefold.tools.remote.oauth import AccessTokens
from ninefold.tools.remote.statuses import asked_wait

_SAID_BY_GATEWAYS = (401, 403, 407, 408, 429, 499)  # these keep their meaning, whatever their body is
# The SDK cannot write a number with more digits than a float. Such a number passes through it as a string
# between two of these marks, and each transport takes the quotes off the text that it sends.
NUMBER_MARK = secrets.token_hex(16)

# Given what to call when the server goes away, opens the SDK's pair of streams.
Transport = Callable[[Callable[[], None]], AbstractAsyncContextManager[Any]]


class ErrorStatus(httpx2.RequestError):
    """An HTTP status, which the SDK would otherwise flatten into one error."""

    def __init__(self, response: httpx2.Response) -> None:
        request, status = response.request, response.status_code
        super().__init__(f"the server answered {status}", request=request)
        self.status, self.wait = status, asked_wait(response.headers)
        self.text = text_or_note(response.content, response.headers.get("content-type"))
        # The protocol says 404 for a session that is gone. Many servers say 400.
        self.session_lost = "mcp-session-id" in request.headers and (
            status == 404 or (status == 400 and "session" in self.text.lower())
        )
        self.own_error = _own_error(response) if status < 500 and status not in _SAID_BY_GATEWAYS else None


def _own_error(response: httpx2.Response) -> str | None:
    """The message of an error under the request's own id, which shows that the server has read it."""
    with contextlib.suppress(ValueError, KeyError):
        answer = as_object(parse(response.content))
        if answer["id"] == as_object(parse(response.request.content))["id"]:
            return str(as_object(answer["error"]).get("message"))
    return None


_certificates = cache(httpx2.create_ssl_context)  # Loading them for each session would stall every run.


class _Wire(httpx2.AsyncHTTPTransport):
    """Adds the address's query and the access token last, so that the libraries cannot log them."""

    def __init__(self, url: str, tokens: AccessTokens | None) -> None:
        # A kept connection may be dead, and a write sent into it would be in doubt.
        limits = httpx2.Limits(max_keepalive_connections=0)
        super().__init__(verify=_certificates(), proxy=proxy_for(url), limits=limits)
        self._url, self._tokens = url, tokens

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent = httpx2.Request(
            request.method,
            self._url,
            headers=request.headers,
            stream=request.stream,
            extensions=request.extensions,
        )
        if self._tokens:
            sent.headers["authorization"] = f"Bearer {self._tokens.current}"
        return await super().handle_async_request(sent)


class _HttpClient(httpx2.AsyncClient):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, event_hooks={"response": [self._raise_refusal]})

    async def _raise_refusal(self, response: httpx2.Response) -> None:
        request, status = response.request, response.status_code
        if response.is_success or request.method != "POST":
            return
        await response.aread()
        refused, is_call = ErrorStatus(response), b'"tools/call"' in request.content
        if is_call and refused.session_lost and refused.own_error is not None:
            # A tool may have paid, and then failed with words such as "no such checkout session".
            refused.session_lost = await self._has_lost_session(request)
        is_protocol_error = status == 400 and '"jsonrpc"' in response.text
        is_turned_away = status in (401, 403, 407, 429) or (status >= 500 and refused.wait)
        if refused.session_lost or (is_call and not is_protocol_error) or is_turned_away:
            raise refused

    async def _has_lost_session(self, request: httpx2.Request) -> bool:
        names = ("accept", "mcp-session-id", "mcp-protocol-version")
        headers = {name: request.headers[name] for name in names if name in request.headers}
        ping = {"jsonrpc": "2.0", "id": "ninefold-ping", "method": "ping"}
        try:
            await self.post(request.url, headers=headers, json=ping)
        except httpx2.HTTPError as error:
            return isinstance(error, ErrorStatus) and error.session_lost
        return False

    def build_request(self, *arguments: Any, **options: Any) -> httpx2.Request:
        request = super().build_request(*arguments, **options)
        if NUMBER_MARK.encode() not in request.content:
            return request
        exact = unquote_numbers(request.content.decode(), NUMBER_MARK)
        options.update(json=None, content=exact)
        return super().build_request(*arguments, **options)


@dataclass(frozen=True)
class _Line:
    """Stands in for a message on its way to a process, of which the SDK asks only the text."""

    message: Any

    def model_dump_json(self, **options: Any) -> str:
        return unquote_numbers(self.message.model_dump_json(**options), NUMBER_MARK)


@dataclass(frozen=True)
class _Lines(ObjectSendStream[Any]):
    stream: Any

    async def send(self, item: Any) -> None:
        await self.stream.send(replace(item, message=_Line(item.message)))

    async def aclose(self) -> None:
        await self.stream.aclose()


def over_http(url: str, headers: dict[str, str], tokens: AccessTokens | None) -> Transport:
    @asynccontextmanager
    async def transport(_: Callable[[], None]) -> AsyncIterator[Any]:
        async with (
            _HttpClient(
                headers=headers, timeout=None, max_redirects=0, trust_env=False, transport=_Wire(url, tokens)
            ) as client,
            streamable_http_client(
                without_query(url), http_client=client, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    return transport


def over_stdio(command: list[str], environment: dict[str, str], folder: Path) -> Transport:
    own = set(map(str.lower, environment))
    environment = {
        name: each for name, each in proxy_variables().items() if name.lower() not in own
    } | environment
    server = StdioServerParameters(command=command[0], args=command[1:], env=environment, cwd=folder)

    @asynccontextmanager
    async def transport(on_end: Callable[[], None]) -> AsyncIterator[Any]:
        # The SDK cannot tell a process that died before a call from one that died during it. This can.
        send, receive = anyio.create_memory_object_stream[Any]()

        async def watch(messages: Any) -> None:
            async with send:
                async for message in messages:
                    await send.send(message)
                on_end()

        async with stdio_client(server) as (read, write), anyio.create_task_group() as tasks, receive:
            tasks.start_soon(watch, read)
            yield receive, _Lines(write)
            tasks.cancel_scope.cancel()

    return transport
