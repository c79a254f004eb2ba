"""Where a tenant's calls go, and with which credentials: by the configuration, or by its connection."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import parse_qsl, urlsplit

import httpx

from ninefold.domain.connection import Connection
from ninefold.tools.remote.oauth import AccessTokens, Client
from ninefold.tools.toolsets import OAuth, OAuthOptions, ToolsetConfig

MOST_OAUTH_CLIENTS = 2000  # Each holds a token, and no socket.

TokenUrl = Callable[[str | None], str | None]  # from an API's address, if its description says
T = TypeVar("T")


@dataclass(repr=False)
class Endpoint:
    key: str  # its table in the configuration
    url: str | None
    servers: dict[str, str]
    headers: dict[str, str]
    oauth: OAuth | None
    has_own_url: bool = False  # Its tenant has a `base_url` that differs from the toolset's.
    tokens: AccessTokens | None = None

    async def authorize(self, send: Callable[[str | None], Awaitable[T]]) -> T:
        """`send` gets an access token, if there are any."""
        return await (self.tokens.authorize(send) if self.tokens else send(None))

    @property
    def addresses(self) -> list[str]:
        return [each for each in (self.url, *self.servers.values()) if each]

    @property
    def places(self) -> set[tuple[str, str]]:
        """The place and the name, in lower case, of each value that it sets."""
        found = {("header", name) for name in self.headers}
        cookies = ";".join(each for name, each in self.headers.items() if name.lower() == "cookie")
        found |= {("cookie", each.partition("=")[0].strip()) for each in cookies.split(";")}
        for url in self.addresses:
            found |= {("query", name) for name, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True)}
        return {(place, name.lower()) for place, name in found if name}


@dataclass
class ConnectedEndpoints:
    """Those of a `per_tenant` toolset. No header and no OAuth client of the configuration is ever in one."""

    config: ToolsetConfig
    url: str | None  # The toolset's own.
    token_url: TokenUrl
    transport: httpx.AsyncBaseTransport
    _tokens: OrderedDict[str, tuple[Connection, AccessTokens]] = field(default_factory=OrderedDict)

    def check(self, connection: Connection) -> Endpoint:
        """Raises ValueError, which names a field, if the toolset cannot use this connection."""
        own_url, config = connection.base_url, self.config
        if not (own_url or connection.headers or connection.oauth):
            raise ValueError("it needs a base_url, headers or oauth")
        filled = {name.lower() for name in (*config.bind, config.idempotency_header or "")}
        for name in (each for each in connection.headers if each.lower() in filled):
            raise ValueError(f"headers.{name}: the toolset fills this header in for each call")
        if connection.oauth:
            self._client(connection)
        servers = {} if own_url else config.servers
        return Endpoint("", own_url or self.url, servers, dict(connection.headers), None, bool(own_url))

    def of(self, tenant: str, connection: Connection) -> Endpoint:
        endpoint, (known, tokens) = self.check(connection), self._tokens.pop(tenant, (None, None))
        if connection.oauth:
            if not tokens or known != connection:
                tokens = AccessTokens(self.transport, self._client(connection))
            endpoint.tokens, self._tokens[tenant] = tokens, (connection, tokens)
            if len(self._tokens) > MOST_OAUTH_CLIENTS:
                self._tokens.popitem(last=False)
        return endpoint

    async def aclose(self) -> None:
        for _, tokens in list(self._tokens.values()):
            await tokens.aclose()

    def _client(self, connection: Connection) -> Client:
        """The toolset's token endpoint serves the toolset's address, and is not sent another one's secret."""
        given, usual = connection.oauth, self.config.oauth or OAuth()
        options = usual.model_copy(
            update={name: given[name] for name in given.keys() & OAuthOptions.model_fields}
        )
        has_moved = self.url and connection.base_url not in (None, self.url)
        url = given.get("token_url") or (None if has_moved else usual.token_url)
        if not (url := url or self.token_url(connection.base_url or self.url)):
            raise ValueError("oauth.token_url: is needed, as the toolset has none for this address")
        return Client(url, options, given["client_id"], given["client_secret"])
