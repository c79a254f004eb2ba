"""Releasing and closing: no customer is left without an answer, and the API says so beforehand."""

import pytest

from ninefold.features.desk import service as desk
from tests.support.client import ASYNC, Follower, at, eventually, outcomes, problem
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, error, says
from tests.support.receiver import Receiver
from tests.support.shop import Shop, refunding
from tests.support.team import assign, last_id, team, waiting, write

AGENT = {"handoff": True, "handoff_on": ["provider_rejected"]}


def transferred(api, model):
    model.will(calls(call("transfer_to_staff", {"reason": "Wants a person"})))
    return api.ask("A person, please")


def failed(api, model):
    model.will(error(400))
    return api.start().json()


def pressed_the_button(api, model):
    return waiting(api.as_user("alice"))


def taken_over(api, model):
    return waiting(api)


def answered(api, model):
    write(api, run := transferred(api, model))
    return run


def wrote_again(api, model):
    api.say(run := answered(api, model), "One more thing")
    return run


@on_one_database
@pytest.mark.parametrize("ending", ["release", "close"])
@pytest.mark.parametrize(
    ("situation", "runs_after"),
    [
        (transferred, ["release"]),
        (failed, ["release"]),
        (pressed_the_button, ["release"]),
        (taken_over, []),
        (answered, []),
        (wrote_again, ["release", "close"]),
    ],
)
def test_the_agent_answers_whoever_is_still_waiting_as_foretold(serve, model, situation, runs_after, ending):
    api = serve(agent=AGENT)
    assign(api, run := situation(api, model))
    starts_run = ending in runs_after
    assert api.read(at(run))[f"on_{ending}"] == ("agent_answers" if starts_run else "nothing")
    model.otherwise = lambda _: says("I am back.")
    api.post(at(run, f"/{ending}")).raise_for_status()

    left = api.at_rest(run)
    assert (len(left["runs"]), api.spoken(run)[-1] == "agent: I am back.") == (1 + starts_run, starts_run)
    assert (left["handler"], left["assignee"], left["on_release"]) == ("agent", None, None)
    assert (bool(left["closed"]), api.read("/desk")["items"]) == (ending == "close", [])
    api.goes_on(run)


@on_one_database
def test_after_a_release_without_a_word_the_agent_cannot_write_and_may_ask_for_staff_again(
    serve, model, shop
):
    api = serve(agent=AGENT)
    run = transferred(api, model)
    model.will(refunding(), calls(call("transfer_to_staff")))
    api.post(at(run, "/release"))
    assert (outcomes(api.at_rest(run)["runs"][-1]), shop.refunds) == (["not_run", "handed_off"], [])
    assert "staff have given this conversation back" in model.sent[-3]["content"]
    assert api.post("/desk/next").json()["id"] == run["conversation_id"]


@pytest.mark.parametrize("ending", ["/release", "/close"])
def test_whoever_says_what_they_saw_cannot_end_it_past_a_message_or_a_colleague(api, ending):
    (ann, bob), run = team(api), waiting(api)
    assign(ann, run)
    seen = write(ann, run, "Goodbye").json()["id"]
    problem(bob.post(at(run, ending), json={"after": seen}), 409, "assigned_to_other")
    api.say(run, "Wait")
    problem(ann.post(at(run, ending), json={"after": seen}), 409, "stale_view")
    found = api.read(at(run))
    assert (found["handler"], found["assignee"]["name"], len(found["runs"])) == ("staff", "Ann", 1)
    assert ann.post(at(run, ending), json={"after": last_id(api, run)}).json()["handler"] == "agent"


def test_closing_keeps_its_outcome_until_the_customer_writes_and_webhooks_tell_without_text(serve, stack):
    stack.callback((receiver := Receiver()).close)
    api = serve(webhooks={"backend": receiver.config}, environment={"HOOK_SECRET": receiver.secret})
    (ann, bob), run = team(api), waiting(api)
    (
        ann.post("/desk/next"),
        assign(ann, run),
        write(ann, run),
        assign(ann, run, None),
        assign(ann, run, bob.key_id),
    )
    for body in ({"outcome": "open"}, {"topic": " "}, {"topic": "x" * 101}):
        problem(bob.post(at(run, "/close"), json=body), 422, "invalid_request")

    closed = bob.post(at(run, "/close"), json={"outcome": "unresolved", "topic": "marked"}).json()["closed"]
    assert (closed["outcome"], closed["topic"], closed["by"]) == ("unresolved", "marked", "Bob")
    assert ann.post(at(run, "/close")).json()["closed"] == closed
    corrected = ann.post(at(run, "/close"), json={"outcome": "handed_off"}).json()["closed"]
    assert (corrected["outcome"], corrected["topic"]) == ("handed_off", "marked")
    api.goes_on(run)
    assert api.read(at(run))["closed"] is None
    assert ann.post(at(run, "/close")).json()["closed"]["topic"] is None

    eventually(lambda: not api.admin.read("/deliveries", state="pending")["items"])
    assigned = [(each["assignee_id"], each["key_id"]) for each in receiver.of_type("conversation.assigned")]
    assert sorted(assigned, key=str) == sorted(
        [(to, ann.key_id) for to in (ann.key_id, None, bob.key_id)], key=str
    )
    told = sorted(str(each["outcome"]) for each in receiver.of_type("conversation.closed"))
    assert (told, "marked" in str(receiver.taken)) == (["None", "handed_off", "unresolved"], False)


def test_taking_over_during_a_write_shows_at_once_with_what_is_under_way(serve, model, shop, monkeypatch):
    monkeypatch.setattr(desk, "STOP_WAIT_SECONDS", 0.1)
    api, other = serve(), serve()
    model.will(refunding())
    hold = Hold()
    shop.during_refund = lambda: hold() and None
    run = api.start(headers=ASYNC).json()
    hold.reached()
    followers = [Follower(api, run), Follower(other, run)]

    taken = other.post(at(run, "/handoff")).json()
    assert (taken["handler"], taken["receipts"][0]["fate"]) == ("staff", "under_way")
    assert (taken["on_release"], other.read("/desk/counts")["waiting"]["nobody"]) == ("agent_answers", 1)
    assert other.post("/desk/next").json()["status"] == "running"
    followers.append(Follower(other, run))
    for follower in followers:
        eventually(lambda f=follower: "handoff.queued" in [name for name, *_ in f.events])
    write(other, run)
    assert other.read(at(run))["on_release"] == "nothing"
    problem(other.post(at(run, "/close")), 409, "conversation_busy")

    hold.release()
    for follower in followers:
        eventually(lambda f=follower: "staff: Staff here." in f.logged)
        assert [name for name, *_ in follower.events if "handoff" in name] == [
            "handoff.queued",
            "handoff.started",
        ]


@pytest.mark.parametrize("has_staff_written", [False, True])
def test_closing_leaves_a_staff_approval_open_and_counted(serve, model, has_staff_written):
    api = serve((shop := Shop(approval="staff")).tools)
    model.will(refunding())
    assign(api, run := api.ask())
    if has_staff_written:
        write(api, run, "We are checking.")
    assert api.read("/desk/counts")["approvals"] == {"mine": 1, "nobody": 0, "others": 0}
    assert api.post(at(run, "/close")).json()["closed"]
    assert api.read("/desk/counts")["approvals"] == {"mine": 0, "nobody": 1, "others": 0}
    assert (outcomes(api.decide(run).json()), shop.refunds) == (["ok"], ["A1"])


@on_one_database
def test_a_question_outlasts_a_write_that_staff_approve_and_nobody_leaves_during_it(
    serve, model, monkeypatch
):
    api, hold = serve((shop := Shop(approval="staff")).tools), Hold()
    model.will(refunding())
    write(api, run := api.ask(), "We are checking."), api.say(run, "And my parcel?")
    shop.during_refund = lambda: hold() and None
    api.decide(run, headers=ASYNC, messages_read=True).raise_for_status()
    hold.reached()
    with monkeypatch.context() as patch:
        patch.setattr(desk, "STOP_WAIT_SECONDS", 0.1)
        for ending in ("/release", "/close"):
            problem(api.post(at(run, ending)), 409, "conversation_busy")
    hold.release()
    assert api.at_rest(run)["on_close"] == "agent_answers"
    model.will(says("It is on its way."))
    api.post(at(run, "/close")).raise_for_status()
    assert api.at_rest(run)["runs"][-1]["reply"] == "It is on its way."
