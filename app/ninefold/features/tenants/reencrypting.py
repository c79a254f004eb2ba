"""Encrypts every tenant's provider keys and connections again, under the newest of the operator's secrets."""

from dataclasses import dataclass, field
from functools import partial
from typing import get_args

from ninefold.auth.connections import connection_name
from ninefold.auth.provider_keys import KeyCipher
from ninefold.domain.tenant import Tenant
from ninefold.store.tenants.profiles import Encrypted, Tenants


@dataclass
class Reencryption:
    cipher: KeyCipher
    counts: dict[Encrypted, int] = field(default_factory=lambda: dict.fromkeys(get_args(Encrypted), 0))
    unreadable: list[str] = field(default_factory=list)  # These are left as they are.

    async def run(self, tenants: Tenants) -> None:
        after = ""
        while page := await tenants.after(after, 100):
            for tenant in page:
                for which in (each for each in self.counts if getattr(tenant, each)):
                    await tenants.change_encrypted(tenant.id, which, partial(self._again, which))
            after = page[-1].id

    def _again(self, which: Encrypted, tenant: Tenant) -> dict[str, str]:
        held: dict[str, str] = getattr(tenant, which)
        for key, stored in held.items():
            name, kind = (connection_name(key), "connection") if which == "connections" else (key, "key")
            if (text := self.cipher.decrypt(tenant.id, name, stored)) is None:
                self.unreadable.append(f"{tenant.id}'s {kind} for {key}")
            else:
                held[key] = self.cipher.encrypt(tenant.id, name, text)
                self.counts[which] += 1
        return held
