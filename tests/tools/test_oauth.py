"""OAuth 2 client credentials, for OpenAPI and for MCP."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, unquote_plus

import pytest
from pydantic import ValidationError

from ninefold.errors import SetupError
from tests.support.client import eventually, outcomes
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, says
from tests.tools import bare_mcp
from tests.tools.described import read_and_write

pytestmark = [on_one_database, pytest.mark.slow]

SECRETS = {
    "ID": "our-client",
    "SECRET": "our+secret:1",
    "ACME_ID": "acme-client",
    "ACME_SECRET": "acme-secret",
}
OURS = {"client_id_env": "ID", "client_secret_env": "SECRET"}
ACMES = {"client_id_env": "ACME_ID", "client_secret_env": "ACME_SECRET"}


class Vendor(Loopback):
    """Issues tokens, and serves an API and an MCP server that take only those."""

    def __init__(self):
        super().__init__(self._answer)
        self.fetches, self.valid, self.paid, self.refused = [], {}, [], 0
        self.script, self.expires_in, self.accepts = [], 3600, True

    def _answer(self, request):
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        if request.path.endswith("/token"):
            return self._issue(request, credential)
        if not (scheme == "Bearer" and credential in self.valid and self.accepts):
            self.refused += 1
            return Raw(401)
        is_mcp = request.path == "/mcp"
        if is_mcp and b"tools/call" not in request.body:
            return bare_mcp.over_http(request)
        self.paid.append(self.valid[credential])
        result = {"content": [{"type": "text", "text": f"Paid with {credential}"}]}
        return Raw(
            200,
            {"jsonrpc": "2.0", "id": json.loads(request.body)["id"], "result": result} if is_mcp else result,
        )

    def _issue(self, request, basic):
        client = [unquote_plus(each) for each in base64.b64decode(basic).decode().split(":") if each]
        self.fetches.append((request.path, client, form := dict(parse_qsl(request.body.decode()))))
        if self.script and not isinstance(answer := self.script.pop(0)(), dict):
            return answer
        token = f"issued-token-{len(self.fetches)}"
        self.valid[token] = client[0] if client else form["client_id"]
        return Raw(200, {"access_token": token, "token_type": "bearer", "expires_in": self.expires_in})


@pytest.fixture
def vendor(stack, model):
    model.otherwise = lambda request: (
        calls(call("pay")) if request["messages"][-1]["role"] == "user" else says("Done.")
    )
    stack.callback((started := Vendor()).close)
    return started


@pytest.fixture(params=["openapi", "mcp"])
def connect(request, serve, vendor, tmp_path):
    def start(oauth=None, options=None, **changes):
        toolset = {"mcp": f"{vendor.url}/mcp", "shared": True}
        if request.param == "openapi":
            toolset = read_and_write(tmp_path) | {"base_url": vendor.url}
        toolset |= {"operations": ["pay"], "tools": {"pay": {"backoff": 0.001} | (options or {})}}
        toolset["oauth"] = OURS | {"token_url": f"{vendor.url}/token"} | (oauth or {})
        return serve(
            [], toolsets={"api": toolset | changes}, environment=SECRETS, settings={"log_content": True}
        )

    return start


def test_each_tenant_has_its_own_token_which_is_kept_and_never_shown(connect, vendor, model):
    api = connect({"scopes": ["read", "pay"], "audience": "api"}, tenants={"acme": {"oauth": ACMES}})
    globex = api.tenant("globex")
    runs = [client.ask() for client in (globex, api, globex, api)]
    assert vendor.paid == ["our-client", "acme-client"] * 2
    form = {"grant_type": "client_credentials", "scope": "read pay", "audience": "api"}
    assert vendor.fetches == [
        ("/token", ["our-client", "our+secret:1"], form),
        ("/token", ["acme-client", "acme-secret"], form),
    ]
    assert "Paid with [redacted]" in model.texts[-1]
    assert "issued-token" not in str([model.texts, api.server.logs(), api.transcript(runs[1])])


def test_the_secret_may_go_in_the_body(connect, vendor):
    assert outcomes(connect({"client_auth": "body"}).ask()) == ["ok"]
    form = {"grant_type": "client_credentials", "client_id": "our-client", "client_secret": "our+secret:1"}
    assert vendor.fetches == [("/token", [], form)]


@pytest.mark.parametrize(("life", "renewed_after"), [("100", 50), ("3600", 3540)])
def test_a_token_is_renewed_before_it_expires_and_used_for_as_long_as_that_fails(
    connect, vendor, clock, life, renewed_after
):
    vendor.expires_in = life
    api = connect(options={"attempts": 1})  # A second attempt would hide a call that failed.
    api.ask()
    clock.advance(renewed_after)
    vendor.script = [lambda: Raw(503)]
    assert [outcomes(api.ask()) for _ in range(3)] == [["ok"]] * 3
    assert (len(vendor.fetches), vendor.refused) == (3, 0)


def test_a_401_renews_once(connect, vendor):
    api = connect(options={"attempts": 1})
    api.ask()
    vendor.valid.clear()
    assert (outcomes(api.ask()), len(vendor.fetches), len(vendor.paid)) == (["ok"], 2, 2)
    vendor.accepts = False
    assert (outcomes(api.start().json()), len(vendor.fetches), len(vendor.paid)) == (["tool_aborted"], 3, 2)


def test_calls_at_once_share_one_fetch(connect, vendor):
    api = connect()
    api.ask()
    vendor.valid.clear()
    vendor.script = [hold := Hold()]
    with ThreadPoolExecutor(8) as pool:
        runs = [pool.submit(api.ask) for _ in range(8)]
        eventually(lambda: len(api.server.logs("tool_call_started")) == 9)
        hold.reached()
        hold.release()
    assert ([outcomes(each.result()) for each in runs], len(vendor.fetches)) == ([["ok"]] * 8, 2)


def test_a_write_without_a_token_was_never_sent(connect, vendor):
    api, hold = connect(options={"attempts": 1, "timeout": 2}), Hold()
    for answer, outcome in [
        (lambda: Raw(500), "service_unavailable"),
        (lambda: None, "service_unavailable"),
        (lambda: Raw(200, "<html>"), "service_unavailable"),
        (lambda: Raw(200, {"access_token": "a\r\nb"}), "service_unavailable"),
        (lambda: Raw(307, "", {"location": f"{vendor.url}/other/token"}), "tool_aborted"),
        (lambda: Raw(400, {"error": "invalid_scope"}), "tool_aborted"),
        (hold, "service_unavailable"),
    ]:
        vendor.valid.clear()
        vendor.script = [answer]
        run = api.start().json()
        assert (outcomes(run), vendor.paid) == ([outcome], [])
        assert "may have" not in api.results(run)[0]["message"]
    assert "invalid_scope" in str(api.server.logs("tool_exception"))
    hold.release()
    assert outcomes(api.say(run).json()) == ["ok"]


def test_paypals_token_url_is_read_from_its_description(serve, model, vendor, data):
    paypal = {
        "openapi": str(data / "paypal-payments.openapi.json"),
        "base_url": vendor.url,
        "operations": ["captures.refund"],
        "tenants": {"acme": {"oauth": ACMES}},
    }
    model.will(calls(call("captures_refund", {"capture_id": "C1"})))
    assert outcomes(serve([], toolsets={"paypal": paypal}, environment=SECRETS).ask()) == ["ok"]
    assert ([path for path, *_ in vendor.fetches], vendor.paid) == (["/v1/oauth2/token"], ["acme-client"])


def test_a_tenant_with_its_own_address_or_header_keeps_to_it(serve, vendor, tmp_path):
    schemes = {"o": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}}}
    toolset = read_and_write(tmp_path, servers=[{"url": vendor.url}], components={"securitySchemes": schemes})
    toolset["oauth"] = OURS
    toolset["tenants"] = {
        "acme": {"base_url": f"{vendor.url}/acme", "oauth": ACMES},
        "globex": {"headers_env": {"authorization": "FIXED"}},
    }
    vendor.valid["fixed"] = "globex"
    api = serve([], toolsets={"api": toolset}, environment=SECRETS | {"FIXED": "Bearer fixed"})
    api.ask()
    api.tenant("globex").ask()
    assert ([path for path, *_ in vendor.fetches], vendor.paid) == (
        ["/acme/token"],
        ["acme-client", "globex"],
    )


@pytest.mark.parametrize("servers", [[], [{"url": "/v1"}]])
def test_a_tenants_secret_goes_to_no_host_that_the_file_alone_names(serve, tmp_path, servers):
    schemes = {"o": {"flows": {"clientCredentials": {"tokenUrl": "http://localhost:3/token"}}}}
    toolset = read_and_write(tmp_path, servers=servers, components={"securitySchemes": schemes})
    toolset |= {"shared": False, "tenants": {"acme": {"base_url": "http://127.0.0.1:2", "oauth": ACMES}}}
    with pytest.raises(SetupError, match="token_url"):
        serve([], toolsets={"api": toolset}, environment=SECRETS)


@pytest.mark.parametrize(
    ("token_urls", "changes", "cause"),
    [
        ([], {"oauth": OURS}, "oauth.token_url"),
        (["/a", "/b"], {"oauth": OURS}, "oauth.token_url"),
        (["http://localhost:3/token"], {"oauth": OURS, "base_url": "http://127.0.0.1:2"}, "oauth.token_url"),
        (["/a"], {"oauth": {"client_id_env": "ID"}}, "both client_id_env and client_secret_env"),
        (["/a"], {"oauth": {"scopes": ["a"]}}, "needs client_id_env"),
        (["/a"], {"oauth": OURS | {"client_id_env": "GONE"}}, "GONE is not set"),
        (["/a"], {"oauth": OURS, "headers_env": {"Authorization": "ID"}}, "Authorization"),
    ],
)
def test_what_cannot_work_stops_the_start(serve, tmp_path, token_urls, changes, cause):
    schemes = {each: {"flows": {"clientCredentials": {"tokenUrl": each}}} for each in token_urls}
    described = {"servers": [{"url": "http://127.0.0.1:1"}], "components": {"securitySchemes": schemes}}
    with pytest.raises((SetupError, ValidationError), match=cause):
        serve([], toolsets={"api": read_and_write(tmp_path, **described) | changes}, environment=SECRETS)
