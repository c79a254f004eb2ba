import gc

import pytest

from ninefold.service import following, subscription
from tests.support.client import ASYNC, Follower, at, events_of, eventually
from tests.support.marks import on_one_database
from tests.support.model import Hold, chunk, echoes, says, stream, user
from tests.support.shop import Shop, refunding

pytestmark = pytest.mark.slow

WHOLE = [
    *("run.started", "user: one", "approval.requested", "approval.decided", "tool.started", "tool.finished"),
    *("agent: Re one", "run.finished", "run.started", "user: two", "agent: Re two", "run.finished"),
    *("handoff.started", "staff: Staff here.", "user: three", "handoff.ended", "run.started"),
    *("agent: Re three", "run.finished"),
]


def test_a_follower_on_any_replica_gets_each_event_once_and_can_resume_anywhere(serve, model):
    model.otherwise, tools = echoes, Shop(approval="user").tools
    api, other = serve(tools), serve(tools)
    model.will(refunding())
    run = api.ask("one", user="alice")
    followers = [Follower(each.as_user("alice"), run) for each in (api, other)]

    api.say(run, "two", on_busy="queue", client_id="mine")
    followers.append(Follower(other, run))
    for follower in followers:
        [queued] = eventually(
            lambda f=follower: [data for name, data, _ in f.events if name == "message.queued"]
        )
        assert (queued["content"], queued["client_id"]) == ("two", "mine")
    api.decide(run, messages_read=True)
    api.at_rest(run)
    other.staff(run), api.say(run, "three"), other.post(at(run, "/release"))

    for follower in followers:
        eventually(lambda f=follower: len(f.logged) >= len(WHOLE))
        assert (follower.logged, follower.has_ended) == (WHOLE, False)
    ids = [data["id"] for name, data, _ in followers[1].events if name == "message"]
    assert ids == [each["id"] for each in api.read(at(run))["messages"]] and queued["id"] in ids
    for index, after in enumerate(event_id for _, _, event_id in followers[0].events if event_id):
        assert Follower(other, run, after).logged == WHOLE[index + 1 :]
    plain = events_of(api.get(at(run, "/events"), headers={"Last-Event-ID": "0"}))
    assert {data["author"] for name, data, _ in plain if name == "message"} == {"agent"}


@on_one_database
def test_a_run_from_the_queue_streams_to_its_followers(api, model):
    pieces = stream([chunk({"content": "In "}), chunk({"content": "pieces"}, "stop"), b"data: [DONE]\n\n"])
    model.will(hold := Hold(), pieces)
    run = api.start(headers=ASYNC).json()
    hold.reached()
    follower = Follower(api, run)
    api.say(run, on_busy="queue")
    eventually(lambda: follower.events[-1][0] == "message.queued")
    hold.release()
    eventually(lambda: "agent: In pieces" in follower.logged)
    assert "".join(data["text"] for name, data, _ in follower.events if name == "text.delta") == "In pieces"


@pytest.mark.parametrize("end", ["expiry", "revoked", "erased", "shutdown"])
def test_a_stream_ends_with_its_credential_its_conversation_or_its_replica(api, clock, end):
    minter, run = api.tenant("acme"), api.ask(user="alice")
    lasting, follower = (
        Follower(api, run),
        Follower(minter.as_user("alice", ttl=900), run),
    )
    assert not follower.has_ended
    if end == "expiry":
        clock.advance(899)
        api.say(run)  # With each event, a stream works out how long its credential has left.
    if end == "revoked":
        api.admin.delete(f"/tenants/acme/keys/{minter.key_id}")
    if end == "erased":
        api.delete(at(run))
    if end == "shutdown":
        api.server.stop()
    eventually(lambda: follower.has_ended)
    if end in ("expiry", "revoked"):
        api.say(run, "Not for them")
        eventually(lambda: "user: Not for them" in lasting.logged)


@on_one_database
def test_an_imported_history_is_part_of_what_is_followed(api):
    run = api.post("/conversations", json={"messages": [user("Hi"), says("Earlier"), user("Now")]}).json()
    assert Follower(api, run, 0).logged == [
        "user: Hi",
        "agent: Earlier",
        "user: Now",
        "agent: Done.",
        "run.finished",
    ]


def test_a_resting_follower_holds_no_state_and_wakes_for_each_kind_of_news(serve, model, monkeypatch):
    for module in (following, subscription):
        monkeypatch.setattr(module, "IDLE_SECONDS", 0.3)
    model.otherwise, tools = echoes, Shop(approval="user").tools
    api, other = serve(tools), serve(tools)
    model.will(refunding("an order"))
    run = api.ask("one", user="alice")
    followers = [Follower(each, run) for each in (api, other)]

    def is_resting():
        every = [each for each in gc.get_objects() if type(each) is following.Following]
        ours = [each for each in every if each.conversation.id == run["conversation_id"]]
        return [hasattr(each, "state") or hasattr(each, "run") for each in ours] == [False, False]

    for act, count in [
        (lambda: api.say(run, "two", on_busy="queue"), 3),
        (lambda: api.decide(run, messages_read=True), 12),
        (lambda: other.staff(run), 14),
        (lambda: api.say(run, "three"), 15),
        (lambda: other.post(at(run, "/release")), 19),
    ]:
        eventually(is_resting)
        act()
        for follower in followers:
            eventually(lambda f=follower: any(name == "message.queued" for name, _, _ in f.events))
            eventually(lambda f=follower, count=count: f.logged == WHOLE[:count])
    eventually(is_resting)
    assert api.delete(at(run)).status_code == 204
    eventually(lambda: all(each.has_ended for each in followers))


@on_one_database
def test_a_follower_that_hangs_up_gives_its_place_back_before_any_keep_alive(serve, model, monkeypatch):
    monkeypatch.setattr(following, "IDLE_SECONDS", 600)
    model.otherwise, api = echoes, serve(settings={"max_streams_per_user": 1})
    run, alice = api.ask(user="alice"), api.as_user("alice")

    with alice.stream("GET", at(run, "/events?follow=true")) as response:
        assert (response.status_code, alice.get(at(run, "/events")).status_code) == (200, 429)

    eventually(lambda: alice.get(at(run, "/events")).is_success)
