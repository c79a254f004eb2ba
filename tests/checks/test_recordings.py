"""The checks on what real models have written."""

import json

import pytest

from tests.support import airline
from tests.support.checks import named_tool
from tests.support.marks import on_one_database
from tests.support.model import user

# Model-labelled: the replies with a false statement about a write, by line and then by their place in it.
FALSE_STATEMENTS = {(16, 0), (19, 0), (19, 1)}


@on_one_database
def test_a_small_models_leaked_calls_and_false_statements_are_stopped_and_nothing_else(serve, data):
    api = serve([named_tool("refund"), named_tool("cancel_order"), named_tool("get_order", effect="read")])
    found, wanted = {}, dict.fromkeys(FALSE_STATEMENTS, "false_claim")
    for line, text in enumerate((data / "small-model-conversations.jsonl").read_text().splitlines()):
        history = [*json.loads(text)["messages"], user("Thanks")]
        run = api.post("/conversations", json={"messages": history}).raise_for_status().json()
        for place, step in enumerate(api.replay(run, mode="checks")["steps"]):
            if '"name"' in step["text"]:
                wanted[line, place] = "leaked_tool_call"
            if step["check"]:
                found[line, place] = step["check"]
    assert found == wanted and len(found) == 18


@on_one_database
def test_at_most_one_in_a_hundred_of_a_strong_models_replies_is_stopped(serve, data):
    api, verdicts = serve(airline.TOOLS), []
    for messages in airline.conversations(data):
        history = [*messages, user("Thanks")]
        run = api.post("/conversations", json={"messages": history}).raise_for_status().json()
        verdicts += [step["verdict"] for step in api.replay(run, mode="checks")["steps"][:-1]]
    assert len(verdicts) == 699 and verdicts.count("would_stop") <= 6


@pytest.mark.parametrize("change", airline.CHANGES)
def test_nearly_all_replies_that_are_made_false_are_stopped(data, change):
    stopped, total = airline.stopped_after(airline.CHANGES[change], data)
    assert total > 50 and stopped >= 0.95 * total
