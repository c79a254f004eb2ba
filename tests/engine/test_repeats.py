"""What the repeat guard refuses, what it tells the model, and what it lets through."""

import errno

import pytest

from ninefold import ToolError, testing, tool
from tests.support.client import outcomes
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says, user
from tests.support.shop import REFUND, raising, refunding

pytestmark = on_one_database


@tool
def set_address(street: str):
    """Changes the address."""
    return {"address": street}


@tool
def clear_address():
    """Removes the address."""


@pytest.mark.parametrize("between", [call("set_address", {"street": "Birch Road"}), call("clear_address")])
def test_going_back_to_an_earlier_value_names_the_later_call_that_stands(serve, model, between):
    api, first = serve([set_address, clear_address]), call("set_address", {"street": "Ash Lane"})
    model.will(calls(first), says("Set."), calls(between), says("Set."), calls(first | {"id": "thirdcall"}))
    run = api.ask()
    api.say(run)
    assert outcomes(api.say(run).json()) == ["repeated_call"]
    told = api.results(run)[-1]["message"]
    assert f"later call {between['id']}" in told and "stands" in told and "Answer from" not in told
    assert ("Ash Lane" in told, "Birch Road" in told) == (
        ("clear" in str(between)),
        ("Birch" in str(between)),
    )


@pytest.mark.parametrize("in_one_step", [False, True])
@pytest.mark.parametrize(
    ("effect", "error", "code"),
    [
        ("read", PermissionError(), "forbidden"),
        ("read", ToolError("who", "Sign in."), "who"),
        ("write", PermissionError(), "forbidden"),
    ],
)
def test_a_refused_call_runs_once_another_has_signed_the_customer_in(
    sandbox, effect, error, code, in_one_step
):
    signed_in = []

    @tool(effect="read")
    def sign_in():
        """Checks the customer's code."""
        signed_in.append(True)

    @tool(effect=effect)
    def account():
        """Needs a customer."""
        if not signed_in:
            raise error

    made = [testing.call(name) for name in ("account", "account", "sign_in", "account", "account")]
    run = sandbox(*([made] if in_one_step else made), "Done.", tools=[sign_in, account]).chat().send("Hello")
    assert outcomes(run) == [code, "repeated_call", "ok", "ok", "repeated_call"]


def test_a_sign_in_frees_the_read_that_stands_beside_it(sandbox):
    signed_in = []

    @tool(effect="read")
    def sign_in():
        """Checks the customer's code."""
        signed_in.append(True)

    @tool(effect="read")
    def account():
        """Needs a customer."""
        if not signed_in:
            raise PermissionError

    script = testing.call("account"), [testing.call("sign_in"), testing.call("account")], "Done."
    assert outcomes(sandbox(*script, tools=[sign_in, account]).chat().send("Hello")) == [
        "forbidden",
        "ok",
        "ok",
    ]


def test_a_write_that_meets_the_systems_permission_error_may_have_paid(sandbox, shop):
    shop.during_refund = raising(PermissionError(errno.EACCES, "Permission denied", "receipt.pdf"))
    chat = sandbox(REFUND, "Sorry.", REFUND, "Done.").chat()
    assert (outcomes(chat.send("Refund")), outcomes(chat.send("Again")), shop.refunds) == (
        ["tool_failed"],
        ["outcome_unknown"],
        ["A1"],
    )


@pytest.mark.parametrize(("code", "then"), [("http_502", "repeated_call"), ("card_expired", "ok")])
def test_an_imported_error_frees_a_write_only_if_nothing_can_have_happened(api, model, code, then):
    step = refunding()
    result = {"role": "tool", "tool_call_id": step["tool_calls"][0]["id"], "content": f'{{"error":"{code}"}}'}
    model.will(refunding())
    assert outcomes(api.ask(messages=[user("Refund"), step, result])) == [then]
