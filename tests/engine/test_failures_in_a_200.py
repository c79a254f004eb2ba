import pytest

from tests.support.client import at, outcomes, problem
from tests.support.marks import on_one_database
from tests.support.model import call, calls, finishing, says
from tests.support.shop import read, refund, refunding

LEAKS = [
    '[TOOL_CALLS]refund[ARGS]{"order_id":"A1"}',
    'Sure. <tool_call>[{"name": "refund", "arguments": {"order_id": "A1"}}]</tool_call>',
    '```json\n{"name": "refund", "arguments": {"order_id": "A1"}}\n```',
    'refund{"order_id": "A1"}',
]
NAMED = {"type": "function", "function": {"name": "read_order"}}

# the message, its finish_reason and the run's tool_choice, then: code, reply
FAILING = [
    (says("Your refund of"), "length", None, "truncated_reply", "Your refund of"),
    (says("Your refund of"), "model_length", None, "truncated_reply", "Your refund of"),
    (says("Here is how to"), "content_filter", None, "filtered_reply", None),
    (refunding(), "content_filter", None, "filtered_reply", None),
    (refunding(), "tool_calls", "none", "tool_choice_ignored", None),
    (refunding(), "tool_calls", NAMED, "tool_choice_ignored", None),
    (says("No need."), "stop", "any", "tool_choice_ignored", "No need."),
]


def test_a_reply_that_only_looks_fine_fails_its_run_and_runs_nothing(api, model, shop):
    for message, reason, choice, code, reply in FAILING:
        model.will(finishing(message, reason))
        run = problem(api.start(tool_choice=choice), 502, code)
        assert (run["reply"], api.transcript(run)[1]) == (reply, message)
        assert outcomes(run) == ["not_run"] * len(message["tool_calls"] or [])
        api.goes_on(run)
        assert message["tool_calls"] or message not in model.sent
    assert shop.ran == []
    assert api.metric("agent_runs_total", status="failed") == len(FAILING)


@on_one_database
def test_a_call_that_is_written_as_text_twice_fails_its_run_and_runs_nothing(api, model, shop):
    for text in LEAKS:
        model.will(says(text), says(text))
        run = problem(api.start(), 502, "leaked_tool_call")
        assert run["reply"] == "Sorry, I could not give you a reliable answer."
        assert api.transcript(run)[1:3] == [says(text)] * 2
        api.goes_on(run)
        assert text not in [each["content"] for each in model.sent]
    assert shop.ran == []


@on_one_database
def test_talk_about_tools_or_json_is_no_leak(api, model):
    for text in [
        "I can refund {that} order.",
        '{"name": "Alice", "arguments": 3}',
        "Usage: shop [ARGS]...",
        "```" + "a" * 300_000,
    ]:
        model.will(says(text))
        assert api.ask()["reply"] == text


@pytest.mark.parametrize("arguments", ["", '{"order_id": "A', '{"order_id": "A1"}'])
@on_one_database
def test_a_call_in_a_cut_off_reply_does_not_run(api, model, shop, arguments):
    model.will(finishing(calls(call("refund", arguments)), "length"))
    run = api.ask()
    assert (outcomes(run), shop.ran) == (["truncated_call"], [])
    api.goes_on(run)


@on_one_database
def test_an_empty_reply_is_asked_again_once(api, model):
    model.will(says(""), says("Here I am."))
    run = api.ask()
    assert (run["steps"], run["reply"], api.transcript(run)[1]) == (2, "Here I am.", says(""))
    assert model.requests[0] == model.requests[1]

    model.will(says(" \n"), says("[THINK]Only thoughts.[/THINK]"))
    run = problem(api.start(), 502, "empty_reply")
    assert api.post(at(run, "/resume")).json()["reply"] == "Done."
    api.goes_on(run)


@on_one_database
def test_calls_past_32_are_refused(api, model, shop):
    model.will(calls(*(read(f"A{number}") for number in range(32)), refund()))
    run = api.ask()
    assert (outcomes(run), shop.refunds) == (["ok"] * 32 + ["too_many_calls"], [])
    api.goes_on(run)
