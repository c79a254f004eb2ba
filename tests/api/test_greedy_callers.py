"""One caller cannot stop the rest. Each server is a process whose memory and processor time are capped."""

import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ninefold.settings import Settings
from tests.support.client import ASYNC, at, eventually, outcomes, problem
from tests.support.databases import sql
from tests.support.model import Hold, call, calls, error, says, user
from tests.support.outcomes import until_read
from tests.support.proxy import Proxy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory and time")

MB = 1_000_000
TOOLS = '''
import threading
from ninefold import tool

@tool(effect="read", timeout=0.25, attempts=1)
def hang(number: int):
    """Never returns, unless the number is negative."""
    threading.Event().wait(0 if number < 0 else None)

@tool(effect="read")
def look():
    """Returns."""
'''


def status_of(opened):
    return int(opened.recv(12)[9:])


def is_closed(opened):
    while opened.recv(65536):
        pass
    return True


def test_a_body_of_many_faults_is_refused_at_the_price_of_one(capped):
    api = capped(seconds=5)
    alice, thread = api.as_user("alice"), {"threadId": "t", "runId": "r", "messages": []}
    parts = {"id": "m", "role": "user", "content": [{}] * 190_000}
    for body in [
        *(
            {name: [{}] * count}
            for name in ("tools", "context", "resume", "messages")
            for count in (690_000, 190_000)
        ),
        {"messages": [parts]},
        {"messages": [{"id": "m", "role": "assistant", "toolCalls": [{}] * 190_000}]},
    ]:
        content = json.dumps(thread | body, separators=(",", ":"))
        problem(alice.post("/agents/support/ag-ui", content=content), 422, "invalid_request")
    problem(alice.start(**dict.fromkeys(map(hex, range(140_000)), 0)), 422, "invalid_request")
    numbers = '{"messages":[{"role":"user","content":"Hi","x":[' + "1e-400," * 100_000 + "1]}]}"
    problem(alice.post("/conversations", content=numbers), 422, "invalid_request")
    problem(api.post("/tokens", json={"user": "alice", "agents": [1] * 190_000}), 422, "invalid_request")
    alice.ask()


def test_a_pattern_that_backtracks_for_ever_is_stopped(capped, model, tmp_path):
    fields = {
        "name": {"pattern": "^([A-Za-z]+ ?)*$"},
        "code": {"pattern": "^(a|aa)+$"},
        "city": {"pattern": r"^\p{L}+$"},
    }
    schema = {"properties": fields, "patternProperties": {"^(x|xx)+$": {}}, "additionalProperties": False}
    operation = {
        "operationId": "rename",
        "requestBody": {"content": {"application/json": {"schema": schema}}},
    }
    (tmp_path / "api.json").write_text(
        json.dumps({"openapi": "3.1.0", "paths": {"/name": {"put": operation}}})
    )
    toolset = f'openapi = "api.json"\nbase_url = "{model.url}"\noperations = ["rename"]\nshared = true\n'
    config = f'toolsets = ["api"]\n[toolsets.api]\n{toolset}tools.rename.approval = "staff"'
    api = capped(config=config, seconds=3)
    bodies = [
        {"name": "A" * 39 + "."},
        {"code": "a" * 90 + "."},
        {"x" * 90 + ".": 1},
        {"city": "K1"},
        {"city": "Köln"},
    ]
    model.will(calls(*(call("rename", {"body": each}) for each in bodies)))
    assert outcomes(api.ask()) == [*["invalid_params"] * 4, None]
    assert r"Must match ^\\p{L}+$" in model.texts[-1]

    past = [call("rename", {"body": {"code": "a" * 90 + "."}}) for _ in range(120)]
    results = [{"role": "tool", "tool_call_id": each["id"], "content": "Done"} for each in past]
    model.will(calls(call("rename", {"body": {"code": "a"}})))
    assert api.ask(messages=[user("Hi"), calls(*past), *results])["status"] == "awaiting_approval"


def test_no_body_is_read_without_a_credential_and_every_request_has_a_deadline(capped, connect):
    api = capped(megabytes=100, body_seconds=1)
    half = {"body": b" " * MB, "Content_Length": 2 * MB}
    strangers = [connect(api.using(key), "POST /conversations", **half) for key in [None, "nfk_wrong"] * 100]
    assert set(map(status_of, strangers)) == {401}
    assert status_of(connect(api.as_user("alice"), "POST /tokens", **half)) == 403
    assert status_of(connect(api, "PUT /tenants/acme", **half)) == 403
    slow = [
        connect(api, "POST /conversations", **half),
        connect(api, "POST /tokens", b"1\r\n{", Transfer_Encoding="chunked"),
    ]
    assert list(map(status_of, slow)) == [408, 408]
    with socket.create_connection(("127.0.0.1", api.server.port), 20) as headless:
        headless.sendall(b"GET /healthz HTTP/1.1\r\nHos")
        assert all(map(is_closed, [*strangers, *slow, headless]))
    assert api.metric("agent_requests_refused_total", code="body_timeout") == 2
    api.ask()


def test_headers_that_never_end_are_refused_at_their_limit(capped):
    api = capped(max_header_bytes=20_000)
    with socket.create_connection(("127.0.0.1", api.server.port), 20) as endless:
        endless.sendall(b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 21_000)
        assert b"over the limit of 20,000 bytes" in endless.makefile("rb").read()
    assert api.get("/healthz", headers={"Cookie": "x" * 19_000}).is_success


def test_one_token_can_hold_only_so_many_half_sent_bodies(capped, connect):
    api = capped()
    alice = api.as_user("alice")
    opened = [
        connect(alice, "POST /conversations", b" " * (2 * MB - 1), Content_Length=2 * MB) for _ in range(200)
    ]
    assert status_of(opened[-1]) == 429
    api.as_user("bob").ask()


@pytest.mark.parametrize("greedy", ["one token", "one user by key", "one key"])
def test_whoever_starts_all_the_runs_they_can_leaves_room_for_others(capped, model, greedy):
    api, thinking = capped(max_runs=40), Hold()
    model.otherwise = lambda request: (
        thinking if request["messages"][-1]["content"] == "Think" else says("Hi.")
    )
    client = api.as_user("alice") if greedy == "one token" else api
    body = {"user": "alice"} if greedy == "one user by key" else {}
    answers = [client.start("Think", ASYNC, **body) for _ in range(45)]

    taken = [each.json() for each in answers if each.is_success]
    assert len(taken) == {"one token": 18, "one user by key": 32, "one key": 36}[greedy]
    problem(answers[-1], *((429, "too_many_requests") if greedy == "one token" else (503, "overloaded")))
    assert answers[-1].headers["retry-after"] == "1"
    assert api.tenant("globex").ask()["reply"] == "Hi."
    if greedy != "one key":
        assert api.as_user("bob").ask()["reply"] == "Hi."
    thinking.release()
    assert {api.settled(run)["status"] for run in taken} == {"completed"}
    client.ask()


def test_followers_share_one_poll_and_a_user_has_a_limit_of_streams(
    capped, connect, model, postgres_url, stack
):
    stack.callback((proxy := Proxy(postgres_url)).close)
    owner, api = capped(database_url=postgres_url), capped(database_url=proxy.url)
    model.will(thinking := Hold())
    run, alice = owner.start(headers=ASYNC, user="alice").json(), api.as_user("alice")
    following = f"GET {at(run, '/events')}"

    statuses = [status_of(connect(alice, following)) for _ in range(500)]
    streams = [connect(api, following, Connection="close") for _ in range(200)]

    assert (statuses, set(map(status_of, streams))) == ([200] * 32 + [429] * 468, {200})
    problem(alice.post("/agents/support/ag-ui", json={}), 429, "too_many_requests")
    alice.ask()
    before, began = proxy.requests, time.monotonic()
    time.sleep(2)
    assert (proxy.requests - before) / (time.monotonic() - began) < 25
    thinking.release()
    assert all(b"run.finished" in each.makefile("rb").read() for each in streams)
    assert eventually(lambda: alice.get(at(run, "/events")).is_success)


def test_reports_leave_the_connections_to_runs(capped, database):
    api = capped(database_url=database, database_connections=3, seconds=60)
    numbers = "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n <= 50000)"
    same = "tenant, agent, user_id, context, status, head, owner, epoch, expires_at, wake_at, crashes, cancel"
    same += ", created_at, updated_at, is_reported"
    until_read(database)  # So the copies count as read until they have their entries.
    copies = f"SELECT n + 100, 'copy' || n, {same} FROM conversations, numbers"
    sql(database, f"{numbers} INSERT INTO conversations (number, id, {same}) {copies}")
    same = "at, seq, kind, '{}', NULL, tool, code, steps, variant"
    sql(database, f"INSERT INTO entries SELECT number, {same} FROM entries, conversations WHERE number > 100")
    sql(database, "UPDATE conversations SET is_reported = false WHERE number > 100")
    sql(database, "ANALYZE")
    globex = api.tenant("globex")
    paths = [f"/stats?since=2020-01-01T00:00:{second:02}Z" for second in range(30)] + ["/stats"] * 10
    with ThreadPoolExecutor(40) as pool:
        reports = [pool.submit(api.get, path) for path in paths]
        eventually(lambda: any(each.done() for each in reports), 60)
        globex.ask(), globex.read("/stats")
        assert sum(each.done() for each in reports) < 25, "another tenant had to wait for the reports"
    answers = [each.result() for each in reports]
    assert {each.json()["agents"][0]["runs"] for each in answers if each.is_success} == {50_001}
    assert {each.json()["code"] for each in answers if not each.is_success} <= {"overloaded"}


def test_a_tool_that_never_returns_takes_only_so_many_threads(capped, model):
    api = capped(TOOLS, megabytes=600)  # a thread's stack counts, at 8 MB
    process = psutil.Process(api.server.process.pid)
    before = process.num_threads()
    for _ in range(20):
        model.will(calls(*(call("hang", {"number": number}) for number in range(8))))
        assert outcomes(api.ask()) == ["service_unavailable"] * 8
    assert process.num_threads() - before <= 40
    assert "max_stuck_threads" in api.server.output
    model.will(calls(call("look")))
    assert outcomes(api.ask()) == ["ok"]
    model.will(calls(call("hang", {"number": -1})))
    assert outcomes(api.tenant("globex").ask()) == ["ok"]


@pytest.mark.parametrize(
    "refusal",
    [error(400, "over the maximum context length"), error(400, "Nein")],
    ids=["overflow", "rejection"],
)
def test_the_twentieth_refused_message_costs_what_the_first_did(capped, model, database, refusal):
    # Each connection to SQLite has a thread, which takes about 20 MB whatever the conversation holds.
    api = capped(database_url=database, megabytes=100, database_connections=3)
    model.judge = lambda _: None  # the validator is slow on this much text
    model.otherwise = lambda _: refusal if len(model.texts[-1]) > MB else says("Done.")
    run, sent = api.ask("One"), []
    for number in range(20):
        model.texts.clear(), model.requests.clear()
        assert api.say(run, f"{number:02}" * MB).status_code in (422, 502)
        sent.append(sum(map(len, model.texts)))
    assert max(sent) < 5 * sent[0] and sent[-1] == sent[1]
    assert api.say(run, "Two").json()["messages_left_out"] == 20
    assert [each["content"] for each in model.sent] == ["One", "Done.", "Two"]


def test_a_conversation_has_a_largest_size(capped, model):
    api = capped(max_conversation_bytes=MB)
    run = api.ask("x" * 600_000)
    assert "1,000,000" in problem(api.say(run, "x" * 600_000), 413, "conversation_too_large")["detail"]
    problem(api.start("x" * MB), 413, "conversation_too_large")
    assert len(api.transcript(run)) == 2
    api.goes_on(run)
    run, model.otherwise = api.ask(), error(413)
    assert [api.say(run, "x" * 900_000).status_code for _ in range(5)] == [422] * 4 + [413]


def long_history(steps):
    return [*(each for _ in range(steps) for each in (user("Hi"), says("Done."))), user("Hi")]


def test_reruns_stop_at_the_quota(capped, model):
    api = capped()
    run = api.ask(messages=long_history(200))
    api.tenant("acme", limits={"tokens_per_day": 220 + 100})
    before = len(model.requests)
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: api.post(at(run, "/replay"), json={"mode": "rerun"}), range(3)))
    paid = sum(len(problem(each, 429, "quota_exceeded")["steps"]) for each in answers)
    assert 1 <= paid == len(model.requests) - before <= 3
    assert api.read("/usage")["items"][0]["prompt_tokens"] == 100 * (2 + paid)


def test_a_rerun_stops_when_its_client_hangs_up_and_names_only_listed_models(capped, connect, model):
    api = capped(provider='models = ["medium-2508"]', max_runs=1)
    run = api.ask(messages=long_history(200))
    problem(api.post(at(run, "/replay"), json={"mode": "rerun", "model": "large"}), 422, "model_not_allowed")
    before, body = len(model.requests), b'{"mode":"rerun","model":"medium-2508"}'
    model.will(thinking := Hold())
    opened = connect(api, f"POST {at(run, '/replay')}", body, Content_Length=len(body))
    thinking.reached()
    problem(api.start(), 503, "overloaded")  # a rerun takes the place of a run
    opened.close()
    api.get("/healthz")
    thinking.release()
    eventually(lambda: api.start().is_success)
    assert len(model.requests) - before == 2


@pytest.mark.parametrize("quoted", ["Model" + "-" * 1500, "model" + ". -" * 500], ids=["rule", "dots"])
def test_a_refusal_that_quotes_the_customer_is_read_quickly(capped, model, quoted):
    api = capped(seconds=5)
    model.will(error(400, f"Invalid content: {quoted}"))
    problem(api.start(messages=[user(quoted)]), 502, "provider_rejected")
    api.ask()


@pytest.mark.parametrize("limit", [5_000, 3 * MB])
def test_the_largest_body_is_a_setting(capped, limit):
    api, body = capped(max_body_bytes=limit), json.dumps({"messages": [user("Hi")]}).encode()
    assert api.post("/conversations", content=body.ljust(limit)).status_code == 201
    for content in (body.ljust(limit + 1), iter([body.ljust(limit), b" "])):
        refused = problem(api.post("/conversations", content=content), 413, "body_too_large")
        assert f"{limit:,} bytes" in refused["detail"]


def test_a_body_limit_that_one_users_share_could_not_hold_is_refused_at_the_start():
    with pytest.raises(ValueError, match="an eighth of NINEFOLD_MAX_BUFFERED_BYTES"):
        Settings(max_body_bytes=40 * MB)
    assert Settings(max_body_bytes=40 * MB, max_buffered_bytes=320 * MB).max_body_bytes == 40 * MB


@pytest.mark.parametrize(("settings", "limit"), [({}, 1000), ({"max_message_parts": 1500}, 1500)])
def test_the_most_parts_of_a_message_is_a_setting(capped, settings, limit):
    alice = capped(**settings).as_user("alice")

    def send(count):
        message = {"id": f"m{count}", "role": "user", "content": [{"type": "text", "text": "Hi"}] * count}
        return alice.post(
            "/agents/support/ag-ui", json={"threadId": "t", "runId": "r", "messages": [message]}
        )

    assert "RUN_FINISHED" in send(limit).text
    assert f"{limit:,} parts" in problem(send(limit + 1), 422, "invalid_request")["detail"]
    for odd in (None, [], {"messages": 5}, {"messages": [5]}):
        problem(alice.post("/agents/support/ag-ui", json=odd), 422, "invalid_request")
