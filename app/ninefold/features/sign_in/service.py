"""From a provider's answer to a sign-in, and from a sign-in to a caller.

A sign-in holds groups and no roles, so each request gets what the configuration grants today.
"""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from ninefold import clock
from ninefold.agents.config import Config
from ninefold.agents.secrets import Secrets
from ninefold.agents.sign_in import SignInConfig, is_private
from ninefold.auth.callers import PERSON_HEADER, TENANT_HEADER, Caller, Person, forbidden, unauthorized
from ninefold.auth.keys import hash_key
from ninefold.domain.actor import Actor
from ninefold.domain.jsontext import dump
from ninefold.engine.chores import Chore
from ninefold.engine.resources import Resources
from ninefold.errors import RequestError, SetupError
from ninefold.features.sign_in.cookie import Cookie
from ninefold.features.sign_in.store import SignIn, SignIns
from ninefold.settings import Settings
from ninefold.store.tenants import Tenants

if TYPE_CHECKING:
    from ninefold.features.sign_in.provider import Provider

SECONDS = 12 * 3600  # How long a sign-in lasts.


class People:
    def __init__(self, config: SignInConfig, url: str, provider: "Provider", resources: Resources) -> None:
        self.config, self.console_url, self.cookie = config, url, Cookie(url)
        self._provider, self._logger = provider, resources.telemetry.logger
        self._store, self._tenants = SignIns(resources.database), Tenants(resources.database)

    async def begin(self, *, afresh: bool) -> tuple[str, str]:
        """The provider's page, and the secret with which to finish."""
        attempt = secrets.token_urlsafe(32)
        with self._logging_refusals():
            return await self._provider.address(attempt, afresh=afresh), attempt

    async def finish(self, attempt: str, state: str, code: str) -> str:
        """Gives the new cookie's value."""
        with self._logging_refusals():
            subject, name, claimed = await self._provider.identify(attempt, state, code)
            token, groups = secrets.token_urlsafe(32), sorted(set(claimed or ()))
            person = f"person_{hash_key(dump([self.config.issuer, subject]))[:24]}"
            await self._store.end_outdated(person, groups)
            if not await self._first_tenant(self.config.roles_of(groups)):
                why = "None of your groups has a role in a tenant here."
                if claimed is None:
                    why = f"The provider did not send your groups, in the claim `{self.config.groups_claim}`."
                raise RequestError("no_grant", f"{why} Ask whoever runs this service for access.")
        made = SignIn(hash_key(token), person, self.config.issuer, name, groups, clock.now() + SECONDS)
        await self._store.add(made, self._staff_in(made))
        self._logger.info("signed_in", key_id=person)
        return token

    async def sign_out(self, headers: Mapping[str, str]) -> None:
        if (token := self.cookie.read(headers)) and (person := await self._store.end(hash_key(token))):
            self._logger.info("signed_out", key_id=person)

    async def caller(self, headers: Mapping[str, str]) -> Caller | None:
        if PERSON_HEADER not in headers:
            return None
        self.cookie.require_own_page(headers)
        token = self.cookie.read(headers)
        found = await self._store.find(hash_key(token)) if token else None
        if not found or found.issuer != self.config.issuer:
            raise unauthorized("Your sign-in has expired or has been ended.")
        if headers[PERSON_HEADER] not in ("*", found.person):
            raise unauthorized("Somebody else has signed in with this browser since.")
        person = Person(found.id, self.config.roles_of(found.groups))
        wanted = headers.get(TENANT_HEADER) or await self._first_tenant(person.roles)
        if not (wanted and person.roles):
            raise unauthorized("None of your groups has a role in a tenant here any more.")
        role = person.role_in(wanted)
        if not (role and (tenant := await self._tenants.get(wanted))) or tenant.deleted_at is not None:
            raise forbidden("You have no role in this tenant.")
        actor = Actor(found.person, found.name)
        return Caller(tenant, actor, expires_at=found.expires_at, role=role, person=person)

    async def tidy(self) -> None:
        await self._store.forget_expired()
        await self._store.regrant(self._staff_in)

    async def _first_tenant(self, granted: Mapping[str, object]) -> str | None:
        return next(iter(await self._tenants.live_ids(granted, limit=1)), None)

    def _staff_in(self, sign_in: SignIn) -> set[str]:
        roles = self.config.roles_of(sign_in.groups) if sign_in.issuer == self.config.issuer else {}
        return {tenant for tenant, role in roles.items() if role != "viewer"}

    @contextmanager
    def _logging_refusals(self) -> Iterator[None]:
        try:
            yield
        except RequestError as error:
            self._logger.warning("sign_in_refused", code=error.code, detail=error.detail)
            raise


def prepare(settings: Settings, config: Config, read: Secrets) -> Callable[[Resources], People] | None:
    """It does not ask the provider, which may be down."""
    if not config.sign_in:
        return None
    if not settings.public_url:
        raise SetupError("sign_in: set NINEFOLD_PUBLIC_URL to the address at which people reach the service")
    if not is_private(settings.public_url):
        raise SetupError("sign_in: NINEFOLD_PUBLIC_URL must begin with https://, unless it is on loopback")
    secret = read("sign_in.client_secret_env", config.sign_in.client_secret_env)

    from ninefold.features.sign_in.provider import Provider

    console_url = f"{settings.public_url}/console/"
    return partial(People, config.sign_in, console_url, Provider(config.sign_in, secret, console_url))


def chores(resources: Resources) -> list[Chore]:
    if people := resources.features.get(People):
        return [Chore(3600, people.tidy)]
    return [Chore(86400, SignIns(resources.database).forget_expired)]  # It may have been on before.
