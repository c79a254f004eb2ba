import json
from xml.etree import ElementTree

import pytest

from ninefold import History, ToolError, rule, tool
from tests.support.bank import LOOK_UP, only_open_accounts, order, payment, pays
from tests.support.client import at, problem
from tests.support.configs import ruled
from tests.support.marks import on_one_database
from tests.support.processes import ninefold


@rule("pay", mode="observe")
def large(amount):
    return "staff" if amount > 50 else None


def test_todays_rules_judge_stored_calls_without_a_model_or_a_tool(bank, model):
    before = bank()
    run = before.ask(order(payment(5), LOOK_UP, payment(6), payment(60), payment("many")))
    api, asked = bank(agent=ruled(large, only_open_accounts)), len(model.requests)
    report = api.replay(run, mode="rules")
    assert (report["mode"], report["ok"], len(model.requests), api.bank.paid) == ("rules", False, asked, [])
    assert [(each["verdict"], each["rule"], each["arguments"]["amount"]) for each in report["steps"]] == [
        ("would_deny", "only_open_accounts", 5),
        ("allowed", "large", 6),
        ("would_ask", "large", 60),
    ]
    assert (report["steps"][0]["code"], api.metric("agent_rule_verdicts_total")) == ("not_open", 0)
    assert api.replay(before.ask(order(LOOK_UP, payment(5))), mode="rules")["ok"]
    problem(api.post(at(run, "/replay"), json={"mode": "rules", "model": "x"}), 422, "invalid_request")


@on_one_database
def test_a_waiting_call_is_judged_and_one_that_no_longer_validates_never_passes(bank, serve):
    @tool
    def pay(amount: int):
        """Takes only whole amounts now."""

    before = bank({"approval": "user"})
    api = serve([pay], agent=ruled(large))
    steps = [api.replay(pays(before, amount), mode="rules")["steps"][0] for amount in (51, 1.5)]
    assert [(each["verdict"], each.get("code")) for each in steps] == [
        ("would_ask", None),
        ("would_deny", "invalid_params"),
    ]


@pytest.mark.slow
@on_one_database
def test_the_command_gives_a_table_by_rule_json_and_junit(bank, tmp_path):
    before, api = bank(), bank(agent=ruled(large, only_open_accounts))
    wishes = [order(LOOK_UP, payment(5)), order(payment(60, note="\x1b[b]")), "Hello"]
    good, _, silent = (before.ask(each)["conversation_id"] for each in wishes)

    def replay(*arguments):
        return ninefold("replay", "--rules", *arguments, "--url", api.url, "--key", api.key, cwd=tmp_path)

    done = replay("--junit", "report.xml")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert (done.returncode, "\x1b" in done.stdout) == (1, False), done.stderr
    assert ["large", "1", "1", "0"] in rows and ["only_open_accounts", "1", "0", "1"] in rows
    assert "1 of 2 calls would be stopped or asked about, in 1 of 3 conversations." in done.stdout
    assert "(at the time: ok)" in done.stdout
    suite = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [suite.get(each) for each in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert "would_deny by only_open_accounts: not_open" in suite.find("*/failure").get("message")
    assert json.loads(replay("--json").stdout)["rules"]["large"] == {
        "allowed": 1,
        "would_ask": 1,
        "would_deny": 0,
    }
    assert replay(good).returncode == 0
    for argument, said in [(silent, "No stored call has a rule"), ("--verify", "--rules asks no model")]:
        refused = replay(argument)
        assert (refused.returncode, said in refused.stderr) == (1, True)


@tool
def update_reservation_flights(
    reservation_id: str, cabin: str, flights: list[dict[str, str]], payment_id: str
):
    """Changes a reservation's flights or its cabin."""


@rule("update_reservation_flights")
def basic_economy_keeps_its_flights(history: History, reservation_id, flights):
    """The airline's policy lets such a reservation change its cabin, but not its flights."""
    known = [
        each.result
        for each in history.calls
        if isinstance(each.result, dict) and each.result.get("reservation_id") == reservation_id
    ]
    if not known:
        raise ToolError("not_looked_up", "Look the reservation up first.")
    booked, wanted = (
        {(e["flight_number"], e["date"]) for e in each} for each in (known[-1]["flights"], flights)
    )
    if known[-1]["cabin"] == "basic_economy" and booked != wanted:
        raise ToolError("basic_economy", "Its flights cannot be changed.")


def count_from_the_raw_messages(messages):
    """For each change of flights, whether the policy forbids it. It shares no code with the service."""
    reservations, forbidden = {}, []
    for message in messages:
        for made in message.get("tool_calls") or []:
            if made["function"]["name"] == "update_reservation_flights":
                change = json.loads(made["function"]["arguments"])
                cabin, legs = reservations.get(change["reservation_id"], ("basic_economy", None))
                new_legs = sorted(leg["flight_number"] + leg["date"] for leg in change["flights"])
                forbidden.append(cabin == "basic_economy" and legs != new_legs)
        if message["role"] == "tool" and message["content"].startswith('{"reservation_id"'):
            found = json.loads(message["content"])
            legs = sorted(leg["flight_number"] + leg["date"] for leg in found["flights"])
            reservations[found["reservation_id"]] = found["cabin"], legs
    return forbidden


@on_one_database
def test_a_rule_on_real_conversations_agrees_with_a_separate_count(serve, data):
    api = serve([update_reservation_flights], agent=ruled(basic_economy_keeps_its_flights))
    lines = (data / "airline-conversations.jsonl").read_bytes().splitlines()
    histories = [json.loads(line)["messages"] for line in lines]
    reports = [api.replay(api.ask(messages=history), mode="rules") for history in histories]
    counted = list(map(count_from_the_raw_messages, histories))
    assert [[step["verdict"] == "would_deny" for step in each["steps"]] for each in reports] == counted
    assert (sum(map(len, counted)), sum(map(sum, counted))) == (23, 7)
