"""A turn loads a checkpoint and the log's tail, and behaves as if it had loaded the whole log."""

import json
import random
from typing import Annotated

import pytest
from pydantic import AfterValidator

from ninefold import History, ToolError, rule, tool
from ninefold.domain import codec
from ninefold.store.conversations.recent import Recent
from tests.summaries.conftest import FILLER, LIMIT, chat, checkpoint_seq
from tests.support.bank import LOOK_UP, fate, order, payment, pays
from tests.support.client import ASYNC, Follower, at, events_of, eventually, outcomes, problem
from tests.support.configs import as_module
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, says, user
from tests.support.outcomes import until_read


@pytest.fixture
def loaded(monkeypatch):
    """The seq of each entry that a replica in this process reads."""
    seqs, decode = [], codec.decode
    monkeypatch.setattr(codec, "decode", lambda rows: seqs.extend(row[0] for row in rows) or decode(rows))
    return seqs


def tries(api, run, *wanted):
    return outcomes(api.say(run, order(*wanted)).raise_for_status().json())


def test_a_turn_with_a_new_write_reads_only_the_tail(start, database, loaded, monkeypatch):
    monkeypatch.setattr(Recent, "keep", lambda *_: None)  # A replica that remembers it reads even less.
    api = start()
    chat(api, run := pays(api, 5))
    for amount in range(6, 16):  # Some of these turns summarise, and move the checkpoint.
        first = checkpoint_seq(database)
        until_read(database), loaded.clear()
        assert tries(api, run, LOOK_UP, payment(amount)) == ["ok", "ok"]
        assert min(loaded) == first > 0
    assert checkpoint_seq(database) > 60
    api.goes_on(run)


@pytest.mark.parametrize("again", [payment(5), payment("5.00"), payment(5, account="A")])
def test_a_write_from_before_the_checkpoint_is_not_repeated(start, again):
    api = start()
    chat(api, run := pays(api, 5))
    assert (tries(api, run, again), api.bank.paid) == (["repeated_call"], [5])
    assert '"paid' in api.results(run)[-1]["message"]
    api.goes_on(run)


@on_one_database
def test_a_deploy_that_adds_same_by_sees_the_calls_before_the_checkpoint(start, loaded):
    old, new = start(), start({"same_by": ["account"]})
    chat(old, run := pays(old, 5))  # The old replica makes the checkpoint after the new one has started.
    assert tries(new, run, payment(6)) == ["repeated_call"]
    loaded.clear()
    assert tries(new, run, payment(6, account="B")) == ["ok"] and min(loaded) > 0
    assert tries(new, run, payment(7)) == ["repeated_call"]


@on_one_database
def test_a_deploy_that_only_changes_a_validator_sees_them_too(serve, model, summariser):
    def replica(normal):
        @tool
        def pay(account: Annotated[str, AfterValidator(normal)]) -> str:
            """Use to pay."""
            return "paid"

        return serve([pay], agent=LIMIT)

    model.otherwise = summariser.answer
    old = replica(lambda text: text)
    run = old.ask(order(("pay", {"account": "ab"})))
    new = replica(lambda text: text.upper())
    chat(replica(lambda text: text), run)  # The deploy is being rolled back.
    assert tries(new, run, ("pay", {"account": "Ab"})) == ["repeated_call"]


@on_one_database
def test_a_renamed_tool_is_known_by_its_calls_before_the_checkpoint(start, serve):
    old = start()
    chat(old, run := pays(old, 5))
    renamed = {"python": as_module(old.bank.tools), "tools": {"pay": {"name": "pay_out", "was": ["pay"]}}}
    new = serve([], toolsets={"bank": renamed}, agent=LIMIT)
    assert tries(new, run, ("pay_out", {"amount": 5})) == ["repeated_call"]


@on_one_database
def test_a_rule_is_given_the_calls_before_the_checkpoint(start):
    @rule("pay")
    def looked_up_first(history: History):
        if not any(each.tool == "look_up" and each.result["open"] for each in history.calls):
            raise ToolError("not_looked_up", "Look the account up first.")

    api = start(agent={"rules": as_module([looked_up_first])})
    for first, outcome in [(order(LOOK_UP), "ok"), ("Hello", "not_looked_up")]:
        chat(api, run := api.ask(first))
        assert tries(api, run, payment(5)) == [outcome]


@on_one_database
def test_what_a_tool_remembered_outlives_its_turn(start):
    api = start()
    api.bank.during = lambda ctx: ctx.remember("customer", "C7")
    chat(api, run := pays(api, 5))
    tries(api, run, payment(6))
    assert api.bank.contexts[-1].context == {"customer": "C7"}


@on_one_database
def test_old_approvals_and_events_are_still_found(start):
    api = start({"approval": "staff"})
    asked = pays(api, 5)
    api.decide(asked).raise_for_status()
    chat(api, asked)

    assert api.decide(asked).json()["run_id"] == asked["run_id"]
    problem(api.decide(asked, approve=False), 409, "already_decided")
    assert api.read(f"/approvals/{asked['approvals'][0]['id']}")["state"] == "approved"
    everything = events_of(api.get(at(asked, "/events"), headers={"Last-Event-ID": "0"}))
    assert [name for name, _, _ in everything].count("run.finished") == 7
    assert fate(waiting := api.say(asked, order(payment(6))).json()) == "staff"
    assert outcomes(api.decide(waiting).json()) == ["ok"]


def test_followers_and_queued_messages_go_on_across_checkpoints(start, model, summariser):
    api, other = start(agent={"on_busy": "queue"}), start(agent={"on_busy": "queue"})
    run = pays(api, 5)
    followers = [Follower(each, run) for each in (api, other)]
    chat(api, run)
    model.will(hold := Hold(summariser.answer))
    api.say(run, "Wait", headers=ASYNC)
    hold.reached()
    assert other.say(run, order(payment(5))).json()["status"] == "queued"
    hold.release()

    eventually(lambda: all(each.logged.count("run.finished") == 9 for each in followers))
    assert followers[0].logged == followers[1].logged
    assert outcomes(api.at_rest(run)["runs"][-1]) == ["repeated_call"] and api.replay(run)["ok"]


@on_one_database
def test_a_client_that_posts_its_whole_history_is_given_all_of_it(start, summariser):
    api = start()
    for number in range(8):
        message = {"id": str(number), **user(f"Turn {number} {FILLER}")}
        answer = api.post(
            "/agents/support/ag-ui", json={"threadId": "t", "runId": "r", "messages": [message]}
        )
    [snapshot] = [data for _, data, _ in events_of(answer) if data["type"] == "MESSAGES_SNAPSHOT"]
    assert len(summariser.asked) > 1 and len(snapshot["messages"]) == 15


@on_one_database
def test_the_limit_on_size_counts_the_whole_conversation(start):
    api = start(settings={"max_conversation_bytes": 20_000})
    run = api.ask()
    statuses = [api.say(run, FILLER).status_code for _ in range(25)]
    assert statuses[:10] == [200] * 10 and statuses[-1] == 413


@on_one_database
def test_verify_finds_a_changed_checkpoint_whose_row_may_be_deleted(start, database):
    api = start()
    chat(api, run := pays(api, 5))
    sql(database, "UPDATE checkpoints SET state = json_set(state, '$.calls', json('[]'))")
    report = api.replay(run)
    assert (report["ok"], report["summaries"][-1]["code"]) == (False, "checkpoint")
    sql(database, "DELETE FROM checkpoints")
    assert tries(api, run, payment(5)) == ["repeated_call"]
    api.goes_on(run)


@on_one_database
def test_a_checkpoint_that_cannot_be_stored_fails_no_turn(start, database):
    api = start()
    sql(database, "CREATE TRIGGER refuse BEFORE INSERT ON checkpoints BEGIN SELECT RAISE(ABORT, 'no'); END")
    chat(api, pays(api, 5))
    assert api.server.logs("checkpoint_failed")


@on_one_database
@pytest.mark.parametrize("wanted", [LOOK_UP, payment(5, note="x" * 5000)])
def test_a_call_of_which_the_checkpoint_keeps_only_the_name_is_not_repeated(start, serve, wanted):
    tools = {"python": as_module(start().bank.tools), "tools": {"look_up": {"repeat": "never"}}}
    api = serve([], toolsets={"bank": tools}, agent=LIMIT)
    chat(api, run := api.ask(order(wanted)))
    assert tries(api, run, wanted) == ["repeated_call"]


def test_a_checkpoint_is_exported_and_erased_with_its_user(start, database):
    api = start()
    chat(api, pays(api, 5))
    [exported] = api.read("/users/alice/export")["conversations"]
    assert "pay" in exported["checkpoints"][0]["state"]["writes"]
    assert "Summary 1." in json.dumps(exported["entries"])
    api.delete("/users/alice").raise_for_status()
    assert not sql(database, "SELECT * FROM checkpoints")


@on_one_database
@pytest.mark.parametrize("seed", range(3))
def test_any_calls_have_the_outcomes_that_they_have_without_summaries(start, database, seed):
    dice = random.Random(seed)
    options = dice.choice([{}, {"same_by": ["amount"]}])
    apis = [start(options, agent={"context_tokens": limit}) for limit in (None, 200)]
    runs = [api.ask() for api in apis]
    for _ in range(30):
        more = dice.choice([{}, {}, {"account": None}, {"note": "refused"}, {"note": "doubtful"}])
        wanted = payment(dice.choice([1, 1.0, "1.00", 2, 3, 4, 5, "bad"]), **more)
        whole, summarised = (tries(api, run, wanted) for api, run in zip(apis, runs, strict=True))
        assert whole == summarised
    assert checkpoint_seq(database) > 100 and apis[1].replay(runs[1])["ok"]


def saying(model, *texts):
    """Scripts the agent's next answers, and leaves the summaries as they are."""
    left, otherwise = list(texts), model.otherwise
    model.otherwise = lambda request: says(left.pop(0)) if left and "tools" in request else otherwise(request)


@on_one_database
def test_the_checks_know_the_turns_before_the_checkpoint_but_take_no_summary_for_evidence(
    start, model, summariser, database
):
    api, summariser.reply = start(), says("The customer was promised the voucher GOLD-50.")
    chat(api, run := pays(api, 5, account="AC-7731"))
    assert checkpoint_seq(database) > 5
    saying(
        model, "I have paid 5.00 to AC-7731.", "Your code is GOLD-50.", "Fine.", summariser.reply["content"]
    )
    fired = [[each["check"] for each in api.say(run).json()["checks"]] for _ in range(3)]
    assert fired == [[], ["unknown_id"], ["leaked_internals", "unknown_id"]]
    api.goes_on(run)


@on_one_database
def test_an_unknown_outcome_from_before_the_checkpoint_cannot_be_denied_until_it_is_settled(start, model):
    api, denial = start(), "The payment has not been made."
    chat(api, run := pays(api, 5, note="cut off"))
    saying(model, denial, "Staff are checking.", denial)
    assert api.say(run).json()["reply"] == "Staff are checking."
    api.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": False})
    assert api.say(run).json()["reply"] == denial
    assert api.read(at(run))["receipts"][0]["fate"] == "no_effect"
    api.goes_on(run)
