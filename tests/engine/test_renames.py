"""A new name for a tool or a cap keeps its guards, or stops the start."""

import pytest

from ninefold import History, ToolError, rule, tool
from ninefold.errors import SetupError
from tests.support.bank import Bank, cap, fate, obeys, order, payment, pays
from tests.support.client import eventually
from tests.support.configs import as_module, ruled
from tests.support.marks import on_one_database


def sends(api, amount, user="alice", **more):
    return api.ask(order(("send", {"amount": amount, **more})), user=user)


def with_canary(serve, model, tools, theirs, share=1, **config):
    """Both sides have `tools`, but the canary has them as the toolset `theirs`."""
    model.otherwise = obeys
    return serve(
        tools,
        toolsets={"next": theirs},
        agent={"toolsets": ["shop"], "canary": {"agent": "next", "share": share}},
        agents={"next": {"toolsets": ["next"]}},
        **config,
    )


def test_a_canary_that_gives_a_tool_another_name_shares_its_guards_both_ways(serve, model):
    bank = Bank()
    theirs = {"python": as_module(bank.tools), "tools": {"pay": {"name": "send"}}}
    main, canary = (
        with_canary(serve, model, bank.tools, theirs, each, caps={"day": cap()}) for each in (0, 1)
    )
    assert [fate(sends(canary, 5000)), fate(sends(canary, 60)), fate(pays(main, 30))] == [
        "over_cap",
        "ok",
        "ok",
    ]
    assert [fate(pays(main, 60)), fate(sends(canary, 30))] == ["repeated_call"] * 2
    assert fate(pays(main, 20)) == "over_cap"
    sends(canary, 1, user="bob", note="cut off")
    assert fate(pays(main, 2, user="bob")) == "outcome_unknown"


@on_one_database
def test_a_canary_with_a_write_of_its_own_in_place_of_a_capped_one_must_say_what_it_is(serve, model):
    def start(**options):
        @tool(**options)
        def send(amount: int) -> str:
            """Use to wire money."""
            return "Sent."

        return with_canary(serve, model, Bank().tools, {"python": as_module([send])}, caps={"day": cap()})

    with pytest.raises(SetupError, match=r'toolsets.next.tools.send: .* was = \["pay"\]'):
        start()
    assert fate(sends(start(was=["pay"]), 5000)) == "over_cap"
    assert fate(sends(start(was_not=["pay"]), 5000)) == "ok"


def test_a_renamed_cap_keeps_its_count_and_each_tenants_own_maximum(bank):
    old = bank(caps={"day": cap()})
    old.tenant("acme", caps={"day": 10})
    with pytest.raises(SetupError, match=r'caps.daily: .* own maximum .* was = \["day"\]'):
        bank(caps={"daily": cap()})
    pays(old, 6)
    new = bank(caps={"daily": cap(was=["day"])})
    assert [fate(pays(new, each)) for each in (4000, 5, 3)] == ["over_cap", "over_cap", "ok"]
    assert fate(pays(old, 2)) == "over_cap"
    assert fate(pays(new.tenant("acme", caps={"day": 11}), 2)) == "ok"
    for forgetful in ({"daily": cap()}, {"each_day": cap(was=["day"])}, {"each_day": cap(was_not=["day"])}):
        with pytest.raises(SetupError, match="may be a new name"):
            bank(caps=forgetful)


@on_one_database
def test_a_cap_can_be_removed_although_a_tenant_has_its_own_maximum(bank):
    bank(caps={"day": cap(), "gone": cap()}).tenant("acme", caps={"gone": 10})
    assert fate(pays(bank(caps={"day": cap()}), 50)) == "ok"


@on_one_database
def test_one_function_shares_its_guards_under_another_agents_name_for_it(serve, model):
    source, model.otherwise = as_module(Bank().tools), obeys
    toolsets = {"own": {"python": source}, "other": {"python": source, "tools": {"pay": {"name": "send"}}}}
    agents = {"support": {"toolsets": ["own"]}, "second": {"toolsets": ["other"]}}
    api = serve([], toolsets=toolsets, agents=agents, caps={"day": cap()})
    assert fate(api.ask(order(("send", {"amount": 5000})), agent="second")) == "over_cap"


@on_one_database
def test_a_write_with_new_words_and_one_more_parameter_still_looks_renamed(bank, serve):
    @tool
    def reimburse(amount: int, account: str = "A", note: str = "", urgent: bool = False) -> str:
        """Use to give money back."""
        return "Done."

    pays(bank(), 60)
    with pytest.raises(SetupError, match="may be a new name for pay"):
        serve([reimburse])


@on_one_database
def test_a_canary_may_swap_two_writes_that_only_share_their_order(serve, model):
    @tool
    def cancel_order(order_id: str) -> None:
        """Use to cancel."""

    @tool
    def resend_invoice(order_id: str) -> None:
        """Use to send the invoice again."""

    api = with_canary(serve, model, [cancel_order], {"python": as_module([resend_invoice])})
    assert fate(api.ask(order(("resend_invoice", {"order_id": "A1"})))) == "ok"


def test_a_cap_that_has_counted_cannot_be_renamed_in_silence_but_can_be_removed(bank):
    pays(bank(caps={"day": cap(), "unused": cap(amounts={"pay": 0}, per=["context.team"], over="staff")}), 60)
    pays(bank(caps={"day": cap()}), 60)
    with pytest.raises(SetupError, match=r'caps.daily: .* still stored. If so, write was = \["day"\]'):
        bank(caps={"daily": cap()})
    bank(caps={"unused": cap()})
    assert fate(pays(bank(caps={"daily": cap(was_not=["day"])}), 70)) == "ok"


@pytest.mark.parametrize(("user", "note"), [("alice", ""), (None, "cut off")])
def test_a_write_with_a_live_window_or_an_unknown_outcome_cannot_be_renamed_in_silence(bank, user, note):
    pays(bank(), 60, user=user, note=note)
    with pytest.raises(SetupError, match=r'toolsets.shop.tools.pay: may be .* was = \["pay"\]'):
        bank({"name": "send"})


@on_one_database
def test_a_write_with_nothing_live_can_be_renamed_and_an_unlike_one_can_take_its_place(bank, serve):
    @tool
    def book_a_call(hour: int) -> str:
        """Use to arrange a phone call."""
        return "Booked."

    pays(bank(), 60, user=None)
    assert fate(sends(bank({"name": "send"}), 60)) == "ok"
    assert fate(serve([book_a_call]).ask(order(("book_a_call", {"hour": 9})))) == "ok"


@on_one_database
def test_was_carries_a_tools_window_cap_rule_and_unknown_outcome(bank):
    @rule("pay")
    def only_once(history: History):
        if any(each.tool == "pay" for each in history.calls):
            raise ToolError("paid_before", "One payment is all that there is.")

    config, old = {"caps": {"day": cap()}, "agent": ruled(only_once)}, bank(caps={"day": cap()})
    pays(old, 60)
    pays(old, 1, user="bob", note="cut off")
    new = bank({"name": "send", "was": ["pay"]}, **config)
    new.tenant("acme", tools=["pay"])
    assert [fate(sends(new, each)) for each in (60, 50)] == ["repeated_call", "over_cap"]
    assert fate(sends(new, 2, user="bob")) == "outcome_unknown"
    assert fate(new.say(sends(new, 5), order(("send", payment(6)[1]))).json()) == "paid_before"

    bank({"name": "send", "was": ["pay"], "reconcile": lambda: True, "reconcile_after": 0})
    eventually(lambda: not new.read("/effects")["items"])


@on_one_database
def test_a_withdrawn_write_points_the_model_to_a_tool_that_is_granted_under_its_old_name(serve, model):
    bank = Bank()
    renamed = {"python": as_module(bank.tools), "tools": {"look_up": {"name": "find", "was": ["look_up"]}}}
    api = serve([], toolsets={"bank": renamed})

    def withdraw_and_obey(request):
        api.tenant("acme", tools=["look_up"])
        return obeys(request)

    model.will(withdraw_and_obey)
    assert (fate(pays(api, 5)), bank.paid) == ("unknown_tool", [])
    assert "Use one of: find." in model.sent[-1]["content"]
