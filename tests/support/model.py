"""A strict stand-in for a provider, on loopback. It judges every request, and answers from a script."""

import itertools
import json
import threading
import traceback
from collections import deque
from typing import ClassVar

from tests.support.loopback import Loopback, Raw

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


def finishing(message, reason):
    head = {"id": "0f3c", "object": "chat.completion", "created": 1, "model": "small-2603", "usage": USAGE}
    return Raw(200, head | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]})


def error(status, message="It went wrong", **headers):
    return Raw(
        status, {"object": "error", "message": message}, {k.replace("_", "-"): v for k, v in headers.items()}
    )


TOO_LONG = error(400, "too large for model with 32768 maximum context length")
BLOCKED = Raw(403, {"error": {"message": "Content blocked by guardrail"}, "guardrails": {"results": {}}})


def chunk(delta, finish=None):
    event = {
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        "usage": USAGE if finish else None,
    }
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode(errors="backslashreplace")


def stream(pieces):
    return Raw(200, iter(pieces), {"content-type": "text/event-stream"})


class Hold:
    """Blocks whoever calls it until the test releases it or ends. Works as a scripted reply and in a tool."""

    of_this_test: ClassVar[list["Hold"]] = []

    def __init__(self, then=None, seconds=120):
        self.then, self._reached, self._released = then, threading.Event(), threading.Event()
        maker = traceback.extract_stack(limit=2)[0]
        self.made_at, self.has_given_up = f"{maker.filename}:{maker.lineno}", False
        self.seconds = seconds
        self.of_this_test.append(self)

    def __call__(self, *_):
        self._reached.set()
        if not self._released.wait(self.seconds):
            self.has_given_up = True
            raise AssertionError("the hold was never released")
        return self.then or says("Done.")

    def reached(self):
        assert self._reached.wait(20), "the hold was never reached"

    def release(self):
        self._released.set()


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
