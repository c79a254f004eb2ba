"""What a release stored opens with today's code, and what it offered to programs is still there."""

import json
import time
from importlib import import_module

import pytest

from tests.released.stores import HERE, kind_of, restore, write_agents
from tests.released.surface import surface
from tests.support.client import Client, at, outcomes, problem
from tests.support.databases import sql
from tests.support.model import call, calls, says

RELEASES = sorted(each.parent.name for each in HERE.glob("*/surface.txt"))


def as_far_as(today, released):
    """Today's answer without the fields that have been added since."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {name: as_far_as(today[name], each) for name, each in released.items() if name in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(as_far_as, today, released))
    return today


@pytest.fixture(params=RELEASES)
def opened(request, database, spawn, model, tmp_path):
    """A client of today's server on a frozen store, and what was kept beside that store."""
    path = HERE / request.param / kind_of(database)
    restore(database, path.with_suffix(".sql").read_text())
    sql(database, f"UPDATE receipts SET created_at = {time.time()}")  # Or they would have expired.
    write_agents(tmp_path, model.url)
    server = spawn(NINEFOLD_DATABASE_URL=database, LEDGER=tmp_path / "ledger").ready()
    kept = json.loads(path.with_suffix(".json").read_text())
    api, globex = Client(server.url, kept["key"]), Client(server.url).tenant("globex")
    kept["recovered"] = globex.settled({"conversation_id": kept["cut_off"]})
    yield api, kept
    assert '"internal_error"' not in server.output


def test_a_frozen_store_gives_the_same_answers_verifies_and_goes_on(opened, model, database, tmp_path):
    api, kept = opened
    runs = {name: {"conversation_id": each} for name, each in kept["conversations"].items()}
    for path in (name for name in kept if name.startswith("/")):
        today = api.get(path).json()
        assert as_far_as(today, kept[path]) == kept[path], path
        if path.endswith("/transcript"):
            assert json.dumps(today) == json.dumps(kept[path])  # in the same order too

    assert api.read("/me")["role"] == "owner"
    assert {day["cost"] for day in api.read("/usage")["items"]} == {None}

    verdicts = [step["verdict"] for run in runs.values() for step in api.replay(run)["steps"]]
    hashes = sql(database, "SELECT count(*) FROM entries WHERE facts LIKE '%\"hash\":%'")[0][0]
    assert sorted(verdicts) == ["not_recorded", *["same"] * (hashes - kept["recovered"]["steps"])]

    writes = {each["arguments"]["order_id"]: each for each in api.read("/writes")["items"]}
    assert (writes["done"]["outcome"], writes["done"]["arguments"]["amount"]) == ("ok", "10.5")

    assert outcomes(kept["recovered"]) == ["outcome_unknown"]
    api.tenant("globex").goes_on(kept["recovered"])
    for name in ("waits_for_user", "waits_for_staff"):
        waiting = api.read(at(runs[name]))["runs"][-1]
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


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_route_flag_setting_metric_and_python_name_is_still_there(release, api, model):
    model.will(calls(call("read_order", {"order_id": "A1"})), says("Paid."))
    api.ask()  # some series appear only once they are used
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


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_module_can_still_be_imported(release):
    for name in (HERE / release / "modules.txt").read_text().split():
        assert import_module(name)


def test_an_old_path_gives_the_very_thing_that_has_moved():
    assert import_module("ninefold.runs.feed") is import_module("ninefold.engine.feed")
    assert import_module("ninefold.runs.replica").Replica is import_module("ninefold.engine.worker").Worker
    with pytest.raises(ModuleNotFoundError):
        import_module("ninefold.runs.nothing")


def test_a_released_idempotency_key_still_knows_its_request(opened):
    api, kept = opened
    run = {"conversation_id": kept["conversations"]["done"]}
    stored = api.read(at(run))
    again = api.start(
        "Hello", {"Idempotency-Key": "done"}, agent="support", user="done", context={"rate": 0.25}
    )
    assert again.json()["run_id"] == stored["runs"][0]["run_id"]
