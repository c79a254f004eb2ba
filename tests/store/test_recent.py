"""What a replica remembers of a conversation never stands in for what the store has."""

import json

from ninefold.domain import codec
from tests.support import agui
from tests.support.client import at, outcomes
from tests.support.model import user
from tests.support.shop import refunding


def ten_turns(api, word):
    """They go to a thread of AG-UI, whose conversation has the same id each time that it begins."""
    for number in range(10):
        events = agui.run(api, user(f"{word} {number}"))
    [found] = api.read("/conversations")["items"]
    return {"conversation_id": found["id"]}, json.dumps(events)


def test_a_turn_decodes_only_what_is_new(api, monkeypatch):
    run, _ = ten_turns(api, "first")
    api.read("/outcomes")  # The log reader decodes entries too.
    decoded, decode = [], codec.decode
    monkeypatch.setattr(codec, "decode", lambda rows: decoded.extend(rows) or decode(rows))
    api.say(run).raise_for_status()
    assert min(row[0] for row in decoded) > 30


def test_another_replicas_turns_reach_the_model_the_guards_and_the_thread(serve, model):
    one, other = serve(), serve()
    run, _ = ten_turns(one, "first")
    model.will(refunding())
    assert outcomes(other.say(run, "Said elsewhere").json()) == ["ok"]
    model.will(refunding())
    assert outcomes(one.say(run).json()) == ["repeated_call"]
    assert "Said elsewhere" in json.dumps(agui.run(one, user("Back")))
    assert "Said elsewhere" in json.dumps(model.requests[-1]) and one.replay(run)["ok"]


def test_a_conversation_that_was_erased_and_begun_again_has_nothing_of_the_old_one(serve, model):
    one, other = serve(), serve()
    run, _ = ten_turns(one, "secret")
    other.delete(at(run)).raise_for_status()
    assert ten_turns(other, "fresh")[0] == run
    shown = json.dumps([agui.run(one, user("Back")), model.requests[-1]])
    assert "fresh 0" in shown and "secret" not in shown
