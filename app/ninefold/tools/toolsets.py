"""The `[toolsets]` tables of the configuration."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from ninefold.tools.definition import Options, Section


def http_url(text: str) -> str:
    """It may have a query, so add a path to it with `join_url`, and show it with `without_query`."""
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL that begins with http:// or https://")
    if parts.username or parts.password or parts.fragment:
        raise ValueError("must hold no credentials or fragment")
    return parts.geturl()


def _source(text: str) -> str:
    if text not in ("tenant", "user") and not (text.startswith("context.") and text != "context."):
        raise ValueError('must be "tenant", "user" or "context.KEY"')
    return text


HttpUrl = Annotated[str, AfterValidator(http_url)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]

_REMOTE_KEYS = {"operations", "headers_env", "bind", "shared", "tenants", "oauth"}
_OPENAPI_KEYS = _REMOTE_KEYS | {"base_url", "servers", "idempotency_header"}
_KEYS = {"python": set(), "openapi": _OPENAPI_KEYS, "mcp": _REMOTE_KEYS}


class OAuthOptions(Section):
    token_url: HttpUrl | None = None
    scopes: list[str] = Field(default_factory=list)
    audience: str | None = None
    resource: str | None = None
    client_auth: Literal["basic", "body"] = "basic"


class OAuth(OAuthOptions):
    """OAuth 2 client credentials. A tenant's table takes the keys that it lacks from the toolset's."""

    client_id_env: str | None = None
    client_secret_env: str | None = None

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if bool(self.client_id_env) != bool(self.client_secret_env):
            raise ValueError("needs both client_id_env and client_secret_env")
        return self


class Access(Section):
    base_url: HttpUrl | None = None
    servers: dict[str, HttpUrl] = Field(default_factory=dict)  # for single operations
    headers_env: dict[HeaderName, str] = Field(default_factory=dict)
    oauth: OAuth | None = None

    @property
    def sets_authorization(self) -> bool:
        return "authorization" in map(str.lower, self.headers_env)

    @model_validator(mode="after")
    def _has_one_authorization(self) -> Self:
        if self.oauth and self.sets_authorization:
            raise ValueError("oauth sets the Authorization header, so headers_env must not")
        return self


class ToolsetConfig(Access):
    python: str | None = None
    openapi: str | None = None
    mcp: str | list[str] | None = None
    operations: list[str] = Field(default_factory=list)
    bind: dict[str, Annotated[str, AfterValidator(_source)]] = Field(default_factory=dict)
    idempotency_header: HeaderName | None = None
    shared: bool = False
    per_tenant: bool = False
    tenants: dict[str, Access] = Field(default_factory=dict)
    tools: dict[str, Options] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        kinds = [kind for kind in _KEYS if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("needs exactly one of python, openapi and mcp")
        for key in sorted(self.model_fields_set - _KEYS[kinds[0]] - {"tools", "per_tenant", *kinds}):
            raise ValueError(f"{key} has no meaning beside {kinds[0]}")
        return self

    @model_validator(mode="after")
    def _keeps_tenants_apart(self) -> Self:
        if self.python:
            return self
        if not self.operations:
            raise ValueError("needs operations: the list of what the model may call")
        if not (self.bind or self.tenants or self.per_tenant or self.shared):
            raise ValueError(
                "would show every tenant the same data. Add bind, give tenants their own credentials "
                "with per_tenant = true, or say shared = true"
            )
        if self.per_tenant and (self.shared or isinstance(self.mcp, list)):
            raise ValueError(f"per_tenant has no meaning beside {'shared' if self.shared else 'a command'}")
        for name, own in self.tenants.items():
            if not (own.base_url or own.headers_env or (own.oauth and own.oauth.client_id_env)):
                raise ValueError(f"tenants.{name} needs a base_url, headers_env or oauth client of its own")
            if own.base_url and isinstance(self.mcp, list):
                raise ValueError(f"tenants.{name}.base_url has no meaning beside a command")
        tables: dict[str, Access] = {"": self}
        tables |= {f"tenants.{name}.": own for name, own in self.tenants.items()}
        for key, access in tables.items():
            if access.oauth and isinstance(self.mcp, list):
                raise ValueError(f"{key}oauth has no meaning beside a command")
            for name in sorted(access.servers.keys() - set(self.operations if self.openapi else ())):
                raise ValueError(f"{key}servers.{name} is not a listed OpenAPI operation")
        if isinstance(self.mcp, str):
            try:
                http_url(self.mcp)
            except ValueError as error:
                raise ValueError(f"mcp {error}; or be a list: a command and its arguments") from None
        return self
