import pytest

from tests.support.client import at, problem
from tests.support.databases import sql
from tests.support.model import call, calls, error, finishing, says, user
from tests.support.shop import read, refund


def verdicts(replay):
    return [step["verdict"] for step in replay["steps"]]


def test_verify_uses_the_agent_of_that_day_and_no_provider(serve, model, shop):
    model.will(calls(read(), refund()))
    run = serve().ask()
    changed = serve(shop.tools[:1], agent={"instructions": "Be rude.", "model": "other-2610"})
    changed.say(run)
    asked = len(model.requests)

    replay = changed.post(at(run, "/replay")).json()

    assert (replay["mode"], replay["ok"], verdicts(replay)) == ("verify", True, ["same"] * 3)
    assert (len(model.requests), len(shop.ran)) == (asked, 2)


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        ("UPDATE entries SET body = replace(body, 'paid', 'owed')", ["same", "mismatch"]),
        ("UPDATE snapshots SET body = replace(body, 'brief', 'rude')", ["mismatch", "mismatch"]),
        ("DELETE FROM snapshots", ["mismatch", "mismatch"]),
    ],
)
def test_verify_finds_a_changed_store(api, model, database, damage, expected):
    model.will(calls(read()))
    run = api.ask()
    sql(database, damage)
    replay = api.replay(run)
    assert (replay["ok"], verdicts(replay)) == (False, expected)


def test_rerun_gives_each_verdict_runs_no_tool_and_changes_nothing(api, model, shop):
    model.will(calls(read(), refund()), says("Refunded."))
    run = api.ask()
    stored, original = api.read(at(run)), model.requests[:]
    spelt_out = call("refund", {"cents": 100, "order_id": "A1"})

    for replies, expected, ok in [
        ([calls(spelt_out, read()), says("Refunded.")], ["same", "same"], True),
        ([calls(read(), refund()), says("It is back.")], ["same", "both_answered"], True),
        ([calls(read(), refund("A2")), calls(read())], ["different_arguments", "called_instead"], False),
        ([calls(read()), error(400)], ["different_tool", "error"], False),
        ([says("No."), finishing(says("Refun"), "length")], ["answered_instead", "error"], False),
    ]:
        model.will(*replies)
        replay = api.replay(run, mode="rerun")
        assert (verdicts(replay), replay["ok"]) == (expected, ok)
        assert model.requests[-2:] == original

    assert replay["steps"][0]["recorded"]["calls"][1]["arguments"] == {"order_id": "A1"}
    assert replay["steps"][0]["replayed"] == {"text": "No.", "calls": []}
    assert (len(shop.ran), api.read(at(run))) == (2, stored)


def test_rerun_with_another_model_instructions_or_agent(serve, model):
    api = serve(provider={"models": ["made-up-model"]}, agents={"sales": {"instructions": "Sell."}})
    run = api.ask(agent="support")
    replay = api.replay(run, mode="rerun", model="made-up-model", instructions="Rhyme.")
    assert (model.requests[-1]["model"], model.requests[-1]["messages"][0]["content"]) == (
        "made-up-model",
        "Rhyme.",
    )
    assert replay["usage"]["prompt_tokens"] == 100
    assert "made-up-model" not in api.get("/metrics").text
    api.replay(run, mode="rerun", agent="sales")
    assert model.requests[-1]["messages"][0]["content"] == "Sell."
    problem(api.post(at(run, "/replay"), json={"model": "other"}), 422, "invalid_request")


def test_a_rerun_that_had_no_step_to_replay_is_not_ok(api, model):
    for messages in ([user("Hi")], [says("Welcome!"), user("Hi")]):
        model.will(error(400))
        replay = api.replay(api.start(messages=messages).json(), mode="rerun")
        assert (replay["ok"], replay["steps"]) == (False, [])
