"""A tenant's own address and credentials for one toolset."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ninefold.domain.jsontext import Json


@dataclass(frozen=True, repr=False)
class Connection:
    base_url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    oauth: Json = field(default_factory=dict)  # `client_id`, `client_secret`, and only the options given.
    secrets: Mapping[str, str] = field(default_factory=dict)
    since: float = field(default=0, compare=False)  # When the tenant's calls began to go to this address.
