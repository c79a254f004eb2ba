"""MCP toolsets: the listed tools of one server. Each is a write, whatever the server's hints say."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import httpx2
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from ninefold.domain.connection import Connection
from ninefold.domain.jsontext import Json, as_object, parse, quote_numbers
from ninefold.errors import SetupError
from ninefold.outbound import certificate_fault
from ninefold.telemetry.traces import trace_headers
from ninefold.tools.authoring import Context, TransientError
from ninefold.tools.definition import Options, Tool
from ninefold.tools.executor import RemoteError, TurnedAway
from ninefold.tools.mcp.results import read_result
from ninefold.tools.mcp.sessions import CONNECT_SECONDS, Sessions
from ninefold.tools.mcp.transports import NUMBER_MARK, ErrorStatus, Transport, over_http, over_stdio
from ninefold.tools.remote.endpoints import Endpoint
from ninefold.tools.remote.exchange import fits_a_header
from ninefold.tools.remote.identity import Identity, ReadSecret, bound_value, take_bound
from ninefold.tools.remote.notices import hint_notices
from ninefold.tools.remote.retry_after import obeying_retry_after
from ninefold.tools.remote.schemas import Translation, Unsupported
from ninefold.tools.remote.statuses import from_status, is_retryable, redacted_start
from ninefold.tools.schemas import remote_validator
from ninefold.tools.toolsets import ToolsetConfig


@asynccontextmanager
async def open_mcp(
    toolset: str, config: ToolsetConfig, folder: Path, read_secret: ReadSecret
) -> AsyncIterator[list[Tool]]:
    identity = Identity(toolset, config, str(config.mcp).strip(), read_secret)
    async with identity.opened(), aclosing(Sessions()) as sessions:
        server = _Server(toolset, config, folder, identity, sessions)
        offered = await server.list_tools()
        for name in (name for name in config.operations if name not in offered):
            raise SetupError(
                f"toolsets.{toolset}.operations: the server has no {name}, only {', '.join(offered)}"
            )
        tools = [server.tool(offered[name]) for name in dict.fromkeys(config.operations)]
        identity.require_all_used(has_headers=isinstance(config.mcp, str))
        yield tools


@dataclass
class _Server:
    toolset: str
    config: ToolsetConfig
    folder: Path
    identity: Identity
    sessions: Sessions

    @property
    def _bound_headers(self) -> dict[str, str]:
        return self.identity.extra_headers if isinstance(self.config.mcp, str) else {}

    def _transport(self, endpoint: Endpoint, bound: dict[str, str]) -> Transport:
        if isinstance(self.config.mcp, list):
            return over_stdio(self.config.mcp, endpoint.headers, self.folder)
        return over_http(str(endpoint.url), bound | endpoint.headers, endpoint.tokens)

    async def list_tools(self) -> dict[str, types.Tool]:
        endpoint = next(iter(self.identity.endpoints.values()))
        try:
            return await endpoint.authorize(lambda _: self._list(endpoint))
        except Exception as error:
            cause = _cause(error)
            said = redacted_start(f"{type(cause).__name__}: {cause}", 2000)
            raise SetupError(f"toolsets.{self.toolset}.mcp: cannot list the server's tools: {said}") from None

    async def _list(self, endpoint: Endpoint) -> dict[str, types.Tool]:
        session = self.sessions.get("listing", self._transport(endpoint, {}))
        try:
            async with session.use() as client:
                if isinstance(client, Exception):
                    raise client
                async with asyncio.timeout(CONNECT_SECONDS):
                    return await _all_tools(client)
        finally:
            session.retire()

    def tool(self, offered: types.Tool) -> Tool:
        translation = Translation(offered.input_schema)
        try:
            schema = translation.of(offered.input_schema)
            bound = take_bound(schema, self.identity)
            if schema.keys().isdisjoint(("anyOf", "oneOf")):
                schema = {"properties": {}} | schema | {"additionalProperties": False}
            schema = translation.whole({"type": "object"} | schema)
        except (Unsupported, LookupError, TypeError, AttributeError) as error:
            raise SetupError(
                f"toolsets.{self.toolset}.operations: {offered.name} cannot be a tool: {error}"
            ) from None

        async def invoke(context: Context, values: Json) -> Any:
            ours = {name: bound_value(source, context, own) for name, (source, own) in bound.items()}
            endpoint = self.identity.endpoint(context)
            return await endpoint.authorize(
                lambda _: self._call(endpoint, context, offered.name, values | ours)
            )

        def check_connection(connection: Connection) -> None:
            self.identity.connected.check(connection)

        return Tool(
            name=offered.name,
            description=offered.description or "",
            parameters=schema,
            options=Options(),
            toolset=self.toolset,
            validate=remote_validator(schema),
            invoke=obeying_retry_after(invoke),
            is_remote=True,
            tenants=self.identity.tenants,
            check_connection=check_connection if self.config.per_tenant else None,
            scope_gap=self.identity.scope_gap(
                [*(each for each, _ in bound.values()), *self._bound_headers.values()]
            ),
            notices=tuple(hint_notices(self.toolset, offered.name, translation.dropped)),
        )

    async def _call(
        self, endpoint: Endpoint, context: Context, name: str, arguments: Json, *, again: bool = False
    ) -> Any:
        headers = {name: str(bound_value(source, context)) for name, source in self._bound_headers.items()}
        if not all(map(fits_a_header, headers.values())):
            raise PermissionError("a bound value cannot be sent in a header")
        is_shared = self.config.shared and context.tenant not in self.config.tenants
        key = (None if is_shared else context.tenant, *headers.values())
        session = self.sessions.get(
            key, self._transport(endpoint, headers), (context.connection, endpoint.tokens)
        )
        meta = cast(
            "types.RequestParamsMeta", {"ninefold/idempotency_key": context.idempotency_key} | trace_headers()
        )
        async with session.use() as client:
            if isinstance(client, Exception):
                if not isinstance(cause := _cause(client), ErrorStatus):
                    raise TransientError(
                        f"cannot connect: {certificate_fault(cause) or type(cause).__name__}"
                    )
                if is_retryable(cause.status):
                    raise TurnedAway(f"cannot connect: {cause}", cause.wait)
                return replace(from_status(cause.status, cause.text), ran="failed")  # No call was sent.
            try:
                return read_result(
                    await client.call_tool(name, quote_numbers(arguments, NUMBER_MARK), meta=meta)
                )
            except ConnectionClosedError as error:
                cause = _cause(error)
            except MCPError as error:
                if error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                    raise RemoteError(redacted_start(error.message, 2000)) from None
                if error.code == types.CONNECTION_CLOSED:
                    raise ConnectionError(redacted_start(error.message, 200)) from None
                raise
        if not _met_the_first_request(cause):
            session.retire()
            raise ConnectionError(type(cause).__name__)
        if isinstance(cause, ErrorStatus) and not cause.session_lost:
            if cause.own_error is not None:
                raise RemoteError(redacted_start(cause.own_error, 2000))
            return from_status(cause.status, cause.text, cause.wait)
        session.retire()
        # The server had lost the session and did not run the call, so it is sent once more in a new one.
        if isinstance(cause, ErrorStatus) and not again:
            return await self._call(endpoint, context, name, arguments, again=True)
        raise TransientError(certificate_fault(cause) or type(cause).__name__)


def _met_the_first_request(cause: BaseException) -> bool:
    """Was the call itself turned away? If a later request of the same call was, the tool had begun.

    The SDK sends later ones to resume an answer that broke off, and to go on with a call in several rounds.
    """
    if not isinstance(cause, ErrorStatus | httpx2.ConnectError | httpx2.ProxyError):
        return False
    if cause.request.method != "POST":
        return False
    params = as_object(as_object(parse(cause.request.content)).get("params"))
    return params.keys().isdisjoint(("requestState", "inputResponses"))


async def _all_tools(client: Client) -> dict[str, types.Tool]:
    pages = [await client.list_tools()]
    while pages[-1].next_cursor:
        pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
    return {tool.name: tool for page in pages for tool in page.tools}


def _cause(error: BaseException) -> BaseException:
    """The fault itself, out of the SDK's task groups and wrappers."""
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return _cause(error.__cause__) if isinstance(error, MCPError) and error.__cause__ else error
