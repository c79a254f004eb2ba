"""No write starts past a message that nobody has read, or after a person has said stop."""

import pytest

from ninefold import TransientError
from tests.api import test_ai_sdk as ai_sdk
from tests.support import agui
from tests.support.client import ASYNC, at, eventually, outcomes, problem
from tests.support.marks import on_one_database
from tests.support.model import Hold, calls, error, says, user
from tests.support.shop import Shop, read, refund, refunding

WAIT = "Wait, don't refund it"


def refunds_unless_told_to_wait(request):
    last = request["messages"][-1]
    return refunding() if last["role"] == "user" and last["content"] != WAIT else says("Very well.")


@pytest.fixture
def slow(model):
    """Holds the model's next reply, which is a refund."""
    model.otherwise = refunds_unless_told_to_wait
    model.will(hold := Hold(refunding()))
    return hold


def runs_of(api, run, count):
    return eventually(lambda: len(runs := api.at_rest(run)["runs"]) == count and runs)


@pytest.mark.parametrize("approval", [None, "user", "staff"])
def test_a_message_that_came_while_the_model_thought_stops_its_write(serve, slow, approval):
    shop = Shop(approval=approval)
    api, other = serve(shop.tools), serve(shop.tools)
    run = api.start("Refund A1", ASYNC).json()
    slow.reached()
    assert other.say(run, WAIT, on_busy="queue").status_code == 202
    slow.release()

    stopped, _ = runs_of(api, run, 2)
    assert (stopped["status"], outcomes(stopped), shop.refunds) == ("cancelled", ["not_run"], [])
    assert api.spoken(run) == ["user: Refund A1", f"user: {WAIT}", "agent: Very well."]
    assert outcomes(api.say(run, "Do refund it after all").json()) == [None if approval else "ok"]
    assert api.replay(run)["ok"]


@on_one_database
def test_a_message_that_does_not_object_only_delays_the_write(api, shop, slow):
    slow.then = calls(read(), refund())
    run = api.start("Refund A1", ASYNC, user="alice").json()
    slow.reached()
    api.say(run, "Thank you", on_busy="queue")
    slow.release()
    assert list(map(outcomes, runs_of(api, run, 2))) == [["ok", "not_run"], ["ok"]]
    assert shop.refunds == ["A1"]


@on_one_database
@pytest.mark.parametrize(("first_try", "outcome"), [(None, "ok"), (TransientError(), "not_run")])
def test_a_message_during_a_write_stops_its_retry_and_the_next_write(api, model, shop, first_try, outcome):
    def object_meanwhile():
        api.say({"conversation_id": shop.contexts[0].conversation_id}, WAIT, on_busy="queue")
        if first_try:
            raise first_try

    shop.during_refund = object_meanwhile
    model.will(calls(refund("A1"), refund("A2")))
    assert (outcomes(api.ask()), shop.refunds) == ([outcome, "not_run"], ["A1"])


def test_staff_cannot_approve_past_a_message_until_they_say_that_they_have_read_it(serve, model):
    shop = Shop(approval="staff")
    api = serve(shop.tools)
    model.will(refunding())
    run = api.ask()
    for text in (WAIT, "Or do"):
        api.say(run, text, on_busy="queue")
    for unread in ({}, {"messages_read": False}, {"messages_read": 1}):
        problem(api.decide(run, **unread), 409, "unread_messages")
    assert (len(api.read("/approvals")["items"]), shop.refunds) == (1, [])
    assert outcomes(api.decide(run, messages_read=True).json()) == ["ok"]


@on_one_database
def test_a_refusal_needs_no_reading(serve, model):
    api = serve(Shop(approval="staff").tools)
    model.will(refunding())
    api.say(run := api.ask(), WAIT, on_busy="queue")
    assert outcomes(api.decide(run, False).json()) == ["denied"]


@on_one_database
def test_only_the_author_of_a_message_can_consent_past_it(serve, model):
    api = serve(Shop(approval="user").tools)
    alice = api.as_user("alice")
    model.will(refunding())
    alice.say(run := alice.ask(), "How long will it take?", on_busy="queue")
    for key in (api, api.with_new_key(role="staff")):
        problem(key.decide(run), 409, "unread_messages")
    assert outcomes(alice.decide(run).json()) == ["ok"]


@on_one_database
def test_a_message_between_an_approval_and_its_write_stops_the_write(serve, model):
    def asks_staff(ctx):
        if decided:  # It is asked again after the decision.
            api.say(run, WAIT, on_busy="queue")
        return "staff"

    shop, decided = Shop(approval=asks_staff), False
    api = serve(shop.tools)
    model.will(refunding())
    run, decided = api.ask(), True
    assert (outcomes(api.decide(run, messages_read=True).json()), shop.refunds) == (["not_run"], [])


SENDERS = {
    "ag-ui": lambda api, text="Refund A1": agui.post(api, user(text)),
    "ai-sdk": lambda api, text="Refund A1": ai_sdk.post(api, ai_sdk.typed(text)),
    "regenerate": lambda api, text="Refund A1": ai_sdk.post(
        api, ai_sdk.typed(text), trigger="regenerate-message"
    ),
}
RETRIES = [("ag-ui", "ag-ui"), ("ai-sdk", "ai-sdk"), ("ai-sdk", "regenerate")]


def only_conversation(api):
    [found] = api.read("/conversations")["items"]
    return {"conversation_id": found["id"]}


@pytest.mark.parametrize(("first", "again"), RETRIES)
def test_no_retry_takes_up_a_cancelled_run_even_long_after_an_erasure(api, model, shop, clock, first, again):
    def staff_cancel(_):
        api.post(at(only_conversation(api), "/cancel"))
        return refunding()

    model.will(staff_cancel)
    model.otherwise = refunds_unless_told_to_wait
    SENDERS[first](api)
    SENDERS[again](api).raise_for_status()
    run = only_conversation(api)
    assert [each["status"] for each in api.read(at(run))["runs"]] == ["cancelled"]

    api.delete(at(run)).raise_for_status()
    clock.advance(30 * 86400)
    problem(SENDERS[again](api), 410, "conversation_erased")
    assert shop.refunds == []
    SENDERS[first](api, "I do want it")
    assert shop.refunds == ["A1"]


@on_one_database
def test_an_edited_message_is_not_run_again_after_an_erasure(api, model, shop):
    model.otherwise = refunds_unless_told_to_wait
    for text in (WAIT, "Refund A1"):
        agui.run(api, user(text) | {"id": "m1"})
    api.delete(at(only_conversation(api))).raise_for_status()
    problem(agui.post(api, user("Refund A1") | {"id": "m1"}), 410, "conversation_erased")
    assert shop.refunds == ["A1"]


@on_one_database
@pytest.mark.parametrize(("first", "again"), [*RETRIES, (None, "regenerate")])
def test_a_retry_of_what_failed_is_answered_and_may_read_but_not_write(api, model, shop, first, again):
    if first:
        model.will(error(400))
        SENDERS[first](api)
    model.will(calls(read(), refund()))
    SENDERS[again](api).raise_for_status()
    last = api.read(at(only_conversation(api)))["runs"][-1]
    assert (last["status"], outcomes(last), shop.refunds) == ("completed", ["ok", "not_run"], [])


@pytest.mark.parametrize("writes", ["never", "before", "meanwhile"])
def test_a_release_does_not_make_the_write_that_the_handoff_stopped(api, shop, slow, writes):
    run = api.start("Refund A1", ASYNC).json()
    slow.reached()
    if writes == "before":
        api.say(run, "Hurry up", on_busy="queue")
    api.post(at(run, "/handoff"), json={"reason": "Fraud: do not refund"}).raise_for_status()
    if writes == "meanwhile":
        api.say(run, "Hello?")
    api.post(at(run, "/release")).raise_for_status()

    assert (outcomes(runs_of(api, run, 2)[1]), shop.refunds) == (["not_run"], [])
    assert outcomes(api.say(run, "I have shown my passport").json()) == ["ok"]


@on_one_database
def test_a_message_from_after_staffs_answer_may_lead_to_a_write(api, slow):
    run = api.start("Refund A1", ASYNC).json()
    slow.reached()
    api.staff(run, "We have checked your account.")
    api.say(run, "Please refund A1")
    api.post(at(run, "/release"))
    assert outcomes(runs_of(api, run, 2)[1]) == ["ok"]


@pytest.mark.parametrize("names_the_run", [False, True])
def test_a_cancel_also_stops_the_writes_of_what_is_queued(api, shop, slow, names_the_run):
    alice = api.as_user("alice")
    run = alice.start("Refund A1", ASYNC).json()
    slow.reached()
    alice.say(run, "And refund A2", on_busy="queue")
    alice.post(at(run, "/cancel"), json={"run_id": run["run_id"]} if names_the_run else {})

    last = runs_of(api, run, 2)[1]
    assert (last["reply"], outcomes(last), shop.refunds) == ("Very well.", ["not_run"], [])


@on_one_database
def test_a_cancel_between_two_runs_stops_the_writes_of_the_second(api, shop, slow):
    alice, worker = api.as_user("alice"), api.server.service.worker
    run = alice.start("Hello", ASYNC).json()
    slow.reached()
    alice.say(run, "Refund A1", on_busy="queue")
    worker._claims_from = float("inf")  # No replica takes the queue up for now.
    slow.release()
    eventually(lambda: api.server.logs("run_finished"))
    alice.post(at(run, "/cancel")).raise_for_status()
    worker._claims_from = 0
    assert (outcomes(runs_of(api, run, 2)[1]), shop.refunds) == (["not_run"], [])


@on_one_database
def test_resume_may_make_the_write_that_was_cancelled(api, slow):
    run = api.start("Refund A1", ASYNC).json()
    slow.reached()
    api.post(at(run, "/cancel"))
    assert outcomes(api.post(at(run, "/resume")).json()) == ["ok"]
