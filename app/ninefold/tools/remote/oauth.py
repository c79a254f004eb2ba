"""Access tokens for one OAuth 2 client, by the client credentials grant (RFC 6749, section 4.4).

A token is fetched when a call needs one, and the calls that wait for it share that fetch. A call has not been
sent while it waits, so no fault here leaves a write in doubt.
"""

import asyncio
import base64
import math
import re
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import httpx

from ninefold import clock
from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.telemetry.secrets import hide_for_run, query_secrets, redacting
from ninefold.tools.authoring import TransientError
from ninefold.tools.executor import TurnedAway, Unauthorized, nothing_sent
from ninefold.tools.remote.exchange import Answer, exchange
from ninefold.tools.remote.statuses import asked_wait, is_retryable
from ninefold.tools.toolsets import OAuthOptions

FETCH_SECONDS = 10
EARLY_SECONDS = 60  # A token is renewed this long before it expires, or half way through a shorter life.

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Client:
    token_url: str
    options: OAuthOptions
    id: str
    secret: str

    @property
    def basic(self) -> str:
        return base64.b64encode(f"{quote(self.id, safe='')}:{quote(self.secret, safe='')}".encode()).decode()

    @property
    def request(self) -> httpx.Request:
        options, headers = self.options, {"accept": "application/json", "user-agent": "ninefold"}
        wanted = {
            "scope": " ".join(options.scopes),
            "audience": options.audience,
            "resource": options.resource,
        }
        form = {"grant_type": "client_credentials"} | {name: each for name, each in wanted.items() if each}
        if options.client_auth == "basic":
            headers["authorization"] = f"Basic {self.basic}"
        else:
            form |= {"client_id": self.id, "client_secret": self.secret}
        return httpx.Request("POST", self.token_url, headers=headers, data=form)


class AccessTokens:
    def __init__(
        self,
        transport: httpx.AsyncBaseTransport,
        client: Client,
        hide: Callable[[Iterable[str]], None] = lambda _: None,
    ) -> None:
        """The run that uses a token redacts it. `hide` is for a client whose tokens every run must redact."""
        self._transport, self._client, self._hide = transport, client, hide
        self.current = ""
        self._recent: deque[str] = deque(maxlen=4)  # An answer may still quote one that has been replaced.
        self._renew_at = self._expires_at = self._not_before = -math.inf
        self._fetching: asyncio.Task[str | Exception] | None = None

    async def authorize(self, send: Callable[[str], Awaitable[T]]) -> T:
        """`send` gets a token. If it is refused with a 401, which has no effect, it gets one new token."""
        token = await self._hidden_token()
        try:
            return await send(token)
        except Unauthorized:
            if token == self.current:  # Else another call has renewed it already.
                self._renew_at = self._expires_at = -math.inf
        return await send(await self._hidden_token())

    async def aclose(self) -> None:
        if self._fetching:
            self._fetching.cancel()
            await asyncio.wait([self._fetching])

    async def _hidden_token(self) -> str:
        token = await self._get()
        hide_for_run([self._client.basic, *self._recent])
        return token

    async def _get(self) -> str:
        if clock.monotonic() < self._renew_at:
            return self.current
        if not self._fetching or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch())
        with nothing_sent():
            fetched = await asyncio.shield(self._fetching)
        if isinstance(fetched, str):
            return fetched
        if clock.monotonic() < self._expires_at:
            return self.current
        raise fetched

    async def _fetch(self) -> str | Exception:
        """It returns its fault, since every call that waited for it may have gone."""
        if (began := clock.monotonic()) < self._not_before:
            return TurnedAway("the token endpoint has asked for a wait", self._not_before - began)
        try:
            async with asyncio.timeout(FETCH_SECONDS):
                answer = await exchange(self._transport, self._client.request)
        except (TransientError, ConnectionError, TimeoutError) as error:
            return TransientError(f"the token endpoint did not answer: {error!r}")
        fields, said = _fields(answer), f"the token endpoint answered {answer.status}"
        if is_retryable(answer.status):
            wait = asked_wait(answer.headers)
            self._not_before = clock.monotonic() + (wait or 0)
            return TurnedAway(said, wait)
        if answer.status >= 300:
            code = re.fullmatch(r"[a-z_]{1,40}", str(fields.get("error")))
            return Unauthorized(f"{said}: {code[0]}" if code else said)
        if not (isinstance(token := fields.get("access_token"), str) and re.fullmatch(r"[!-~]+", token)):
            return TransientError(f"{said}, with no usable access_token")
        self._recent.append(token)
        self._hide(self._recent)
        life = _lifetime(fields)
        self.current, self._expires_at = token, began + life
        self._renew_at = self._expires_at - min(EARLY_SECONDS, life / 2)
        return token


@asynccontextmanager
async def open_tokens(transport: httpx.AsyncBaseTransport, client: Client) -> AsyncIterator[AccessTokens]:
    """For a client of the configuration."""
    with redacting([client.basic, *query_secrets(client.token_url)]), redacting() as hide:
        async with aclosing(AccessTokens(transport, client, hide)) as tokens:
            yield tokens


def _fields(answer: Answer) -> Json:
    with suppress(ValueError):
        return as_object(parse(answer.body))
    return {}


def _lifetime(fields: Json) -> float:
    """Some servers give it as a string. Without one, the token is used until it is refused."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if (seconds := float(fields["expires_in"])) > 0:
            return seconds
    return math.inf
