"""Tokens cost far more than the service's CPU, and a provider's cache serves only an exact prefix."""

from tests.support.marks import on_one_database
from tests.support.model import user
from tests.support.prompts import share_kept, take_thirty_turns


@on_one_database
def test_each_request_of_a_long_conversation_goes_on_from_the_last(serve, model):
    take_thirty_turns(serve(agent={"knowledge": True, "handoff": True}), model)
    assert len(model.requests) == 60 and share_kept(model.requests) > 0.95


def test_a_change_at_the_start_of_a_prompt_loses_the_rest():
    first, second = ({"model": "m", "messages": [user(word), user("a" * 1000)]} for word in ("one", "two"))
    assert share_kept([first, first]) == 1 and share_kept([first, second]) < 0.1
