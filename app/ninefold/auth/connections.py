"""A tenant's connections in the form in which they are stored: encrypted, like its keys for providers."""

from dataclasses import asdict

from ninefold.auth.provider_keys import KeyCipher
from ninefold.domain.connection import Connection
from ninefold.domain.jsontext import dump, load
from ninefold.domain.tenant import Tenant
from ninefold.telemetry.secrets import header_secrets, hide_for_run, query_secrets


def connection_name(toolset: str) -> str:
    """The name under which it is encrypted. No provider can have it."""
    return f"toolsets/{toolset}"


def encrypt_connection(cipher: KeyCipher, tenant_id: str, toolset: str, connection: Connection) -> str:
    return cipher.encrypt(tenant_id, connection_name(toolset), dump(asdict(connection)))


def decrypt_connection(cipher: KeyCipher, tenant: Tenant, toolset: str) -> Connection | None:
    """None if it has none, or none that can be read. From here on, the calling run redacts its secrets."""
    stored = tenant.connections.get(toolset)
    if not (text := stored and cipher.decrypt(tenant.id, connection_name(toolset), stored)):
        return None
    found = Connection(**load(text))
    in_queries = query_secrets(found.base_url or "") + query_secrets(found.oauth.get("token_url", ""))
    of_client = found.oauth.get("client_secret", ""), found.oauth.get("client_id", "")
    hide_for_run([*header_secrets(found.headers), *found.secrets.values(), *of_client, *in_queries])
    return found
