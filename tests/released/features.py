"""Stores what came with storage format 2, through the API of the release that is being frozen."""

import threading

from tests.support.client import ASYNC, at, eventually, outcomes
from tests.support.files import document, image, text
from tests.support.model import USAGE, call, calls, finishing, says

PROVIDER_KEY = "the-own-provider-key-of-initech"
INSTRUCTIONS = ["Returns are free.", "Returns cost 5.00."]
FILES = [text("It broke."), image(), document()]


def pay(order_id, amount, currency="USD", reason="Broken"):
    return calls(
        call("pay", {"order_id": order_id, "amount": amount, "currency": currency, "reason": reason})
    )


def voucher(order_id, amount):
    return calls(call("voucher", {"order_id": order_id, "amount": amount, "reason": "Late"}))


def _long_answer():
    """It reports more tokens than the agent's `context_tokens`, so the next turn begins with a summary."""
    answer = finishing(says("Noted."), "stop")
    answer.body["usage"] = USAGE | {"prompt_tokens": 3000}
    return answer


def _set_up_tenant(client):
    api = client.tenant("initech", caps={"by_user": "80"}, context={"region": "north"})
    api.admin.put("/tenants/initech/providers/mistral", json={"api_key": PROVIDER_KEY}).raise_for_status()
    keys = {
        "owner": api,
        "staff": api.with_new_key("initech", role="staff", name="Night shift", expires_at="2200-01-01"),
        "viewer": api.with_new_key("initech", role="viewer"),
    }
    return api, keys


def use_features(client, model):
    """Leaves one conversation for each feature in the tenant initech, and gives what the tests need."""
    api, keys = _set_up_tenant(client)
    runs = {}

    def start(name, *replies, text="Hello"):
        model.will(*replies)
        runs[name] = api.ask(text, agent="desk", user=name)
        assert not model.script, name
        return runs[name]

    for each in INSTRUCTIONS:
        api.put("/agents/desk/instructions", json={"text": each}).raise_for_status()
        start(f"instructed_{len(runs)}")

    # The order's id reads as a number and the currency has capitals, so each could be stored in two ways.
    assert outcomes(start("capped", pay("1001", "60.00"))) == ["ok"]
    assert outcomes(start("euros", pay("1002.10", 70, "EUR"))) == ["ok"]
    assert outcomes(start("more_euros", pay("A3", 70, "EUR"))) == ["ok"]
    assert outcomes(start("windowed", voucher("V1", 15))) == ["ok"]
    assert start("over_cap", voucher("V2", 25))["approvals"]

    start("queued", calls(call("close_account", {"account": "C1"})))
    assert api.say(runs["queued"], [text("Wait!"), image(seed=1)]).json()["status"] == "queued"

    start("handed_off", calls(call("transfer_to_staff", {"reason": "They asked for a person."})))
    keys["staff"].staff(runs["handed_off"], "How can I help?").raise_for_status()
    assert api.say(runs["handed_off"], "My kettle leaks.").json()["status"] == "with_staff"

    api.post(at(start("attached", text=FILES), "/feedback"), json={"good": True}).raise_for_status()

    start("summarised", pay("S1", 5))
    model.will(_long_answer(), says("They told a long story."))
    api.say(runs["summarised"], "A long story. " * 200)
    assert api.detail(api.say(runs["summarised"]).json())["summary"]["text"]

    paths = ["/desk", "/approvals", "/writes", "/usage?by=model", "/agents/desk/instructions"]
    paths += [at(run, rest) for run in runs.values() for rest in ("", "/transcript")]
    return {
        "keys": {role: each.key for role, each in keys.items()},
        "conversations": {name: run["conversation_id"] for name, run in runs.items()},
        "events": {each["id"]: each["type"] for each in api.admin.read("/deliveries")["items"]},
        "answers": {path: api.get(path).raise_for_status().json() for path in paths},
    }


def leave_in_flight(api, model, ledger):
    """Two runs that never end: one has a user's message in its queue, and the other a staff member's."""
    is_asked = threading.Event()
    model.will(lambda request: is_asked.set() or threading.Event().wait())
    thinking = api.start(headers=ASYNC, agent="desk").json()
    assert is_asked.wait(20)
    assert api.say(thinking, "Are you there?").json()["status"] == "queued"

    model.will(pay("endless", 5))
    paying = api.start(headers=ASYNC, agent="desk").json()
    eventually(lambda: "endless" in ledger.read_text())
    api.staff(paying, "I will check that.").raise_for_status()
    return {"thinking": thinking["conversation_id"], "paying": paying["conversation_id"]}
