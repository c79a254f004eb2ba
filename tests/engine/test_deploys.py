"""A deploy can land between any two moves of a conversation."""

from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator

from ninefold import tool
from tests.support.client import ASYNC, at, outcomes, problem
from tests.support.configs import as_module
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, says, user
from tests.support.shop import Shop, raising, read, refund, refunding

pytestmark = [on_one_database, pytest.mark.slow]

ran = []


@pytest.fixture(autouse=True)
def nothing_has_run():
    ran.clear()


def one_more_optional(order_id: str, cents: int = 100, reason: str = "none"): ...
def one_more_required(order_id: str, reason: str, cents: int = 100): ...
def another_default(order_id: str, cents: int = 250): ...
def one_less(order_id: str): ...
def renamed_parameter(order: str, cents: int = 100): ...
def renamed_with_another_default(order_id: str, amount: int = 250): ...
def all_at_once(order: str, reason: str): ...
def as_a_list(order_ids: list[str], cents: int = 100): ...
def nested(request: dict[str, str]): ...
def no_parameters(): ...
def another_type(order_id: str, cents: Decimal = Decimal(100)): ...
def upper_case(order_id: Annotated[str, AfterValidator(str.upper)]): ...


def deployed(signature, name="refund", description="Refunds.", **options):
    def function(**arguments):
        ran.append(arguments)

    function.__wrapped__, function.__annotations__ = signature, signature.__annotations__
    function.__name__, function.__doc__ = name, description
    return [tool(**options)(function)]


@pytest.mark.parametrize(
    ("signature", "again"),
    [
        (one_more_optional, {"order_id": "A1"}),
        (one_more_optional, {"order_id": "A1", "cents": 100, "reason": "none"}),
        (another_default, {"order_id": "A1"}),
        (another_default, {"order_id": "A1", "cents": 100}),
        (one_less, {"order_id": "A1"}),
        (one_more_required, {"order_id": "A1", "reason": "broken"}),
        (renamed_parameter, {"order": "A1"}),
        (another_type, {"order_id": "A1", "cents": "100.00"}),
    ],
)
def test_a_refund_is_still_a_repeat_after_its_tool_has_changed(serve, model, signature, again):
    old, step = serve(), refunding()
    history = [
        user("Refund"),
        step,
        {"role": "tool", "tool_call_id": step["tool_calls"][0]["id"], "content": "Ok"},
    ]
    model.will(refunding())
    runs = [old.ask()] + [old.ask(messages=history)] * (
        "cents" not in again or signature is not another_default
    )
    new = serve(deployed(signature))
    other = {name: "A2" if value == "A1" else value for name, value in again.items()}
    for run in runs:
        model.will(calls(call("refund", again), call("refund", other)))
        assert outcomes(new.say(run).json()) == ["repeated_call", "ok"]
        new.goes_on(run)
    assert len(ran) == len(runs)


@pytest.mark.parametrize(
    ("signature", "again"),
    [
        (renamed_with_another_default, '{"order_id": "A1", "amount": 100}'),
        (all_at_once, '{"order": "A1", "reason": "broken"}'),
        (as_a_list, '{"order_ids": ["A1"]}'),
        (nested, '{"request": {"order_id": "A1"}}'),
    ],
)
def test_it_is_still_a_repeat_after_its_parameters_have_been_reshaped(serve, model, signature, again):
    model.will(refunding())
    run = serve().ask()
    model.will(calls(call("refund", again), call("refund", again.replace("A1", "A2"))))
    assert outcomes(serve(deployed(signature)).say(run).json()) == ["repeated_call", "ok"]


def test_a_deploy_that_changes_only_a_validator_is_noticed_too(serve, model):
    model.will(calls(call("refund", {"order_id": "a1"})), says("Done."), refunding())
    run = serve(deployed(one_less)).ask()
    assert outcomes(serve(deployed(upper_case)).say(run).json()) == ["repeated_call"]


@pytest.mark.parametrize("first", ['{"order_id":"ax/1"}', r'{"order_id": "\u0061x\/1"}'])
def test_the_same_arguments_are_a_repeat_while_replicas_differ_only_in_a_validator(serve, model, first):
    old, new = serve(deployed(one_less)), serve(deployed(upper_case))
    model.will(calls(call("refund", first)), says("Done."), calls(call("refund", {"order_id": "ax/1"})))
    assert outcomes(old.say(new.ask()).json()) == ["repeated_call"]


@pytest.mark.parametrize("move", ["an approval", "a handover"])
@pytest.mark.parametrize("again", [{"order_id": "A1"}, {"order_id": "A1", "cents": 100}])
def test_a_call_that_one_version_asked_for_and_another_ran_is_a_repeat_for_both(serve, model, move, again):
    shop = Shop()
    if move == "an approval":  # It is for the read, which holds back the refund after it.
        tool(effect="read", approval="user")(shop.tools[0])
    old, also_old = serve(shop.tools), serve(shop.tools)
    new = serve([shop.tools[0], *deployed(one_more_optional)])
    model.will(calls(read(), refund()))
    if move == "an approval":
        run = new.decide(old.ask()).json()
    else:
        # The old replica is told to stop while a read is under way, so the refund after it is left open.
        shop.during_read = held = Hold()
        also_old.server.service.live.draining = True  # So that it does not claim the run.
        run = old.start(headers=ASYNC).json()
        held.reached()
        old.server.stop()
        held.release()
        run = new.settled(run)
        also_old.server.service.live.draining = False
    model.will(calls(call("refund", again)))
    assert (outcomes(run)[-1], len(ran)) == ("ok", 1)
    assert outcomes(also_old.say(run).json()) == ["repeated_call"]


def test_an_imported_refund_is_still_a_repeat_after_its_tool_is_renamed(serve, model):
    step = refunding()
    result = {"role": "tool", "tool_call_id": step["tool_calls"][0]["id"], "content": "Ok"}
    run = serve().ask(messages=[user("Refund"), step, result])
    model.will(calls(call("issueRefund", {"order_id": "A1"})))
    assert outcomes(serve(deployed(one_less, "issueRefund")).say(run).json()) == ["repeated_call"]
    assert "may be this tool's old name" in model.sent[-1]["content"]


@pytest.mark.parametrize(
    ("signature", "name", "arguments"),
    [(no_parameters, "sign_out", {}), (one_less, "send_receipt", {"order_id": "A1"})],
)
def test_a_new_tool_is_not_taken_for_an_unrelated_one_that_was_removed(
    serve, model, signature, name, arguments
):
    model.will(calls(call(name, arguments)), says("Done."), refunding())
    run = serve(deployed(signature, name, "Does something else.")).ask()
    assert outcomes(serve().say(run).json()) == ["ok"]


@pytest.mark.parametrize("first", ["ok", "outcome_unknown"])
def test_a_renamed_tool_keeps_its_past(serve, model, shop, first):
    shop.during_refund = raising(*[ConnectionError()] * (first != "ok"))
    model.will(refunding())
    run = serve().ask()
    renamed = deployed(one_more_optional, "refund_order")
    overrides = {} if first == "ok" else {"refund_order": {"was": ["refund"]}}  # Or it would not start.
    new = serve([], toolsets={"shop": {"python": as_module(renamed), "tools": overrides}})
    model.will(calls(call("refund_order", {"order_id": "A1"})))
    assert (outcomes(new.say(run).json()), ran) == (["repeated_call" if first == "ok" else first], [])


def test_a_removed_tool_is_not_taken_for_one_that_stood_beside_it(serve, model, shop):
    cancel = deployed(one_less, "cancel_order")
    model.will(calls(call("cancel_order", {"order_id": "A1"})), says("Cancelled."), refunding())
    run = serve([*shop.tools, *cancel]).ask()
    assert outcomes(serve().say(run).json()) == ["ok"]


@pytest.mark.parametrize("needs_staff", ["staff", lambda cents: "staff" if cents > 50 else "user"])
@pytest.mark.parametrize("decider", ["the user's token", "the tenant's key"])
def test_a_users_approval_is_not_enough_once_the_tool_needs_staff(serve, model, needs_staff, decider):
    model.will(refunding())
    waiting = serve(Shop(approval="user").tools).ask(user="alice")
    shop = Shop(approval=needs_staff)
    api = serve(shop.tools)
    alice = api.as_user("alice")

    second = (alice if decider == "the user's token" else api).decide(waiting).json()

    assert (second["status"], second["approvals"][0]["approver"], shop.ran) == (
        "awaiting_approval",
        "staff",
        [],
    )
    problem(alice.decide(second), 403, "forbidden")
    assert (alice.decide(waiting).json()["status"], shop.ran) == ("awaiting_approval", [])
    run = api.decide(second).json()
    assert (outcomes(run), shop.refunds) == (["ok"], ["A1"])
    decisions = api.detail(run)["step_details"][0]["calls"][0]["approvals"]
    assert [(each["approver"], each["approve"]) for each in decisions] == [("user", True), ("staff", True)]
    api.goes_on(run)


def test_a_rule_is_asked_again_when_its_facts_have_changed_during_the_wait(serve, model):
    needed = ["user"]
    shop = Shop(approval=lambda: needed[0])
    api = serve(shop.tools)
    model.will(refunding())
    waiting = api.ask()
    needed[0] = "staff"
    assert (outcomes(api.decide(api.decide(waiting).json(), approve=False).json()), shop.ran) == (
        ["denied"],
        [],
    )


def test_a_read_that_was_cut_off_and_is_now_known_to_be_a_write_is_not_run_again(serve, model, database):
    mislabelled, corrected = Shop(effect="read"), Shop()
    mislabelled.during_refund = under_way = Hold()
    model.will(calls(refund()))
    old = serve(mislabelled.tools)
    run = old.start(headers=ASYNC).json()
    under_way.reached()
    old.server.stop()
    assert sql(database, "SELECT status FROM conversations") == [("running",)]
    new = serve(corrected.tools)
    assert (outcomes(new.settled(run)), corrected.ran) == (["outcome_unknown"], [])
    assert new.read("/effects")["items"][0]["arguments"] == {"order_id": "A1"}
    assert new.read(at(run))["status"] == "completed"
