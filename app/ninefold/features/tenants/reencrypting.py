"""Goes through all that tenants have stored encrypted, to encrypt it again or to try the secrets."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

from ninefold.auth.connections import connection_name
from ninefold.auth.provider_keys import KeyCipher, channel_name
from ninefold.domain.tenant import Tenant
from ninefold.store.tenants.profiles import Encrypted, Tenants


@dataclass
class Reencryption:
    cipher: KeyCipher
    counts: dict[Encrypted, int] = field(default_factory=lambda: dict.fromkeys(get_args(Encrypted), 0))
    unreadable: list[str] = field(default_factory=list)  # These are left as they are.

    async def run(self, tenants: Tenants) -> None:
        async for tenant, which in self._stored(tenants):
            await tenants.change_encrypted(tenant.id, which, partial(self._again, which))

    async def has_other_secrets(self, tenants: Tenants) -> bool:
        """True if something is stored, and none of it can be read. It changes nothing."""
        async for tenant, which in self._stored(tenants):
            self._again(which, tenant)
            if any(self.counts.values()):
                return False
        return bool(self.unreadable)

    async def _stored(self, tenants: Tenants) -> AsyncIterator[tuple[Tenant, Encrypted]]:
        after = ""
        while page := await tenants.after(after, 100):
            for tenant in page:
                for which in (each for each in self.counts if getattr(tenant, each)):
                    yield tenant, which
            after = page[-1].id

    def _again(self, which: Encrypted, tenant: Tenant) -> dict[str, str]:
        held: dict[str, str] = getattr(tenant, which)
        for key, stored in held.items():
            name, kind = {
                "provider_keys": (key, "key"),
                "connections": (connection_name(key), "connection"),
                "channels": (channel_name(key), "channel"),
            }[which]
            if (text := self.cipher.decrypt(tenant.id, name, stored)) is None:
                self.unreadable.append(f"{tenant.id}'s {kind} for {key}")
            else:
                held[key] = self.cipher.encrypt(tenant.id, name, text)
                self.counts[which] += 1
        return held
