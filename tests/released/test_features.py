"""What came with storage format 2 opens whole with today's code, and goes on from where it stood."""

import base64
import json

import pytest

from tests.released.features import FILES, INSTRUCTIONS, PROVIDER_KEY, pay, voucher
from tests.released.stores import assert_same_answers
from tests.support.client import at, eventually, outcomes, problem
from tests.support.databases import sql
from tests.support.files import PDF, photo


class Frozen:
    def __init__(self, client, features, model, ledger):
        self.features, self.model, self._ledger = features, model, ledger
        self.keys = {role: client.using(key) for role, key in features["keys"].items()}
        self.api = self.keys["owner"]
        named = features["conversations"] | features["in_flight"]
        self.runs = {name: {"conversation_id": each} for name, each in named.items()}

    @property
    def written(self):
        """By today's code."""
        return self._ledger.read_text().split() if self._ledger.exists() else []

    def tries(self, user, reply):
        """The run of a new conversation, in which the model makes that call."""
        self.model.will(reply)
        return self.api.ask(agent="desk", user=user)

    def last_run(self, name):
        return self.api.read(at(self.runs[name]))["runs"][-1]


@pytest.fixture
def frozen(open_release, model, tmp_path):
    client, kept = open_release("v2")
    return Frozen(client, kept["features"], model, tmp_path / "ledger")


def test_it_gives_the_same_answers_verifies_and_delivers_its_events(frozen, receiver):
    assert_same_answers(frozen.api, frozen.features["answers"])
    for name in frozen.features["conversations"]:
        report = frozen.api.replay(frozen.runs[name])
        assert report["ok"] and {each["verdict"] for each in report["steps"]} == {"same"}, name

    events = frozen.features["events"]
    assert sorted(events.values()) == ["approval.requested", "approval.requested", "handoff.started"]
    eventually(lambda: len(receiver.taken) >= len(events))
    assert {name: each["type"] for name, each in receiver.taken.items()} == events


def test_repeat_windows_and_the_room_in_caps_still_hold(frozen):
    tried = [
        ("capped", pay("1001", 60, reason="It broke"), "repeated_call"),
        ("more_euros", pay("A3", "70.00", "EUR", reason="It broke"), "repeated_call"),
        # That release hashed this id as the number 1002.1.
        ("euros", pay("1002.10", "70.00", "EUR", reason="It broke"), "repeated_call"),
        ("windowed", voucher("V1", 15), "repeated_call"),
        ("capped", pay("B1", "20.01"), "over_cap"),  # This is the tenant's own maximum of 80.
        ("capped", pay("B2", 20), "ok"),
        ("newcomer", pay("B3", "10.01", "EUR"), "over_cap"),
        ("newcomer", pay("B4", 10, "EUR"), "ok"),
        ("newcomer", voucher("V1", 15), "ok"),
    ]
    for user, reply, outcome in tried:
        assert outcomes(frozen.tries(user, reply)) == [outcome], (user, reply)
    assert frozen.tries("windowed", voucher("V3", 6))["approvals"][0]["approver"] == "staff"
    assert frozen.written == ["B2", "B4", "V1"]


def test_an_open_staff_approval_can_be_left_pending_and_then_paid(frozen):
    api, asked = frozen.api, frozen.last_run("over_cap")
    wanted = [each["id"] for each in api.read("/approvals")["items"] if each["approver"] == "staff"]
    assert [each["id"] for each in api.read("/approvals", approver="staff")["items"]] == wanted
    assert api.say(asked).json()["status"] == "completed"
    assert outcomes(frozen.keys["staff"].decide(asked, messages_read=True).json()) == ["ok"]
    assert frozen.written == ["V2"]
    api.goes_on(asked)


def test_staff_go_on_with_the_approvals_the_queues_and_the_handoff(frozen, model):
    api, staff, runs = frozen.api, frozen.keys["staff"], frozen.runs
    assert {role: key.read("/me")["role"] for role, key in frozen.keys.items()} == {r: r for r in frozen.keys}
    assert frozen.keys["viewer"].decide(frozen.last_run("over_cap")).status_code == 403
    assert outcomes(staff.decide(frozen.last_run("over_cap")).json()) == ["ok"]

    assert outcomes(staff.decide(frozen.last_run("queued"), approve=False).json()) == ["denied"]
    eventually(lambda: api.spoken(runs["queued"])[-2:] == ["user: Wait!", "agent: Done."])
    assert [part["type"] for part in model.sent[-1]["content"]] == ["text", "image_url"]

    problem(api.post(at(runs["handed_off"], "/resume")), 409, "with_staff")
    staff.post(at(runs["handed_off"], "/release")).raise_for_status()
    eventually(lambda: api.spoken(runs["handed_off"])[-2:] == ["user: My kettle leaks.", "agent: Done."])
    assert "How can I help?" in json.dumps(model.sent)

    globex = api.tenant("globex")
    assert globex.spoken(runs["thinking"])[-2:] == ["user: Are you there?", "agent: Done."]
    paying = globex.read(at(runs["paying"]))
    assert (paying["handler"], outcomes(paying["runs"][0])) == ("staff", ["outcome_unknown"])
    assert globex.spoken(runs["paying"])[-1] == "staff: I will check that."
    globex.post(at(runs["paying"], "/release")).raise_for_status()

    for name in ("over_cap", "queued", "handed_off"):
        api.goes_on(runs[name])
    for name in ("thinking", "paying"):
        globex.goes_on(runs[name])
    assert frozen.written == ["V2"]


def test_a_turn_has_the_files_the_instructions_the_provider_key_and_the_checkpoint(frozen, model, database):
    api, attached, summarised = frozen.api, frozen.runs["attached"], frozen.runs["summarised"]
    files = api.read(at(attached))["messages"][0]["attachments"]
    assert [api.get(at(attached, f"/attachments/{each['id']}")).content for each in files] == [photo(), PDF]
    api.goes_on(attached)
    assert [part["type"] for part in model.sent[0]["content"]] == [part["type"] for part in FILES]
    assert base64.b64encode(PDF).decode() in model.texts[-1]
    assert INSTRUCTIONS[-1] in model.instructions
    assert model.headers[-1]["authorization"] == f"Bearer {PROVIDER_KEY}"
    assert api.put("/agents/desk/instructions", json={"text": "No returns."}).json()["version"] == 3

    assert [each["verdict"] for each in api.replay(summarised)["summaries"]] == ["same"]
    [(number,)] = sql(database, "SELECT conversation FROM checkpoints")
    first_entry = f"WHERE conversation = {number} AND seq = 0"
    # With its first entry unreadable, only a turn that starts from the checkpoint can succeed.
    sql(database, f"UPDATE entries SET facts = '?' || facts {first_entry}")
    assert api.say(summarised).json()["status"] == "completed"
    assert "They told a long story." in model.texts[-1] and "A long story." not in model.texts[-1]
    sql(database, f"UPDATE entries SET facts = substr(facts, 2) {first_entry}")

    model.will(pay("S1", 5))
    assert outcomes(api.say(summarised).json()) == ["repeated_call"]
    api.goes_on(summarised)
    assert frozen.written == []
