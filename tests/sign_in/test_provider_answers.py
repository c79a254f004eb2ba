"""What a provider may answer, and what is refused."""

import jwt
import pytest

from tests.support.client import problem
from tests.support.databases import sql
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.openid import CLIENT_SECRET, PUBLIC_URL, Person, signing_key
from tests.support.web_proxy import WebProxy

pytestmark = on_one_database
DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture
def refused(database, provider):
    def check(response, words, status=403, code="sign_in_failed"):
        assert words in problem(response, status, code)["detail"]
        assert "set-cookie" not in response.headers and not sql(database, "SELECT 1 FROM sign_ins")
        assert not [each for each in [CLIENT_SECRET, *provider.secrets] if each in response.text]

    return check


def finish(api, body):
    return Person(api.url).post("/sign-in/finish", json=body)


def test_each_attempt_has_its_own_state_nonce_and_challenge(api, provider):
    asked = [provider.authorize(api) and provider.asked for _ in range(2)]

    assert len({each.pop(name) for each in asked for name in ("state", "nonce", "code_challenge")}) == 6
    assert asked[0] == {
        "response_type": "code",
        "client_id": "ninefold",
        "redirect_uri": f"{PUBLIC_URL}/console/",
        "scope": "openid profile email",
        "code_challenge_method": "S256",
        "response_mode": "fragment",
    }


def test_it_asks_in_the_ways_that_the_provider_lists(api, provider):
    provider.metadata = {
        "scopes_supported": ["openid", "groups"],
        "response_modes_supported": ["query"],
        "token_endpoint_auth_methods_supported": ["client_secret_post"],
    }

    assert provider.sign_in(api).read("/me")["name"] == "Ada"
    assert provider.asked["scope"] == "openid profile email groups" and "response_mode" not in provider.asked


def test_an_id_token_with_a_wrong_claim_is_refused(api, provider, refused, clock):
    for claims, words in [
        ({"iss": "https://other.example.com"}, "`iss`"),
        ({"iss": None}, "`iss`"),
        ({"aud": "another client"}, "`aud`"),
        ({"aud": ["ninefold", "another client"], "azp": "another client"}, "`azp`"),
        ({"nonce": "of another attempt"}, "`nonce`"),
        ({"nonce": None}, "`nonce`"),
        ({"sub": None}, "`sub`"),
        ({"sub": ""}, "`sub`"),
        ({"sub": 7}, "`sub`"),
        ({"exp": None}, "`exp`"),
        ({"exp": int(clock.now()) - 600}, "has expired"),
        ({"nbf": int(clock.now()) + 600}, "`nbf`"),
    ]:
        refused(provider.attempt(api, **claims), words)
    assert "`iss`" in api.server.logs("sign_in_refused")[0]["detail"]


def test_an_id_token_that_the_provider_has_not_signed_is_refused(api, provider, refused):
    provider.metadata = {"id_token_signing_alg_values_supported": ["none", "HS256", "RS256"]}
    for sign in [
        lambda claims: jwt.encode(claims, None, "none", {"kid": "first"}),
        lambda claims: jwt.encode(claims, CLIENT_SECRET * 2, "HS256", {"kid": "first"}),
        lambda claims: jwt.encode(claims, signing_key("second"), "RS256", {"kid": "first"}),
        lambda claims: jwt.encode(claims, signing_key("second"), "RS256", {"kid": "second"}),
        lambda _: "not.a.jwt",
    ]:
        provider.sign = sign
        refused(provider.attempt(api), "no ID token that one of its keys has signed")


def test_a_new_key_works_at_once_and_a_withdrawn_one_does_not(api, provider):
    before = provider.sign_in(api)
    provider.key, provider.published = "second", ["second"]

    assert provider.sign_in(api).read("/me") == before.read("/me")
    provider.key = "first"
    problem(provider.attempt(api), 403, "sign_in_failed")


def test_an_answer_counts_only_for_its_own_attempt(api, provider, refused):
    own, other = provider.authorize(api), provider.authorize(api, "Bo")

    refused(finish(api, other | {"attempt": own["attempt"]}), "not for the sign-in that this tab began")
    assert "/token" not in provider.paths
    refused(finish(api, own | {"code": other["code"]}), "invalid_grant")


def test_a_code_works_once(api, provider, refused, database):
    body = provider.authorize(api)
    assert finish(api, body).status_code == 204
    sql(database, "DELETE FROM sign_ins")

    refused(finish(api, body), "invalid_grant")


def test_groups_may_be_a_string_or_only_at_the_userinfo_endpoint(start, provider, refused):
    api, other = start(), start(groups_claim="https://example.com/roles")
    refused(provider.attempt(api, groups=None), "did not send your groups", code="no_grant")
    refused(provider.attempt(other), "`https://example.com/roles`", code="no_grant")
    for groups in ([], "acme staff and more", {"acme staff": True}, [["acme staff"], 7], ["ACME STAFF"]):
        refused(provider.attempt(api, groups=groups), "None of your groups", code="no_grant")
    provider.user_info = {"sub": "somebody else", "groups": ["acme owner"]}
    refused(provider.attempt(api, groups=None), "about somebody else")

    provider.user_info = {"groups": ["acme owner"]}
    assert provider.sign_in(api, groups=None).read("/me")["role"] == "owner"
    assert provider.sign_in(api, groups="acme viewer").read("/me")["role"] == "viewer"
    assert provider.sign_in(other, **{"https://example.com/roles": "* staff"}).read("/me")["role"] == "staff"


def test_a_person_is_known_by_their_subject_and_named_as_well_as_can_be(api, provider):
    def me(name, **claims):
        found = provider.sign_in(api, name, **claims).read("/me")
        return found["key_id"], found["name"]

    ada, _ = me("Ada", sub="1")
    assert me("Ada King", sub="1") == (ada, "Ada King") and me("Ada", sub="2")[0] != ada
    assert me(" ", sub="1", email="ada@example.com") == (ada, "ada@example.com")
    provider.user_info = {"name": "From userinfo", "groups": ["acme owner"]}
    assert me(None, sub="1") == (ada, "From userinfo")
    provider.answers["/userinfo"] = Raw(500)
    assert me(None, sub="1") == (ada, "1")


def test_a_discovery_document_must_name_the_issuer_and_private_endpoints(api, provider, refused):
    for provider.metadata, words in [
        ({"issuer": "https://other.example.com"}, "another issuer"),
        ({"authorization_endpoint": "javascript:alert(1)"}, "authorization_endpoint"),
        ({"authorization_endpoint": "http://login.example.com/"}, "authorization_endpoint"),
        ({"token_endpoint": "https://"}, "token_endpoint"),
        ({"jwks_uri": None}, "jwks_uri"),
    ]:
        refused(Person(api.url).post("/sign-in/begin", json={}), words)


def test_a_provider_that_is_down_stops_only_new_sign_ins(start, provider, refused):
    provider.answers[DISCOVERY] = None
    api = start()
    assert api.read("/me")["kind"] == "key" and not provider.paths
    begun = Person(api.url).post("/sign-in/begin", json={})
    refused(begun, "cannot be reached", 503, "sign_in_unavailable")

    provider.answers = {"/token": Raw(502, "<h1>Bad gateway</h1>")}
    refused(provider.attempt(api), "answered 502", 503, "sign_in_unavailable")
    for path in ("/token", "/keys"):
        for answer in (
            Raw(200, "<html>"),
            Raw(200, {"keys": 7, "id_token": 7}),
            Raw(302, "", {"location": "/"}),
        ):
            provider.answers = {path: answer}
            refused(provider.attempt(api), "The provider")
    provider.answers = {}
    ada = provider.sign_in(api)
    provider.close()
    assert ada.read("/me")["name"] == "Ada"


def test_requests_to_the_provider_go_through_the_proxy(start, provider, stack, monkeypatch):
    stack.callback((proxy := WebProxy()).close)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "nothing.example.com")

    provider.sign_in(start(), None, sub="1")
    assert [method for method, _ in proxy.seen] == ["GET", "POST", "GET", "GET"] and len(provider.paths) == 4
