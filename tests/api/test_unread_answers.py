"""A client that never reads cannot fill the server's memory with copies of a large conversation."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.client import at, eventually, problem
from tests.support.model import Hold, call, calls

TOOLS = '''
from ninefold import tool

@tool(effect="write", approval="user")
def refund(order_id: str):
    """Refunds an order."""
'''
HELLO = {"id": "Hello", "role": "user"}
OPENINGS = {
    "ag-ui": {"threadId": "t", "runId": "r", "messages": [HELLO | {"content": "Hello"}]},
    "ai-sdk": {"id": "t", "messages": [HELLO | {"parts": [{"type": "text", "text": "Hello"}]}]},
}


def opened(client, protocol="ag-ui"):
    client.post(f"/agents/support/{protocol}", json=OPENINGS[protocol]).raise_for_status()
    return {"conversation_id": client.read("/conversations")["items"][0]["id"]}


def fill(client, run, **body):
    """Makes it a conversation of 15 MB."""
    for letter in "abcdefghij":
        assert client.say(run, letter * 1_500_000, **body).status_code == 202


def large_conversation(client, protocol="ag-ui"):
    run = opened(client, protocol)
    client.post(at(run, "/handoff")).raise_for_status()
    fill(client, run)
    return run


def statuses(sockets):
    return [int(each.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL)[9:]) for each in sockets]


def is_sound(api):
    return api.as_user("bob").ask() and "MemoryError" not in api.server.output


@pytest.mark.parametrize(
    ("line", "protocol"),
    [
        ("GET {}/events?follow=true", "ag-ui"),
        ("GET {}", "ag-ui"),
        ("POST {}/handoff", "ag-ui"),
        ("POST /agents/support/ag-ui", "ag-ui"),
        ("GET /agents/support/ai-sdk/t/messages", "ai-sdk"),
    ],
)
def test_answers_that_are_never_read_take_only_the_users_share(capped, connect, line, protocol):
    api = capped(config="handoff = true", megabytes=450)
    alice = api.as_user("alice")
    run = large_conversation(alice, protocol)
    body = json.dumps(OPENINGS["ag-ui"]).encode() if line.endswith("ag-ui") else b""

    unread = [
        connect(alice, line.format(at(run)), body, Last_Event_ID=0, Content_Length=len(body))
        for _ in range(32)
    ]

    assert sorted(statuses(unread)) == [200] * 3 + [429] * 29
    assert "conversations being read" in problem(alice.get(at(run)), 429, "too_many_requests")["detail"]
    assert len(api.spoken(run)) == 12 and alice.ask() and is_sound(api)
    for each in unread:
        each.close()
    assert eventually(lambda: alice.get(at(run)).is_success)


def test_a_key_and_a_large_queue_are_bounded_too(capped, connect, model, postgres_url):
    api = capped(TOOLS, megabytes=600, database_url=postgres_url, max_loaded_bytes=64 * 2**20)
    model.will(calls(call("refund", {"order_id": "A1"})))
    run = api.ask(user="alice")
    fill(api, run, on_busy="queue")

    alice = api.as_user("alice")
    followers = [connect(alice, f"GET {at(run, '/events?follow=true')}") for _ in range(32)]
    reads = [connect(api, f"GET {at(run)}") for _ in range(40)]

    assert (set(statuses(followers)), sorted(statuses(reads))) == ({200}, [200] * 10 + [503] * 30)
    assert is_sound(api)


def test_streams_that_wait_for_a_run_are_bounded(capped, connect, model):
    api = capped(config="handoff = true", megabytes=600)
    alice, model.judge = api.as_user("alice"), lambda _: None
    run = large_conversation(alice, "ai-sdk")
    model.will(thinking := Hold())
    api.post(at(run, "/release")).raise_for_status()
    thinking.reached()
    lines = [f"GET {at(run, '/events')}", "GET /agents/support/ai-sdk/t/stream"]

    unread = [connect(alice, line, Last_Event_ID=0) for line in lines * 16]

    assert sorted(statuses(unread)) == [200] * 3 + [429] * 29
    assert "MemoryError" not in api.server.output


def test_clients_that_do_read_take_turns_and_followers_at_rest_hold_nothing(capped, connect):
    api = capped(config="handoff = true", megabytes=450)
    alice = api.as_user("alice")
    run = large_conversation(alice)
    for _ in range(6):
        follower = connect(alice, f"GET {at(run, '/events?follow=true')}", Last_Event_ID=14)
        assert any(line.startswith(b":") for line in follower.makefile("rb"))
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(lambda _: len(alice.spoken(run)), range(10))) == [12] * 10


def test_a_client_that_stops_reading_loses_its_connection_and_its_share(capped, connect):
    api = capped(config="handoff = true", megabytes=450, send_seconds=1)
    alice = api.as_user("alice")
    run = large_conversation(alice)
    unread = [connect(alice, f"GET {at(run)}") for _ in range(3)]
    assert statuses(unread) == [200] * 3
    server, ports = psutil.Process(api.server.process.pid), {each.getsockname()[1] for each in unread}
    eventually(lambda: not any(each.raddr and each.raddr.port in ports for each in server.net_connections()))
    assert len(alice.spoken(run)) == 12
