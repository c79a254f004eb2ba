"""Reports and lists equal a count made from the logs, whatever has happened to the tables behind them."""

import asyncio
import itertools
import random
from collections import Counter
from decimal import Decimal

import pytest

from ninefold.store.db.outages import Unavailable
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import on_connection
from ninefold.store.reports.reader import ReportTable, empty_tables
from ninefold.store.reports.totals import OUTCOMES as OUTCOME_TOTALS
from ninefold.store.reports.totals import TALLIES
from tests.support.client import at
from tests.support.databases import sql
from tests.support.model import calls, error, says
from tests.support.outcomes import OUTCOMES, PRICED, counts, found, rate, until_read
from tests.support.shop import read, refunding

CONFIG = {
    "provider": PRICED,
    "agent": {"max_steps": 3, "canary": {"agent": "next", "share": 0.4}},
    "agents": {"next": {"max_steps": 3}, "sales": {"max_steps": 3}},
    "settings": {"lease_seconds": 10**8},  # The clock jumps.
}


def script(chance, number):
    return chance.choice(
        [
            [says("Done.")],
            [calls(read(f"A{number}"), read("missing")), says("Done.")],
            [refunding(f"A{number}"), says("Done.")],
            [calls(read(f"{each}{number}")) for each in "ABC"],
            [calls(read(f"A{number}")) for _ in range(3)],
            [says(f"See https://nowhere.example/{number}"), says("Done.")],
            [error(401)],
        ]
    )


class Traffic:
    def __init__(self, api, model, clock, seed):
        self.api, self.model, self.clock, self.chance = api, model, clock, random.Random(seed)
        self.runs, self.numbers = [], itertools.count()

    def go_on(self, moves):
        chance, api = self.chance, self.api
        for number in itertools.islice(self.numbers, moves):
            self.clock.advance(chance.choice([0, 0, 100, 2000, 9000, 50_000, 50_000, 900_000]))
            self.model.script.clear(), self.model.will(*script(chance, number))
            move = chance.choice(["start"] * 5 + ["say"] * 4 + ["rate", "rate", "staff", "close", "erase"])
            word = chance.choice(["kettle", "kettle", "toaster"])
            if move == "start" or not self.runs:
                name = f"user{number}"
                started = api.start(word, user=name, agent=chance.choice(["support", "support", "sales"]))
                self.runs.append(started.json() | {"user": name})
                continue
            run = chance.choice(self.runs)
            if move == "say":
                api.say(run, word)
            elif move == "rate":
                rate(api.as_user(run["user"]), run, chance.random() < 0.6)
            elif move == "staff":
                api.staff(run).raise_for_status()
            elif move == "close":
                api.post(
                    at(run, "/close"), json={"topic": chance.choice(["a", "b", None])}
                ).raise_for_status()
            else:
                api.delete(at(run)).raise_for_status(), self.runs.remove(run)
                continue
            api.at_rest(run)


def events(timeline):
    """Each ending and each result, as its time, variant, tool, code and steps."""
    for run in timeline["runs"]:
        yield run["ended_at"], run["variant"], None, run["code"], run["steps"]
        for step in run["step_details"]:
            for call in step["calls"]:  # No run is under way at any of the moments that are asked for.
                yield run["ended_at"], run["variant"], call["name"], call["outcome"], None


def assert_stats(api, logs, since):
    expected, got = Counter(), Counter()
    for log in logs:
        for moment, variant, tool, code, steps in events(log):
            names = [(tool, "calls"), (tool, code)] if tool else [("steps", str(steps)), ("failures", code)]
            if moment >= since:
                expected.update(
                    (log["agent"], variant, *each) for each in names if each[1] not in (None, "ok")
                )
    for agent in api.read("/stats", since=since)["agents"]:
        for side in agent["variants"] or [agent | {"variant": agent["agent"]}]:
            parts = {name: side[name] for name in ("steps", "failures")}
            parts |= {each["tool"]: each["errors"] | {"calls": each["calls"]} for each in side["tools"]}
            for name, numbers in parts.items():
                got.update({(agent["agent"], side["variant"], name, key): n for key, n in numbers.items()})
    assert got == expected


def assert_lists(api, logs, since):
    def has(log, test):
        return any(test(*each) for each in events(log))

    for filters, test in [
        ({"agent": "sales"}, lambda log: log["agent"] == "sales"),
        ({"variant": "next"}, lambda log: any(run["variant"] == "next" for run in log["runs"])),
        ({"status": "failed"}, lambda log: log["status"] == "failed"),
        ({"any_failed": True}, lambda log: any(run["code"] for run in log["runs"])),
        ({"tool": "refund"}, lambda log: has(log, lambda *each: each[2] == "refund")),
        ({"feedback": "bad"}, lambda log: any(not each["good"] for each in log["feedback"])),
        ({"check": "unknown_link"}, lambda log: any(run["checks"] for run in log["runs"])),
        ({"since": since}, lambda log: log["updated_at"] >= since),
        (
            {"tool": "read_order", "tool_code": "order_not_found"},
            lambda log: has(log, lambda *each: each[3] == "order_not_found"),
        ),
        (
            {"code": "step_limit", "ended_since": since},
            lambda log: any(run["code"] == "step_limit" and run["ended_at"] >= since for run in log["runs"]),
        ),
        (
            {"tool_code": "repeated_call", "ended_since": since},
            lambda log: has(log, lambda *each: each[3] == "repeated_call" and each[0] >= since),
        ),
    ]:
        # A list catches up first, unless the reader keeps failing. Either way it must be whole.
        assert found(api, **filters) == [log["id"] for log in logs if test(log)], filters


def assert_outcomes(api, logs, since):
    logs = [log for log in logs if log["created_at"] >= since]
    keys = {
        "day": lambda log: log["created_at"][:10],
        "topic": lambda log: log["topic"],
        "variant": lambda log: log["runs"][-1]["variant"],
    }
    for by, key_of in keys.items():
        items = api.read("/outcomes", by=by, since=since, limit=1000)["items"]
        assert {each[by] for each in items} == set(map(key_of, logs))
        for item in items:
            its = [log for log in logs if key_of(log) == item[by]]
            assert counts(item) == Counter(log["outcome"] for log in its)
            assert Decimal(item["cost"]) == sum(Decimal(log["cost"] or 0) for log in its)
            assert item["stopped_reply"] == sum(any(run["checks"] for run in log["runs"]) for log in its)
    for name in OUTCOMES:
        assert found(api, outcome=name, started_since=since) == [
            log["id"] for log in logs if log["outcome"] == name
        ]
    said = [log["id"] for log in logs if "toaster" in api.get(f"/conversations/{log['id']}").text]
    assert found(api, q="toaster", started_since=since) == said


def check(traffic, *asserts):
    api = traffic.api
    logs = sorted(
        (api.read(at(run, "/timeline")) for run in traffic.runs), key=lambda log: log["created_at"]
    )[::-1]
    for since in ("2020-01-01T00:00:00.000000Z", traffic.chance.choice(logs[:10])["created_at"]):
        for each in asserts:
            each(api, logs, since)


def stored(database):
    return [
        sorted(sql(database, f"SELECT * FROM {table}"))
        for table in (*TALLIES.tables, OUTCOME_TOTALS.tables[1])
    ]


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_after_crashes_erasure_and_a_rebuild(serve, model, clock, database, seed):
    api = serve(**CONFIG)
    traffic, everything, faults = (
        Traffic(api, model, clock, seed),
        (assert_stats, assert_lists, assert_outcomes),
        [],
    )
    api.tenant("globex").ask("toaster", agent="support")
    traffic.go_on(40)
    check(traffic, *everything)

    async def crash(*_):
        """It comes last, when the other tables have stored their part of the batch."""
        faults.append(True)
        raise Unavailable("timeout")

    tables = api.server.service.resources.reports.tables
    tables.append(ReportTable(crash))
    traffic.go_on(30)
    check(traffic, assert_stats, assert_lists)
    assert faults and sql(database, "SELECT 1 FROM reported_logs WHERE conversation IS NULL")

    traffic.api = serve(**CONFIG)
    tables.pop()
    traffic.go_on(15)
    check(traffic, *everything)

    until_read(database)
    api.tenant("globex").read("/outcomes")
    before = stored(database)
    sql(database, "UPDATE tally_totals SET amount = amount + 1")
    asyncio.run(on_connection(parse_url(database), empty_tables))
    check(traffic, *everything)
    until_read(database)
    assert stored(database) == before

    for run in traffic.runs:
        api.delete(at(run)).raise_for_status()
    until_read(database)
    for table in ("labels", "reported_logs", *TALLIES.tables, *OUTCOME_TOTALS.tables):
        assert sql(database, f"SELECT DISTINCT tenant FROM {table}") == [("globex",)]
