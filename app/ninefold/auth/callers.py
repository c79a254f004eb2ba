"""From a credential to a caller. The tenant and the user come from nowhere else."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import jwt

from ninefold import clock
from ninefold.auth.keys import PREFIX, hash_key, is_same_secret
from ninefold.domain.actor import Actor
from ninefold.domain.jsontext import Json
from ninefold.domain.tenant import ROLES, Key, Role, Tenant
from ninefold.errors import RequestError
from ninefold.shares import Holder
from ninefold.store.conversations.loaded_logs import LogMemory
from ninefold.store.scope import Scope
from ninefold.store.tenants import Tenants
from ninefold.store.tenants.profiles import key_of_sign_in

MAX_TOKEN_BYTES = 6000  # proxies commonly refuse a header line past 8 kB

PERSON_HEADER = "Ninefold-Person"  # Whom the page takes to be signed in, or `*`.
TENANT_HEADER = "Ninefold-Tenant"  # For which of a person's tenants a request is.

_ISSUER = "ninefold"


@dataclass(frozen=True)
class Person:
    """What a caller who has signed in has beyond what a key has."""

    sign_in_id: str
    roles: Mapping[str, Role]  # By tenant, or by `*` for all.

    def role_in(self, tenant_id: str) -> Role | None:
        granted = (self.roles[each] for each in (tenant_id, "*") if each in self.roles)
        return max(granted, key=ROLES.index, default=None)


@dataclass(frozen=True)
class Caller:
    """A tenant's key, a token that it minted for one user, a channel's sender, or a person who signed in."""

    tenant: Tenant
    actor: Actor  # A token's has no name, since its user is not whoever holds the key.
    user: str | None = None
    context: Json = field(default_factory=dict)
    agents: tuple[str, ...] | None = None
    expires_at: float | None = None
    role: Role = "owner"  # Only an owner mints tokens. What they may not do is decided by `is_user`.
    thread_user: str | None = None  # Whose AG-UI thread or AI SDK chat a key speaks for.
    memory: LogMemory | None = None  # That of the request which it is making.
    locale: str | None = None  # A token's own.
    person: Person | None = None
    channel: str | None = None  # The channel by which its user has written.

    @property
    def is_user(self) -> bool:
        return self.user is not None

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant.id, self.user, self.agents)

    @property
    def holder(self) -> Holder:
        return Holder(self.tenant.id, self.user, has_token=self.is_user)

    @property
    def credential(self) -> str:
        """The id by which to ask whether it has been revoked."""
        return key_of_sign_in(self.person.sign_in_id, self.tenant.id) if self.person else self.actor.id

    def relays_for(self, by: str | None) -> str | None:
        """A key may say for whom it acts. A person acts only under their own name."""
        return None if self.person else by

    def require_key(self) -> None:
        if self.is_user:
            raise forbidden("This route needs a tenant's key, not a user token.")

    def require_role(self, least: Role) -> None:
        if ROLES.index(self.role) < ROLES.index(least):
            enough = " or ".join(ROLES[ROLES.index(least) :])
            if self.person:
                raise forbidden(f"This needs the role {enough}. Your role in this tenant is {self.role}.")
            raise forbidden(f"This needs a key with the role {enough}. This key's role is {self.role}.")

    def has_agent(self, name: str) -> bool:
        return self.tenant.has_agent(name) and (self.agents is None or name in self.agents)


def unauthorized(detail: str) -> RequestError:
    return RequestError("unauthorized", detail)


def forbidden(detail: str) -> RequestError:
    return RequestError("forbidden", detail)


class WayIn(Protocol):
    """A feature's way to know a caller who sends no key or token."""

    async def caller(self, headers: Mapping[str, str]) -> Caller | None:
        """None if the request does not try this way."""


@dataclass(frozen=True)
class Gate:
    tenants: Tenants
    admin_key: str | None = field(repr=False)
    token_secrets: Sequence[str] = field(repr=False)  # The first one signs.
    metrics_token: str | None = field(default=None, repr=False)
    ways_in: Sequence[WayIn] = ()

    async def signed_in(self, headers: Mapping[str, str]) -> Caller | None:
        for way in self.ways_in:
            if caller := await way.caller(headers):
                return caller
        return None

    async def caller(self, credential: str) -> Caller:
        if is_same_secret(credential, self.admin_key):
            raise forbidden("The admin key manages tenants. This route needs a tenant's key.")
        if not credential.startswith(PREFIX):
            return await self._user(credential)
        if not (found := await self.tenants.by_key(hash_key(credential))):
            raise unauthorized("This key is unknown or has been revoked.")
        key, tenant = found
        _require_unexpired(key, "This key has expired.")
        return Caller(tenant, Actor(key.id, key.name), expires_at=key.expires_at, role=key.role)

    async def require_admin(self, credential: str) -> None:
        if not is_same_secret(credential, self.admin_key):
            await self.caller(credential)
            raise forbidden("This route needs the admin key.")

    def mint(
        self,
        minter: Caller,
        user: str,
        context: Json,
        agents: list[str] | None,
        ttl: int,
        locale: str | None = None,
    ) -> tuple[str, int]:
        """A user token, and when it expires. It does not outlive the key that mints it."""
        if minter.person:  # A token is revoked with its key, and would let its holder consent as the user.
            raise forbidden("Only a key can mint user tokens, and not a person who has signed in.")
        if not self.token_secrets:
            raise RequestError(
                "tokens_off", "User tokens are off. Set NINEFOLD_TOKEN_SECRET to turn them on."
            )
        expires_at = int(min(clock.now() + ttl, minter.expires_at or math.inf))
        claims = {
            "iss": _ISSUER,
            "aud": minter.tenant.id,
            "sub": user,
            "exp": expires_at,
            "key": minter.actor.id,
        }
        given = {"context": context, "agents": agents} | ({"locale": locale} if locale else {})
        token = jwt.encode(claims | given, self.token_secrets[0], "HS256")
        if len(token) > MAX_TOKEN_BYTES:
            detail = f"The token would be over the limit of {MAX_TOKEN_BYTES} bytes. Give it less context."
            raise RequestError("invalid_request", detail)
        return token, expires_at

    async def _user(self, token: str) -> Caller:
        if not self.token_secrets or token.count(".") != 2:
            raise unauthorized(f"This is not a valid key or token. Keys begin with {PREFIX}.")
        try:
            claims = self._claims(token)
        except jwt.ExpiredSignatureError:
            raise unauthorized("This token has expired.") from None
        except jwt.InvalidTokenError:
            raise unauthorized("This token is not valid.") from None
        found = await self.tenants.by_key(str(claims["key"]))
        if not found or found[1].id != claims["aud"] or not claims["sub"]:
            raise unauthorized("This token is not valid, or the key that minted it has been revoked.")
        key, tenant = found
        _require_unexpired(key, "The key that minted this token has expired.")
        agents = None if claims.get("agents") is None else tuple(claims["agents"])
        return Caller(
            tenant,
            Actor(key.id),
            claims["sub"],
            claims.get("context") or {},
            agents,
            claims["exp"],
            key.role,
            locale=claims.get("locale"),
        )

    def _claims(self, token: str) -> Json:
        for secret in self.token_secrets:
            with contextlib.suppress(jwt.InvalidSignatureError):
                return jwt.decode(
                    token,
                    secret,
                    ["HS256"],
                    issuer=_ISSUER,
                    options={"require": ["exp", "aud", "iss", "sub", "key"], "verify_aud": False},
                    leeway=-clock.ahead,
                )
        raise jwt.InvalidSignatureError


def _require_unexpired(key: Key, detail: str) -> None:
    if key.expires_at is not None and key.expires_at <= clock.now():
        raise unauthorized(detail)
