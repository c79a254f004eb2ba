"""What the operator can do with a tenant's connections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ninefold import clock
from ninefold.agents.agent import Agent
from ninefold.auth.connections import decrypt_connection, encrypt_connection
from ninefold.auth.provider_keys import KeyCipher
from ninefold.domain.connection import Connection
from ninefold.domain.tenant import Tenant
from ninefold.errors import RequestError, not_found
from ninefold.features.tenants import answers
from ninefold.outbound import without_query
from ninefold.store.tenants import Tenants
from ninefold.tools.definition import Tool


@dataclass(frozen=True)
class Connections:
    tenants: Tenants
    agents: Mapping[str, Agent]
    cipher: KeyCipher

    async def put(self, tenant_id: str, toolset: str, new: Connection, tools: Sequence[Tool] = ()) -> None:
        """It replaces the whole connection, so no credential can follow a change of address by itself.

        `tools` are the toolset's, for a caller that has loaded no agents.
        """
        try:
            for tool in tools or self._tools_of(toolset):
                assert tool.check_connection
                tool.check_connection(new)
        except ValueError as error:
            detail = f"This connection does not fit {toolset}: {error}."
            raise RequestError("invalid_request", detail) from None

        def with_it(held: Tenant) -> dict[str, str]:
            old = decrypt_connection(self.cipher, held, toolset)
            since = old.since if old and _address(old) == _address(new) else clock.now()
            stored = encrypt_connection(self.cipher, tenant_id, toolset, replace(new, since=since))
            return held.connections | {toolset: stored}

        await self.tenants.change_encrypted(tenant_id, "connections", with_it)

    def get(self, tenant: Tenant, toolset: str) -> answers.Connection:
        if toolset not in tenant.connections:
            raise not_found("connection")
        if not (found := decrypt_connection(self.cipher, tenant, toolset)):
            detail = "None of NINEFOLD_ENCRYPTION_KEYS decrypts this connection. Put it again."
            raise RequestError("connection_unreadable", detail)
        return answers.Connection(_address(found), *map(sorted, (found.headers, found.oauth, found.secrets)))

    async def remove(self, tenant: Tenant, toolset: str) -> None:
        """It can be removed even if its toolset has left the configuration."""
        if toolset not in tenant.connections:
            self._tools_of(toolset)
        await self.tenants.change_encrypted(
            tenant.id,
            "connections",
            lambda held: {name: each for name, each in held.connections.items() if name != toolset},
        )

    def missing(self, tenant: Tenant) -> list[str]:
        """The toolsets that its profile would give it, but for which it has no readable connection."""
        usable = {
            name: each
            for name, each in tenant.connections.items()
            if decrypt_connection(self.cipher, tenant, name)
        }
        as_it_works = replace(tenant, connections=usable)
        return sorted(
            {
                tool.toolset
                for name, agent in self.agents.items()
                for definition in (agent.definitions if tenant.has_agent(name) else ())
                for tool in definition.tools.values()
                if tool.check_connection
                and tool.is_granted_to(tenant)
                and not tool.is_offered_to(as_it_works)
            }
        )

    def _tools_of(self, toolset: str) -> list[Tool]:
        tools = [
            tool for agent in self.agents.values() for tool in agent.tools.values() if tool.check_connection
        ]
        if its := [tool for tool in tools if tool.toolset == toolset]:
            return its
        known = ", ".join(sorted({tool.toolset for tool in tools})) or "none"
        raise RequestError(
            "not_found", f"No agent has such a toolset with per_tenant = true. There is: {known}."
        )


def _address(connection: Connection) -> str | None:
    """Its query may hold a secret."""
    return connection.base_url and without_query(connection.base_url)
