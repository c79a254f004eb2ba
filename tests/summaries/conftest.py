import json
from types import SimpleNamespace

import pytest

from tests.support.bank import obeys
from tests.support.databases import sql
from tests.support.loopback import Raw
from tests.support.model import finishing, says

LIMIT = {"context_tokens": 400}
FILLER = "and so on " * 60


def text_of(request):
    return json.dumps(request["messages"], ensure_ascii=False)


@pytest.fixture
def summariser(model):
    """Makes the model count a token for four bytes of messages. A summary says nothing of what was done."""
    made = SimpleNamespace(asked=[], reply=None, refuse=lambda request: None, tokens=0)

    def answer(request):
        if refusal := made.refuse(request):
            return refusal
        if "tools" in request:
            reply = obeys(request)
        else:
            made.asked.append(json.loads(request["messages"][-1]["content"]))
            reply = made.reply or says(f"Summary {len(made.asked)}.")
        if isinstance(reply, Raw) or callable(reply):
            return reply
        raw = finishing(reply, "tool_calls" if reply["tool_calls"] else "stop")
        raw.body["usage"] = {"prompt_tokens": len(text_of(request)) // 4, "completion_tokens": 10}
        made.tokens += raw.body["usage"]["prompt_tokens"]
        return raw

    made.answer = answer
    return made


@pytest.fixture
def start(bank, model, summariser):
    """Starts a replica with the bank's tools and `context_tokens`."""

    def started(options=None, agent=None, **config):
        api = bank(options, agent=LIMIT | (agent or {}), **config)
        model.otherwise = summariser.answer
        return api

    return started


def chat(api, run, turns=6):
    """Enough for several summaries. Gives the runs."""
    return [api.say(run, f"Turn {number} {FILLER}").raise_for_status().json() for number in range(turns)]


def checkpoint_seq(database):
    [(seq,)] = sql(database, "SELECT seq FROM checkpoints")
    return seq
