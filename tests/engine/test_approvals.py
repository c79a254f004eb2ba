from concurrent.futures import ThreadPoolExecutor

import pytest

from ninefold import tool
from tests.support.client import at, outcomes, problem
from tests.support.databases import sql
from tests.support.model import call, calls
from tests.support.shop import Shop, read, refund, refunding


@pytest.fixture
def shop():
    return Shop(approval=lambda cents: "staff" if cents > 500 else "user" if cents > 100 else None)


def refund_of(cents, order_id="A1"):
    return call("refund", {"order_id": order_id, "cents": cents})


def test_a_waiting_run_holds_nothing_survives_a_restart_and_repeats_nothing(serve, model, shop, database):
    first = serve()
    model.will(calls(refund("A0"), refund_of(900), read()))
    waiting = first.ask(user="alice", context={"desk": "web"})
    assert (waiting["status"], outcomes(waiting)) == ("awaiting_approval", ["ok", None, None])
    [approval] = first.read("/approvals")["items"]
    assert waiting["approvals"] == [approval]
    assert (approval["arguments"], approval["approver"]) == ({"order_id": "A1", "cents": 900}, "staff")
    assert sql(database, "SELECT owner FROM conversations") == [(None,)]
    assert first.metric("agent_runs_active") == 0
    first.server.stop()

    api = serve()
    run = api.decide(waiting, by="desk-7").json()

    assert (run["run_id"], outcomes(run)) == (waiting["run_id"], ["ok"] * 3)
    assert shop.ran == [("refund", "A0"), ("refund", "A1"), ("read", "A1")]
    assert (shop.contexts[1].user, shop.contexts[1].context) == ("alice", {"desk": "web"})
    kept = api.detail(run)["step_details"][0]["calls"][1]["approval"]
    assert (kept["by"], kept["key_id"], kept["decided_at"] > approval["created_at"]) == (
        "desk-7",
        api.key_id,
        True,
    )
    assert api.decide(waiting).json() == run
    problem(api.decide(waiting, approve=False), 409, "already_decided")
    assert (len(shop.ran), api.read("/approvals")["items"]) == (3, [])


def test_a_refusal_reaches_the_model_and_is_not_asked_again_that_turn(api, model, shop):
    model.will(calls(refund_of(900)), calls(refund_of(900)))
    run = api.decide(api.ask(), approve=False, reason="It was delivered.").json()
    assert (outcomes(run), shop.ran) == (["denied", "repeated_call"], [])
    assert "It was delivered." in api.results(run)[0]["message"]
    api.goes_on(run)


def test_an_approval_expires_with_nobody_asking(serve, model, shop, clock):
    api = serve(settings={"approval_seconds": 600})
    model.will(calls(refund_of(900)))
    waiting = api.ask()
    clock.advance(600)
    run = api.settled(waiting, ("awaiting_approval", "running"))
    assert (run["status"], outcomes(run), shop.ran) == ("completed", ["denied"], [])
    problem(api.decide(waiting), 409, "approval_expired")


def test_a_user_decides_their_own_but_neither_sees_nor_decides_staffs(api, model, shop):
    alice = api.as_user("alice", context={"desk": "first"})
    model.will(calls(refund_of(200), refund_of(900, "hidden")))
    own = alice.ask()
    assert own["approvals"][0]["arguments"] == {"order_id": "A1", "cents": 200}
    staffs = api.as_user("alice", context={"desk": "approver"}).decide(own, by="somebody else").json()
    assert shop.contexts[0].context == {"desk": "first"}
    assert api.detail(staffs)["step_details"][0]["calls"][0]["approval"]["by"] == "alice"
    problem(alice.decide(staffs), 403, "forbidden")
    for path in ("/approvals", at(own), at(own, "/events")):
        assert "hidden" not in alice.get(path).raise_for_status().text


def test_a_tool_taken_from_the_tenant_does_not_run(api, model, shop):
    model.will(calls(refund_of(900)))
    waiting = api.ask()
    api.tenant("acme", tools=["read_order"])
    assert outcomes(api.decide(waiting).json()) == ["unknown_tool"]

    api.tenant("acme")
    model.will(lambda _: api.tenant("acme", tools=[]) and refunding())  # in the middle of the run
    assert (outcomes(api.ask()), shop.ran) == (["unknown_tool"], [])


def test_what_runs_is_what_was_shown_even_across_a_deployment(serve, model):
    @tool(approval="staff")
    def refund(order_id: str, cents: int = 99999):
        """Its default has changed."""
        raise AssertionError

    model.will(refunding())
    waiting = serve(Shop(approval="staff").tools).ask()
    assert outcomes(serve([refund]).decide(waiting).json()) == ["not_run"]


def test_a_rule_that_breaks_never_lets_a_call_through(serve, model):
    for rule in (lambda cents: cents / 0, lambda cents: True):
        shop = Shop(approval=rule)
        model.will(refunding())
        assert (outcomes(serve(shop.tools).ask()), shop.ran) == (["tool_failed"], [])


def test_opposite_decisions_at_once_on_two_replicas_have_one_winner(serve, model, shop):
    replicas = [serve(), serve()]
    model.will(calls(refund_of(900)))
    waiting = replicas[0].ask()
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: replicas[n % 2].decide(waiting, approve=n < 4), range(8)))
    statuses = [each.status_code for each in answers]
    assert statuses == ([200] * 4 + [409] * 4 if shop.refunds else [409] * 4 + [200] * 4)
    assert len(shop.refunds) <= 1


def test_cancel_withdraws_an_approval(api, model, shop):
    model.will(calls(refund_of(900), read()))
    waiting = api.ask()
    run = api.post(at(waiting, "/cancel")).json()
    assert (run["status"], outcomes(run)) == ("cancelled", ["cancelled"] * 2)
    problem(api.decide(waiting), 409, "approval_withdrawn")
    assert (api.read("/approvals")["items"], shop.ran) == ([], [])
    api.goes_on(run)
