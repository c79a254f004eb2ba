"""What becomes of a conversation, and how `GET /outcomes` adds that up."""

import pytest

from ninefold.ids import day_of
from tests.support.client import ASYNC, at, eventually, problem
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, error, says
from tests.support.outcomes import PRICED, counts, found, ids, outcome, rate, until_read
from tests.support.shop import Shop, raising, refunding


def test_a_customer_who_leaves_is_never_counted_as_one_who_was_helped(api, idle):
    alice = api.as_user("alice")
    left, pleased, unhappy, liked_by_staff = (alice.ask() for _ in range(4))
    rate(alice, pleased, True), rate(alice, unhappy, False), rate(api, liked_by_staff, True)
    runs = left, pleased, unhappy, liked_by_staff
    assert [outcome(api, run) for run in runs] == ["open", "confirmed", "unresolved", "open"]
    idle()
    assert [outcome(api, run) for run in runs] == ["assumed", "confirmed", "unresolved", "assumed"]
    [item] = api.read("/outcomes", by="agent")["items"]
    assert (item["agent"], counts(item)) == ("support", {"confirmed": 1, "assumed": 2, "unresolved": 1})
    assert api.metric("agent_outcomes_total", outcome="assumed", variant="support") == 2


def test_a_new_message_opens_it_again_and_earlier_praise_no_longer_counts(api, model, idle):
    alice = api.as_user("alice")
    run = alice.ask()
    rate(alice, run, False), rate(alice, run, True)
    assert outcome(api, run) == "confirmed"
    model.will(hold := Hold())
    alice.say(run, headers=ASYNC), hold.reached()
    assert outcome(api, run) == "open"
    hold.release(), api.at_rest(run), idle()
    assert outcome(api, run) == "assumed"
    assert counts(api.read("/outcomes")["total"]) == {"assumed": 1}


def test_a_bad_verdict_stands_until_a_good_one_follows(api, idle):
    alice = api.as_user("alice")
    angry, closed, won_over, of_two_minds = runs = [alice.ask() for _ in range(4)]
    rate(alice, angry, False), rate(alice, won_over, False)
    api.post(at(closed, "/close"), json={"outcome": "unresolved"}).raise_for_status()
    for run in runs:
        alice.say(run, "Goodbye").raise_for_status()
    rate(alice, won_over, True), rate(alice, of_two_minds, False)
    earlier = {"good": True, "run_id": of_two_minds["run_id"]}
    alice.post(at(of_two_minds, "/feedback"), json=earlier).raise_for_status()
    assert outcome(api, angry) == "open"
    idle()
    assert [outcome(api, run) for run in runs] == ["unresolved", "unresolved", "confirmed", "unresolved"]


@pytest.mark.parametrize(("happened", "expected"), [(True, "assumed"), (False, "unresolved")])
def test_a_write_that_may_not_have_happened_is_no_success(api, model, shop, idle, happened, expected):
    shop.during_refund = raising(ConnectionError())
    model.will(refunding())
    run = api.ask()
    idle()
    assert outcome(api, run) == "unresolved"
    [effect] = api.read("/effects")["items"]
    api.post(f"/effects/{effect['id']}", json={"happened": happened}).raise_for_status()
    assert outcome(api, run) == expected


@on_one_database
def test_praise_while_a_request_is_pending_confirms_nothing(serve, model, idle):
    api = serve(Shop(approval="staff").tools)
    model.will(refunding())
    waiting = (alice := api.as_user("alice")).ask()
    alice.say(waiting).raise_for_status(), rate(alice, waiting, True)
    assert outcome(api, waiting) == "open"
    api.decide(waiting, approve=False).raise_for_status(), idle()
    assert outcome(api, waiting) == "assumed"


@on_one_database
def test_a_failed_or_cancelled_last_run_is_unresolved_whatever_the_customer_says(api, model, idle):
    alice = api.as_user("alice")
    model.will(error(400), error(400), says("Done."), hold := Hold())
    failed, recovered = alice.start().json(), alice.start().json()
    alice.say(recovered).raise_for_status()
    cancelled = alice.start(headers=ASYNC).json()
    hold.reached(), alice.post(at(cancelled, "/cancel")), rate(alice, failed, True), idle()
    assert [outcome(api, run) for run in (failed, recovered, cancelled)] == [
        "unresolved",
        "assumed",
        "unresolved",
    ]


@pytest.mark.parametrize("is_pending", [False, True])
def test_a_request_keeps_it_open_until_it_expires(serve, model, clock, is_pending):
    api = serve(Shop(approval="staff").tools, settings={"idle_seconds": 60, "approval_seconds": 1000})
    model.will(refunding())
    run = api.ask()
    if is_pending:
        api.say(run).raise_for_status()
    clock.advance(500)
    assert outcome(api, run) == "open"
    clock.advance(501)
    eventually(lambda: not api.read("/approvals")["items"] and api.read(at(run))["runs"][-1]["steps"])
    clock.advance_until(lambda: clock.advance(30) or api.read(at(run))["outcome"] != "open")
    assert outcome(api, run) == "unresolved"


def test_staff_settle_it_by_closing_and_may_say_how(api, idle):
    plain, told, released, alone = (api.ask(user="alice") for _ in range(4))
    for run in (plain, told, released):
        api.staff(run).raise_for_status()
    api.post(at(plain, "/close")), api.post(at(alone, "/close")), api.post(at(released, "/release"))
    api.post(at(told, "/close"), json={"outcome": "unresolved", "topic": " Lost  parcel"})
    runs = plain, told, released, alone
    assert [outcome(api, run) for run in runs] == ["handed_off", "unresolved", "open", "assumed"]
    assert found(api, topic="Lost parcel") == ids(told)
    assert found(api, topic="(none)", outcome="handed_off") == ids(plain)
    api.post(at(told, "/close"), json={"topic": "Refund"})
    assert [each["topic"] for each in api.read("/outcomes", by="topic")["items"]] == [None, "Refund"]

    api.say(plain).raise_for_status()
    assert outcome(api, plain) == "open"
    rate(api.as_user("alice"), plain, True), idle()
    assert [outcome(api, run) for run in (plain, released)] == ["handed_off"] * 2


@on_one_database
def test_an_opening_that_nobody_answers_is_no_success(api, idle):
    opened = api.post("/conversations", json={"opening": "Your flight is late.", "user": "alice"}).json()
    idle()
    assert outcome(api, opened) == "open"


def test_the_median_wait_is_that_of_customers_who_had_to_wait(api, clock):
    assert api.read("/outcomes")["total"]["median_wait_seconds"] is None
    api.staff(api.ask()).raise_for_status()  # Staff wrote first, so nobody waited.
    waited = []
    for seconds, expected in [(100, 100), (3000, 1550), (20, 100)]:
        waited.append(run := api.ask())
        (
            api.post(at(run, "/handoff")),
            clock.advance(seconds),
            api.staff(run),
            clock.advance(50),
            api.staff(run),
        )
        assert api.read("/outcomes")["total"]["median_wait_seconds"] == pytest.approx(expected, abs=3)
    assert found(api, had="wait_for_staff") == ids(*waited)[::-1]
    assert api.metric("agent_staff_wait_seconds_count") == 3


def test_cost_is_given_by_outcome_and_an_unknown_one_is_not_taken_for_nothing(serve, model):
    api = serve(provider=PRICED, agents={"other": {"model": "unpriced"}})
    alice = api.as_user("alice")
    model.will(refunding())
    rate(alice, alice.ask(agent="support"), True), alice.ask(agent="support"), alice.ask(agent="other")
    page = api.read("/outcomes", by="agent")
    other, support = page["items"]
    assert (support["cost"], support["costs"]["confirmed"]) == ("0.0006", "0.0004")
    assert (other["cost"], page["total"]["cost"], page["total"]["costs"]["confirmed"]) == (
        None,
        None,
        "0.0004",
    )
    assert api.read("/outcomes", agent="support")["total"]["cost"] == "0.0006"


def test_days_come_newest_first_on_pages_and_a_period_is_exact(api, clock):
    clock.advance(86400 - clock.now() % 86400 + 60)
    starts = []
    for gap in (0, 30, 86400, 3 * 86400, 10, 40 * 86400):
        clock.advance(gap)
        starts.append(api.read(at(api.ask()))["created_at"])
    days, cursor = [], {}
    while cursor is not None:
        page = api.read("/outcomes", limit=3, **cursor)
        days += [(each["day"], sum(counts(each).values())) for each in page["items"]]
        cursor = page["next"] and {"cursor": page["next"]}
    assert days == [(starts[5][:10], 1), (starts[3][:10], 2), (starts[2][:10], 1), (starts[0][:10], 2)]
    for first in range(6):
        for last in range(first, 6):
            total = api.read("/outcomes", by="channel", since=starts[first], until=starts[last])["total"]
            listed = found(api, started_since=starts[first], started_until=starts[last])
            assert sum(counts(total).values()) == len(listed) == last - first
    assert api.read("/outcomes", since=starts[5][:10])["items"][0]["day"] == day_of(clock.now())
    assert api.read("/outcomes", since="9999-12-31", until="9999-12-31T23:00:00Z")["items"] == []
    assert api.read("/outcomes", since="0001-01-02", until="0001-02-01")["items"] == []
    problem(api.get("/outcomes", params={"since": starts[1], "until": starts[0]}), 422, "invalid_request")


@on_one_database
def test_neither_a_customer_nor_another_tenant_learns_an_outcome(api):
    alice, globex = api.as_user("alice"), api.tenant("globex")
    run = alice.ask()
    api.post(at(run, "/close"), json={"outcome": "unresolved", "topic": "fraud"})
    assert outcome(api, run) == "unresolved"
    assert "fraud" not in alice.get(at(run)).text + alice.get("/conversations").text
    for client in (alice, globex):
        assert found(client, topic="fraud") == found(client, outcome="unresolved") == []
    assert globex.read("/outcomes")["items"] == []


@on_one_database
def test_a_damaged_log_is_reported_and_holds_up_no_other(serve, database, model):
    model.will(hold := Hold())
    api = serve()
    damaged = api.start(headers=ASYNC).json()
    hold.reached(), sql(database, "UPDATE entries SET facts = '{}' WHERE seq = 0"), hold.release()
    whole = api.ask("Zebra")
    until_read(database)
    assert found(api, q="zebra") == ids(whole)
    [line] = eventually(lambda: api.server.logs("log_not_counted"))
    assert [line["conversation_id"]] == ids(damaged)
