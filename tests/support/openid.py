"""A stand-in OpenID provider that a test can make misbehave, and people who sign in through it."""

import base64
import hashlib
import secrets
from functools import cache
from urllib.parse import parse_qsl, quote, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from ninefold import clock
from tests.support.client import Client
from tests.support.loopback import Loopback, Raw

CLIENT_SECRET = "the client's secret: +/%"
PUBLIC_URL = "https://support.example.com"  # As behind a proxy. Nothing is sent there.
ROLES = ("viewer", "staff", "owner")
# A group is named for its tenant and its role, such as "acme staff" or "* viewer".
GRANTS = [
    {"group": f"{tenant} {role}", "tenants": [tenant], "role": role}
    for tenant in ("acme", "globex", "*")
    for role in ROLES
]


@cache
def signing_key(name):
    return rsa.generate_private_key(65537, 2048)


def options(issuer, public_url=PUBLIC_URL, settings=None, **section):
    """For `serve`."""
    given = {"issuer": issuer, "client_id": "ninefold", "client_secret_env": "OIDC_SECRET", "grants": GRANTS}
    return {
        "sign_in": given | section,
        "settings": {"public_url": public_url} | (settings or {}),
        "environment": {"OIDC_SECRET": CLIENT_SECRET},
    }


class Person(Client):
    """It sends what the console does in a browser."""

    def __init__(self, url, cookie=None, tenant=None):
        super().__init__(url)
        self.cookie, self.tenant_id = cookie, tenant
        given = {"Ninefold-Person": "*", "Cookie": cookie, "Ninefold-Tenant": tenant}
        self.headers.update({name: value for name, value in given.items() if value})

    def using(self, key):
        return super().using(key) if key else self.at(self.tenant_id)

    def at(self, tenant, url=None):
        return Person(url or self.url, self.cookie, tenant)


class StandIn(Loopback):
    def __init__(self):
        super().__init__(self._answer)
        self.key, self.published = "first", ["first"]
        self.metadata, self.user_info = {}, {}
        self.answers = {}  # By path, in place of the usual one.
        self.sign = lambda claims: jwt.encode(claims, signing_key(self.key), "RS256", {"kid": self.key})
        self.paths, self.secrets, self._codes = [], [], {}

    def authorize(self, client, name="Ada", groups=("acme staff",), **claims):
        """Begins a sign-in and passes the provider's page. It gives the body with which to finish."""
        begun = Person(client.url).post("/sign-in/begin", json={}).raise_for_status().json()
        self.asked = asked = dict(parse_qsl(urlsplit(begun["url"]).query))
        now, code = int(clock.now()), secrets.token_urlsafe()
        usual = {"iss": self.url, "aud": "ninefold", "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        given = usual | {"sub": f"id of {name}", "name": name, "groups": groups} | claims
        self._codes[code] = asked, {claim: value for claim, value in given.items() if value is not None}
        self.secrets += [code, begun["attempt"]]
        return {"attempt": begun["attempt"], "state": asked["state"], "code": code}

    def attempt(self, client, *given, **claims):
        return Person(client.url).post("/sign-in/finish", json=self.authorize(client, *given, **claims))

    def sign_in(self, client, *given, tenant=None, **claims):
        response = self.attempt(client, *given, **claims)
        assert response.status_code == 204, response.text
        return Person(client.url, response.headers["set-cookie"].partition(";")[0], tenant)

    def _answer(self, request):
        self.paths.append(path := request.path)
        if path in self.answers:
            return self.answers[path]
        if path == "/token":
            return self._token(request)
        if path == "/userinfo":
            is_known = request.headers["authorization"] == f"Bearer {self._access_token}"
            return Raw(200, {"sub": self._subject} | self.user_info) if is_known else Raw(401)
        if path == "/keys":
            as_jwk = jwt.algorithms.RSAAlgorithm.to_jwk
            keys = [as_jwk(signing_key(each).public_key(), True) | {"kid": each} for each in self.published]
            return Raw(200, {"keys": keys})
        endpoints = {
            f"{each}_endpoint": f"{self.url}/{each}" for each in ("authorization", "token", "userinfo")
        }
        return Raw(200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys"} | endpoints | self.metadata)

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        basic = base64.b64encode(f"ninefold:{quote(CLIENT_SECRET, safe='')}".encode()).decode()
        if self.metadata.get("token_endpoint_auth_methods_supported") == ["client_secret_post"]:
            is_client = form.get("client_secret") == CLIENT_SECRET
        else:
            is_client = request.headers["authorization"] == f"Basic {basic}"
        if not is_client:
            return Raw(401, {"error": "invalid_client"})
        asked, claims = self._codes.pop(form["code"], ({}, {}))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        sent = {"code_challenge": challenge.decode().rstrip("="), "redirect_uri": form["redirect_uri"]}
        if not sent.items() <= asked.items():
            return Raw(400, {"error": "invalid_grant", "error_description": f"Not valid: {form['code']}"})
        self._subject, self._access_token = claims.get("sub"), secrets.token_urlsafe()
        tokens = {"access_token": self._access_token, "id_token": self.sign(claims)}
        self.secrets += tokens.values()
        return Raw(200, tokens | {"token_type": "Bearer"})
