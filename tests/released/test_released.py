"""What a release stored opens with today's code, and what it offered to programs is still there."""

from collections import Counter

import pytest

from tests.released.stores import HERE, assert_same_answers
from tests.released.surface import surface
from tests.support.client import at, eventually, outcomes, problem
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says
from tests.support.outcomes import counts, found, until_read

RELEASES = sorted(each.parent.name for each in HERE.glob("*/surface.txt"))


@pytest.fixture(params=RELEASES)
def opened(request, open_release):
    return open_release(request.param)


def test_a_frozen_store_gives_the_same_answers_verifies_and_goes_on(opened, model, database, tmp_path):
    api, kept = opened
    runs = {name: {"conversation_id": each} for name, each in kept["conversations"].items()}
    assert_same_answers(api, {path: answer for path, answer in kept.items() if path.startswith("/")})

    assert {api.read(at(run))["disclosure"] for run in runs.values()} == {
        "You are talking to an AI assistant."
    }
    assert api.read("/me")["role"] == "owner"
    assert {day["cost"] for day in api.read("/usage")["items"]} == {None}

    verdicts = [step["verdict"] for run in runs.values() for step in api.replay(run)["steps"]]
    of_acme = "entries JOIN conversations ON number = conversation WHERE tenant = 'acme'"
    [(hashes,)] = sql(database, f"SELECT count(*) FROM {of_acme} AND facts LIKE '%\"hash\":%'")
    assert sorted(verdicts) == ["not_recorded", *["same"] * hashes]

    writes = {each["arguments"]["order_id"]: each for each in api.read("/writes")["items"]}
    assert (writes["done"]["outcome"], writes["done"]["arguments"]["amount"]) == ("ok", "10.5")

    assert outcomes(kept["recovered"]) == ["outcome_unknown"]
    api.tenant("globex").goes_on(kept["recovered"])
    for name in ("waits_for_user", "waits_for_staff"):
        waiting = api.read(at(runs[name]))["runs"][-1]
        [found] = api.read("/approvals", approver=name.removeprefix("waits_for_"))["items"]
        assert [found] == waiting["approvals"]
        if name == "waits_for_user":
            problem(api.say(waiting), 409, "conversation_busy")
        assert outcomes(api.decide(waiting).json()) == ["ok", "ok"]
    [effect] = api.read("/effects")["items"]
    api.post(f"/effects/{effect['id']}", json={"happened": True}).raise_for_status()

    refunded = {
        name: (name, 10.5) for name in ("done", "ceiling", "repaired", "imported", "trimmed", "routed")
    }
    refunded |= {"approved": ("approved", 200), "unknown": ("lost", 10.5)}
    for name, (order_id, amount) in refunded.items():
        model.will(calls(call("refund", {"order_id": order_id, "amount": amount})))
        assert outcomes(api.say(runs[name]).json()) == ["repeated_call"], name
    for run in runs.values():
        api.goes_on(run)
    assert (tmp_path / "ledger").read_text().split() == ["waits_for_user", "waits_for_staff"]


@on_one_database
@pytest.mark.parametrize("release", RELEASES)
def test_every_released_route_flag_setting_metric_and_python_name_is_still_there(
    release, open_release, model
):
    api, _ = open_release(release)
    model.will(calls(call("read_order", {"order_id": "A1"})), says("Paid."))
    api.ask(agent="support")  # some series appear only once they are used
    released = (HERE / release / "surface.txt").read_text().splitlines()
    assert {line.split()[0] for line in released} == {
        "route",
        "command",
        "setting",
        "config",
        "metric",
        "python",
    }
    assert sorted(set(released) - set(surface(api.url))) == []


def test_its_conversations_get_outcomes_and_can_be_found_by_their_words(opened, database):
    api, kept = opened
    until_read(database)
    stored, report = found(api), api.read("/outcomes")
    assert (sum(counts(report["total"]).values()), report["uncounted"]) == (len(stored), 0)
    assert Counter(api.read(f"/conversations/{each}")["outcome"] for each in stored) == counts(
        report["total"]
    )
    done = kept["conversations"]["done"]
    assert done in found(api, q=api.transcript({"conversation_id": done})[0]["content"])
    assert found(api, q="zebra") == []


def test_an_outcome_that_a_release_resolved_changes_its_receipt_and_nothing_else(opened, database):
    api, kept = opened
    run = {"conversation_id": kept["conversations"]["unknown"]}
    before = api.read(at(run))
    assert [each["fate"] for each in before["receipts"]] == ["may_have_run"]
    sql(database, "UPDATE effects SET state = 'not_happened', resolved_at = 1")  # It set no other column.
    after = eventually(lambda: (found := api.read(at(run))) != before and found)
    assert [each["fate"] for each in after["receipts"]] == ["no_effect"]
    assert (after["updated_at"], after["messages"]) == (before["updated_at"], before["messages"])
    assert api.read("/effects", follow_up=True)["items"] == []
    api.goes_on(run)


def test_a_released_idempotency_key_still_knows_its_request(opened):
    api, kept = opened
    run = {"conversation_id": kept["conversations"]["done"]}
    stored = api.read(at(run))
    again = api.start(
        "Hello", {"Idempotency-Key": "done"}, agent="support", user="done", context={"rate": 0.25}
    )
    assert again.json()["run_id"] == stored["runs"][0]["run_id"]
