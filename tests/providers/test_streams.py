import asyncio
import json
import random
import re

import pytest

from ninefold import tool
from ninefold.providers.stream import read_stream
from tests.support.client import STREAM, events_of, outcomes
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import call, chunk, says, stream

A1 = '{"order_id": "A1"}'


def streamed(api, model, *deltas, finish="tool_calls"):
    model.will(stream([*map(chunk, deltas), chunk({}, finish)]))
    events = events_of(api.start(headers=STREAM))
    return events, events[-1][1]


def shown(events):
    text = ""
    for name, data, _ in events:
        text = "" if name == "text.reset" else text + data["text"] if name == "text.delta" else text
    return text


def added_up(pieces):
    async def chunks():
        for piece in pieces:
            yield piece

    return asyncio.run(read_stream(chunks(), lambda _: None)).message


def text_of(content, kind="text"):
    if not isinstance(content, list):
        return (content or "") * (kind == "text")
    return "".join(text_of(each[kind]) for each in content if each["type"] == kind)


def test_every_recorded_stream_is_stored_as_its_sum_however_it_is_split(serve, model, recordings):
    api = serve(provider={"nine_char_ids": True})  # some of its ids are a third party's
    bodies = [each["body"].encode() for each in recordings if each["stream"]]
    assert len(bodies) == 18
    dice = random.Random(1)
    for body in bodies:
        events = [json.loads(line) for line in re.findall(rb"^data: ?(\{.*)", body, re.MULTILINE)]
        deltas = [event["choices"][0]["delta"] for event in events]
        parts = [part for delta in deltas for part in delta.get("tool_calls") or []]
        model.will(Raw(200, body, {"content-type": "text/event-stream"}))

        stored = api.transcript(events_of(api.start(headers=STREAM))[-1][1])[1]

        for kind in ("text", "thinking"):
            assert text_of(stored["content"], kind) == "".join(
                text_of(d.get("content"), kind) for d in deltas
            )
        made = stored.get("tool_calls") or []
        assert [each["id"] for each in made] == [
            p["id"] for p in parts if p.get("id") not in (None, "", "null")
        ]
        for field in ("name", "arguments"):
            assert "".join(each["function"][field] for each in made) == "".join(
                p["function"][field] for p in parts
            )
        for ending in (b"\n", b"\r\n"):
            whole = body.replace(b"\n", ending)
            for cuts in (range(len(whole)), [0, *sorted(dice.sample(range(len(whole)), 40))]):
                assert added_up(whole[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)) == stored


@on_one_database
def test_a_continuation_adds_to_its_call_and_a_new_id_starts_one(api, model, shop):
    parts = [
        call("read_order", "", id="aB3dE5fG7"),
        call("", A1, id="null"),
        call("refund", A1, id="Zz09aB3dE"),
    ]
    _, run = streamed(api, model, *({"tool_calls": [part]} for part in parts))
    assert api.transcript(run)[1]["tool_calls"] == [call("read_order", A1, id="aB3dE5fG7"), parts[2]]
    assert shop.ran == [("read", "A1"), ("refund", "A1")]
    api.goes_on(run)


@on_one_database
def test_unknown_fields_are_added_up_too(api, model):
    deltas = [
        {"role": "assistant", "reasoning": "Let ", "x": {"a": 1}},
        {"reasoning": "me.", "content": "Paid."},
    ]
    _, run = streamed(api, model, *deltas, finish="stop")
    assert api.transcript(run)[1] == {
        "role": "assistant",
        "reasoning": "Let me.",
        "x": {"a": 1},
        "content": "Paid.",
    }


@on_one_database
def test_a_stream_that_just_stops_runs_nothing_and_its_text_is_taken_back(api, model, shop):
    model.will(
        stream([chunk({"content": "One moment. Ref"}), chunk({"tool_calls": [call("refund", A1)]})]),
        says("Sorry."),
    )
    events = events_of(api.start(headers=STREAM))
    assert [name for name, _, _ in events[1:4]] == ["text.delta", "text.reset", "text.delta"]
    assert (shown(events), outcomes(events[-1][1]), shop.ran) == ("Sorry.", [], [])
    assert api.metric("agent_provider_errors_total", code="provider_error") == 1


@pytest.mark.parametrize("size", [1, 3, 99])
@on_one_database
def test_thinking_is_stored_whole_and_never_streamed(api, model, size):
    text = "[THINK]private[/THINK]Paid [1]."
    pieces = [{"content": text[start : start + size]} for start in range(0, len(text), size)]
    events, run = streamed(api, model, *pieces, finish="stop")
    assert (shown(events), run["reply"], api.transcript(run)[1]["content"]) == (
        "Paid [1].",
        "Paid [1].",
        text,
    )
    assert "text.reset" not in json.dumps(events)


@on_one_database
def test_a_leaked_call_is_not_streamed(api, model):
    events, run = streamed(
        api, model, *({"content": each} for each in f"[TOOL_CALLS]refund[ARGS]{A1}"), finish="stop"
    )
    assert [each["check"] for each in run["checks"]] == ["leaked_tool_call"]
    assert (
        [data["text"] for name, data, _ in events if name.startswith("text.")] == [run["reply"]] == ["Done."]
    )


@on_one_database
def test_unicode_line_breaks_do_not_end_an_event(api, model):
    events, run = streamed(api, model, {"content": "a\u2028b\u0085c"}, finish="stop")
    assert shown(events) == run["reply"] == "a\u2028b\u0085c"


def head(arguments, **changes):
    return call("read_order", arguments, id="aB3dE5fG7", index=0) | changes


@pytest.mark.parametrize(
    "parts",
    [
        [head(A1), head("")],
        [head(A1), head("{}")],
        [head(A1), head(A1)],
        [head(A1), head(" ", index=1)],
        [head(A1), head("", id=None)],
        [head(A1), {"index": 0, "function": {"name": "read_order"}}],
        [head(A1), {"index": 0, "function": {"arguments": "{}"}}],
        [head(A1[:5]), head(A1[5:]), head("")],
        [head(A1), head("", id="Zz09aB3dE")],
        [head(A1), head("", id=None, index=1)],
        [head("{}"), head(A1)],
        [head("{}"), head(A1, id=None)],
        [head("{}"), {"index": 0, "function": {"arguments": A1}}],
    ],
)
def test_a_calls_head_that_is_sent_again_is_no_second_call(parts):
    pieces = [*(chunk({"tool_calls": [part]}) for part in parts), chunk({}, "tool_calls")]
    assert added_up(pieces)["tool_calls"] == [head(A1)]


@on_one_database
def test_an_echo_runs_no_write_on_its_defaults_and_real_second_calls_still_run(serve, model):
    ran = []

    @tool
    def read_order(order_id: str = "the newest"):
        """Is a write, and every parameter has a default."""
        ran.append(order_id)

    api, other = serve([read_order]), '{"order_id": "A2"}'
    for parts, expected in [
        ([head(A1), head("")], ["A1"]),
        ([head("{}", id="null"), head(A1, id="null")], ["A1"]),
        ([head(A1, id=None), head("")], ["A1"]),
        ([head(A1), head(other)], ["A1", "A2"]),
        ([head(A1), head("{}", id="Zz09aB3dE")], ["A1", "the newest"]),
        ([head(A1), head(""), {"index": 0, "function": {"arguments": other}}], ["A1", "A2"]),
        ([head(A1), head("", id="Zz09aB3dE", index=1)], ["A1", "the newest"]),
    ]:
        ran.clear()
        _, run = streamed(api, model, *({"tool_calls": [part]} for part in parts))
        assert ran == expected
        api.goes_on(run)
