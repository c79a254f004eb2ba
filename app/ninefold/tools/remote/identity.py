"""Whose call it is: the address, credentials and bound values. None of them comes from the model."""

import re
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

from ninefold.domain.jsontext import Json
from ninefold.errors import SetupError
from ninefold.outbound import open_transport
from ninefold.telemetry.secrets import query_secrets, redacting
from ninefold.tools.authoring import Context
from ninefold.tools.definition import ScopeGap
from ninefold.tools.executor import Unauthorized
from ninefold.tools.remote.endpoints import ConnectedEndpoints, Endpoint, TokenUrl
from ninefold.tools.remote.oauth import Client, open_tokens
from ninefold.tools.toolsets import ToolsetConfig

_CREDENTIAL = re.compile(r"(api|access|auth|subscription)[-_]?(key|token)$|secret|password", re.IGNORECASE)

ReadSecret = Callable[[str, str], str]  # from a key of the configuration and the variable that it names


class Identity:
    connected: ConnectedEndpoints  # It is there while the identity is open.

    def __init__(self, toolset: str, config: ToolsetConfig, url: str | None, read_secret: ReadSecret) -> None:
        def headers(key: str, variables: Mapping[str, str]) -> dict[str, str]:
            return {name: read_secret(f"{key}.headers_env.{name}", each) for name, each in variables.items()}

        self._key, self._config, self._used = f"toolsets.{toolset}", config, set[str]()
        self._read_secret, self._url = read_secret, url
        common = headers(self._key, config.headers_env)
        self._usual = Endpoint(self._key, url, config.servers, common, config.oauth)
        self.endpoints: dict[str | None, Endpoint] = {}
        # Where credentials are all that keeps tenants apart, a tenant without its own gets no tool.
        is_for_all = (config.bind or config.shared) and not (config.tenants and _lacks_a_part(config, url))
        # A `per_tenant` toolset's own credentials serve only to list an MCP server's tools.
        if (config.mcp and not config.tenants) if config.per_tenant else is_for_all:
            self.endpoints[None] = self._usual
        if config.per_tenant and config.oauth and not config.oauth.client_id_env:
            self._usual.oauth = None  # The table only has options for the connections' clients.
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
        async with AsyncExitStack() as stack:
            transport = await stack.enter_async_context(open_transport(reuse_connections=False))
            self.connected = ConnectedEndpoints(self._config, self._url, token_url, transport)
            stack.push_async_callback(self.connected.aclose)
            addresses = [url for endpoint in (self._usual, *endpoints) for url in endpoint.addresses]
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
                tokens = open_tokens(transport, Client(url, oauth, client_id, secret))
                endpoint.tokens = await stack.enter_async_context(tokens)
            yield

    @property
    def configured(self) -> set[tuple[str, str]]:
        """The place and the name, in lower case, of each value that the configuration sets."""
        endpoints = [*self.endpoints.values(), *([self._usual] if self._config.per_tenant else ())]
        key_header = self._config.idempotency_header
        return {place for each in endpoints for place in each.places} | (
            {("header", key_header.lower())} if key_header else set()
        )

    def leaves_to_connections(self, header: str) -> bool:
        """The model is not asked for a credential that an operation declares."""
        return self._config.per_tenant and bool(_CREDENTIAL.search(header))

    @property
    def tenants(self) -> frozenset[str] | None:
        is_for_all = None in self.endpoints and not self._config.per_tenant
        return None if is_for_all else frozenset(self._config.tenants)

    def endpoint(self, context: Context) -> Endpoint:
        if context.connection:
            with unless_unusable():
                return self.connected.of(context.tenant, context.connection)
        is_for_all = self.tenants is None and context.tenant not in self.endpoints
        return self.endpoints[None if is_for_all else context.tenant]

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
        if not sources:
            return "everything"
        return "tenant" if set(sources) == {"user"} and not self._config.per_tenant else None

    def require_all_used(self, *, has_headers: bool) -> None:
        for name in self._config.bind.keys() - self._used - set(self.extra_headers if has_headers else ()):
            raise SetupError(
                f"{self._key}.bind.{name}: no listed operation has such a parameter or body field"
            )


@contextmanager
def unless_unusable() -> Iterator[None]:
    """A connection was checked when it was put, but the toolset may have changed since."""
    try:
        yield
    except ValueError as error:
        raise Unauthorized(f"the tenant's connection no longer fits its toolset: {error}") from None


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
