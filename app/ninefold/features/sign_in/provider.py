"""The code flow with an OpenID provider. This is imported only if sign-in is configured.

Authlib makes the requests and judges the ID token. They are sent as any other outgoing request is, and so
follow the proxy settings. No error here quotes the provider, whose words may hold a code or a token.
"""

import asyncio
import hashlib
import hmac
import math
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import httpx
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import ClaimError, ExpiredTokenError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from ninefold import clock
from ninefold.agents.sign_in import SignInConfig, is_private
from ninefold.auth.keys import is_same_secret
from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.errors import RequestError
from ninefold.outbound import open_transport
from ninefold.tools.authoring import TransientError
from ninefold.tools.remote.exchange import exchange, fits_a_header

_SECONDS = 15  # For all the requests of one step.
_METADATA_SECONDS = 300
_LEEWAY_SECONDS = 120  # The two clocks may differ.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_NAMES = ("name", "preferred_username", "email")


class Identity(NamedTuple):
    subject: str
    name: str
    groups: list[str] | None  # None if the provider has not sent the claim.


class Provider:
    """An `attempt` is a secret that only the tab which began it has.

    Its state, nonce and PKCE verifier are derived from it. So nothing is stored for somebody who has not
    signed in yet, and any replica can finish what another began.
    """

    def __init__(self, config: SignInConfig, secret: str, redirect_uri: str) -> None:
        self._config, self._secret, self._redirect_uri = config, secret, redirect_uri
        self._metadata: Json = {}
        self._fresh_until = -math.inf

    async def address(self, attempt: str, *, afresh: bool) -> str:
        async with _reaching() as transport:
            metadata = await self._discover(transport)
        # Some providers send groups only for a scope of that name, and others refuse a scope they lack.
        offered = _texts(metadata.get("scopes_supported"))
        of_groups = [each for each in sorted({"groups", self._config.groups_claim}) if each in offered]
        # A browser sends a fragment to no server, so the code is in nobody's access log.
        modes = _texts(metadata.get("response_modes_supported", "fragment"))
        return prepare_grant_uri(
            metadata["authorization_endpoint"],
            self._config.client_id,
            "code",
            self._redirect_uri,
            ["openid", "profile", "email", *of_groups],
            _derive(attempt, "state"),
            nonce=_derive(attempt, "nonce"),
            code_challenge=create_s256_code_challenge(_derive(attempt, "verifier")),
            code_challenge_method="S256",
            response_mode="fragment" if "fragment" in modes else None,
            prompt="login" if afresh else None,
        )

    async def identify(self, attempt: str, state: str, code: str) -> Identity:
        if not is_same_secret(state, _derive(attempt, "state")):
            raise _failed("The provider's answer is not for the sign-in that this tab began.")
        async with _reaching() as transport:
            metadata = await self._discover(transport)
            tokens = await _ask(transport, "token endpoint", self._token_request(metadata, attempt, code))
            # The keys are read each time, so a new one works at once and a withdrawn one does not.
            keys = await _ask(transport, "key set", httpx.Request("GET", metadata["jwks_uri"]))
            claims = self._verified(tokens, keys, _derive(attempt, "nonce"))
            if claims.get(self._config.groups_claim) is None:
                claims |= await _user_info(transport, metadata, tokens, claims["sub"])
            elif not any(map(claims.get, _NAMES)):
                with suppress(RequestError):
                    claims = await _user_info(transport, metadata, tokens, claims["sub"]) | claims
        names = (each.strip() for name in (*_NAMES, "sub") for each in _texts(claims.get(name)))
        groups = claims.get(self._config.groups_claim)
        name = next(filter(None, names), "")[:200]
        return Identity(claims["sub"], name, None if groups is None else _texts(groups))

    async def _discover(self, transport: httpx.AsyncBaseTransport) -> Json:
        if clock.monotonic() >= self._fresh_until:
            url = f"{self._config.issuer.rstrip('/')}/.well-known/openid-configuration"
            found = await _ask(transport, "discovery document", httpx.Request("GET", url))
            if found.get("issuer") != self._config.issuer:
                raise _failed("The provider's discovery document names another issuer than sign_in.issuer.")
            for name in (*_ENDPOINTS, *found.keys() & {"userinfo_endpoint"}):
                if not _is_usable(found.get(name)):
                    raise _failed(f"The provider's {name} is not an https:// address.")
            self._metadata, self._fresh_until = found, clock.monotonic() + _METADATA_SECONDS
        return self._metadata

    def _token_request(self, metadata: Json, attempt: str, code: str) -> httpx.Request:
        methods = _texts(metadata.get("token_endpoint_auth_methods_supported"))
        in_body = "client_secret_post" in methods and "client_secret_basic" not in methods
        client = ClientAuth(self._config.client_id, self._secret, "client_secret_post" if in_body else None)
        form = prepare_token_request(
            "authorization_code",
            "",
            self._redirect_uri,
            code=code,
            code_verifier=_derive(attempt, "verifier"),
        )
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        url, headers, form = client.prepare("POST", metadata["token_endpoint"], kind, form)
        return httpx.Request("POST", url, headers=headers, content=form)

    def _verified(self, tokens: Json, keys: Any, nonce: str) -> Json:
        expected = {"nonce": nonce, "client_id": self._config.client_id}
        try:
            registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
            registry.max_header_length = registry.max_payload_length  # A header may hold certificates.
            token = jwt.decode(tokens["id_token"], KeySet.import_key_set(keys), registry=registry)
            claims = CodeIDToken(
                token.claims,
                token.header,
                {"iss": {"values": [self._config.issuer]}, "sub": {"essential": True}},
                expected | {"access_token": tokens.get("access_token")},
            )
            claims.validate(int(clock.now()), _LEEWAY_SECONDS)
        except ExpiredTokenError:
            raise _failed("The provider's ID token has expired.") from None
        except ClaimError as error:
            raise _failed(f"The provider's ID token has a wrong or missing `{error.claim}`.") from None
        except (JoseError, ValueError, TypeError, KeyError, AttributeError):
            raise _failed("The provider sent no ID token that one of its keys has signed.") from None
        return dict(claims)


async def _user_info(transport: httpx.AsyncBaseTransport, metadata: Json, tokens: Json, subject: str) -> Json:
    url, token = metadata.get("userinfo_endpoint"), tokens.get("access_token")
    if not (url and isinstance(token, str) and fits_a_header(token)):
        return {}
    request = httpx.Request("GET", url, headers={"Authorization": f"Bearer {token}"})
    if (found := await _ask(transport, "userinfo endpoint", request)).get("sub") != subject:
        raise _failed("The provider's userinfo is about somebody else than its ID token.")
    return found


@asynccontextmanager
async def _reaching() -> AsyncIterator[httpx.AsyncBaseTransport]:
    try:
        async with open_transport() as transport, asyncio.timeout(_SECONDS):
            yield transport
    except (TransientError, ConnectionError, TimeoutError) as error:
        raise _unavailable(f"The provider cannot be reached ({str(error) or 'timeout'}).") from None


async def _ask(transport: httpx.AsyncBaseTransport, what: str, request: httpx.Request) -> Json:
    request.headers.update({"Accept": "application/json", "User-Agent": "ninefold"})
    answer, fields = await exchange(transport, request), {}
    with suppress(ValueError):
        fields = as_object(parse(answer.body))
    if answer.status == 200 and fields:
        return fields
    said = f"The provider's {what} answered {answer.status}"
    if answer.status == 429 or answer.status >= 500:
        raise _unavailable(f"{said}.")
    code = re.fullmatch(r"[a-z]+(_[a-z]+){1,3}", str(fields.get("error"))[:40])
    raise _failed(f"{said} ({code[0]})." if code else f"{said}, with no usable JSON.")


def _derive(attempt: str, purpose: str) -> str:
    return hmac.new(attempt.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def _is_usable(url: object) -> bool:
    with suppress(ValueError, httpx.InvalidURL):
        return isinstance(url, str) and is_private(url) and bool(httpx.URL(url).host)
    return False


def _texts(value: object) -> list[str]:
    """Some providers send a list of one as a string."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _failed(detail: str) -> RequestError:
    return RequestError("sign_in_failed", detail)


def _unavailable(detail: str) -> RequestError:
    return RequestError("sign_in_unavailable", f"{detail} Try again in a moment.", retry_after=5)
