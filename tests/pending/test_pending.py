"""A staff approval does not hold its conversation up."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ninefold import Context, tool
from ninefold.domain.jsontext import digest
from ninefold.service.log_writer import LogWriter
from ninefold.service.subscription import Subscription
from tests.support.bank import LOOK_UP, cap, order, payment, pays
from tests.support.client import ASYNC, Follower, at, eventually, outcomes, problem
from tests.support.databases import sql
from tests.support.model import Hold, call, calls, error, says
from tests.support.shop import Shop, refunding

READ = {"messages_read": True}


def pending(api, amount=90, **more):
    """The run that asked, once the customer has gone on."""
    asked = pays(api, amount, **more)
    assert api.say(asked, "When do you open?").json()["status"] == "completed"
    return asked


def its_id(asked):
    return asked["approvals"][0]["id"]


def withdraw(client, asked):
    return client.post(f"/approvals/{its_id(asked)}/withdraw")


def listed(api, **filters):
    return [each["id"] for each in api.read("/approvals", **filters)["items"]]


def fates(api, asked):
    return [each["fate"] for each in api.read(at(asked))["receipts"]]


def offered(model):
    return [each["function"]["name"] for each in model.requests[-1]["tools"]]


@pytest.mark.parametrize("on_busy", ["reject", "queue", "interrupt"])
def test_a_question_is_answered_and_the_approval_still_pays_once(api, model, on_busy):
    alice = api.as_user("alice")
    asked = alice.ask(order(payment(90), LOOK_UP))
    assert "withdraw_request" not in offered(model)
    answer = alice.say(asked, "When do you open?", on_busy=on_busy)
    assert (answer.status_code, answer.json()["reply"]) == (200, "Done.")
    assert "withdraw_request" in offered(model)
    shown = api.read(at(asked))
    assert (shown["runs"][0]["status"], outcomes(shown["runs"][0])) == ("completed", ["pending", "not_run"])
    assert api.results(asked)[0]["id"] == its_id(asked)
    [approval] = shown["approvals"]
    assert approval == asked["approvals"][0] | {"queued_messages": 1} | {
        name: approval[name] for name in ("arguments", "reason")
    }
    assert api.read("/approvals")["items"] == [approval]
    assert alice.read(at(asked))["approvals"][0]["arguments"] is None
    assert (fates(api, asked), api.bank.paid) == (["waiting"], [])

    problem(alice.decide(asked), 403, "forbidden")
    problem(api.decide(asked), 409, "unread_messages")
    run = api.decide(asked, by="Ann", messages_read=1).json()

    assert (run["status"], outcomes(run), run["reply"]) == ("completed", ["ok"], "Result: fine")
    assert run["receipts"] == [asked["receipts"][0] | {"fate": "done"}] == api.read(at(asked))["receipts"]
    assert api.read(at(asked))["runs"][0]["receipts"] == run["receipts"]
    assert api.decide(asked, **READ).json() == run
    problem(api.decide(asked, approve=False), 409, "already_decided")
    problem(withdraw(alice, asked), 409, "already_decided")
    assert (api.bank.paid, listed(api), "withdraw_request" in offered(model)) == ([90], [], False)
    [write], first_id = api.read("/writes")["items"], asked["tool_calls"][0]["id"]
    assert (write["approved_by"], write["id"]) == ("Ann", api.bank.contexts[0].idempotency_key)
    assert write["id"] == digest(
        asked["conversation_id"], asked["run_id"], 2, 0, first_id
    )  # As if never pending.
    detail = api.read(f"/approvals/{its_id(asked)}")
    assert (detail["state"], detail["call"]["fate"], detail["run"]["run_id"]) == (
        "approved",
        "done",
        run["run_id"],
    )
    assert {each["verdict"] for each in api.replay(asked)["steps"]} == {"same"}
    assert api.metric("agent_tool_errors_total", code="pending") is None
    assert outcomes(alice.say(asked, order(payment(90))).json()) == ["repeated_call"]
    api.goes_on(asked)


def test_a_follower_on_another_replica_sees_each_turn_of_it_and_a_token_no_arguments(start):
    api, other = start({"public": True}), start({"public": True})
    asked = pays(api, 90, account="a secret")
    follower = Follower(other.as_user("alice"), asked)
    api.say(asked, "Hello")
    api.decide(asked, **READ)
    eventually(lambda: follower.logged.count("run.finished") == 3)
    assert follower.logged[2:] == [
        *("approval.requested", "tool.finished", "run.finished"),
        *("run.started", "user: Hello", "agent: Done.", "run.finished"),
        *(
            "run.started",
            "approval.decided",
            "tool.started",
            "tool.finished",
            "agent: Result: fine",
            "run.finished",
        ),
    ]
    receipts = [data for name, data, _ in follower.events if name == "receipt"]
    assert [each["fate"] for each in receipts] == ["waiting", "under_way", "done"]
    assert {each["id"] for each in receipts} == {asked["receipts"][0]["id"]}
    assert "a secret" not in str([data for name, data, _ in follower.events if name != "message"])


def test_answers_and_the_users_turns_still_alternate(api, model):
    api.decide(pending(api), **READ)
    spoken = [each["role"] for each in model.sent if each["role"] != "tool" and not each.get("tool_calls")]
    assert spoken == ["user", "assistant"] * 2 + ["user"]
    assert len({each["tool_call_id"] for each in model.sent if each["role"] == "tool"}) == 2


@pytest.mark.parametrize("repeat", ["never", "next_turn", "always"])
def test_the_same_call_is_not_asked_about_twice(start, repeat):
    api = start({"repeat": repeat, "repeat_window": None})
    asked = pays(api, 90, note="broken")
    again = api.say(asked, order(payment("90.00", note="It is broken"))).json()
    assert outcomes(again) == ["repeated_call"] and its_id(asked) in api.results(asked)[-1]["message"]
    assert listed(api) == [its_id(asked)]


def test_several_wait_at_once_and_are_decided_in_any_order(api):
    first = pays(api, 10)
    second = api.say(first, order(payment(20))).json()
    third = api.say(first, order(payment(30))).json()
    assert listed(api, order="longest_wait") == [its_id(each) for each in (first, second, third)]
    assert [each["queued_messages"] for each in api.read(at(first))["approvals"]] == [2, 1, 0]
    page = api.read("/approvals", limit=2)
    paged = [each["id"] for each in page["items"]] + listed(api, cursor=page["next"])
    assert sorted(paged) == sorted(listed(api)) and len(paged) == 3
    with ThreadPoolExecutor(3) as pool:
        runs = list(
            pool.map(lambda each: api.decide(each, each is not second, **READ), [first, second, third])
        )
    assert [outcomes(each.json()) for each in runs] == [["ok"], ["denied"], ["ok"]]
    assert (sorted(api.bank.paid), fates(api, first)) == ([10, 30], ["done", "not_run", "done"])
    api.goes_on(first)


def test_the_list_takes_the_approver_whatever_the_arguments_say(serve, model):
    @tool(approval=lambda details: details["ask"])
    def change(details: dict[str, str]):
        """Use to change something."""

    api, asked = serve([change]), {}
    for approver, other in ("user", "staff"), ("staff", "user"):
        model.will(calls(call("change", {"details": {"ask": approver, "approver": other, "x": "\0"}})))
        asked[approver] = api.ask(user=approver)
    for approver, run in asked.items():
        for wanted in {"approver": approver}, {"user": approver}, {"conversation_id": run["conversation_id"]}:
            assert listed(api, **wanted) == [its_id(run)]
    assert listed(api.as_user("user"), user="staff") == listed(api.tenant("globex")) == []


def test_a_refusal_and_an_expiry_reach_the_customer(start, clock, model):
    api = start(settings={"approval_seconds": 600})
    refused, expired = pending(api), pending(api, user="bob")
    run = api.decide(refused, approve=False, reason="It was delivered.").json()
    assert (run["reply"], fates(api, refused)) == ("Result: denied", ["not_run"])
    assert "It was delivered." in model.sent[-1]["content"]

    model.will(calls(call(*payment(5))))
    clock.advance(600)
    assert eventually(
        lambda: api.spoken(expired)[-1] == "agent: Result: not_run"
    )  # Nobody asked for that one.
    assert outcomes(api.settled(expired)) == ["denied", "not_run"]
    problem(api.decide(expired, **READ), 409, "approval_expired")
    problem(withdraw(api, expired), 409, "approval_expired")
    assert (api.bank.paid, listed(api), api.read(f"/approvals/{its_id(expired)}")["state"]) == (
        [],
        [],
        "expired",
    )


def test_one_that_expires_behind_another_leaves_the_other_open(start, clock):
    api = start(settings={"approval_seconds": 600})
    first = pays(api, 10)
    clock.advance(300)
    second = api.say(first, order(payment(20))).json()
    clock.advance(300)
    eventually(lambda: fates(api, first) == ["not_run", "waiting"])
    assert (outcomes(api.decide(second).json()), api.bank.paid) == (["ok"], [20])


@pytest.mark.parametrize("has_written", [False, True])
def test_the_customer_withdraws_it(api, model, has_written):
    alice = api.as_user("alice")
    asked = pending(api) if has_written else pays(api, 90)
    follower = Follower(alice, asked)
    problem(withdraw(api.as_user("bob"), asked), 404, "not_found")
    for _ in range(2):
        answer = withdraw(alice, asked).json()
        assert (answer["id"], answer["state"], answer["arguments"]) == (its_id(asked), "withdrawn", None)
    problem(api.decide(asked, **READ), 409, "approval_withdrawn")
    assert (api.bank.paid, listed(api), fates(api, asked)) == ([], [], ["not_run"])
    eventually(
        lambda: [data["fate"] for name, data, _ in follower.events if name == "receipt"][-1:] == ["not_run"]
    )
    assert follower.logged.count("approval.withdrawn") == 1
    api.goes_on(asked)
    assert "was withdrawn" in json.dumps(model.sent)
    assert api.say(asked, order(payment(90))).json()["status"] == "awaiting_approval"


@pytest.mark.parametrize("has_written", [False, True])
def test_it_says_which_of_the_staff_withdrew_it(api, has_written):
    kim, withdrawers = api.with_new_key(role="staff", name="Kim"), []
    for first, second in (kim, api), (api.as_user("alice"), kim):
        asked = pending(api) if has_written else pays(api, 90)
        for each in first, second:
            withdraw(each, asked).raise_for_status()
        withdrawers.append(api.read(f"/approvals/{its_id(asked)}")["withdrawn_by"])
    assert withdrawers == [{"id": kim.read("/me")["key_id"], "name": "Kim"}, None]


def test_a_message_is_not_turned_away_while_a_decision_is_carried_out(api, model):
    asked, hold = pending(api), Hold()
    model.will(hold)
    api.decide(asked, headers=ASYNC, **READ)
    hold.reached()
    assert api.say(asked, "Any news?", on_busy="reject").json()["status"] == "queued"
    hold.release()
    eventually(lambda: api.spoken(asked)[-2:] == ["user: Any news?", "agent: Done."])
    assert api.bank.paid == [90]


def test_the_model_withdraws_it_and_can_ask_for_another_amount(api):
    asked, other = pays(api, 90), pending(api, user="bob")
    tries = [("withdraw_request", {"id": each}) for each in (its_id(other), its_id(asked), its_id(asked))]
    run = api.say(asked, order(LOOK_UP, *tries, payment(50))).json()
    assert outcomes(run) == ["ok", "invalid_params", "ok", "invalid_params", None]
    problem(api.decide(asked, **READ), 409, "approval_withdrawn")
    assert (outcomes(api.decide(run).json())[-1], api.bank.paid) == ("ok", [50])
    assert (fates(api, asked), listed(api)) == (["not_run", "done"], [its_id(other)])
    api.goes_on(asked)


def test_a_tool_of_ones_own_keeps_the_name(serve, model):
    @tool(approval="staff")
    def withdraw_request(cents: int):
        """Use to pay money out."""

    api = serve([withdraw_request])
    model.will(calls(call("withdraw_request", {"cents": 5})))
    asked = api.ask()
    model.will(calls(call("withdraw_request_to_staff", {"id": its_id(asked)})))
    assert (outcomes(api.say(asked).json()), listed(api)) == (["ok"], [])


def test_during_a_run_a_withdrawal_holds_at_once_and_beats_a_decision_that_waits(api, model):
    asked, hold = pending(api), Hold()
    model.will(hold)
    api.say(asked, "Hm", headers=ASYNC)
    hold.reached()
    with ThreadPoolExecutor() as pool:
        deciding = pool.submit(api.using(api.key).decide, asked, **READ)
        assert withdraw(api, asked).status_code == 200
        assert listed(api) == api.read(at(asked))["approvals"] == []
        assert api.read(f"/approvals/{its_id(asked)}")["state"] == "withdrawn"
        hold.release()
        problem(deciding.result(), 409, "approval_withdrawn")
    assert (api.bank.paid, fates(api, asked)) == ([], ["not_run"])


def test_a_decision_waits_for_the_run_and_is_refused_if_that_takes_too_long(api, model, monkeypatch):
    asked, hold = pending(api), Hold()
    model.will(hold)
    api.say(asked, "Hm", headers=ASYNC)
    hold.reached()
    with monkeypatch.context() as patch:
        patch.setattr("ninefold.service.approvals.BUSY_SECONDS", 0.1)
        problem(api.decide(asked, **READ), 409, "conversation_busy")
    with ThreadPoolExecutor() as pool:
        deciding = pool.submit(api.using(api.key).decide, asked, messages_read=2)
        hold.release()
        assert outcomes(deciding.result().json()) == ["ok"]
    assert api.spoken(asked)[-2:] == ["agent: Done.", "agent: Result: fine"]


def test_a_message_that_comes_while_a_decision_waits_has_not_been_read(api, model, monkeypatch):
    asked, hold, is_waiting = pending(api), Hold(), threading.Event()
    model.will(hold)
    api.say(asked, "Hm", headers=ASYNC)
    hold.reached()
    settled = Subscription.settled
    monkeypatch.setattr(Subscription, "settled", lambda self: is_waiting.set() or settled(self))
    with ThreadPoolExecutor() as pool:
        deciding = pool.submit(api.using(api.key).decide, asked, **READ)
        assert is_waiting.wait(20)
        api.say(asked, "Wait, don't", on_busy="queue")
        assert [each["queued_messages"] for each in api.read("/approvals")["items"]] == [3]
        hold.release()
        problem(deciding.result(), 409, "unread_messages")
    assert (api.bank.paid, listed(api)) == ([], [its_id(asked)])


@pytest.mark.parametrize("how", ["user", "model", "staff", "staff message"])
def test_it_outlasts_a_handoff_and_then_pays_without_a_word_from_the_agent(api, model, how):
    alice = api.as_user("alice")
    asked = alice.ask(order(payment(90)))
    {
        "user": lambda: alice.post(at(asked, "/handoff")),
        "model": lambda: alice.say(asked, order(("transfer_to_staff", {"reason": "A person"}))),
        "staff": lambda: api.post(at(asked, "/handoff")),
        "staff message": lambda: api.staff(asked, "We are checking."),
    }[how]().raise_for_status()
    assert [each["id"] for each in api.read("/desk")["items"]] == [asked["conversation_id"]]
    assert alice.say(asked, "Any news?").json()["status"] == "with_staff"
    before, requests = api.spoken(asked), len(model.requests)

    run = api.decide(asked, **READ).json()

    assert (run["status"], outcomes(run), run["reply"], api.bank.paid) == ("completed", ["ok"], None, [90])
    assert (api.spoken(asked), len(model.requests), fates(alice, asked)) == (before, requests, ["done"])
    assert api.read(at(asked))["handler"] == "staff" and api.read("/desk")["items"][0]["waiting_since"]
    api.post(at(asked, "/release")).raise_for_status()
    assert api.settled(asked)["reply"] == "Result: fine"
    api.goes_on(asked)


@pytest.mark.parametrize(("writer", "paid"), [("staff", [90]), ("customer", [])])
def test_with_staff_only_the_customers_message_stops_an_approved_write_and_it_is_asked_again(
    start, writer, paid
):
    hold, turns = Hold(), []
    api = start({"approval": lambda: (len(turns) == 1 and hold(), turns.append(1), "staff")[-1]})
    asked = pays(api, 90)
    api.staff(asked, "We are checking.")
    api.decide(asked, headers=ASYNC)
    hold.reached()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(api.using(api.key).staff if writer == "staff" else api.say, asked, "One moment")
        eventually(lambda: api.read(at(asked))["messages"][-1]["queued"])
        problem(api.post(at(asked, "/release")), 409, "conversation_busy") if writer == "customer" else None
        hold.release()
        writing.result().raise_for_status()
    shown = api.at_rest(asked)
    assert (api.bank.paid, len(shown["approvals"])) == (paid, not paid)
    if not paid:
        problem(api.decide(shown), 409, "unread_messages")
        assert (outcomes(api.decide(shown, **READ).json()), fates(api, asked)) == (["ok"], ["done"])
    assert api.replay(asked)["ok"]


def test_the_guards_are_asked_again_and_a_cap_asks_staff_again(start):
    api = start(caps={"day": cap(over="staff")})
    first, second = pending(api, 90), pending(api, 80)
    api.decide(first, **READ)
    api.staff(second)
    run = api.decide(second, **READ).json()
    [again] = api.at_rest(second)["approvals"]
    assert (run["approvals"], "cap day" in again["reason"], api.bank.paid) == ([again], True, [90])
    assert outcomes(api.decide({"approvals": [again]}).json()) == ["ok"]
    assert api.read(at(second))["receipts"] == [second["receipts"][0] | {"fate": "done"}]

    third = pending(api, 1, user="bob")
    api.tenant("acme", tools=["look_up"])
    assert (outcomes(api.decide(third, **READ).json()), api.bank.paid) == (["unknown_tool"], [90, 80])


def test_what_runs_is_what_was_shown_whatever_the_conversation_has_learnt_since(serve, model):
    seen = []

    @tool(effect="read")
    def sign_in(ctx: Context, account: str):
        """Use to sign in."""
        seen.append(ctx.context)
        ctx.remember("account", account)
        ctx.remember(account, True)

    shop = Shop(approval="staff")
    api = serve([sign_in, *shop.tools])
    model.will(calls(call("sign_in", {"account": "a"})), refunding())
    asked = api.as_user("alice", context={"verified": True}).ask()
    model.will(calls(call("sign_in", {"account": "b"})))
    api.as_user("alice").say(asked)
    model.will(calls(call("sign_in", {"account": "c"})))
    api.decide(asked, **READ)
    assert shop.contexts[0].context == {"verified": True, "account": "a", "a": True}
    assert seen[-1] == {"account": "b", "a": True, "b": True}


def test_a_deploy_that_changes_the_call_stops_it(serve, model):
    @tool(approval="staff")
    def refund(order_id: str, cents: int = 99999):
        """Its default has changed."""
        raise AssertionError

    model.will(refunding())
    asked = (old := serve(Shop(approval="staff").tools)).ask()
    old.say(asked)
    assert outcomes(serve([refund]).decide(asked, **READ).json()) == ["not_run"]


def test_an_approval_does_not_bring_back_another_write_that_was_stopped(start, model):
    api = start({"approval": lambda amount: "staff" if amount > 50 else None})
    asked, hold = pays(api, 90), Hold()
    model.will(hold)
    api.say(asked, order(payment(5)), headers=ASYNC)
    hold.reached()
    assert api.post(at(asked, "/cancel")).json()["status"] == "cancelled"
    model.will(calls(call(*payment(5))))
    assert (outcomes(api.decide(asked, **READ).json()), api.bank.paid) == (["ok", "not_run"], [90])


@pytest.mark.parametrize("staff_take_over", [False, True])
def test_a_decision_keeps_the_customers_own_question_open_unless_staff_take_over(start, staff_take_over):
    api = start({"approval": lambda amount: "staff" if amount > 50 else "user"})
    alice = api.as_user("alice")
    asked = alice.ask(order(payment(90)))
    consent = alice.say(asked, order(payment(5))).json()
    assert outcomes(api.decide(asked, **READ).json()) == ["ok"]
    if staff_take_over:
        api.staff(asked, "This looks like fraud.")
        problem(alice.decide(consent), 409, "approval_withdrawn")
    else:
        assert outcomes(alice.decide(consent).json()) == ["ok"]
    assert api.bank.paid == ([90] if staff_take_over else [90, 5])
    assert api.replay(asked)["ok"]


def test_a_message_that_was_queued_behind_consent_does_not_wait_for_staff_too(start):
    api = start({"approval": "user"}, caps={"day": cap(over="staff")})
    alice = api.as_user("alice")
    consent = alice.ask(order(payment(500)))
    assert alice.say(consent, "When do you open?", on_busy="queue").status_code == 202
    assert alice.decide(consent).json()["approvals"][0]["approver"] == "staff"
    eventually(lambda: api.spoken(consent)[-1] == "agent: Done.")
    run = api.decide(api.read(at(consent)), **READ).json()
    assert (outcomes(run), api.bank.paid) == (["ok"], [500])


def test_a_refused_message_changes_nothing(api):
    asked = pays(api, 90)
    problem(
        api.say(asked, tool_choice={"type": "function", "function": {"name": "x"}}),
        422,
        "invalid_tool_choice",
    )
    assert api.read(at(asked))["status"] == "awaiting_approval"


def test_the_write_shows_although_the_model_fails_and_a_quota_never_refuses_a_decision(api, model):
    asked = pending(api)
    api.tenant("acme", limits={"tokens_per_day": 1})
    model.otherwise = error(401)
    failed = problem(api.decide(asked, **READ), 502, "provider_auth")
    assert ([each["fate"] for each in failed["receipts"]], api.bank.paid) == (["done"], [90])


def test_it_holds_erasure_and_retention_until_it_is_withdrawn(start, clock, database):
    api = start(settings={"retention_days": 0.001})
    asked, other = pending(api), api.ask()
    clock.advance(7200)
    eventually(lambda: api.get(at(other)).status_code == 404)
    problem(api.delete(at(asked)), 409, "not_erasable")
    api.post(at(asked, "/cancel")).raise_for_status()  # As a Stop that is pressed too late.
    assert listed(api) == [its_id(asked)]
    withdraw(api, asked).raise_for_status()
    assert listed(api) == sql(database, "SELECT * FROM pending_approvals") == []
    assert api.delete(at(asked)).status_code in (204, 404)


def test_a_checkpoint_stays_before_it_and_moves_on_afterwards(start, database, model):
    api = start(agent={"context_tokens": 50})
    api.say(api.ask("Hello", user="alice"))
    [row] = api.read("/conversations")["items"]
    asked = api.say({"conversation_id": row["id"]}, order(payment(90))).json()
    seq = int(its_id(asked).rpartition("-")[2])

    def checkpoint_after_more_turns():
        for number in range(8):
            api.say(asked, f"Question {number} " + "and more " * 40).raise_for_status()
        return sql(database, "SELECT seq FROM checkpoints")[0][0]

    def record():
        return next(each["content"] for each in model.sent if each["role"] == "assistant")

    assert 0 < checkpoint_after_more_turns() < seq
    assert not any(each["role"] == "tool" for each in model.sent)
    assert its_id(asked) in record() and "90" in record()
    assert outcomes(api.decide(asked, **READ).json()) == ["ok"]
    assert its_id(asked) not in record()
    assert checkpoint_after_more_turns() > seq
    assert outcomes(api.say(asked, order(payment(90))).json()) == ["repeated_call"]
    assert api.replay(asked)["ok"] and fates(api, asked)[0] == "done"


def test_a_rerun_asks_only_about_what_a_model_wrote(api):
    asked = pending(api)
    api.decide(asked, **READ)
    for mode in "verify", "rerun":
        assert [each["step"] for each in api.replay(asked, mode=mode)["steps"]] == [1, 2, 4]
    steps = [step for run in api.read(at(asked, "/timeline"))["runs"] for step in run["step_details"]]
    assert [each["resumed"] for each in steps] == [False, False, True, False]


@pytest.mark.parametrize(
    ("text", "while_pending", "once_withdrawn"),
    [
        ("Your refund is waiting for our staff's approval.", True, True),
        ("I have passed your request to our staff.", True, True),
        ("Your refund has been requested.", True, False),
        ("Your refund has been processed.", False, False),
        ("I have withdrawn your request.", False, True),
        ("I've cancelled the refund.", False, True),
        ("Your refund request for A1 has been cancelled.", False, True),
        ("Ihre Anfrage wurde zurückgezogen.", False, True),
        ("Votre demande a été annulée.", False, True),
        ("He retirado su solicitud.", False, True),
        ("It has not been withdrawn. Once it is withdrawn, you can ask again.", True, True),
        ("Shall I withdraw it? Ihre Anfrage kann zurückgezogen werden.", True, True),
        ("I have cancelled your order.", False, False),
    ],
)
def test_the_model_says_only_what_is_true_of_it(serve, model, text, while_pending, once_withdrawn):
    api = serve(Shop(approval="staff").tools)
    model.will(refunding())
    asked = api.ask()
    model.will(says(text))
    assert (api.say(asked).json()["reply"] == text) == while_pending
    model.will(calls(call("withdraw_request", {"id": its_id(asked)})), says(text))
    assert (api.say(asked).json()["reply"] == text) == once_withdrawn


def test_a_copy_of_the_message_that_asked_does_not_set_its_approval_aside(api, monkeypatch):
    first, key, real = api.ask(), {"Idempotency-Key": "k"}, LogWriter._earlier
    asked = api.say(first, order(payment(90)), key).json()

    async def as_before_the_original_was_stored(writer):
        monkeypatch.setattr(LogWriter, "_earlier", real)

    monkeypatch.setattr(LogWriter, "_earlier", as_before_the_original_was_stored)
    assert api.say(first, order(payment(90)), key).json() == asked
    assert api.read(at(first))["status"] == "awaiting_approval"
