import json
import socket
from urllib.parse import urlsplit

from ninefold.engine import feed
from tests.support.client import STREAM, at, events_of, eventually, read_events
from tests.support.model import Hold, calls, chunk, says, stream, user
from tests.support.shop import Shop, read, refund


def test_a_client_that_reconnects_to_any_replica_misses_nothing_and_gets_nothing_twice(serve, model, shop):
    first, second = serve(), serve()
    shop.during_refund = lambda: hold() and None
    hold = Hold()
    model.will(calls(read(), refund(), content="One moment."), says("Refunded."))
    seen = []
    with first.stream("POST", "/conversations", json={"messages": [user("Hi")]}, headers=STREAM) as response:
        for event in read_events(response.iter_lines()):
            seen.append(event)
            if event[0] == "tool.started":
                break
    run = seen[0][1]
    with second.stream("GET", at(run, "/events"), headers={"Last-Event-ID": seen[-1][2]}) as response:
        hold.release()
        seen += read_events(response.iter_lines())

    whole = events_of(first.get(at(run, "/events")))
    of_calls = ["tool.started", "tool.finished", "receipt", "tool.started", "receipt", "tool.finished"]
    assert [name for name, _, _ in whole] == ["run.started", "message", *of_calls, "message", "run.finished"]
    assert [each for each in seen if not each[0].startswith("text.")] == whole
    for number, (name, _, event_id) in enumerate(whole, 1):
        assert name == "receipt" or (
            events_of(second.get(at(run, "/events"), headers={"Last-Event-ID": event_id})) == whole[number:]
        )


def test_a_stream_ends_at_an_approval_and_goes_on_after_it(serve, model):
    api = serve(Shop(approval="user").tools)
    model.will(calls(refund()))
    name, waiting, last_id = events_of(api.start(headers=STREAM))[-1]
    assert (name, waiting["status"]) == ("approval.requested", "awaiting_approval")
    rest = events_of(api.decide(waiting, headers=STREAM))
    assert (rest[-2][0], rest[-1][1]["reply"]) == ("message", "Done.")
    again = events_of(api.get(at(waiting, "/events"), headers={"Last-Event-ID": last_id}))
    assert again == [each for each in rest if not each[0].startswith("text.")]


def test_a_quiet_stream_is_kept_alive(api, model, monkeypatch):
    monkeypatch.setattr(feed, "IDLE_SECONDS", 0.05)
    model.will(hold := Hold())
    with api.stream("POST", "/conversations", json={"messages": [user("Hi")]}, headers=STREAM) as response:
        assert any(line.startswith(":") for line in response.iter_lines())
    hold.release()


def test_a_reader_that_reads_nothing_does_not_hold_up_the_run(api, model):
    model.will(stream([*[chunk({"content": "é" * 10_000})] * 300, chunk({}, "stop")]))  # 18 MB, once escaped
    body = json.dumps({"messages": [user("Hi")]})
    with socket.create_connection(("127.0.0.1", urlsplit(api.url).port)) as stalled:
        head = f"Authorization: Bearer {api.key}\r\nAccept: text/event-stream\r\nContent-Length: {len(body)}"
        stalled.sendall(f"POST /conversations HTTP/1.1\r\nHost: x\r\n{head}\r\n\r\n{body}".encode())
        assert eventually(lambda: api.read("/conversations", status="completed")["items"])
        [buffered] = [
            size
            for each in list(api.server.uvicorn.server_state.connections)
            if (size := each.transport.get_write_buffer_size())
        ]
        assert buffered < 200_000
