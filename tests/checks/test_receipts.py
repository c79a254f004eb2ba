"""The service's own word on each write."""

import json

import pytest

from tests.support import agui
from tests.support.client import STREAM, Follower, at, events_of, eventually, outcomes
from tests.support.configs import as_module
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, error, says, user
from tests.support.shop import Shop, raising, read, refund, refunding

SUMMARY = {"summary": "Refund order {order_id}"}


def fates(answer):
    return [(each["summary"], each["fate"]) for each in answer["receipts"]]


def sent(events):
    return [data["fate"] for name, data, _ in events if name == "receipt"]


@pytest.fixture
def cut_off(serve, model):
    """Gives a client, and alice's run whose refund was cut off."""

    def start(**options):
        shop = Shop(**SUMMARY, **options)
        shop.during_refund = raising(TimeoutError())
        api = serve(shop.tools)
        model.will(refunding())
        run = api.ask(user="alice")
        assert fates(run) == [("Refund order A1", "may_have_run")]
        return api, run, f"/effects/{api.read('/effects')['items'][0]['id']}"

    return start


@on_one_database
def test_each_valid_write_has_a_receipt_even_when_its_run_fails(serve, model):
    api = serve(Shop(**SUMMARY).tools)
    alice = api.as_user("alice")
    model.will(calls(read(), refund(), call("refund", {}), call("made_up"), refund()), error(401))

    events = events_of(alice.start(headers=STREAM))

    run = events[-1][1]
    assert (run["status"], sent(events)) == ("failed", ["under_way", "done", "not_run"])
    assert fates(run) == [("Refund order A1", "done"), ("Refund order A1", "not_run")]
    assert alice.read(at(run))["receipts"] == run["receipts"] == api.detail(run)["receipts"]
    assert len({each["id"] for each in run["receipts"]}) == 2
    assert run["receipts"][0].keys() == {"id", "tool", "summary", "fate"}


@on_one_database
def test_a_receipt_follows_its_approval(serve, model):
    api = serve(Shop(approval="staff", **SUMMARY).tools)
    model.will(refunding())
    events = events_of(api.as_user("alice").start(headers=STREAM))
    waiting = events[-1][1]
    assert (sent(events), fates(waiting)) == (["waiting"], [("Refund order A1", "waiting")])
    [refused] = api.decide(waiting, False).json()["receipts"]
    assert refused == waiting["receipts"][0] | {"fate": "not_run"}


@on_one_database
def test_a_write_that_reports_a_failure_in_its_own_words_is_not_called_done(api, model, shop):
    for number, (text, fate) in enumerate(
        [
            ("Error: no seats", "may_have_run"),
            ({"status": "declined"}, "may_have_run"),
            ("Failed logins reset", "done"),
        ]
    ):
        shop.during_refund = lambda text=text: text
        model.will(refunding(f"A{number}"))
        assert fates(api.ask()) == [(None, fate)]


@on_one_database
def test_every_protocol_sends_receipts(serve, model):
    alice = serve(Shop(**SUMMARY).tools).as_user("alice")
    model.will(refunding(), error(401))
    custom = [each for each in agui.run(alice, {"id": "m1"} | user("Hi")) if each["type"] == "CUSTOM"]
    assert [(each["name"], each["value"]["fate"]) for each in custom][-1] == ("receipt", "done")

    model.will(refunding("A2"), error(401))
    chat = {"id": "c1", "messages": [{"id": "m1", "role": "user", "parts": [{"type": "text", "text": "Hi"}]}]}
    lines = alice.post("/agents/support/ai-sdk", json=chat).text.splitlines()
    parts = [json.loads(each[6:]) for each in lines if '"data-receipt"' in each]
    assert [each["data"]["fate"] for each in parts] == ["under_way", "done"]
    stored = alice.read("/agents/support/ai-sdk/c1/messages")["messages"][-1]["parts"]
    assert [each for each in stored if each["type"] == "data-receipt"] == parts[-1:]


@pytest.mark.parametrize(("happened", "fate"), [(True, "done"), (False, "no_effect")])
def test_the_customer_and_the_model_hear_of_an_outcome_that_is_settled_later(cut_off, model, happened, fate):
    api, run, effect = cut_off()
    alice = api.as_user("alice")
    follower = Follower(alice, run)

    assert api.post(effect, json={"happened": happened}).json()["needs_follow_up"] is not happened

    settled = [run["receipts"][0] | {"fate": fate}]
    conversation = alice.read(at(run))
    assert conversation["receipts"] == conversation["runs"][0]["receipts"] == settled
    eventually(lambda: sent(follower.events) == ["under_way", "may_have_run", fate])
    ended = follower.events[-2]
    assert (
        events_of(alice.get(at(run, "/events"), headers={"Last-Event-ID": ended[2]})) == follower.events[-1:]
    )

    model.will(says("It has been refunded."), says("It has not been refunded."))
    assert api.say(run).json()["reply"] == f"It has {'' if happened else 'not '}been refunded."
    told = "it did happen" if happened else "it did not happen"
    assert f"Refund order A1: {told}" in model.texts[2] and model.requests[2]["messages"][-1] == user(
        "And now?"
    )
    model.script.clear()
    api.goes_on(run)
    assert model.texts[-1].count(told) == 1


@on_one_database
def test_an_ag_ui_client_hears_of_a_settled_outcome_with_its_next_run(serve, model, shop):
    api, shop.during_refund = serve(), raising(TimeoutError())
    model.will(refunding())
    agui.run(api, user("Refund"))
    api.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": True})
    events = agui.run(api, user("Refund"), user("Well?"))
    assert [each["value"]["fate"] for each in events if each["type"] == "CUSTOM"] == ["done"]


@on_one_database
def test_staff_have_a_write_that_did_not_happen_to_follow_up(cut_off):
    api, run, effect = cut_off()
    assert api.read("/effects", follow_up=True)["items"] == []
    api.post(effect, json={"happened": False})
    [listed] = api.read("/effects", follow_up=True)["items"]
    assert listed["conversation_id"] == run["conversation_id"]
    assert api.post(f"{effect}/followed-up").json() == listed | {"needs_follow_up": False}
    assert api.read("/effects", follow_up=True)["items"] == []


def test_a_run_at_work_is_told_at_its_next_step_and_may_write_again(cut_off, model):
    api, run, effect = cut_off()
    model.will(hold := Hold(calls(read())), refunding(), says("Refunded."))
    with api.stream("POST", at(run, "/messages"), json={"messages": [user("Again")]}, headers=STREAM):
        hold.reached()
    api.post(effect, json={"happened": False}).raise_for_status()
    hold.release()
    assert outcomes(api.settled(run)) == ["ok", "ok"]
    assert "it did not happen" in model.requests[-2]["messages"][-1]["content"]
    assert [fate for _, fate in fates(api.read(at(run)))] == ["no_effect", "done"]
    api.goes_on(run)


def test_an_outcome_that_is_settled_during_the_last_step_is_logged_once_the_run_has_ended(
    cut_off, model, database
):
    api, run, effect = cut_off()
    model.will(hold := Hold())
    with api.stream("POST", at(run, "/messages"), json={"messages": [user("Again")]}, headers=STREAM):
        hold.reached()
    api.post(effect, json={"happened": True}).raise_for_status()
    hold.release()
    eventually(lambda: fates(api.read(at(run))) == [("Refund order A1", "done")])
    api.goes_on(run)
    assert sql(database, "SELECT count(*) FROM entries WHERE kind = 'outcome_settled'") == [(1,)]


def test_an_outcome_can_be_settled_while_another_call_waits_for_approval(serve, model):
    shop = Shop(**SUMMARY)
    shop.during_refund = raising(TimeoutError())
    asks = Shop(name="other", approval="user").tools[1]
    api = serve(shop.tools, toolsets={"more": {"python": as_module([asks])}})
    model.will(refunding(), calls(call("other", {"order_id": "A2"})))
    waiting = api.ask()
    [effect] = api.read("/effects")["items"]

    api.post(f"/effects/{effect['id']}", json={"happened": True}).raise_for_status()

    assert [fate for _, fate in fates(api.read(at(waiting)))] == ["done", "waiting"]
    assert api.say(waiting, on_busy="queue").status_code == 202
    assert [fate for _, fate in fates(api.decide(waiting).json())] == ["done", "done"]
    api.at_rest(waiting)
    api.goes_on(waiting)


@on_one_database
def test_reconcile_changes_the_receipt_too(serve, model):
    shop = Shop(reconcile=lambda: True, reconcile_after=0)
    shop.during_refund = raising(TimeoutError())
    api = serve(shop.tools)
    model.will(refunding())
    run = api.ask()
    eventually(lambda: fates(api.read(at(run))) == [(None, "done")])
