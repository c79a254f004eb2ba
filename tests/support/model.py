"""A strict stand-in for a provider, on loopback. It judges every request, and answers from a script."""

import contextlib
import itertools
import json
import threading
import traceback
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 4}}

_ids = itertools.count(1)


def call(name, arguments=None, id=..., **more):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    call_id = f"id{next(_ids):07}" if id is ... else id
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}, **more}


def calls(*made, content=""):
    return {"role": "assistant", "tool_calls": list(made), "content": content}


def says(content):
    return {"role": "assistant", "tool_calls": None, "content": content}


def user(content):
    return {"role": "user", "content": content}


def echoes(request):
    """Answers the user messages that have had no answer, by quoting them."""
    open_ = []
    for message in request["messages"]:
        if message["role"] == "user":
            open_.append(message["content"])
        elif message["role"] == "assistant" and message["content"] and "No reply" not in message["content"]:
            open_ = []
    return says(f"Re {' + '.join(open_)}")


@dataclass
class Raw:
    """An HTTP answer as it is. A body that is an iterator is sent piece by piece."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


def finishing(message, reason):
    head = {"id": "0f3c", "object": "chat.completion", "created": 1, "model": "small-2603", "usage": USAGE}
    return Raw(200, head | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]})


def error(status, message="It went wrong", **headers):
    return Raw(
        status, {"object": "error", "message": message}, {k.replace("_", "-"): v for k, v in headers.items()}
    )


def chunk(delta, finish=None):
    event = {
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        "usage": USAGE if finish else None,
    }
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode(errors="backslashreplace")


def stream(pieces):
    return Raw(200, iter(pieces), {"content-type": "text/event-stream"})


class Hold:
    """Blocks whoever calls it until the test releases it. Works as a scripted reply and inside a tool."""

    def __init__(self, then=None):
        self.then, self._reached, self._released = then, threading.Event(), threading.Event()

    def __call__(self, *_):
        self._reached.set()
        self._released.wait(30)
        return self.then or says("Done.")

    def reached(self):
        assert self._reached.wait(20), "the hold was never reached"

    def release(self):
        self._released.set()


class Loopback:
    """An HTTP server in threads. `answer(request)` gives a Raw, or None to hang up."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                with contextlib.suppress(ConnectionError):
                    super().handle()

            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                if (raw := answer(self)) is None:
                    self.close_connection = True
                else:
                    _send(self, raw)

            do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_GET

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 512

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _send(handler, raw):
    handler.send_response(raw.status)
    for name, value in ({"content-type": "application/json"} | raw.headers).items():
        handler.send_header(name, str(value))
    if hasattr(raw.body, "__next__"):
        handler.send_header("connection", "close")
        pieces = raw.body
    else:
        body = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
        pieces = [body.encode() if isinstance(body, str) else body]
        handler.send_header("content-length", str(len(pieces[0])))
    handler.end_headers()
    for piece in pieces:
        handler.wfile.write(piece)


class Model(Loopback):
    def __init__(self, judge):
        super().__init__(self._answer)
        self.judge = judge
        self.requests, self.texts, self.headers, self.refused = [], [], [], []
        self.script = deque()
        self.otherwise = says("Done.")
        self.cards = []

    def will(self, *replies):
        """Each is a message, a Raw, or a function from the request to one of those."""
        self.script.extend(replies)

    @property
    def sent(self):
        """The last request's messages, without the agent's instructions."""
        return self.requests[-1]["messages"][1:]

    @property
    def instructions(self):
        """Those of the last request."""
        return self.requests[-1]["messages"][0]["content"]

    def _answer(self, request):
        if request.path == "/v1/models":
            return Raw(200, {"object": "list", "data": self.cards})
        try:
            body = json.loads(request.body)
        except ValueError:  # the sender was killed half way
            return None
        self.requests.append(body)
        self.texts.append(request.body.decode())
        self.headers.append(request.headers)
        try:
            assert request.path == "/v1/chat/completions"
            self.judge(body)
        except Exception:
            self.refused.append(traceback.format_exc(limit=-1))
            return error(400, self.refused[-1])
        reply = self.script.popleft() if self.script else self.otherwise
        while callable(reply):
            reply = reply(body)
        if not isinstance(reply, dict):
            return reply
        reason = "tool_calls" if reply.get("tool_calls") else "stop"
        return (
            stream([chunk(reply, reason), b"data: [DONE]\n\n"])
            if body.get("stream")
            else finishing(reply, reason)
        )
