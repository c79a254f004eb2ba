from decimal import Decimal

import pytest

from ninefold import Context, History, PastCall, ToolError, rule, tool
from tests.support.bank import LOOK_UP, cap, fate, obeys, only_open_accounts, order, payment, pays
from tests.support.client import outcomes
from tests.support.configs import ruled
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, user


def marks(api, run):
    return [each["rules"] for step in api.detail(run)["step_details"] for each in step["calls"]]


@on_one_database
def test_a_rule_sees_earlier_results_and_its_denial_forbids_nothing(bank):
    api = bank({"approval": "user"}, agent=ruled(only_open_accounts))
    closed = ("look_up", {"account": "closed"})
    run = api.decide(
        api.ask(order(payment(5), closed, payment(5, account="closed"), LOOK_UP, payment(5)))
    ).json()
    assert (outcomes(run), api.bank.paid) == (["not_open", "ok", "not_open", "ok", "ok"], [5])
    assert api.results(run)[0] == {"error": "not_open", "message": "Look the account up first."}
    assert [each.get("only_open_accounts") for each in marks(api, run)] == [
        "denied",
        None,
        "denied",
        None,
        "allowed",
    ]
    assert [api.metric("agent_rule_verdicts_total", verdict=each) for each in ("denied", "allowed")] == [2, 1]
    api.goes_on(run)


@on_one_database
def test_history_has_the_calls_that_succeeded_and_nothing_a_rule_does_reaches_the_tool(bank):
    seen = []

    @rule("pay", "look_up")
    def watch(ctx: Context, history, amount=None):
        seen.append((ctx.user, amount, list(history.calls)))
        ctx.context["shop"] = "another"
        history.calls.clear()

    made = [call("gone", {"x": 1}), call("look_up", {"account": "X"})]
    results = [
        {"role": "tool", "tool_call_id": each["id"], "content": content}
        for each, content in zip(made, ["plain text", '{"error": "no"}'], strict=True)
    ]
    api = bank(agent=ruled(watch))
    wish = order(("look_up", {"account": "missing"}), payment("1.50"), LOOK_UP, ("look_up", {"account": "B"}))
    api.ask(messages=[user("Hi"), calls(*made), *results, user(wish)], user="alice", context={"shop": 1})
    assert seen[-1] == (
        "alice",
        None,
        [
            PastCall("gone", {"x": 1}, "plain text"),
            PastCall("pay", {"amount": Decimal("1.50"), "account": "A", "note": ""}, {"paid": "1.50"}),
            PastCall("look_up", {"account": "A"}, {"account": "A", "open": True}),
        ],
    )
    assert (seen[1][1], api.bank.contexts[0].context) == (Decimal("1.50"), {"shop": 1})


@on_one_database
def test_rules_ask_the_user_and_then_staff_and_run_again_before_the_write(bank):
    is_closed = []

    @rule("pay")
    async def large(amount):
        return "staff" if amount > 50 else None

    @rule("pay")
    def consent():
        if is_closed:
            raise ToolError("closed", "The shop has closed.")
        return "user"

    api = bank(agent=ruled(large, consent), caps={"refunds": cap()})
    first, second = (api.decide(pays(api, amount)).json() for amount in (60, 61))
    assert (fate(first), first["approvals"][0]["reason"]) == ("staff", "The rule large asks for approval.")
    assert marks(api, api.decide(first).json()) == [{"large": "asked", "consent": "asked"}]
    is_closed.append(True)
    assert (fate(api.decide(second).json()), api.bank.paid) == ("closed", [60])
    assert api.metric("agent_rule_verdicts_total", rule="large") == 2


@pytest.mark.parametrize("fault", [lambda: {}["secret"], lambda: False, lambda: Hold()(), exit])
@pytest.mark.parametrize(("mode", "outcome"), [("enforce", "rule_failed"), ("observe", "ok")])
@on_one_database
def test_a_rule_that_cannot_decide_stops_the_call_unless_it_only_observes(bank, model, fault, mode, outcome):
    api = bank({"timeout": 0.5}, agent=ruled(rule("pay", mode=mode)(lambda: fault())))
    assert (fate(pays(api, 5)), "secret" in model.texts[-1]) == (outcome, False)
    assert (
        api.metric("agent_rule_verdicts_total", verdict="failed"),
        len(api.server.logs("rule_failed")),
    ) == (1, 1)


@on_one_database
def test_an_observing_rule_only_counts_and_marks(bank):
    @rule("pay", mode="observe")
    def strict(amount):
        if amount > 50:
            raise ToolError("too_much", "No.")
        return "staff"

    api = bank(agent=ruled(strict), agents={"other": {}})
    run = api.ask(order(payment(5), payment(51)), agent="support")
    assert (outcomes(run), marks(api, run)) == (
        ["ok", "ok"],
        [{"strict": "would_ask"}, {"strict": "would_deny"}],
    )
    assert api.metric("agent_rule_verdicts_total", rule="strict", verdict="would_deny") == 1
    assert marks(api, api.ask(order(payment(5)), agent="other")) == [{}]


@on_one_database
def test_a_read_that_found_nothing_has_no_result_to_mistake_for_a_find(serve, model):
    @tool(effect="read")
    def search():
        """Finds nothing."""
        return []

    @rule("search")
    def watch(history):
        seen.append([each.result for each in history.calls])

    seen, model.otherwise = [], obeys
    api = serve([search], agent=ruled(watch))
    api.say(api.ask(order(("search", {}))), order(("search", {})))
    assert seen == [[], [None]]


@rule("pay")
def only_once(history: History):
    if earlier := [each.fate for each in history.calls if each.tool == "pay"]:
        raise ToolError(earlier[0], "One payment is all that there is.")


@pytest.mark.parametrize(("happened", "outcome"), [(True, "done"), (False, "ok")])
def test_a_rule_sees_a_write_that_was_cut_off_unless_it_did_not_happen(bank, happened, outcome):
    api = bank(agent=ruled(only_once))
    run = pays(api, 90, note="cut off")
    api.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": happened})
    assert fate(api.say(run, order(payment(80))).json()) == outcome
    assert api.replay(run, mode="rules")["ok"] is not happened


@on_one_database
def test_a_rule_sees_a_write_that_may_have_happened(bank):
    @rule("look_up")
    def tells(history: History):
        raise ToolError("seen", str([(each.tool, each.fate, each.result) for each in history.calls]))

    api = bank(agent=ruled(tells))
    run = api.ask(order(payment(1, note="refused"), payment(2, note="cut off"), ("look_up", {})))
    assert api.results(run)[-1]["message"] == "[('pay', 'may_have_run', None)]"
