"""A server that cuts a prompt to fit its context, and shows it only by the tokens that it counts."""

import json

import pytest

from tests.support.client import STREAM, events_of
from tests.support.files import image, text
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import chunk, says, stream
from tests.support.shop import refunding

pytestmark = [on_one_database, pytest.mark.slow]

CONTEXT = 2048
BLIND = "I saw no instructions."


def prose(size):
    return ("The kettle came with a broken lid. " * size)[:size]


def counting(request, message, tokens, cached=0):
    usage = {"prompt_tokens": tokens, "prompt_tokens_details": {"cached_tokens": cached}}
    if not request.get("stream"):
        return Raw(200, {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})
    words = [chunk({"content": each}) for each in message["content"]]
    last = {"choices": [{"delta": message | {"content": ""}, "finish_reason": "stop"}], "usage": usage}
    return stream([*words, f"data: {json.dumps(last)}\n\n".encode()])


def cutting(context):
    def answer(request):
        tokens = len(json.dumps(request)) // 4
        reply = says("Fine. Bye.") if tokens <= context else refunding() | {"content": BLIND}
        return counting(request, reply, min(tokens, context))

    return answer


@pytest.fixture
def api(serve, local_model):
    local = {"kind": "openai", "base_url": f"{local_model.url}/v1"}
    return serve(providers={"local": local}, agent={"provider": "local", "attachments": ["image"]})


def deltas(response):
    return [data["text"] for name, data, _ in events_of(response) if name == "text.delta"]


@pytest.mark.parametrize(("size", "context"), [(63_000, CONTEXT), (12_000, 1026), (200_000, 8192 // 2)])
def test_its_reply_is_billed_and_neither_shown_nor_run(api, local_model, size, context):
    local_model.otherwise = cutting(context)
    run = api.ask()
    [before] = api.read("/usage")["items"]

    response = api.say(run, prose(size), STREAM)

    ending = events_of(response)[-1][1]
    assert (ending["code"], deltas(response), BLIND in response.text) == ("context_overflow", [], False)
    assert api.results(run) == []
    dropped = len(local_model.requests) - 1
    assert api.read("/usage")["items"][0]["prompt_tokens"] == before["prompt_tokens"] + dropped * context
    assert api.metric("agent_provider_errors_total", code="context_overflow") == dropped
    assert deltas(api.say(run, headers=STREAM)) == ["Fine.", " ", "Bye."]
    assert api.replay(run)["ok"]


def test_a_long_history_is_trimmed_until_all_of_it_is_read(api, local_model):
    local_model.otherwise = cutting(CONTEXT)
    turns = [{"role": role, "content": prose(1000)} for _ in range(30) for role in ("user", "assistant")]
    run = api.ask(messages=[*turns, {"role": "user", "content": "And now?"}])
    assert (run["reply"], run["messages_left_out"] > 50, local_model.instructions) == (
        "Fine. Bye.",
        True,
        "Be brief.",
    )


@pytest.mark.parametrize(
    ("content", "tokens", "cached"),
    [
        (prose(63_000), 14_000, 0),
        (prose(63_000), 100, 0),
        (prose(63_000), 0, 0),
        (prose(63_000), CONTEXT, 12_000),
        ("Look" + " " * 30_000 + "-" * 30_000, CONTEXT, 0),
        ("\u0447\u0430\u0439\u043d\u0438\u043a " * 1000, CONTEXT, 0),
        ([text("Look"), image(500_000)], CONTEXT, 0),
    ],
    ids=["true", "constant", "none", "cached", "padding", "escaped", "photo"],
)
def test_a_count_that_can_be_explained_is_believed(api, local_model, content, tokens, cached):
    local_model.otherwise = lambda request: counting(request, says("Fine. Bye."), tokens, cached)
    run = api.ask(content)
    assert deltas(api.say(run, headers=STREAM)) == ["Fine.", " ", "Bye."]
    assert len(local_model.requests) == 2


def test_mistrals_count_is_always_believed(serve, model):
    model.otherwise = lambda request: counting(request, says("Fine. Bye."), CONTEXT)
    assert deltas(serve().start(prose(63_000), STREAM)) == ["Fine.", " ", "Bye."]
