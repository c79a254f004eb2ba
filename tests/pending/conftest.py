import json

import pytest

from tests.support.bank import obeys
from tests.support.model import says

OPTIONS = {"approval": "staff", "repeat_window": 0}


def answers(request):
    """It makes the calls that the user lists, and otherwise says what the last result was."""
    last = request["messages"][-1]
    if last["role"] != "tool":
        return obeys(request)
    result = json.JSONDecoder().raw_decode(last["content"])[0]
    return says(f"Result: {result.get('error') or result.get('status') or 'fine'}")


@pytest.fixture
def start(bank, model):
    def replica(options=None, **config):
        api = bank(OPTIONS | (options or {}), **{"agent": {"handoff": True}} | config)
        model.otherwise = answers
        return api

    return replica


@pytest.fixture
def api(start):
    return start()
