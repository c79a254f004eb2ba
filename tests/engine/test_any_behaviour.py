"""Whatever the model, the tools and the provider do, the promises hold after every ending."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ninefold import AbortRun, ToolError, TransientError
from ninefold.loop.endings import FAILURES
from tests.support.client import STREAM, at, events_of
from tests.support.loopback import Raw
from tests.support.model import error, finishing, says

ODD = [None, True, 7, "", "é", [], [None], [{}], {}, {"type": 1}, [{"type": "text"}], [[1]]]
anything = st.sampled_from(ODD)


def mostly(*usual, otherwise=ODD):
    return st.sampled_from([*usual * (5 * len(otherwise) // len(usual)), *otherwise])


functions = st.fixed_dictionaries(
    {
        "name": mostly("refund", "refund", "refund", "read_order", "look up"),
        "arguments": mostly('{"order_id":"A1"}', '{"cents":100,"order_id":"A1"}', {"order_id": "A2"}, "{"),
    }
)
tool_calls = st.fixed_dictionaries(
    {"function": functions},
    optional={"id": st.sampled_from(["aB3dE5fG7", "Zz09aB3dE", "null", "", None, 3]), "type": anything},
)
THOUGHT = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]
messages = st.fixed_dictionaries(
    {
        "role": mostly("assistant"),
        "content": mostly("", "Done.", None, "[TOOL_CALLS]refund", "[THINK]x", THOUGHT, "\x00\ud83d"),
        "tool_calls": st.lists(tool_calls, min_size=1, max_size=3) | mostly(None),
    },
    optional={"reasoning_content": anything, "prefix": anything},
)
replies = st.builds(
    finishing, messages, mostly("stop", otherwise=["length", "content_filter", "error", None])
)
provider_faults = st.sampled_from(
    [error(500), error(429), error(400), error(400, "maximum context length"), Raw(200, "{"), lambda _: None]
)
tool_faults = st.sampled_from(
    [None, None, None, TransientError(), TimeoutError(), ToolError("no", "No."), AbortRun(), KeyError()],
)
runs = st.fixed_dictionaries(
    {
        "script": st.lists(st.one_of(replies, replies, replies, provider_faults), min_size=4, max_size=6),
        "faults": st.lists(tool_faults, min_size=3, max_size=3),
        "choice": st.sampled_from([None, None, None, None, "none", "any"]),
        "resume": st.booleans(),
        "stream": st.booleans(),
    }
)


@pytest.mark.slow
def test_every_ending_leaves_a_conversation_that_can_go_on(serve, model, shop):
    api, faults, effects, endings = serve(agent={"max_steps": 3, "final_summary": True}), [], [], Counter()

    def misbehave():
        fault = faults.pop() if faults else None
        if shop.ran[-1][0] == "refund" and not isinstance(fault, TransientError | ToolError):
            effects.append(shop.ran[-1])
        if fault:
            raise fault

    shop.during_read = shop.during_refund = misbehave

    @settings(max_examples=50)
    @given(st.lists(runs, min_size=1, max_size=3))
    def converse(plans):
        run, stored = None, []
        effects.clear()
        for plan in plans:
            model.will(*plan["script"])
            faults[:] = plan["faults"]
            options = {"tool_choice": plan["choice"], "headers": STREAM if plan["stream"] else None}
            if run is None:
                response = api.start(**options)
            elif plan["resume"] and run["code"]:
                response = api.post(at(run, "/resume"), headers=options["headers"])
            else:
                response = api.say(run, **options)
            model.script.clear()

            run = events_of(response)[-1][1] if plan["stream"] else response.json()
            endings[run["code"]] += 1
            assert run["code"] in FAILURES.keys() - {"internal_error"} or run["reply"].strip()
            assert plan["stream"] or response.is_success == (run["code"] is None)
            transcript = api.transcript(run)
            assert json.dumps(transcript[: len(stored)]) == json.dumps(stored)
            stored = transcript
            assert_one_result_for_each_call(transcript)
            assert len(effects) == len(set(effects)), "a write ran twice"
            model.judge(api.read(at(run, "/transcript"), view="request"))
            assert not model.refused
            assert api.replay(run)["ok"]
        model.will(says("Still here."))
        api.goes_on(run)

    converse()
    assert len(endings) >= 8 and len(shop.refunds) >= 10, "the examples are too tame to show anything"


def assert_one_result_for_each_call(transcript):
    waiting = 0
    for message in transcript:
        if "tool_call_id" in message:
            waiting -= 1
        else:
            assert waiting == 0
            waiting = len(message.get("tool_calls") or [])
    assert waiting == 0
