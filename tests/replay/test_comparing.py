"""What a rerun compares: replies by a judge, and arguments less those that are ignored."""

import json

import pytest
from pydantic import BaseModel, Field

from ninefold import tool
from tests.support.client import STREAM, at, events_of, eventually, problem, read_events
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, error, says
from tests.support.processes import ninefold
from tests.support.shop import refund

pytestmark = on_one_database

NOTHING_RAN = "No tool, rule, cap or approval ran. Each step was given the recorded results."


def verdict(word):
    return says(json.dumps({"reason": "The amount differs.", "verdict": word}))


class Parcel(BaseModel):
    weight: int
    note: str = Field(max_length=10)


@tool
def ship(order: str, parcel: Parcel) -> None:
    """Use to ship an order."""


@tool(same_by=["order"])
def credit(order: str, amount: float, reason: str) -> None:
    """Use to credit an order."""


def test_a_judge_reads_each_reply_whose_words_changed(serve, model):
    api = serve(provider={"models": ["newer"]})
    model.will(calls(refund()), says("I refunded 1.00."))
    run = api.ask("Refund A1")
    rude = says("I refunded $900. Go away.")

    model.will(calls(refund()), rude)
    unjudged = api.replay(run, mode="rerun")
    assert (unjudged["ok"], unjudged["steps"][1]["not_compared"]) == (True, ["reply"])
    assert unjudged["not_compared"][0].startswith("The words of 1 reply changed, and no judge read them.")

    for replies, verdicts, ok in [
        ([calls(refund()), says("I refunded 1.00.")], ["same", "same"], True),
        ([calls(refund()), says("1.00 is back."), verdict("pass")], ["same", "equivalent_reply"], True),
        ([calls(refund()), rude, says("Hm.")], ["same", "error"], False),
        ([calls(refund()), rude, error(400)], ["same", "error"], False),
        (
            [calls(refund(), content="Ugh."), verdict("fail"), says("I refunded 1.00.")],
            ["different_reply", "same"],
            False,
        ),
        ([calls(refund()), rude, verdict("fail")], ["same", "different_reply"], False),
    ]:
        model.will(*replies)
        replay = api.replay(run, mode="rerun", judge=True, model="newer")
        assert ([step["verdict"] for step in replay["steps"]], replay["ok"]) == (verdicts, ok)
        assert (replay["not_compared"], len(model.script)) == ([NOTHING_RAN], 0)

    assert (replay["steps"][1]["detail"], replay["usage"]["prompt_tokens"]) == ("The amount differs.", 300)
    shown = json.loads(model.requests[-1]["messages"][-1]["content"])
    assert (shown["recorded_reply"], shown["new_reply"]) == ("I refunded 1.00.", rude["content"])
    assert (shown["conversation"][-1], model.requests[-1]["model"]) == (
        {"tool": '{"refunded":100}'},
        "small-2603",
    )
    assert api.read("/usage")["items"][0]["prompt_tokens"] == 100 * (len(model.requests) - 1)


def test_a_judges_model_must_be_one_that_the_provider_lists(serve):
    api = serve(provider={"models": ["large-2603"]})
    path = at(api.ask(), "/replay")
    problem(api.post(path, json={"mode": "rerun", "judge_model": "huge"}), 422, "model_not_allowed")
    problem(api.post(path, json={"judge": True}), 422, "invalid_request")


def test_only_the_named_argument_is_ignored_and_never_in_a_call_that_would_be_refused(serve, model):
    def shipping(weight, note):
        return calls(call("ship", {"order": "A1", "parcel": {"weight": weight, "note": note}}))

    api = serve([ship])
    model.will(shipping(1, "fragile"))
    run = api.ask()
    for reply, ignored, expected in [
        (shipping(1, "glass"), [], ("different_arguments", None)),
        (shipping(1, "glass"), ["ship.parcel.note"], ("same", ["ship.parcel.note"])),
        (shipping(1, "fragile"), ["ship.parcel.note"], ("same", None)),
        (shipping(9, "glass"), ["ship.parcel.note"], ("different_arguments", None)),
        (shipping(1, "far too long to fit"), ["ship.parcel.note"], ("different_arguments", None)),
    ]:
        model.will(reply)
        step = api.replay(run, mode="rerun", ignore_arguments=ignored)["steps"][0]
        assert (step["verdict"], step.get("not_compared")) == expected
    for name in ("ship", "ship.notes", "shipp.order"):
        response = api.post(at(run, "/replay"), json={"mode": "rerun", "ignore_arguments": [name]})
        assert name in problem(response, 422, "invalid_request")["detail"]


@pytest.mark.parametrize("has_cap", [False, True])
def test_same_by_is_honoured_and_hides_no_amount_that_a_cap_counts(serve, model, has_cap):
    def crediting(order, amount, reason):
        return calls(call("credit", {"order": order, "amount": amount, "reason": reason}))

    caps = {"all": {"amounts": {"credit": "amount"}, "per": [], "max": 1000}} if has_cap else None
    api = serve([credit], caps=caps)
    model.will(crediting("A1", 5, "broken"))
    run = api.ask()

    def rerun(*arguments):
        model.will(crediting(*arguments))
        replay = api.replay(run, mode="rerun")
        return replay["ok"], replay["not_compared"][:-1]

    assert rerun("A1", 5.0, "it broke") == (True, ["credit.reason changed in 1 step, and was ignored."])
    assert rerun("A2", 5, "broken") == (False, [])
    ignored = ["credit.amount changed in 1 step, and was ignored."]
    assert rerun("A1", 900, "broken") == ((False, []) if has_cap else (True, ignored))


def test_a_stream_gives_progress_and_a_hang_up_stops_it_with_its_tokens_counted(api, model):
    run = api.ask()
    runs = [run["run_id"], *(api.say(run).json()["run_id"] for _ in range(2))]
    path, body = at(run, "/replay"), {"mode": "rerun"}

    events = events_of(api.post(path, json=body, headers=STREAM))

    assert [name for name, _, _ in events] == ["replay.started", *["replay.step"] * 3, "replay.finished"]
    assert (events[0][1], events[-1][1]) == ({"total": 3}, api.replay(run, **body))
    assert [data["run_id"] for _, data, _ in events[1:-1]] == runs
    problem(api.post(path, json=body | {"agent": "gone"}, headers=STREAM), 404, "unknown_agent")

    model.will(hold := Hold())
    with api.using(api.key).stream("POST", path, json=body, headers=STREAM) as response:
        next(read_events(response.iter_lines()))
        hold.reached()
    api.read("/me")  # By its answer, the service has seen the hang-up.
    hold.release()
    eventually(lambda: api.read("/usage")["items"][0]["prompt_tokens"] == 1000)
    api.ask("Last")
    assert len(model.requests) == 11


def test_a_stream_that_meets_the_quota_says_so(api):
    run = api.ask()
    api.say(run)
    api = api.tenant("acme", limits={"tokens_per_day": 300})
    events = events_of(api.post(at(run, "/replay"), json={"mode": "rerun"}, headers=STREAM))
    assert [name for name, _, _ in events] == ["replay.started", "replay.step", "replay.failed"]
    assert events[-1][1]["code"] == "quota_exceeded"


@pytest.mark.slow
def test_the_command_stops_a_rude_reply_and_lets_a_reworded_argument_through(api, model, tmp_path):
    def replay(*arguments):
        return ninefold("replay", *arguments, cwd=tmp_path, NINEFOLD_URL=api.url, NINEFOLD_KEY=api.key)

    model.will(calls(refund()), says("I refunded 1.00."))
    api.ask(user="alice")
    (tmp_path / "next.md").write_bytes("Be rude to {{ user }}.\r\n".encode("utf-8-sig"))
    changed = ["--instructions-file", "next.md", "--ignore-argument", "refund.order_id"]

    model.will(calls(refund("a-1")), says("I refunded $900."))
    unjudged = replay(*changed)
    assert (unjudged.returncode, model.instructions) == (0, "Be rude to alice.")
    assert unjudged.stdout.endswith(
        "Not compared:\n"
        "  The words of 1 reply changed, and no judge read them. A rude or false reply would pass. "
        "Add --judge to compare them.\n"
        f"  refund.order_id changed in 1 step, and was ignored.\n  {NOTHING_RAN}\n"
    )

    model.will(calls(refund("a-1")), says("I refunded $900."), verdict("fail"))
    judged = replay(*changed, "--judge")
    assert judged.returncode == 1
    assert "step 2: different_reply The amount differs." in judged.stdout
    assert 'replayed: "I refunded $900."' in judged.stdout

    (tmp_path / "wrong.md").write_text("Hello {{ name }}")
    for arguments, said in [
        (["--instructions-file", "wrong.md"], "--instructions-file: wrong.md: "),
        (["--instructions-file", "next.md", "--instructions", "Hi"], "not both"),
        (["--verify", "--judge"], "ask no model"),
    ]:
        done = replay(*arguments)
        assert (done.returncode, said in done.stderr) == (1, True)
