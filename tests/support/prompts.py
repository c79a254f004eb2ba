"""A long conversation's requests, and how well a provider's cache of prefixes could serve them."""

import json
from itertools import pairwise, takewhile

from tests.support.articles import RETURNS, SHIPPING, put, searches
from tests.support.client import at
from tests.support.model import calls, says
from tests.support.shop import read, refunding


def take_thirty_turns(api, model):
    """The agent needs `knowledge` and `handoff`. Staff write in one handoff, and say nothing in another."""
    put(api, "returns", **RETURNS), put(api, "shipping", **SHIPPING)
    run = None
    for turn in range(30):
        if turn in (8, 22):
            model.will(says("I have refunded 90.00."), says("I have not refunded it. Shall I?"))
        elif turn % 3 == 0:
            model.will(searches(f"return an item {turn}"), says("You can return it within 30 days."))
        elif turn % 10 == 1:
            model.will(refunding(f"A{turn}"), says("I have refunded it."))
        else:
            model.will(calls(read(f"A{turn}")), says("It is paid."))
        text = f"Question {turn} about order A{turn}"
        run = (api.say(run, text) if run else api.start(text, user="alice")).raise_for_status().json()
        assert bool(run["checks"]) == (turn in (8, 22)), run
        if turn in (14, 25):
            api.post(at(run, "/handoff")).raise_for_status()
            if turn == 14:
                api.staff(run).raise_for_status()
            api.post(at(run, "/release")).raise_for_status()


def share_kept(requests):
    """A cache can hold the last request, as far as this one is long. A template puts the tools first."""
    prompts = [json.dumps([each["model"], each.get("tools"), *each["messages"]])[:-1] for each in requests]
    pairs = list(pairwise(prompts))
    return sum(_shared(*pair) for pair in pairs) / sum(min(map(len, pair)) for pair in pairs)


def _shared(one, other):
    return sum(takewhile(bool, map(str.__eq__, one, other)))
