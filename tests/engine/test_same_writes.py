"""`same_by` and `repeat_window`."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from ninefold import tool
from tests.support.bank import fate, obeys, order, payment, pays
from tests.support.client import ASYNC, outcomes
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, user

WINDOW = {"repeat_window": 3600}


@on_one_database
def test_a_reworded_call_is_a_repeat_and_another_account_is_not(bank):
    api = bank({"same_by": ("account", "amount")})
    run = api.ask(order(payment(5, note="broken"), payment("5.00", note="it broke"), payment(5, account="B")))
    assert outcomes(run) == ["ok", "repeated_call", "ok"]
    assert outcomes(api.say(run, order(payment(5, note="please"), payment(6))).json()) == [
        "repeated_call",
        "ok",
    ]


@on_one_database
def test_same_by_holds_for_calls_from_before_it_and_for_imported_ones(bank, serve):
    earlier = bank().ask(order(payment(5, note="one")))
    made = call(*payment(5, note="one"))
    history = [user("Pay"), calls(made), {"role": "tool", "tool_call_id": made["id"], "content": "Paid."}]
    api, reworded = bank({"same_by": ["account"]}), order(payment(6, note="two"))
    assert fate(api.say(earlier, reworded).json()) == "repeated_call"
    assert fate(api.ask(messages=[*history, user(reworded)])) == "repeated_call"

    @tool(same_by=["iban"])
    def pay(iban: str, why: str):
        """Has other parameters now."""

    again = order(("pay", {"iban": "A", "why": "three"}), ("pay", {"iban": "B", "why": "three"}))
    assert outcomes(serve([pay]).say(earlier, again).json()) == ["repeated_call", "ok"]


@on_one_database
def test_what_was_approved_must_be_the_whole_call_and_a_refusal_cannot_be_reworded(bank):
    api = bank({"same_by": ["account"], "approval": "staff"})
    run = api.decide(api.ask(order(payment(5), payment(5, note="please"))), False).json()
    assert outcomes(run) == ["denied", "repeated_call"]


def test_the_same_write_in_another_conversation_is_a_repeat_until_the_window_has_passed(bank, clock):
    api = bank(WINDOW | {"same_by": ["account"]})
    assert [fate(pays(api, 5)), fate(repeat := pays(api, 6, note="reworded"))] == ["ok", "repeated_call"]
    others = [pays(api, 5, account="B"), pays(api, 5, "bob"), pays(api.tenant("globex"), 5)]
    assert list(map(fate, [*others, pays(api, 5, None), pays(api, 5, None)])) == ["ok"] * 5
    clock.advance(3601)
    assert fate(api.say(repeat, order(payment(6))).json()) == "ok"
    assert api.metric("agent_repeated_calls_total", tool="pay") == 1


def test_of_many_tabs_on_two_replicas_one_writes(bank):
    replicas = [bank(WINDOW), bank(WINDOW)]
    with ThreadPoolExecutor(12) as pool:
        runs = pool.map(lambda n: pays(replicas[n % 2], ["5", "5.0", 5][n % 3]), range(12))
    assert sorted(map(fate, runs)) == ["ok"] + ["repeated_call"] * 11


@on_one_database
def test_a_write_that_is_under_way_or_unknown_is_a_repeat_and_one_without_effect_is_not(bank):
    api, held = bank(WINDOW | {"same_by": ["account"]}), Hold("cut off")
    assert fate(pays(api, 5, note="refused")) == "refused"
    api.bank.during = held
    first = api.start(order(payment(5)), ASYNC, user="alice").json()
    held.reached()
    assert fate(pays(api, 5)) == "repeated_call"
    held.release()
    api.bank.during = lambda ctx: None
    assert fate(api.settled(first)) == "outcome_unknown"
    assert [fate(pays(api, 5)), fate(pays(api, 5, account="B"))] == ["repeated_call", "outcome_unknown"]
    api.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": False})
    assert fate(pays(api, 5)) == "ok"


@on_one_database
def test_nobody_is_asked_about_a_repeat_and_two_approvals_pay_once(bank):
    api = bank(WINDOW | {"approval": "user"})
    waiting = [pays(api, 5), pays(api, 5)]
    assert [fate(api.decide(run).json()) for run in waiting] == ["ok", "repeated_call"]
    assert fate(pays(api, 5)) == "repeated_call"


@on_one_database
def test_same_by_sees_through_the_spelling_of_money_that_no_validator_reads(serve, model):
    @tool(same_by=["money"], **WINDOW)
    def pay(money: dict[str, object]):
        """Takes its amount as many remote APIs do."""

    api, model.otherwise = serve([pay]), obeys
    spellings = [{"value": "90.00"}, {"value": "90.0"}, {"value": 90, "currency": None}, {"value": "090"}]
    runs = [api.ask(order(("pay", {"money": each})), user="alice") for each in spellings]
    assert list(map(fate, runs)) == ["ok", "repeated_call", "repeated_call", "ok"]


@on_one_database
def test_a_null_that_replaces_a_python_tools_default_makes_another_call(bank):
    api = bank(WINDOW)
    assert [fate(pays(api, 5)), fate(pays(api, 5, account=None))] == ["ok", "ok"]


@on_one_database
def test_a_deploy_that_adds_a_parameter_frees_nothing_in_the_window(bank, serve):
    @tool(**WINDOW)
    def pay(amount: Decimal, currency: str = "EUR"):
        """Has other optional parameters now."""

    assert [fate(pays(api, 5)) for api in (bank(WINDOW), serve([pay]))] == ["ok", "repeated_call"]
