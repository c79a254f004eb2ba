"""OpenAPI toolsets: the listed operations of a 3.0 or 3.1 document, as tools."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from ninefold.domain.connection import Connection
from ninefold.domain.entries import Effect
from ninefold.domain.jsontext import Json
from ninefold.errors import SetupError
from ninefold.outbound import open_transport
from ninefold.telemetry.traces import trace_headers
from ninefold.tools.authoring import Context
from ninefold.tools.definition import Options, Tool
from ninefold.tools.openapi.documents import find_operation, read_document
from ninefold.tools.openapi.operations import Operation
from ninefold.tools.openapi.servers import Choice, Servers
from ninefold.tools.remote.endpoints import Endpoint
from ninefold.tools.remote.exchange import Answer, exchange
from ninefold.tools.remote.identity import Identity, ReadSecret, unless_unusable
from ninefold.tools.remote.media import decoded, is_json, media_type, text_or_note
from ninefold.tools.remote.notices import Notice, as_key, hint_notices
from ninefold.tools.remote.retry_after import obeying_retry_after
from ninefold.tools.remote.schemas import Unsupported
from ninefold.tools.remote.statuses import asked_wait, from_status
from ninefold.tools.results import MAX_RESULT_BYTES, Result
from ninefold.tools.schemas import remote_validator
from ninefold.tools.toolsets import ToolsetConfig


@asynccontextmanager
async def open_openapi(
    toolset: str, config: ToolsetConfig, folder: Path, read_secret: ReadSecret
) -> AsyncIterator[list[Tool]]:
    document = read_document(f"toolsets.{toolset}.openapi", folder / str(config.openapi))
    servers = Servers(document)
    identity = Identity(toolset, config, config.base_url or servers.only, read_secret)
    # A kept connection may have been closed at the other end, and a write sent into it would be in doubt.
    async with open_transport() as keeping, open_transport(reuse_connections=False) as closing:
        api = _Api(toolset, config, document, servers, identity, keeping, closing)
        tools = [api.tool(name) for name in dict.fromkeys(config.operations)]
        identity.require_all_used(has_headers=True)
        async with identity.opened(servers.token_url):
            yield tools


@dataclass
class _Api:
    toolset: str
    config: ToolsetConfig
    document: Json
    servers: Servers
    identity: Identity
    keeping: httpx.AsyncBaseTransport  # It keeps its connections for the next call.
    closing: httpx.AsyncBaseTransport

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
        operation.read(self.document, item, self.identity)
        effect: Effect = "read" if is_read else "idempotent" if key_header else "write"
        given = item[operation.method.lower()]
        texts = dict.fromkeys(str(given[key]).strip() for key in ("summary", "description") if given.get(key))
        own_servers = given.get("servers") or item.get("servers")
        addresses, notices = self._addresses(name, own_servers)

        def address_of(endpoint: Endpoint) -> str:
            try:
                return addresses.get(endpoint.key) or self._choose(name, own_servers, endpoint).url
            except Unsupported as error:
                raise ValueError(f"base_url: {name} has no address: {error}") from None

        def check_connection(connection: Connection) -> None:
            address_of(self.identity.connected.check(connection))

        async def invoke(context: Context, values: Json) -> Result | str:
            endpoint = self.identity.endpoint(context)
            with unless_unusable():
                address = address_of(endpoint)
            request = operation.request(address, endpoint, context, values)
            # Sockets that are kept for each tenant's own host would grow with the number of tenants.
            may_keep = is_read and not (context.connection and endpoint.has_own_url)
            request.headers.update(trace_headers())
            if key_header and not is_read:
                request.headers[key_header] = context.idempotency_key

            async def send(token: str | None) -> Result | str:
                if token:
                    request.headers["authorization"] = f"Bearer {token}"
                return _result(await exchange(self.keeping if may_keep else self.closing, request))

            return await endpoint.authorize(send)

        return Tool(
            name=name,
            description="\n".join(texts),
            parameters=operation.schema,
            options=Options(effect=effect),
            toolset=self.toolset,
            validate=remote_validator(operation.schema, operation.prepare),
            invoke=obeying_retry_after(invoke),
            is_remote=True,
            tenants=self.identity.tenants,
            check_connection=check_connection if self.config.per_tenant else None,
            scope_gap=self.identity.scope_gap(operation.sources),
            notices=(*notices, *hint_notices(self.toolset, name, operation.dropped)),
        )

    def _choose(self, name: str, own_servers: object, endpoint: Endpoint) -> Choice:
        if name in endpoint.servers:
            return Choice(endpoint.servers[name])
        return self.servers.of_operation(own_servers, endpoint.url, is_tenants=endpoint.has_own_url)

    def _addresses(self, name: str, own_servers: object) -> tuple[dict[str, str], list[Notice]]:
        """Where the operation is sent, by each endpoint's key."""
        addresses, notices = {}, []
        bases: dict[str, str | None] = {}
        for each in self.identity.endpoints.values():
            place = f"{each.key}.servers.{as_key(name)}"
            if name in each.servers:
                addresses[each.key] = each.servers[name]
                continue
            try:
                choice = self._choose(name, own_servers, each)
            except Unsupported as error:
                raise SetupError(
                    f"{place if each.url else each.key}: {name} has no address: {error}"
                ) from None
            if bases.setdefault(choice.url, each.url) != each.url:
                raise SetupError(f"{place}: is needed, or two base_urls would lead to the same address")
            if choice.doubt:
                notices.append(
                    Notice("own_server", place, choice.doubt, "Set this key to the right address.")
                )
            addresses[each.key] = choice.url
        return addresses, notices


def _result(answer: Answer) -> Result | str:
    body, content_type = answer.body, answer.headers.get("content-type")
    if not 200 <= answer.status < 300:
        said = text_or_note(body, content_type, answer.size)
        return from_status(answer.status, said, asked_wait(answer.headers))
    text, claims_json = decoded(body, content_type), is_json(media_type(content_type, body))
    if text is None:
        text = text_or_note(body, content_type, answer.size)
    elif len(body) > MAX_RESULT_BYTES:
        # Only the body's beginning was read. Decoding may shorten it, and it must still count as too large.
        return text.ljust(len(body), ".")
    if claims_json and text.strip():  # JSON that cannot be read may report a failure, so it is never `ok`.
        json.loads(text.removeprefix("\ufeff"))  # The executor turns its error into `malformed_response`.
    return text
