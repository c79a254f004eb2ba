"""OpenAPI toolsets: the listed operations of a 3.0 or 3.1 document, as tools."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import httpx

from ninefold.domain.jsontext import Json
from ninefold.errors import SetupError
from ninefold.outbound import NETWORK_FAULTS, open_transport
from ninefold.telemetry.traces import trace_headers
from ninefold.tools.authoring import Context, Effect, TransientError
from ninefold.tools.definition import Options, Tool
from ninefold.tools.remote.documents import find_operation, only_server, read_document
from ninefold.tools.remote.identity import Identity, ReadSecret
from ninefold.tools.remote.operations import Operation
from ninefold.tools.remote.schemas import Unsupported
from ninefold.tools.remote.statuses import from_status
from ninefold.tools.results import MAX_RESULT_BYTES, Result
from ninefold.tools.schemas import remote_validator
from ninefold.tools.toolsets import ToolsetConfig


@asynccontextmanager
async def open_openapi(
    toolset: str, config: ToolsetConfig, folder: Path, read_secret: ReadSecret
) -> AsyncIterator[list[Tool]]:
    document = read_document(f"toolsets.{toolset}.openapi", folder / str(config.openapi))
    identity = Identity(toolset, config, config.base_url or only_server(document), read_secret)
    # A kept connection may have been closed at the other end, and a write sent into it would be in doubt.
    async with open_transport() as for_reads, open_transport(reuse_connections=False) as for_writes:
        api = _Api(toolset, config, document, identity, for_reads, for_writes)
        tools = [api.tool(name) for name in dict.fromkeys(config.operations)]
        identity.require_all_used(has_headers=True)
        yield tools


@dataclass
class _Api:
    toolset: str
    config: ToolsetConfig
    document: Json
    identity: Identity
    for_reads: httpx.AsyncBaseTransport
    for_writes: httpx.AsyncBaseTransport

    def tool(self, name: str) -> Tool:
        try:
            return self._tool(name, *find_operation(self.document, name))
        except Unsupported as error:
            reason = str(error)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            reason = f"its description is not well formed ({type(error).__name__}: {error})"
        raise SetupError(f"toolsets.{self.toolset}.operations: {name} cannot be a tool: {reason}")

    def _tool(self, name: str, operation: Operation, item: Json) -> Tool:
        is_read, key_header = operation.method in ("GET", "HEAD"), self.config.idempotency_header
        ours = [key_header or "", *(each for own in self.identity.endpoints.values() for each in own.headers)]
        operation.read(self.document, item, self.identity, set(map(str.lower, ours)))
        effect: Effect = "read" if is_read else "idempotent" if key_header else "write"
        given = item[operation.method.lower()]
        texts = dict.fromkeys(str(given[key]).strip() for key in ("summary", "description") if given.get(key))

        async def invoke(context: Context, values: Json) -> Result | str:
            request = operation.request(self.identity.endpoint(context.tenant), context, values)
            request.headers.update(trace_headers())
            if key_header and not is_read:
                request.headers[key_header] = context.idempotency_key
            return await _send(self.for_reads if is_read else self.for_writes, request)

        return Tool(
            name=name,
            description="\n".join(texts),
            parameters=operation.schema,
            options=Options(effect=effect),
            toolset=self.toolset,
            validate=remote_validator(operation.schema, operation.prepare),
            invoke=invoke,
            is_remote=True,
            tenants=self.identity.tenants,
            scope_gap=self.identity.scope_gap(operation.sources),
        )


async def _send(transport: httpx.AsyncBaseTransport, request: httpx.Request) -> Result | str:
    body = bytearray()
    try:
        response = await transport.handle_async_request(request)
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_RESULT_BYTES:
                    break
        finally:
            await response.aclose()
    except NETWORK_FAULTS as error:
        # httpx's ConnectError also covers a connection that broke later. Only this cause means "never sent".
        never_sent = isinstance(error.__cause__, aiohttp.ClientConnectorError)
        raise (TransientError if never_sent else ConnectionError)(
            type(error.__cause__ or error).__name__
        ) from None
    text = body.decode(response.encoding or "utf-8", errors="replace")
    if not response.is_success:
        return from_status(response.status_code, text)
    if len(body) > MAX_RESULT_BYTES:
        return text.ljust(len(body))  # still too large, however it was encoded
    if text.strip() and "json" in response.headers.get("content-type", ""):
        json.loads(text.removeprefix("\ufeff"))
    return text
