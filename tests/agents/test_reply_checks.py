from dataclasses import replace
from typing import get_args

import pytest

from ninefold.agents.reply_checks import Stopped, checked
from ninefold.domain.entries import Fault
from ninefold.loop.replies import shown_text
from tests.support.client import at
from tests.support.databases import sql
from tests.support.entries import TURN, state_of, step
from tests.support.marks import on_one_database
from tests.support.model import says


def stops(reason):
    return lambda state, step: Stopped("invalid_output", reason)


def test_the_first_check_that_stops_a_reply_gives_it_its_fault_and_reason():
    stopped = checked(state_of(*TURN), step(), [lambda *_: None, stops("first"), stops("second")])
    assert stopped == replace(step(), fault="invalid_output", stopped_because="first")
    assert (shown_text(step()), shown_text(stopped)) == ("Done.", "")


@pytest.mark.parametrize("fault", get_args(Fault))
def test_every_text_that_would_be_shown_is_checked(fault):
    is_checked = checked(state_of(*TURN), step(fault=fault), [stops("why")]).stopped_because == "why"
    assert is_checked == bool(shown_text(step(fault=fault)))


@on_one_database
def test_a_text_whose_fault_this_release_does_not_know_is_hidden(api, model, database):
    model.will(says("Your refund is on its way."))
    run = api.ask(user="alice")
    facts = """'{"fault":"from_a_newer_release",' || substr(facts, 2)"""
    sql(database, f"UPDATE entries SET facts = {facts} WHERE kind = 'assistant'")

    alice = api.as_user("alice")
    assert [each["content"] for each in alice.read(at(run))["messages"]] == ["Hello"]
    for answer in (alice.get(at(run)), alice.get(at(run, "/events"))):
        assert answer.status_code == 200 and "completed" in answer.text and "refund" not in answer.text
    assert api.detail(run)["step_details"][0]["message"]["content"] == "Your refund is on its way."
