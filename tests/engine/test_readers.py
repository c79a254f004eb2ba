"""A reader of the log that is a Python function, as a feature would add it."""

import asyncio
import json
from collections import defaultdict
from contextlib import nullcontext

import pytest

from ninefold import assembly
from ninefold.api.feature import Feature
from ninefold.engine.readers import Reader, Retry
from ninefold.errors import SetupError
from tests.support.client import eventually
from tests.support.model import user
from tests.support.receiver import secret

EVENTS = ("message.created", "run.finished")


@pytest.fixture
def read_by(serve, monkeypatch):
    def start(handle, replicas=1, timeout=60, **config):
        reader = Reader("notebook", EVENTS, ["*"], handle, timeout)
        feature = Feature(open_readers=lambda *_: nullcontext([reader]))
        monkeypatch.setattr(assembly, "FEATURES", [*assembly.FEATURES, feature])
        for _ in range(replicas - 1):
            serve()
        return serve(**config)

    return start


def name_of(delivery):
    """A message's seq, as in `m1`, or else the event's type."""
    return json.loads(delivery.body)["data"].get("message_id", delivery.type).rpartition("-")[2]


def test_two_replicas_read_each_conversation_in_order_and_one_event_at_a_time(read_by):
    seen = defaultdict(list)

    async def handle(delivery, _):
        seen[delivery.conversation_id].append(f"began {name_of(delivery)}")
        await asyncio.sleep(0.01)
        seen[delivery.conversation_id].append("ended")

    api = read_by(handle, replicas=2)
    # The three messages of a post are stored at the same moment. There are more posts than a claim takes.
    body = {"messages": [user("One"), user("Two"), user("Three")]}
    ids = [api.post("/conversations", json=body).json()["conversation_id"] for _ in range(36)]

    eventually(lambda: sum(map(len, seen.values())) == 36 * 10)
    names = ("m1", "m2", "m3", "m4", "run.finished")
    assert seen == {each: [line for name in names for line in (f"began {name}", "ended")] for each in ids}


@pytest.mark.parametrize("way", ["retry", "raise", "hang"])
def test_an_event_that_fails_comes_again_and_holds_back_only_its_own_conversation(
    read_by, clock, monkeypatch, way
):
    tries = []

    async def handle(delivery, _):
        tries.append((delivery.conversation_id, name_of(delivery)))
        if len(tries) > 1:
            return None
        if way == "raise":
            raise ValueError("The reader has a fault.")
        if way == "hang":
            await asyncio.Event().wait()
        return Retry("not_now", 100)

    monkeypatch.setattr("ninefold.engine.readers.backoff", lambda *_, longest: 100)
    api = read_by(handle, timeout=0.2 if way == "hang" else 60)
    stuck = api.ask()["conversation_id"]
    [failed] = eventually(lambda: api.admin.read("/deliveries", state="failed")["items"])
    assert failed["error"] == {"retry": "not_now", "raise": "internal_error", "hang": "timeout"}[way]
    other = api.ask()["conversation_id"]
    eventually(lambda: len(api.admin.read("/deliveries", state="delivered")["items"]) == 3)
    assert tries == [(stuck, "m1"), (other, "m1"), (other, "m2"), (other, "run.finished")]

    clock.advance(100)
    eventually(lambda: len(tries) == 7)
    assert tries[4:] == [(stuck, "m1"), (stuck, "m2"), (stuck, "run.finished")]
    errors = api.server.logs("internal_error")
    assert [each["reader"] for each in errors] == ["notebook"] * (way == "raise")
    api.server.logs = lambda _: []  # Or the fixture would fail the test for the error that it expects.


def test_an_event_that_is_given_up_lets_the_next_one_through(read_by):
    tries = []

    async def handle(delivery, _):
        tries.append(name_of(delivery))
        return Retry("never", None) if len(tries) == 1 else None

    read_by(handle).ask()
    eventually(lambda: len(tries) == 3)
    assert tries == ["m1", "m2", "run.finished"]


def test_a_webhook_cannot_take_a_readers_name_and_with_it_its_events(read_by):
    webhooks = {"notebook": {"url": "http://127.0.0.1:9", "secret_env": "HOOK_SECRET"}}
    with pytest.raises(SetupError, match=r"webhooks\.notebook: the service has a reader of that name"):
        read_by(None, webhooks=webhooks, environment={"HOOK_SECRET": secret("any")})
