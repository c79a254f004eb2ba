"""Whose call it is: the address, credentials and bound values. None of them comes from the model."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ninefold.domain.jsontext import Json
from ninefold.errors import SetupError
from ninefold.tools.authoring import Context
from ninefold.tools.definition import ScopeGap
from ninefold.tools.toolsets import ToolsetConfig

ReadSecret = Callable[[str, str], str]  # from a key of the configuration and the variable that it names


@dataclass(frozen=True)
class Endpoint:
    url: str
    headers: dict[str, str]


class Identity:
    def __init__(self, toolset: str, config: ToolsetConfig, url: str | None, read_secret: ReadSecret) -> None:
        def headers(key: str, variables: Mapping[str, str]) -> dict[str, str]:
            return {name: read_secret(f"{key}.headers_env.{name}", each) for name, each in variables.items()}

        self._key, self._config, self._used = f"toolsets.{toolset}", config, set[str]()
        common = headers(self._key, config.headers_env)
        self.endpoints: dict[str | None, Endpoint] = {}
        # Where credentials are all that keeps tenants apart, a tenant without its own gets no tool.
        if url and (config.bind or config.shared):
            self.endpoints[None] = Endpoint(url, common)
        for tenant, own in config.tenants.items():
            if not (own_url := own.base_url or url):
                raise SetupError(
                    f"{self._key}.tenants.{tenant}: needs a base_url, since the toolset has none"
                )
            replaced = {name.lower() for name in own.headers_env}
            kept = {name: value for name, value in common.items() if name.lower() not in replaced}
            own_headers = headers(f"{self._key}.tenants.{tenant}", own.headers_env)
            self.endpoints[tenant] = Endpoint(own_url, kept | own_headers)
        if not self.endpoints:
            raise SetupError(f"{self._key}: needs a base_url")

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
