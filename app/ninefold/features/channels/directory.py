"""Tenants' channels. They are stored encrypted on the tenant's row, and are read anew for each message."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import get_args
from weakref import WeakValueDictionary

import aiohttp
from pydantic import TypeAdapter

from ninefold.agents.config import Config
from ninefold.auth.provider_keys import channel_name
from ninefold.domain.jsontext import Json, dump, load
from ninefold.domain.tenant import Tenant
from ninefold.engine.resources import Resources
from ninefold.errors import RequestError, not_found
from ninefold.features.channels.adapters import Adapter, Reason
from ninefold.features.channels.inputs import ChannelConfig, TwilioChannel
from ninefold.features.channels.mail.adapter import Mail
from ninefold.features.channels.twilio import Twilio
from ninefold.outbound import open_session
from ninefold.settings import Settings
from ninefold.store.tenants import Tenants

_CONFIG = TypeAdapter[ChannelConfig](ChannelConfig)


@dataclass(frozen=True)
class Channel:
    tenant: Tenant
    name: str
    config: ChannelConfig
    adapter: Adapter
    secret: str = field(repr=False)  # Codes and conversations' ids are made with it.


@dataclass(frozen=True)
class Directory:
    settings: Settings
    resources: Resources
    session: aiohttp.ClientSession
    # What this replica knows of senders, by a hash of each.
    turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    told_of_refusal: dict[str, float] = field(default_factory=dict)

    @property
    def _tenants(self) -> Tenants:
        return Tenants(self.resources.database)

    def url(self, tenant_id: str, name: str) -> str:
        return f"{self.settings.public_url or ''}/channels/{tenant_id}/{name}"

    async def get(self, tenant_id: str, name: str) -> Channel:
        tenant = await self._tenants.get(tenant_id)
        if not tenant or tenant.deleted_at or name not in tenant.channels:
            raise not_found("channel")
        if not (stored := self._decrypted(tenant, name)):
            detail = "None of NINEFOLD_ENCRYPTION_KEYS decrypts this channel. Put it again."
            raise RequestError("channel_unreadable", detail)
        config = _CONFIG.validate_python(stored["config"])
        if isinstance(config, TwilioChannel):
            adapter: Adapter = Twilio(config, self.url(tenant_id, name), self.session)
        else:
            adapter = Mail(config)
        return Channel(tenant, name, config, adapter, stored["secret"])

    async def put(self, tenant_id: str, name: str, config: ChannelConfig) -> None:
        """A channel keeps its own secret, so the codes that are under way stay valid."""

        def with_it(tenant: Tenant) -> dict[str, str]:
            old = self._decrypted(tenant, name)
            stored = {
                "config": config.model_dump(by_alias=True),
                "secret": old["secret"] if old else secrets.token_hex(32),
            }
            encrypted = self.resources.cipher.encrypt(tenant_id, channel_name(name), dump(stored))
            self._check(tenant, config)
            return tenant.channels | {name: encrypted}

        await self._require_tenant(tenant_id)
        await self._tenants.change_encrypted(tenant_id, "channels", with_it)

    async def remove(self, tenant_id: str, name: str) -> None:
        await self._require_tenant(tenant_id)
        await self._tenants.change_encrypted(
            tenant_id,
            "channels",
            lambda held: {key: each for key, each in held.channels.items() if key != name},
        )

    async def _require_tenant(self, tenant_id: str) -> None:
        if not await self._tenants.live_ids({tenant_id} - {"*"}):
            raise not_found("tenant")

    def _check(self, tenant: Tenant, config: ChannelConfig) -> None:
        if config.agent not in (its := list(filter(tenant.has_agent, self.resources.agents))):
            detail = f"agent: the tenant has no such agent. It has: {', '.join(its) or 'none'}."
            raise RequestError("invalid_request", detail)
        if isinstance(config, TwilioChannel) and not self.settings.public_url:
            detail = "Twilio signs each request for its public address. Set NINEFOLD_PUBLIC_URL first."
            raise RequestError("invalid_request", detail)

    def _decrypted(self, tenant: Tenant, name: str) -> Json | None:
        text = self.resources.cipher.decrypt(tenant.id, channel_name(name), tenant.channels.get(name, ""))
        return load(text) if text else None


@contextlib.asynccontextmanager
async def start(settings: Settings, _: Config, resources: Resources) -> AsyncIterator[Directory]:
    metrics = resources.telemetry.metrics
    for kind in ("email", "twilio"):
        for outcome in ("accepted", "repeated", "ignored", "refused", "unauthorized"):
            metrics.incoming.labels(kind, outcome)
        for outcome in ("sent", "retried", "failed"):
            metrics.outgoing.labels(kind, outcome)
        for reason in get_args(Reason):
            metrics.undelivered.labels(kind, reason)
    # If Twilio had closed a kept connection, that would look like a lost answer.
    async with open_session(reuse_connections=False) as session:
        yield Directory(settings, resources, session)
