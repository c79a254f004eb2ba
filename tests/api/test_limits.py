import itertools
import json
import sys
from base64 import urlsafe_b64encode
from urllib.parse import quote

import pytest

from tests.support.client import ASYNC, STREAM, Client, events_of, eventually, outcomes, problem
from tests.support.configs import write_config
from tests.support.loopback import Raw
from tests.support.model import Hold, call, calls, chunk, says, stream, user

MIB = 1024 * 1024
TOOLS = '''
from ninefold import tool

@tool(effect="read")
async def dump(size: int):
    """Gives that many bytes."""
    return "x" * size
'''


def nested(depth):
    """A request whose body has this many levels."""
    context = '{"a":' * (depth - 1) + "1" + "}" * (depth - 1)
    return f'{{"messages":[{json.dumps(user("Hi"))}],"context":{context}}}'


def turns(count):
    return [user("Hi") if (count - number) % 2 else says("Hello.") for number in range(count)]


def test_input_at_each_limit_is_taken_and_just_past_it_refused(api):
    assert api.post("/conversations", content=nested(64)).status_code == 201
    problem(api.post("/conversations", content=nested(65)), 422, "body_too_deep")
    assert api.start(messages=turns(2000)).status_code == 201
    problem(api.start(messages=turns(2001)), 422, "invalid_request")
    assert api.post("/conversations", content=nested(2).ljust(2 * MIB)).status_code == 201
    problem(api.post("/conversations", content=nested(2).ljust(2 * MIB + 1)), 413, "body_too_large")


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's memory and time")
def test_ten_times_each_limit_is_refused_under_a_cap_and_the_service_goes_on(spawn, model, tmp_path):
    write_config(tmp_path, model.url, TOOLS, provider="attempts = 1")
    server = spawn().ready()
    api = Client(server.url).tenant("acme")
    api.ask()
    server.cap(64 * MIB, 10)

    for content, code, limit in [
        (b" " * 20 * MIB, "body_too_large", "2 MiB"),
        (itertools.repeat(b" " * MIB, 20), "body_too_large", "2 MiB"),
        (nested(640), "body_too_deep", "64"),
        ("[" * MIB, "body_too_deep", "64"),
        (json.dumps({"messages": turns(20_000)}), "invalid_request", "2000"),
    ]:
        refused = api.post("/conversations", content=content).json()
        assert (refused["code"], limit in refused["detail"]) == (code, True)
    assert len(api.read("/conversations")["items"]) == 1

    model.will(Raw(200, itertools.repeat(b" " * MIB, 80)))
    assert "8 MiB" in problem(api.start(), 502, "provider_error")["detail"]
    model.will(stream(itertools.repeat(chunk({"content": "x" * 50_000}), 1700)))
    assert "8 MiB" in events_of(api.start(headers=STREAM))[-1][1]["detail"]
    model.will(calls(*(call("dump", {"size": 1}) for _ in range(1280))))
    assert "128 calls" in problem(api.start(), 502, "provider_error")["detail"]

    model.will(calls(call("dump", {"size": 1_000_000}), call("dump", {"size": 100_000})))
    run = api.ask()
    assert outcomes(run) == ["result_too_large", "ok"]
    assert "100 kB" in model.sent[2]["content"]
    api.goes_on(run)


@pytest.mark.parametrize("odd", ["alice\nsmith", "alice\n", "\nalice", "alice\r\n/x", "alice\u2028"])
def test_a_user_id_with_a_line_break_is_erased_and_nobody_else(api, odd):
    api.ask(user=odd), api.ask(user="alice")
    assert api.delete(f"/users/{quote(odd, safe='')}").status_code == 204
    assert [each["user"] for each in api.read("/conversations")["items"]] == ["alice"]


def test_a_cursor_that_no_list_gave_is_refused(api):
    for text in ("[" * 3000 + "]" * 3000, '{"a":' * 3000, '[NaN,"a"]', '[1e999,"a"]', '"a"', '{"a":1}'):
        for path in ("/conversations", "/approvals", "/effects", "/agents", "/usage"):
            problem(
                api.get(path, params={"cursor": urlsafe_b64encode(text.encode()).decode()}),
                422,
                "invalid_cursor",
            )


def test_a_key_is_not_made_from_a_body_that_asks_for_more(api):
    admin = api.admin
    for body in ({"read_only": True}, {"nmae": "desk"}, ["viewer"]):
        problem(admin.post("/tenants/acme/keys", json=body), 422, "invalid_request")
    assert admin.post("/tenants/acme/keys", json={}).status_code == 201
    assert len(admin.read("/tenants/acme")["keys"]) == 2


def test_past_its_capacity_a_replica_refuses_and_its_runs_finish(serve, model):
    api = serve(settings={"max_runs": 2})
    model.otherwise = hold = Hold()
    runs = [eventually(lambda: (r := api.start(headers=ASYNC)).is_success and r.json()) for _ in range(2)]
    refused = api.start()
    problem(refused, 503, "overloaded")
    hold.release()
    assert refused.headers["retry-after"] == "1"
    assert [api.settled(run)["status"] for run in runs] == ["completed"] * 2
    assert len(api.read("/conversations")["items"]) == 2
