"""Tenant keys: random, prefixed so that scanners can find them, and shown only once."""

import hashlib
import hmac
import secrets

from ninefold import clock
from ninefold.domain.tenant import Key, Role
from ninefold.store.tenants import Tenants

PREFIX = "nfk_"
TENANT_ID = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"


def hash_key(key: str) -> str:
    """A fast hash is enough: the key has 256 random bits, so there is nothing to guess."""
    return hashlib.sha256(key.encode()).hexdigest()


def is_same_secret(given: str, expected: str | None) -> bool:
    return expected is not None and hmac.compare_digest(hash_key(given), hash_key(expected))


async def issue_key(
    tenants: Tenants,
    tenant_id: str,
    *,
    name: str | None = None,
    role: Role = "owner",
    expires_at: float | None = None,
) -> tuple[str, str]:
    """The new key's id, and the key."""
    key_id, key = f"key_{secrets.token_hex(8)}", PREFIX + secrets.token_urlsafe(32)
    await tenants.add_key(tenant_id, Key(key_id, clock.now(), name, role, expires_at), hash_key(key))
    return key_id, key
