"""A tenant's own address and credentials, for OpenAPI, MCP and Python toolsets."""

import base64
import json
from urllib.parse import quote

import psutil
import pytest
from pydantic import ValidationError

from ninefold import Context, ToolError, tool
from ninefold.tools.mcp import sessions
from tests.support.bank import obeys, order
from tests.support.client import ASYNC, eventually, outcomes, problem
from tests.support.configs import as_module
from tests.support.crashes import crash_before_the_next_result, let_leases_expire
from tests.support.databases import sql
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import Hold
from tests.tenants.backends import ENCRYPTED, bearer, connect, openapi_toolset

PAY, LOOK = order(("pay", {"amount": 5})), order(("look", {}))
SECRET = "acme/secret+key=1"
SPELLED_ODDLY = 'acme-secret"ä\\'
OPERATORS = {"OURS": "Bearer the-operators-key", "ID": "operators-client", "SECRET": "operators-secret"}


@pytest.fixture
def start(serve, model):
    model.otherwise = obeys

    def start(toolset, settings=ENCRYPTED, **config):
        return serve([], toolsets={"api": toolset}, settings=settings, environment=OPERATORS, **config)

    return start


@pytest.fixture(params=["openapi", "mcp"])
def remote(request, start, backend, tmp_path):
    """Starts a replica whose toolset has the operator's own address and key. `api.to` gives a `base_url`."""
    operators, path = backend(), "/mcp" if request.param == "mcp" else ""

    def start_remote(options=None, **changes):
        toolset = {"mcp": f"{operators.url}/mcp", "operations": ["pay"], "per_tenant": True}
        if request.param == "openapi":
            toolset = openapi_toolset(tmp_path) | {"base_url": operators.url}
        toolset |= {
            "headers_env": {"X-Gateway": "OURS"},
            "tools": {"pay": {"backoff": 0.001} | (options or {})},
        }
        api = start(toolset | changes)
        api.operators, api.to = operators, lambda server: server.url + path
        return api

    return start_remote


def python_toolset(*tools):
    return {"python": as_module(tools), "per_tenant": True}


def offered(client):
    return [each["name"] for each in client.read("/agents")["items"][0]["tools"]]


def test_a_toolset_is_offered_only_with_a_connection_and_its_lack_is_shown(remote, backend):
    api, own = remote(), backend()
    assert api.admin.read("/tenants/acme")["missing_connections"] == ["api"]
    assert (offered(api), outcomes(api.ask(PAY))) == ([], ["unknown_tool"])
    assert (
        connect(api, base_url=f"{api.to(own)}?code=in-the-query", headers=bearer(SECRET)).status_code == 204
    )
    tenant = api.admin.read("/tenants/acme")
    assert (tenant["connections"], tenant["missing_connections"]) == (["api"], [])
    assert api.admin.read("/tenants/acme/connections/api") == {
        "base_url": api.to(own),
        "headers": ["Authorization"],
        "oauth": [],
        "secrets": [],
    }
    run = api.ask(PAY)
    assert (outcomes(run), own.credentials) == (["ok"], [f"Bearer {SECRET}"])
    assert "code=in-the-query" in own.seen[-1]
    assert api.admin.delete("/tenants/acme/connections/api").status_code == 204
    assert outcomes(api.say(run, order(("pay", {"amount": 6}))).json()) == ["unknown_tool"]
    problem(api.admin.get("/tenants/acme/connections/api"), 404, "not_found")
    assert (len(own.called), api.operators.called) == (1, [])
    assert api.replay(run)["ok"]


@on_one_database
def test_a_toolset_that_the_profile_leaves_out_is_not_missing(start, tmp_path):
    api = start(openapi_toolset(tmp_path))
    api.tenant("none", tools=[]), api.tenant("other", agents=[]), api.tenant("some", tools=["look"])
    listed = api.admin.read("/tenants")["items"]
    assert [each["id"] for each in listed if each["missing_connections"]] == ["acme", "some"]


@on_one_database
def test_each_credential_goes_only_to_its_own_address(remote, backend):
    api, acmes, globexs = remote(), backend(), backend()
    globex, initech = api.tenant("globex"), api.tenant("initech")
    connect(api, base_url=api.to(acmes), headers=bearer("acme-secret"))
    connect(api, "globex", base_url=api.to(globexs))
    connect(api, "initech", headers=bearer("initech-secret"))  # It uses the toolset's own address.
    api.operators.seen.clear()
    assert [outcomes(each.ask(PAY)) for each in (api, globex, initech) * 2] == [["ok"]] * 6
    secrets = ("acme-secret", "initech-secret", "the-operators-key")
    found = [
        [each for each in secrets if each in str(server.seen)] for server in (acmes, globexs, api.operators)
    ]
    assert found == [["acme-secret"], [], ["initech-secret"]]


@on_one_database
def test_no_credential_follows_a_change_of_address(remote, backend):
    api, old, new = remote(), backend(), backend()
    connect(api, base_url=api.to(old), headers=bearer(SECRET))
    api.ask(PAY)
    connect(api, base_url=api.to(new))
    api.ask(PAY)
    assert (old.credentials, new.credentials) == ([f"Bearer {SECRET}"], [None])


@on_one_database
def test_an_operations_own_server_is_not_sent_a_tenants_credential(start, backend, tmp_path):
    vendor, own = backend(), backend()
    toolset = openapi_toolset(tmp_path, servers=[{"url": "https://vendor.invalid"}])
    document = json.loads((tmp_path / "api.json").read_text())
    document["paths"]["/things"]["post"]["servers"] = [{"url": vendor.url}]
    (tmp_path / "api.json").write_text(json.dumps(document))
    api = start(toolset | {"servers": {"look": vendor.url}})
    connect(api, base_url=own.url, headers=bearer(SECRET))
    assert [outcomes(api.ask(each)) for each in (PAY, LOOK)] == [["ok"], ["ok"]]
    assert (len(own.called), vendor.seen) == (2, [])


@on_one_database
def test_a_tenant_has_its_own_oauth_client_and_never_the_toolsets(remote, backend, kept):
    login, own = backend(), backend()
    ours = {
        "client_id_env": "ID",
        "client_secret_env": "SECRET",
        "token_url": f"{login.url}/token",
        "scopes": ["pay"],
    }
    api = remote(oauth=ours)
    login.seen.clear()
    own.reply = lambda request: Raw(200, {"paid_with": request.headers["authorization"]})
    client = {"client_id": "acme-client", "client_secret": "acme-secret"}
    refused = problem(connect(api, base_url=api.to(own), oauth=client), 422, "invalid_request")
    assert "oauth.token_url" in refused["detail"]
    client["token_url"] = f"{own.url}/token"
    for secret in ("acme-secret", "acme-secret", "rotated-secret"):
        connect(api, base_url=api.to(own), oauth=client | {"client_secret": secret}).raise_for_status()
        assert outcomes(api.ask(PAY)) == ["ok"]
    assert own.credentials == ["Bearer issued-token-1"] * 2 + ["Bearer issued-token-2"]
    fetches = [each for each in own.seen if each.startswith("/token")]
    assert base64.b64encode(b"acme-client:rotated-secret").decode() in fetches[1]
    assert "scope=pay" in fetches[1]
    assert login.seen == []
    assert "issued-token" not in kept(api)
    assert api.admin.read("/tenants/acme/connections/api")["oauth"] == [
        "client_id",
        "client_secret",
        "token_url",
    ]


def test_a_write_that_waited_for_approval_uses_the_rotated_credential(remote, backend):
    first, second, own = remote({"approval": "staff"}), remote({"approval": "staff"}), backend()
    connect(first, base_url=first.to(own), headers=bearer("the-old-key"))
    assert outcomes(first.decide(first.ask(PAY)).json()) == ["ok"]
    waiting = first.ask(PAY)
    connect(second, base_url=first.to(own), headers=bearer("the-new-key"))
    assert outcomes(first.decide(waiting).json()) == ["ok"]
    assert own.credentials == ["Bearer the-old-key", "Bearer the-new-key"]


@on_one_database
@pytest.mark.parametrize("call", [PAY, LOOK])
def test_a_change_holds_for_the_next_call_of_a_run_under_way(start, backend, tmp_path, model, call):
    api, own = start(openapi_toolset(tmp_path)), backend()
    changes = [
        (lambda: connect(api, base_url=own.url, headers=bearer("the-new-key")), "ok"),
        (lambda: api.admin.delete("/tenants/acme/connections/api"), "unknown_tool"),
    ]
    connect(api, base_url=own.url, headers=bearer("the-old-key"))
    for change, outcome in changes:
        model.will(lambda request, change=change: change() and obeys(request))
        assert outcomes(api.ask(call)) == [outcome]
    assert own.credentials == ["Bearer the-new-key"]


QUOTES = {
    "a result": lambda: Raw(200, {"key": SECRET}),
    "an error's code": lambda: Raw(200, {"error": "the-cookies-value"}),
    "a refusal": lambda: Raw(400, f"Bad key: Bearer {SECRET}"),
    "a refusal that is cut short": lambda: Raw(400, "." * 990 + SECRET),
    "a crash": lambda: Raw(500, SECRET),
    "escaped JSON": lambda: Raw(200, '{"a": "acme\\/secret+key=1", "b": "acme/secret\\u002Bkey=1"}'),
    "a URL": lambda: Raw(404, f"/login?key={quote(SECRET, safe='')}"),
    "a password": lambda: Raw(400, "the-basic-password"),
    "broken JSON": lambda: Raw(200, '{"key": "' + SECRET),
}


@on_one_database
def test_a_credential_that_the_backend_quotes_is_kept_nowhere(remote, backend, model, kept):
    api, own = remote(), backend()
    basic = base64.b64encode(b"acme:the-basic-password").decode()
    headers = bearer(SECRET) | {"Cookie": "a=the-cookies-value; b=1", "X-Second": f"Basic {basic}"}
    connect(api, base_url=api.to(own), headers=headers)
    exports = []
    for name, quoting in QUOTES.items():
        own.reply = lambda _, quoting=quoting: quoting()
        api.ask(PAY, user=name)
        exports.append(api.get(f"/users/{name}/export").raise_for_status().text)
    assert len(own.called) == len(QUOTES)
    everything = f"{kept(api)} {model.texts} {exports}"
    assert "[redacted]" in str(exports)
    assert [
        each
        for each in ("secret+key", "acme/sec", "acme%2F", "cookies-value", "basic-password")
        if each in everything
    ] == []


@on_one_database
def test_one_tenants_secret_does_not_garble_anothers_results(start, backend, tmp_path):
    api, own = start(openapi_toolset(tmp_path)), backend()
    globex, hold = api.tenant("globex"), Hold(Raw(200, {"status": "delivered", "on": "2026-06-20"}))
    connect(api, base_url=own.url, headers={"X-Key": "delivered", "Shop-Version": "2026-06-20"})
    connect(api, "globex", base_url=own.url)
    own.reply = lambda request: (
        hold(request) if request.headers["x-key"] else Raw(200, {"status": "delivered"})
    )
    held = api.start(LOOK, ASYNC).json()
    hold.reached()
    assert globex.results(globex.ask(LOOK)) == [{"status": "delivered"}]
    hold.release()
    api.settled(held)
    assert api.results(held) == [{"status": "[redacted]", "on": "2026-06-20"}]


@on_one_database
def test_a_python_tool_reads_its_own_tenants_secrets_and_leaks_none(start, model, kept):
    seen = []

    def asks(ctx: Context) -> None:
        seen.append(dict(ctx.secrets))

    @tool(approval=asks)
    def pay(ctx: Context, how: str) -> dict:
        """Use to pay."""
        seen.append((ctx.connection.base_url, ctx.secrets["key"]))
        assert ctx.secrets["key"] not in repr((ctx, ctx.connection))
        if how == "refused":
            raise ToolError(ctx.secrets["key"], json.dumps({"key": ctx.secrets["key"]}))
        if how == "crash":
            raise RuntimeError(ctx.secrets["key"])
        if how == "remember":
            ctx.remember("key", ctx.secrets["key"])
        return {"key": ctx.secrets["key"]}

    api = start(python_toolset(pay))
    globex = api.tenant("globex")
    connect(api, base_url="https://acme.invalid", secrets={"key": SPELLED_ODDLY + "\n"})
    connect(api, "globex", secrets={"key": "globex-secret"})
    runs = [api.ask(order(("pay", {"how": how}))) for how in ("ok", "refused", "crash", "remember")]
    assert list(map(outcomes, runs)) == [["ok"], ["tool_error"], ["tool_failed"], ["tool_failed"]]
    globex.ask(order(("pay", {"how": "ok"})))
    assert seen[:2] == [{"key": SPELLED_ODDLY}, ("https://acme.invalid", SPELLED_ODDLY)]
    assert seen[-1] == (None, "globex-secret")
    assert "-secret" not in f"{kept(api)} {model.texts}"


@on_one_database
@pytest.mark.parametrize(
    ("base_url", "state"), [("https://a.invalid", "not_happened"), ("https://b.invalid", "unknown")]
)
def test_reconcile_gets_todays_secret_but_asks_no_other_backend(start, clock, base_url, state):
    asked = []

    def look_up(ctx: Context) -> bool:
        asked.append(ctx.secrets["key"])
        return False

    @tool(reconcile=look_up, reconcile_after=100)
    def pay(amount: int) -> None:
        """Use to pay."""
        raise ConnectionError

    api = start(python_toolset(pay))
    connect(api, base_url="https://a.invalid", secrets={"key": "old"})
    api.ask(PAY)
    connect(api, base_url=base_url, secrets={"key": "new"})
    clock.advance(101)
    eventually(lambda: api.server.logs("reconcile_finished"))
    assert len(api.read("/effects", state=state)["items"]) == 1
    assert asked == ([] if state == "unknown" else ["new"])


@on_one_database
@pytest.mark.parametrize("has_moved", [False, True])
def test_after_a_crash_an_idempotent_write_is_sent_again_only_to_the_same_address(
    start, backend, tmp_path, monkeypatch, clock, has_moved
):
    api, old, new = (
        start(openapi_toolset(tmp_path) | {"idempotency_header": "Idempotency-Key"}),
        backend(),
        backend(),
    )
    connect(api, base_url=old.url, headers=bearer("the-old-key"))
    crash_before_the_next_result(monkeypatch)
    run = api.start(PAY, ASYNC).json()
    eventually(lambda: old.called and not api.server.service.live.leased)
    connect(api, base_url=(new if has_moved else old).url, headers=bearer("the-new-key"))
    let_leases_expire(api, clock)
    assert outcomes(api.settled(run)) == ["outcome_unknown" if has_moved else "ok"]
    assert (old.credentials[1:], new.called) == ([] if has_moved else ["Bearer the-new-key"], [])


@on_one_database
def test_a_broken_backend_stops_neither_a_start_nor_another_tenant(remote, backend):
    first, works, hangs, hold = remote({"timeout": 30}), backend(), backend(), Hold(Raw(200, {}))
    hangs.reply = hold
    for name, url in (("acme", first.to(works)), ("hangs", first.to(hangs)), ("down", "http://127.0.0.1:9")):
        first.tenant(name)
        connect(first, name, base_url=url).raise_for_status()
    api = remote()
    api.with_new_key("hangs").start(PAY, ASYNC)
    hold.reached()
    assert outcomes(api.with_new_key("down").ask(PAY)) == ["service_unavailable"]
    assert outcomes(api.ask(PAY)) == ["ok"]


def test_a_connection_that_cannot_be_decrypted_is_loud_and_sends_nothing(start, backend, tmp_path, database):
    own = backend()
    api = start(openapi_toolset(tmp_path) | {"base_url": own.url})
    globex = api.tenant("globex")
    connect(api, headers=bearer(SECRET))
    sql(database, "UPDATE tenants SET connections = (SELECT connections FROM tenants WHERE id = 'acme')")
    problem(globex.start(PAY), 500, "tool_aborted")
    problem(api.admin.get("/tenants/globex/connections/api"), 409, "connection_unreadable")
    assert api.admin.read("/tenants/globex")["missing_connections"] == ["api"]
    assert [(each["tenant"], each["toolset"]) for each in api.server.logs("connection_unreadable")] == [
        ("globex", "api")
    ]
    assert own.seen == []


@on_one_database
def test_a_connection_that_no_longer_fits_its_toolset_sends_nothing(start, backend, tmp_path):
    connect(start(openapi_toolset(tmp_path) | {"base_url": backend().url}), headers=bearer(SECRET))
    api = start(openapi_toolset(tmp_path))
    problem(api.start(PAY), 500, "tool_aborted")
    assert "no longer fits" in api.server.logs("tool_exception")[0]["error_message"]
    assert [each["fate"] for each in api.read("/writes")["items"]] == ["no_effect"]


@on_one_database
def test_the_model_neither_sees_nor_overrides_what_a_connection_sets(start, backend, tmp_path, model):
    declared = [{"name": "X-API-Key", "in": "header", "required": True}, {"name": "shop", "in": "query"}]
    api, own = start(openapi_toolset(tmp_path, *declared)), backend()
    connect(api, base_url=f"{own.url}?shop=acme", headers={"x-api-key": SECRET})
    assert outcomes(api.ask(order(("pay", {"shop": "globex"})))) == ["ok"]
    assert (own.seen[0].split()[0], own.called[0]["x-api-key"]) == ("/things?shop=acme", SECRET)
    assert "api-key" not in model.texts[0].lower()


@on_one_database
def test_tenants_of_the_configuration_go_on_until_they_have_a_connection(start, backend, tmp_path):
    old, new = backend(), backend()
    api = start(
        openapi_toolset(tmp_path)
        | {"tenants": {"acme": {"base_url": old.url, "headers_env": {"Authorization": "OURS"}}}}
    )
    assert (outcomes(api.ask(PAY)), api.admin.read("/tenants/acme")["missing_connections"]) == (["ok"], [])
    connect(api, base_url=new.url)
    api.ask(PAY)
    assert (old.credentials, new.credentials, offered(api.tenant("globex"))) == (
        [OPERATORS["OURS"]],
        [None],
        [],
    )


@on_one_database
def test_a_canary_uses_the_same_connection(start, backend, tmp_path):
    own = backend()
    api = start(
        openapi_toolset(tmp_path), agent={"canary": {"agent": "next", "share": 1}}, agents={"next": {}}
    )
    connect(api, base_url=own.url, headers=bearer(SECRET))
    assert (api.ask(PAY)["variant"], own.credentials) == ("next", [f"Bearer {SECRET}"])


@on_one_database
def test_no_socket_is_kept_for_a_tenants_own_host(start, backend, tmp_path):
    api, own = start(openapi_toolset(tmp_path)), backend()
    connect(api, base_url=own.url)
    assert outcomes(api.ask(LOOK)) == ["ok"]
    port = int(own.url.rpartition(":")[2])
    eventually(
        lambda: (
            not [
                each for each in psutil.Process().net_connections() if each.raddr and each.raddr.port == port
            ]
        ),
        5,
    )


@on_one_database
def test_an_mcp_toolset_may_have_oauth_options_and_no_client_of_its_own(start, backend):
    own = backend()
    api = start(
        {
            "mcp": f"{own.url}/mcp",
            "operations": ["pay"],
            "per_tenant": True,
            "oauth": {"token_url": f"{own.url}/token"},
        }
    )
    connect(api, oauth={"client_id": "acme", "client_secret": SECRET}).raise_for_status()
    assert (outcomes(api.ask(PAY)), own.credentials) == (["ok"], ["Bearer issued-token-1"])


@on_one_database
def test_the_sessions_with_mcp_servers_are_bounded(start, backend, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_SESSIONS", 2)
    made, hold = [], sessions.Session.__init__
    monkeypatch.setattr(
        sessions.Session, "__init__", lambda self, *given: made.append(self) or hold(self, *given)
    )
    own = backend()
    api = start({"mcp": f"{own.url}/mcp", "operations": ["pay"], "per_tenant": True})
    clients = {name: api.tenant(name) for name in "abcde"}
    for name in clients:
        connect(api, name, headers=bearer(name))
    assert [outcomes(clients[name].ask(PAY)) for name in "abacadaea"] == [["ok"]] * 9
    assert own.credentials == [f"Bearer {name}" for name in "abacadaea"]
    assert len(made) == 6  # One listed the tools, and the busiest tenant kept its own.
    eventually(lambda: sum(not each.task.done() for each in made) == 2)


@on_one_database
@pytest.mark.parametrize(
    ("connection", "said"),
    [
        ({}, "needs a base_url, headers or oauth"),
        ({"headers": bearer(SECRET)}, "needs a base_url"),
        ({"base_url": "acme.example.com"}, "base_url: must be a URL"),
        ({"base_url": f"https://me:{quote(SECRET, safe='')}@acme.example.com"}, "no credentials"),
        ({"headers": {"X-Key": f"{SECRET}\nX-Other: 1"}}, "headers.X-Key: must be printable"),
        ({"headers": {"X-Key": " "}}, "not empty"),
        ({"headers": bearer("")}, "holds no credential"),
        ({"headers": {"Host": "elsewhere"}}, "HTTP itself"),
        ({"headers": {"X-Key": SECRET, "x-key": SECRET}}, "set twice"),
        ({"headers": {"x-tenant": "globex"}}, "fills this header"),
        ({"headers": bearer(SECRET), "oauth": {"client_id": "a", "client_secret": SECRET}}, "set twice"),
        ({"oauth": {"client_id": "a", "client_secret_env": SECRET}}, "oauth.client_secret"),
        ({"header": bearer(SECRET)}, "header: unknown key"),
    ],
)
def test_a_connection_that_could_not_work_is_refused_with_its_cause(start, tmp_path, connection, said):
    api = start(openapi_toolset(tmp_path) | {"bind": {"X-Tenant": "tenant"}})
    refused = connect(api, **connection)
    assert said in problem(refused, 422, "invalid_request")["detail"]
    assert "secret+" not in refused.text
    assert api.admin.read("/tenants/acme")["connections"] == []


@on_one_database
def test_only_the_operator_sets_a_connection_and_only_where_it_has_a_use(start, tmp_path):
    api, body = start(openapi_toolset(tmp_path)), {"base_url": "https://acme.invalid"}
    problem(api.put("/tenants/acme/connections/api", json=body), 403, "forbidden")
    problem(connect(api, "nobody", **body), 404, "not_found")
    assert "There is: api" in problem(connect(api, toolset="apj", **body), 404, "not_found")["detail"]
    problem(connect(start(openapi_toolset(tmp_path), settings={}), **body), 404, "encryption_off")


@on_one_database
@pytest.mark.parametrize("toolset", [{"mcp": ["server"]}, {"mcp": "http://127.0.0.1:9", "shared": True}])
def test_per_tenant_is_refused_where_it_would_keep_nobody_apart(start, toolset):
    with pytest.raises(ValidationError, match="per_tenant has no meaning"):
        start(toolset | {"operations": ["pay"], "per_tenant": True})
