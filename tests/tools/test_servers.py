"""Where an operation is sent: the file's servers, the configured addresses, and their queries."""

import json
import logging

import pytest
from pydantic import ValidationError

from ninefold.errors import SetupError
from tests.support.client import outcomes
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says
from tests.tools import bare_mcp
from tests.tools.described import describe, read_and_write

pytestmark = [on_one_database, pytest.mark.slow]

KEY = "a-key/in-the-query"
QUERY = "api-version=2026-01-01&code=a-key%2Fin-the-query"


@pytest.fixture
def hosts(stack):
    """Three servers. `{a}` and `{b}` differ by their port, and `{c}` has another host's name."""

    class Hosts:
        def __init__(self):
            self.seen, self.urls = [], {}
            for name in "abc":
                stack.callback(
                    (server := Loopback(lambda request, name=name: self.answer(name, request))).close
                )
                self.urls[name] = server.url.replace("127.0.0.1", "localhost") if name == "c" else server.url

        def answer(self, name, request):
            self.seen.append(f"{name}:{request.path}")
            return Raw(200, {"status": "fine"})

        def fill(self, value):
            text = json.dumps(value)
            for name, url in self.urls.items():
                text = text.replace(f"{{{name}}}", url)
            return json.loads(text)

    return Hosts()


def servers(*urls):
    return [each if isinstance(each, dict) else {"url": each} for each in urls]


def toolset_for(folder, hosts, roots, own, config, of_path=()):
    item = {"servers": servers(*of_path), "get": {"operationId": "look", "servers": servers(*own)}}
    return describe(folder, hosts.fill({"/x": item}), servers=hosts.fill(servers(*roots))) | hosts.fill(
        config
    )


def acme(**own):
    return {"tenants": {"acme": own}}


VERSIONED = {"url": "{c}/{version}", "variables": {"version": {"default": "v2", "enum": ["v1", "v2"]}}}


@pytest.mark.parametrize(
    ("roots", "own", "config", "reached", "warns"),
    [
        (["{a}"], ["{c}/up"], {}, "c:/up/x", False),
        ([], ["{c}"], {}, "c:/x", False),
        ([VERSIONED], [], {}, "c:/v2/x", False),
        (["{a}"], [VERSIONED], {"base_url": "{a}/?key=1"}, "c:/v2/x", False),
        ([], ["{c}"], {"base_url": "{a}"}, "c:/x", True),
        (["{c}"], ["{b}"], {"base_url": "{a}"}, "b:/x", False),
        # It only repeats the file's server, as each of Twilio's paths does.
        (["{c}/"], ["{c}"], {"base_url": "{a}/mock"}, "a:/mock/x", False),
        (["{a}"], ["{c}", "{a}"], {}, "a:/x", False),
        # It has another path on the API's own host.
        (["{c}/2.0"], ["{c}/auth"], {"base_url": "{a}/box/2.0?key=1"}, "a:/box/auth/x?key=1", False),
        ([], ["/v2"], {"base_url": "{a}/v1"}, "a:/v2/x", False),
        (["/v1"], ["v2"], acme(base_url="{b}/acme/v1"), "b:/acme/v2/x", False),
        (["{a}/v1"], ["{a}/v2"], {"base_url": "{a}/sandbox/v1"}, "a:/sandbox/v2/x", False),
        (["{a}/v1"], ["{a}/v2"], acme(base_url="{a}/acme/v1"), "a:/acme/v2/x", False),
        # The operator has moved the API, so the file's other hosts get no credentials.
        (["{a}/v1"], ["{c}"], {"base_url": "{a}/sandbox/v1"}, "a:/sandbox/v1/x", True),
        (["{b}"], ["{c}"], {"base_url": "{a}"}, "a:/x", True),
        (["{a}"], ["{c}"], acme(base_url="{b}/acme"), "b:/acme/x", True),
        (["{b}"], ["{c}"], {"base_url": "{a}", "servers": {"look": "{c}/mine"}}, "c:/mine/x", False),
        (["{a}"], ["{c}"], acme(base_url="{b}") | {"servers": {"look": "{c}"}}, "b:/x", True),
        (["{a}"], ["{c}"], acme(base_url="{b}", servers={"look": "{c}/acme"}), "c:/acme/x", False),
    ],
)
def test_an_operation_goes_to_its_own_server_unless_the_api_was_moved(
    serve, model, hosts, tmp_path, roots, own, config, reached, warns
):
    api = serve([], toolsets={"api": toolset_for(tmp_path, hosts, roots, own, config)})
    model.will(calls(call("look")))
    assert (outcomes(api.ask()), hosts.seen) == (["ok"], [reached])
    assert ("servers.look" in str(api.server.logs())) == warns


@pytest.mark.parametrize(("own", "reached"), [([], "b:/x"), (["{c}"], "c:/x")])
def test_an_operations_server_wins_over_its_paths(serve, model, hosts, tmp_path, own, reached):
    model.will(calls(call("look")))
    serve([], toolsets={"api": toolset_for(tmp_path, hosts, ["{a}"], own, {}, of_path=["{b}"])}).ask()
    assert hosts.seen == [reached]


@pytest.mark.parametrize(
    ("roots", "own", "config", "cause"),
    [
        (["{a}"], ["{c}/test", "{c}/live"], {}, "servers.look"),
        (["{a}", "{b}"], ["{c}"], {"base_url": "{a}"}, "servers.look"),
        (["https://127.0.0.1:1"], ["{c}"], {}, "servers.look"),
        (["{a}"], ["http://{host}"], {}, "servers.look"),
        ([], ["/v2"], {}, "needs a base_url"),
        (
            [{"url": "http://{shop}:1", "variables": {"shop": {"default": "localhost"}}}],
            [],
            {},
            "needs a base_url",
        ),
        ([], ["/v2"], {"base_url": "{a}/all"} | acme(base_url="{a}/acme"), "the same address"),
        (["{a}"], [], {"servers": {"lok": "{b}"}}, "servers.lok"),
    ],
)
def test_an_address_is_never_guessed(serve, hosts, tmp_path, roots, own, config, cause):
    with pytest.raises((SetupError, ValidationError), match=cause):
        serve([], toolsets={"api": toolset_for(tmp_path, hosts, roots, own, config)})


def test_a_method_and_a_path_name_an_operation(serve, model, upstream, tmp_path):
    number = {"name": "number", "in": "path", "schema": {"type": "string"}}
    paths = {"/invoices/{number}": {"parameters": [number], "get": {}, "delete": {"operationId": "drop"}}}
    toolset = describe(tmp_path, paths) | {"base_url": upstream.url}
    toolset["operations"] = ["GET /invoices/{number}", "delete /invoices/{number}"]
    toolset["tools"] = {"delete /invoices/{number}": {"name": "void"}}
    model.will(calls(call("GET__invoices__number_", {"number": "7"}), call("void", {"number": "8"})))
    assert outcomes(serve([], toolsets={"api": toolset}).ask()) == ["ok", "ok"]
    assert [each[:2] for each in upstream.seen] == [("GET", "/invoices/7"), ("DELETE", "/invoices/8")]
    with pytest.raises(SetupError, match=r"closest are GET /invoices/\{number\}"):
        serve([], toolsets={"api": toolset | {"operations": ["GET /invoices/{id}"], "tools": {}}})


def test_the_query_of_an_address_is_sent_and_never_shown(serve, model, upstream, tmp_path):
    toolset = read_and_write(tmp_path) | {"base_url": f"{upstream.url}/v1?{QUERY}"}
    version = {"name": "api-version", "in": "query", "required": True}
    describe(
        tmp_path,
        {
            "/things": {
                "parameters": [version],
                "get": {"operationId": "look"},
                "post": {"operationId": "pay"},
            }
        },
    )
    api = serve([], toolsets={"api": toolset}, settings={"log_content": True})
    upstream.script = [
        Raw(200, {"next": f"/things?{QUERY}", "key": KEY, "paid": "2026-01-01"}),
        Raw(404, f"{'.' * 990}{KEY}"),
    ]
    model.will(calls(call("look"), call("pay")))
    run = api.ask()
    assert outcomes(run) == ["ok", "http_404"]
    assert {path for _, path, *_ in upstream.seen} == {f"/v1/things?{QUERY}"}
    assert api.results(run)[0]["paid"] == "2026-01-01"
    assert "a-key" not in str([model.texts, api.server.logs()])


def test_the_query_of_an_mcp_address_is_sent_and_never_shown(serve, model, stack, caplog):
    def answer(request):
        paths.add(request.path)
        is_refused = b'"amount":9' in request.body
        return Raw(404, f"Cannot POST {request.path}") if is_refused else bare_mcp.over_http(request)

    paths = set()
    caplog.set_level(logging.DEBUG)
    stack.callback((server := Loopback(answer)).close)
    toolset = {"mcp": f"{server.url}/mcp?{QUERY}", "operations": ["pay"], "shared": True}
    api = serve([], toolsets={"bare": toolset}, settings={"log_content": True})
    model.will(calls(call("pay", {"amount": 1}), call("pay", {"amount": 9})), says("Done."))
    assert (outcomes(api.ask()), paths) == (["ok", "http_404"], {f"/mcp?{QUERY}"})
    assert "a-key" not in str([model.texts, api.server.logs(), caplog.text])
