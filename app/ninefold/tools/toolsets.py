"""The `[toolsets]` tables of the configuration."""

from typing import Annotated, Self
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

_REMOTE_KEYS = {"operations", "headers_env", "bind", "shared", "tenants"}
_KEYS = {"python": set(), "openapi": _REMOTE_KEYS | {"base_url", "idempotency_header"}, "mcp": _REMOTE_KEYS}


class Access(Section):
    base_url: HttpUrl | None = None
    headers_env: dict[HeaderName, str] = Field(default_factory=dict)


class ToolsetConfig(Access):
    python: str | None = None
    openapi: str | None = None
    mcp: str | list[str] | None = None
    operations: list[str] = Field(default_factory=list)
    bind: dict[str, Annotated[str, AfterValidator(_source)]] = Field(default_factory=dict)
    idempotency_header: HeaderName | None = None
    shared: bool = False
    tenants: dict[str, Access] = Field(default_factory=dict)
    tools: dict[str, Options] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        kinds = [kind for kind in _KEYS if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("needs exactly one of python, openapi and mcp")
        for key in sorted(self.model_fields_set - _KEYS[kinds[0]] - {"tools", *kinds}):
            raise ValueError(f"{key} has no meaning beside {kinds[0]}")
        return self

    @model_validator(mode="after")
    def _keeps_tenants_apart(self) -> Self:
        if self.python:
            return self
        if not self.operations:
            raise ValueError("needs operations: the list of what the model may call")
        if not (self.bind or self.tenants or self.shared):
            raise ValueError(
                "would show every tenant the same data. Add bind, give tenants their own credentials, "
                "or say shared = true"
            )
        for name, own in self.tenants.items():
            if not (own.base_url or own.headers_env):
                raise ValueError(f"tenants.{name} needs a base_url or headers_env of its own")
            if own.base_url and isinstance(self.mcp, list):
                raise ValueError(f"tenants.{name}.base_url has no meaning beside a command")
        if isinstance(self.mcp, str):
            try:
                http_url(self.mcp)
            except ValueError as error:
                raise ValueError(f"mcp {error}; or be a list: a command and its arguments") from None
        return self
