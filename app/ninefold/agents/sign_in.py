"""The section `[sign_in]` of the configuration, and the roles that it grants."""

from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from ninefold.domain.tenant import ROLES, Role
from ninefold.tools.definition import Section
from ninefold.tools.toolsets import HttpUrl

Text = Annotated[str, Field(min_length=1)]


def is_private(url: str) -> bool:
    """Whether nobody on the network can read what is sent there."""
    parts = urlsplit(url)
    with suppress(ValueError):
        if parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback:
            return parts.scheme in ("http", "https")
    return parts.scheme == "https"


def _issuer(url: str) -> str:
    if not is_private(url):
        raise ValueError("must begin with https://, unless it is on loopback")
    if "?" in url or "/.well-known/" in url:
        raise ValueError("must be the issuer itself, with no query and no /.well-known/")
    return url


class Grant(Section):
    group: Text
    tenants: list[Text] = Field(min_length=1)
    role: Role


class SignInConfig(Section):
    issuer: Annotated[HttpUrl, AfterValidator(_issuer)]
    client_id: Text
    client_secret_env: str
    groups_claim: Text = "groups"
    grants: list[Grant] = Field(min_length=1)

    def roles_of(self, groups: Collection[str]) -> dict[str, Role]:
        """The highest role for each tenant that a grant names. `*` is among them as it is."""
        rising = sorted(self.grants, key=lambda grant: ROLES.index(grant.role))
        return {tenant: grant.role for grant in rising if grant.group in groups for tenant in grant.tenants}
