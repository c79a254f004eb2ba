"""What the console reads: the desk, a timeline, one approval, and lists that agree with /stats."""

import time

import pytest

from ninefold import ToolError
from ninefold.ids import timestamp
from tests.support.client import ASYNC, at, eventually, problem
from tests.support.crashes import crash_before_the_next_result, let_leases_expire
from tests.support.marks import on_one_database
from tests.support.model import Hold, calls, error, says, user
from tests.support.shop import Shop, raising, read, refund, refunding


def walk(api, path, **query):
    """Every item, read one to a page."""
    page = api.read(path, limit=1, **query)
    items = page["items"]
    while page["next"]:
        page = api.read(path, limit=1, cursor=page["next"], **query)
        items += page["items"]
    return items


def fates(api, run):
    runs = api.read(at(run, "/timeline"))["runs"]
    return [call["fate"] for each in runs for step in each["step_details"] for call in step["calls"]]


def test_the_desk_has_the_longest_wait_first_on_every_page(api):
    runs = {
        name: api.ask(f"I am {name}", user=name) for name in ("answered", "again", "back", "first", "agent")
    }
    api.staff(runs["back"]), api.post(at(runs["back"], "/release"))
    api.staff(runs["answered"]), api.staff(runs["again"])
    api.post(at(runs["first"], "/handoff"), json={"reason": "She phoned.\0"})
    api.say(runs["again"], "Still there?")
    api.post(at(runs["back"], "/handoff"))
    api.say(runs["again"], "Hello?"), api.say(runs["first"], "Anybody?")

    items = walk(api, "/desk")

    assert [(each["user"], each["text"]) for each in items] == [
        ("first", "Anybody?"),
        ("again", "Hello?"),
        ("back", "I am back"),
        ("answered", "I am answered"),
    ]
    assert [each["waiting_since"] for each in items] == [
        api.read(at(runs["first"]))["handoff"]["started_at"],
        api.read(at(runs["again"]))["messages"][-2]["created_at"],
        api.read(at(runs["back"]))["handoff"]["started_at"],
        None,
    ]
    assert items[0]["handoff"]["reason"] == "She phoned.\0"
    assert api.tenant("globex").read("/desk")["items"] == []


def test_the_desk_sees_what_is_queued_behind_a_write(api, model, shop, monkeypatch):
    monkeypatch.setattr("ninefold.features.desk.service.STOP_WAIT_SECONDS", 0.01)
    shop.during_refund = hold = Hold()
    model.will(refunding())
    run = api.start(headers=ASYNC).json()
    hold.reached()

    def seen():
        [item] = api.read("/desk")["items"]
        return item["waiting_since"], item["text"], item["handoff"]["reason"]

    handoff = api.post(at(run, "/handoff"), json={"reason": "Why"}).json()["handoff"]
    assert seen() == (handoff["started_at"], "Hello", "Why")
    api.staff(run)
    assert seen() == (None, "Hello", "Why")
    api.say(run, "Thanks")
    timeline = api.read(at(run, "/timeline"))
    assert seen() == (timeline["queued"][-1]["created_at"], "Thanks", "Why")
    assert (timeline["handler"], fates(api, run)) == ("staff", ["under_way"])
    hold.release()
    api.at_rest(run)
    assert seen() == (timeline["queued"][-1]["created_at"], "Thanks", "Why")


def test_approvals_and_effects_come_by_their_wait_only_if_asked(serve, model):
    shop = Shop(approval="staff")
    api, shop.during_refund = serve(shop.tools), raising(ConnectionError(), ConnectionError())
    model.will(says("Hello"), refunding(), refunding(), refunding())
    late = api.ask(user="late")
    runs = [api.ask(user="first"), api.ask(user="second"), api.say(late).json()]

    def users(path, **query):
        return [each["user"] for each in walk(api, path, **query)]

    assert users("/approvals", order="longest_wait") == ["first", "second", "late"]
    assert users("/approvals") == ["second", "first", "late"]
    api.decide(runs[2]), api.decide(runs[0])
    assert (users("/effects", order="longest_wait"), users("/effects")) == (
        ["late", "first"],
        ["first", "late"],
    )
    assert users("/effects", conversation_id=late["conversation_id"]) == ["late"]
    problem(api.get("/approvals?order=oldest"), 422, "invalid_request")
    [write] = api.read("/writes", conversation_id=late["conversation_id"])["items"]
    assert write["user"] == "late"
    assert api.tenant("globex").read("/writes", conversation_id=late["conversation_id"])["items"] == []


def test_every_count_of_stats_has_a_list_that_adds_up_to_it(serve, model):
    api = serve(agent={"canary": {"agent": "next", "share": 0.5}}, agents={"next": {}})
    runs = {}
    for name in map(str, range(8)):  # These users are on both sides.
        model.will(calls(read("missing")), error(400))
        runs[name] = api.start(user=name).json()
    since = timestamp(time.time())
    for name in "01234":
        model.will(calls(read("missing"), read("A1")), error(400), calls(read("missing")), says("No."))
        api.say(runs[name]), api.say(runs[name])
    api.staff(runs["7"])  # It has changed, but nothing has run.

    [stats] = [each for each in api.read("/stats", since=since)["agents"] if each["agent"] == "support"]

    def listed(**query):
        items = api.read("/conversations", agent="support", ended_since=since, preview=True, **query)["items"]
        return sum(each["preview"]["matches"] for each in items)

    assert (stats["runs"], [each["runs"] > 0 for each in stats["variants"]]) == (10, [True, True])
    for figures in (stats, *stats["variants"]):
        side = {"variant": figures["variant"]} if "variant" in figures else {}
        [tool], failed = figures["tools"], figures["failures"]["provider_rejected"]
        assert listed(**side) == figures["runs"]
        assert listed(**side, code="provider_rejected") == listed(**side, any_failed=True) == failed
        assert listed(**side, tool="read_order") == tool["calls"]
        assert (
            listed(**side, tool="read_order", tool_code="order_not_found")
            == tool["errors"]["order_not_found"]
        )
    assert len(api.read("/conversations", code="provider_rejected", since=since)["items"]) == 6


def test_a_failure_is_found_after_later_runs_with_its_code_and_its_message(api, model):
    model.will(says("Hello"), error(400))
    run = api.ask("First", user="alice")
    failed = api.say(run, "Refund\n  it \0").json()
    api.say(run, "Hello again")
    api.ask([{"type": "text", "text": 'é"' * 5000}], user="bob")

    assert api.read("/conversations", status="failed")["items"] == []
    assert "preview" not in api.read("/conversations", any_failed=True)["items"][0]
    expected = {"text": "Refund it \0", "run_id": failed["run_id"], "code": "provider_rejected"}
    for client in (api, api.as_user("alice")):
        [item] = client.read("/conversations", any_failed=True, preview=True)["items"]
        assert item["preview"] == expected | {"matches": 1}
    assert [each["preview"] for each in api.read("/conversations", preview=True)["items"]] == [
        {"text": ('é"' * 80)[:159] + "…", "run_id": None, "code": None, "matches": None},
        expected | {"matches": None},
    ]


def test_a_timeline_has_each_run_as_its_own_route_does_and_what_people_did(api, model):
    model.will(calls(read()), says("Paid."))
    run, dana = api.ask(user="alice"), api.with_new_key(name="Dana", role="staff")
    dana.post(at(run, "/handoff"), json={"reason": "She phoned."})
    dana.staff(run), api.say(run, "One more thing"), dana.post(at(run, "/release"))
    api.at_rest(run)
    api.as_user("alice").post(at(run, "/feedback"), json={"good": False, "comment": "Slow"})

    timeline = api.read(at(run, "/timeline"))

    first, second = timeline["runs"]
    assert all(api.detail(each).items() <= each.items() for each in timeline["runs"])
    changes = [(each["handler"], each["reason"], each["key_id"]) for each in first["handler_changes"]]
    assert changes == [("staff", "She phoned.", dana.key_id), ("agent", None, dana.key_id)]
    assert [each["key_name"] for each in first["handler_changes"]] == ["Dana", "Dana"]
    assert (first["messages_after"][0]["key_name"], second["input"]) == ("Dana", [user("One more thing")])
    times = [first["started_at"], *(step["created_at"] for step in first["step_details"]), first["ended_at"]]
    assert times == sorted(times) and times[0] <= first["input_details"][0]["created_at"] <= times[1]
    assert (timeline["feedback"][0]["comment"], second["handler_changes"]) == ("Slow", [])


@on_one_database
def test_imported_calls_are_paired_by_position_although_ids_repeat(api):
    def result(call_id, text):
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    history = [user("Hi"), calls(read("A1", id="a"), read("A2", id="b")), result("b", "2"), result("a", "1")]
    history += [calls(read("A3", id="a"), read("A4", id="a")), result("a", "3"), result("a", "4")]
    [run] = api.read(at(api.ask(messages=history), "/timeline"))["runs"]
    paired = [call for each in run["input_details"] for call in each["calls"]]
    assert [run["input"][call["result_index"]]["content"] for call in paired] == ["1", "2", "3", "4"]


@on_one_database
def test_a_write_cut_off_by_a_crash_may_have_run_and_the_one_that_it_blocks_has_not(
    api, model, shop, monkeypatch, clock
):
    crash_before_the_next_result(monkeypatch)
    model.will(refunding("A1"), refunding("A2"))
    started = api.start(headers=ASYNC).json()
    let_leases_expire(api, clock)
    run = api.settled(started)
    assert [call["outcome"] for call in run["tool_calls"]] == ["outcome_unknown"] * 2
    assert (fates(api, run), shop.refunds) == (["may_have_run", "not_run"], ["A1"])
    [effect] = api.read("/effects")["items"]
    api.with_new_key(name="Dana").post(f"/effects/{effect['id']}", json={"happened": True})
    assert (fates(api, run)[0], api.read(f"/effects/{effect['id']}")["resolved_by"]) == ("done", "Dana")


@on_one_database
@pytest.mark.parametrize(
    ("fault", "approve", "expected"),
    [
        (None, True, ("approved", "done")),
        (None, False, ("refused", "not_run")),
        (ToolError("closed", "The account is closed."), True, ("approved", "no_effect")),
        ({"refunded": 100, "error": "receipt_bounced"}, True, ("approved", "may_have_run")),
    ],
)
def test_an_approval_tells_the_fate_of_its_own_call(serve, model, fault, approve, expected):
    shop = Shop(approval="staff")
    api = serve(shop.tools)
    shop.during_refund = raising(fault) if isinstance(fault, Exception) else lambda: fault
    model.will(calls(read(id="same00000"), refund("A1"), refund("A2")))
    run = api.ask()
    path = f"/approvals/{run['approvals'][0]['id']}"
    before = api.read(path)
    assert (before["state"], before["decision"], before["call"]["fate"]) == ("open", None, "waiting")
    later = api.with_new_key(name="Dana").decide(run, approve).json()
    api.post(at(run, "/cancel"))
    after = api.read(path)
    assert (after["state"], after["call"]["fate"], after["decision"]["by"]) == (*expected, "Dana")
    withdrawn = api.read(f"/approvals/{later['approvals'][0]['id']}")
    assert (withdrawn["state"], withdrawn["call"]["fate"]) == ("withdrawn", "not_run")
    problem(api.get(f"/approvals/{run['conversation_id']}-0"), 404, "not_found")


@on_one_database
def test_an_approval_that_nobody_decided_has_expired(serve, model, clock):
    api = serve(Shop(approval="staff").tools, settings={"approval_seconds": 600})
    model.will(refunding())
    path = f"/approvals/{api.ask()['approvals'][0]['id']}"
    clock.advance(600)
    assert (
        eventually(lambda: (found := api.read(path))["call"]["fate"] == "not_run" and found)["state"]
        == "expired"
    )
