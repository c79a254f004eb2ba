"""Whose call it is: the address, credentials and bound values. None of them comes from the model."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import httpx

from ninefold.domain.jsontext import Json
from ninefold.errors import SetupError
from ninefold.outbound import open_transport
from ninefold.telemetry.secrets import query_secrets, redacting
from ninefold.tools.authoring import Context
from ninefold.tools.definition import ScopeGap
from ninefold.tools.remote.oauth import AccessTokens, open_tokens
from ninefold.tools.toolsets import OAuth, ToolsetConfig

ReadSecret = Callable[[str, str], str]  # from a key of the configuration and the variable that it names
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


class Identity:
    def __init__(self, toolset: str, config: ToolsetConfig, url: str | None, read_secret: ReadSecret) -> None:
        def headers(key: str, variables: Mapping[str, str]) -> dict[str, str]:
            return {name: read_secret(f"{key}.headers_env.{name}", each) for name, each in variables.items()}

        self._key, self._config, self._used = f"toolsets.{toolset}", config, set[str]()
        self._read_secret = read_secret
        common = headers(self._key, config.headers_env)
        self.endpoints: dict[str | None, Endpoint] = {}
        # Where credentials are all that keeps tenants apart, a tenant without its own gets no tool.
        is_for_all = (config.bind or config.shared) and not (config.tenants and _lacks_a_part(config, url))
        if is_for_all:
            self.endpoints[None] = Endpoint(self._key, url, config.servers, common, config.oauth)
        for tenant, own in config.tenants.items():
            key, oauth = f"{self._key}.tenants.{tenant}", None if own.sets_authorization else config.oauth
            if own.oauth:
                oauth = (oauth or own.oauth).model_copy(update=own.oauth.model_dump(exclude_unset=True))
            replaced = {name.lower() for name in (*own.headers_env, *(["authorization"] if oauth else []))}
            kept = {name: value for name, value in common.items() if name.lower() not in replaced}
            self.endpoints[tenant] = Endpoint(
                key,
                own.base_url or url,
                ({} if own.base_url else config.servers) | own.servers,
                kept | headers(key, own.headers_env),
                oauth,
                has_own_url=own.base_url not in (None, url),
            )

    @asynccontextmanager
    async def opened(self, token_url: TokenUrl = lambda _: None) -> AsyncIterator[None]:
        """While it is open, endpoints have their tokens, and the queries of their addresses are redacted."""
        endpoints = self.endpoints.values()
        transport: httpx.AsyncBaseTransport | None = None
        async with AsyncExitStack() as stack:
            addresses = [url for endpoint in endpoints for url in endpoint.addresses]
            stack.enter_context(redacting(each for url in addresses for each in query_secrets(url)))
            for endpoint, oauth in ((each, each.oauth) for each in endpoints if each.oauth):
                key = f"{endpoint.key}.oauth"
                if not (oauth.client_id_env and oauth.client_secret_env):
                    raise SetupError(f"{key}: needs client_id_env and client_secret_env")
                if not (url := oauth.token_url or token_url(endpoint.url)):
                    raise SetupError(
                        f"{key}.token_url: is needed, as no description gives one for this address"
                    )
                client_id = self._read_secret(f"{key}.client_id_env", oauth.client_id_env)
                secret = self._read_secret(f"{key}.client_secret_env", oauth.client_secret_env)
                transport = transport or await stack.enter_async_context(
                    open_transport(reuse_connections=False)
                )
                tokens = open_tokens(transport, url, oauth, client_id, secret)
                endpoint.tokens = await stack.enter_async_context(tokens)
            yield

    @property
    def configured(self) -> set[tuple[str, str]]:
        """The place and the name, in lower case, of each value that the configuration sets."""
        found = {("header", self._config.idempotency_header or "")}
        for endpoint in self.endpoints.values():
            found |= {("header", name) for name in endpoint.headers}
            cookies = ";".join(each for name, each in endpoint.headers.items() if name.lower() == "cookie")
            found |= {("cookie", each.partition("=")[0].strip()) for each in cookies.split(";")}
            for url in endpoint.addresses:
                found |= {
                    ("query", name) for name, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True)
                }
        return {(place, name.lower()) for place, name in found if name}

    @property
    def tenants(self) -> frozenset[str] | None:
        return None if None in self.endpoints else frozenset(self._config.tenants)

    def endpoint(self, tenant: str) -> Endpoint:
        return self.endpoints.get(tenant) or self.endpoints[None]

    @property
    def extra_headers(self) -> dict[str, str]:
        """APIs seldom declare a gateway's headers, so a name that begins with X- is always sent."""
        return {name: source for name, source in self._config.bind.items() if name.lower().startswith("x-")}

    def source_of(self, name: str, *, is_header: bool = False) -> str | None:
        for bound, source in self._config.bind.items():
            if bound == name or (is_header and bound.lower() == name.lower()):
                self._used.add(bound)
                return source
        return None

    @property
    def bound_names(self) -> set[str]:
        return set(self._config.bind)

    def scope_gap(self, sources: Collection[str]) -> ScopeGap | None:
        """What the server is not told by a tool that sends the values from these sources."""
        if self._config.shared or not self._config.bind:
            return None
        return "everything" if not sources else "tenant" if set(sources) == {"user"} else None

    def require_all_used(self, *, has_headers: bool) -> None:
        for name in self._config.bind.keys() - self._used - set(self.extra_headers if has_headers else ()):
            raise SetupError(
                f"{self._key}.bind.{name}: no listed operation has such a parameter or body field"
            )


def _lacks_a_part(config: ToolsetConfig, url: str | None) -> bool:
    """Has the toolset left its address or its OAuth client to its tenants?"""
    has_address = url or not any(own.base_url for own in config.tenants.values())
    return not has_address or bool(config.oauth and not config.oauth.client_id_env)


def bound_value(source: str, context: Context, schema: Json | None = None) -> Any:
    """A missing value refuses the call: left out, it could widen a query to every customer."""
    key = source.removeprefix("context.")
    value = getattr(context, source) if key == source else context.context.get(key)
    if value is None or value in ([], {}) or not str(value).strip():
        raise PermissionError(f"the call needs {source}, which this conversation does not have")
    if schema and schema.get("type") == "integer" and isinstance(value, str):
        if not (value.isascii() and value.isdigit() and value == str(int(value))):
            raise PermissionError(f"the call needs {source} to be an integer")
        return int(value)
    return value


def take_bound(schema: Json, identity: Identity) -> dict[str, tuple[str, Json]]:
    """Removes an object's bound fields from its schema, and gives each one's source and own schema."""
    taken = {}
    for branch in (schema, *schema.get("anyOf", ()), *schema.get("oneOf", ())):
        for name in list(branch.get("properties", ())):
            if source := identity.source_of(name):
                taken[name] = (source, branch["properties"].pop(name))
        if "required" in branch:
            branch["required"] = [name for name in branch["required"] if name not in taken]
        if branch is not schema:
            taken |= take_bound(branch, identity)
    return taken
