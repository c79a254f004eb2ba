import json
import os
import secrets
import signal
import subprocess
import sys

import pytest

from ninefold.errors import SetupError
from tests.support.client import eventually, outcomes
from tests.support.databases import sql
from tests.support.forks import Fork
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says, stream
from tests.support.ports import free_port, is_listening
from tests.tools import bare_mcp
from tests.tools.samples import COMMAND

pytestmark = on_one_database


class Orders:
    def __init__(self, folder, transport):
        self.folder, self.port, self.process = folder, free_port(), None
        self.address = COMMAND if transport == "stdio" else f"http://127.0.0.1:{self.port}/mcp"
        if transport == "http with sessions":
            (folder / "sessions").touch()

    def start(self):
        if self.address != COMMAND:
            self.process = Fork([*COMMAND, str(self.port)], cwd=self.folder)
            eventually(lambda: is_listening(self.port), 60)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @property
    def ledger(self):
        return [json.loads(line) for line in (self.folder / "ledger").read_text().splitlines()]


@pytest.fixture(params=["stdio", "http", "http with sessions"])
def orders(request, tmp_path):
    server = Orders(tmp_path, request.param)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def connect(serve, orders):
    def start(**changes):
        toolset = {"mcp": orders.address, "operations": ["refund"], "bind": {"tenant_id": "tenant"}}
        toolset["tools"] = {"refund": {"backoff": 0.001}}
        return serve([], toolsets={"orders": toolset | changes}, environment={"OWN": "globex-secret"})

    return start


def refunding(model, order_id, **more):
    model.will(calls(call("refund", {"order_id": order_id} | more)), says("Done."))


@pytest.mark.slow
def test_listed_tools_work_and_each_tenant_has_a_session_of_its_own(connect, orders, model):
    api = connect(tenants={"globex": {"headers_env": {"TOKEN": "OWN"}}})
    for client, order_id in [
        (api, "A1"),
        (api.tenant("globex"), "A2"),
        (api.tenant("initech"), "A3"),
        (api, "A4"),
    ]:
        refunding(model, order_id)
        client.ask()
        assert model.sent[-1]["content"] == f"Refunded {order_id}."
    _, tenants, sessions, credentials = zip(*orders.ledger, strict=True)
    assert (tenants, credentials) == (
        ("acme", "globex", "initech", "acme"),
        (None, "globex-secret", None, None),
    )
    if orders.address == COMMAND or (orders.folder / "sessions").exists():
        assert (len(set(sessions)), sessions[0]) == (3, sessions[3])
    [tool] = api.read("/agents")["items"][0]["tools"]
    assert (tool["effect"], list(tool["parameters"]["properties"])) == ("write", ["order_id"])

    refunding(model, "A5", tenant_id="globex")
    assert outcomes(api.ask()) == ["invalid_params"]
    refunding(model, "missing")
    run = api.ask()
    assert (outcomes(run), len(orders.ledger)) == (["remote_error"], 5)
    assert "no such order" in api.results(run)[0]["message"]
    assert api.metric("agent_tool_errors_total", code="remote_error") == 1
    api.goes_on(run)


@pytest.mark.slow
def test_a_server_killed_in_a_write_leaves_it_unknown_and_is_reconnected(connect, orders, model):
    api = connect()
    refunding(model, "fatal")
    assert outcomes(api.ask()) == ["outcome_unknown"]
    if orders.process:
        refunding(model, "unheard")
        assert outcomes(api.ask()) == ["service_unavailable"]
    orders.start()
    refunding(model, "A1")
    assert outcomes(api.ask()) == ["ok"]
    assert [each[0] for each in orders.ledger] == ["fatal", "A1"]


@pytest.mark.slow
def test_after_a_restart_between_turns_the_call_runs_once_in_a_new_session(connect, orders, model):
    api = connect(tools={"refund": {"attempts": 1}})
    refunding(model, "A1")
    run = api.ask()
    if not orders.process:
        os.kill(pid := orders.ledger[0][2], signal.SIGKILL)
        eventually(lambda: subprocess.run(["kill", "-0", str(pid)], capture_output=True).returncode)
    orders.stop()
    orders.start()
    refunding(model, "A2")
    assert outcomes(api.say(run).json()) == ["ok"]
    assert [each[0] for each in orders.ledger] == ["A1", "A2"]
    assert orders.ledger[0][2] != orders.ledger[1][2]


@pytest.mark.slow
@pytest.mark.parametrize("orders", ["http with sessions"], indirect=True)
def test_a_shared_toolset_has_one_session_and_statuses_keep_their_meaning(connect, orders, model):
    api = connect(shared=True)
    for client in (api, api.tenant("globex")):
        refunding(model, "A1")
        client.ask()
    assert orders.ledger[0][2] == orders.ledger[1][2]
    meanings = {
        429: "service_unavailable",
        403: "forbidden",
        307: "http_307",
        502: "outcome_unknown",
        401: "tool_aborted",
    }
    for status, outcome in meanings.items():
        (orders.folder / "status").write_text(str(status))
        refunding(model, "A2")
        assert outcomes(api.start().json()) == [outcome]


@pytest.mark.slow
@pytest.mark.parametrize("orders", ["stdio"], indirect=True)
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"operations": ["refnud"]}, "has no refnud, only refund"),
        ({"mcp": ["no-such-program"]}, "no-such-program"),
        ({"mcp": "http://127.0.0.1:1/mcp"}, "ConnectError"),
    ],
)
def test_a_server_that_cannot_serve_stops_the_start(connect, changes, cause):
    with pytest.raises(SetupError, match=cause):
        connect(**changes)


@pytest.mark.slow
@pytest.mark.parametrize("orders", ["stdio", "http"], indirect=True)
@pytest.mark.parametrize(
    "override", [{}, {"effect": "idempotent"}, {"clean_errors": True}, {"effect": "read"}], ids=str
)
def test_a_write_that_reports_an_error_may_have_paid_unless_its_errors_are_clean(
    connect, orders, model, override
):
    api, may_run_again = (
        connect(tools={"refund": override}),
        override in ({"clean_errors": True}, {"effect": "read"}),
    )
    for order_id, code in [
        ("crash", "remote_error"),
        ("protocol", "remote_error"),
        ("in words", "receipt_not_sent"),
    ]:
        refunding(model, order_id)
        run = api.ask()
        refunding(model, order_id)
        assert outcomes(run) + outcomes(api.say(run).json()) == [
            code,
            code if may_run_again else "repeated_call",
        ]
        assert [each[0] for each in orders.ledger].count(order_id) == 1 + may_run_again
        api.goes_on(run)


@pytest.mark.slow
@pytest.mark.parametrize("orders", ["stdio"], indirect=True)
def test_an_error_that_an_older_release_stored_as_clean_counts_as_run(connect, model, database):
    api = connect()
    refunding(model, "crash")
    run = api.ask()
    sql(database, """UPDATE entries SET facts = replace(facts, '"ran":"yes"', '"ran":"failed"')""")
    assert '"ran":"failed"' in str(sql(database, "SELECT facts FROM entries"))
    refunding(model, "crash")
    assert outcomes(api.say(run).json()) == ["repeated_call"]


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server_is_sent_every_digit(serve, model, stack, transport):
    stack.callback((server := Loopback(bare_mcp.over_http)).close)
    address = [sys.executable, bare_mcp.__file__] if transport == "stdio" else server.url
    api = serve([], toolsets={"bare": {"mcp": address, "operations": ["pay"], "shared": True}})
    model.will(calls(call("pay", '{"amount": 99999999999999.99}')))
    api.ask()
    assert '"arguments":{"amount":99999999999999.99}' in model.sent[-1]["content"]


def test_a_server_that_pays_and_is_gone_when_its_answer_is_resumed_leaves_it_unknown(serve, model):
    def answer(request):
        if b"tools/call" not in request.body:
            return bare_mcp.over_http(request)
        server.close()
        return stream([b"id: 1\nretry: 10\ndata: \n\n"])

    server = Loopback(answer)
    toolset = {"mcp": server.url, "operations": ["pay"], "shared": True, "tools": {"pay": {"backoff": 0.001}}}
    model.will(calls(call("pay", {"amount": 5})))
    assert outcomes(serve([], toolsets={"bare": toolset}).ask()) == ["outcome_unknown"]


@pytest.mark.parametrize(
    ("status", "words"), [(400, "No such checkout session"), (404, "No receipt"), (409, "No"), (422, "No")]
)
@pytest.mark.parametrize("has_restarted", [False, True])
def test_an_error_under_the_calls_own_id_may_have_paid_whatever_its_status(
    serve, model, stack, status, words, has_restarted
):
    sessions, paid = set(), []

    def answer(request):
        def refuse(status, words):
            own_id, error = json.loads(request.body).get("id"), {"code": -32602, "message": words}
            return Raw(status, {"jsonrpc": "2.0", "id": own_id, "error": error})

        plain, session = bare_mcp.over_http(request), request.headers.get("mcp-session-id")
        if b'"initialize"' in request.body:
            plain.headers["mcp-session-id"] = session = secrets.token_hex()
            sessions.add(session)
        elif session and request.body and session not in sessions:
            return refuse(400, "No valid session ID provided")
        elif b"tools/call" in request.body:
            paid.append(True)
            return refuse(status, words)
        return plain

    stack.callback((server := Loopback(answer)).close)
    api = serve([], toolsets={"bare": {"mcp": server.url, "operations": ["pay"], "shared": True}})
    model.will(calls(call("pay", {"amount": 1})))
    api.ask()
    if has_restarted:
        sessions.clear()
    model.will(calls(call("pay", {"amount": 5})), says("Sorry."), calls(call("pay", {"amount": 5})))
    run = api.ask()
    assert (outcomes(run), outcomes(api.say(run).json()), len(paid)) == (
        ["remote_error"],
        ["repeated_call"],
        2,
    )
