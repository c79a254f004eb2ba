"""Whatever the customer, staff and the clock do, and in whatever order, each request ends once."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.bank import order, payment
from tests.support.client import at, eventually

MOVES = ["ask"] * 8 + ["write", "cancel", "expire"] + ["hand off", "staff message", "release"] * 2
MOVES += ["approve", "approve", "refuse", "withdraw", "model withdraws"] * 2
CODES = {"withdrawn": "approval_withdrawn", "expired": "approval_expired"}


class Conversation:
    """It makes each move through the API, and keeps its own account of what must follow."""

    def __init__(self, api, clock, seen):
        self.api, self.alice, self.clock, self.seen = api, api.as_user("alice", ttl=86400), clock, seen
        self.run, self.is_with_staff = self.alice.ask(), False
        self.amounts, self.states = {}, {}  # Both are by the approval's id.

    def make(self, move, dice):
        api, alice, run = self.api, self.alice, self.run
        still_open = [each for each, state in self.states.items() if state == "open"]
        target = dice.choice((dice.random() < 0.8 and still_open) or list(self.states) or [None])
        if move == "ask":
            answer = alice.say(run, order(payment(amount := len(self.states) + 1))).json()
            if not self.is_with_staff:
                self.amounts[answer["approvals"][0]["id"]] = amount
                self.states[answer["approvals"][0]["id"]] = "open"
        elif move == "write" or (move == "release" and not self.is_with_staff):
            assert alice.say(run, "Hello").status_code == (202 if self.is_with_staff else 200)
        elif move in ("hand off", "staff message"):
            (alice.post(at(run, "/handoff")) if move == "hand off" else api.staff(run)).raise_for_status()
            self.is_with_staff = True
        elif move == "release":
            alice.say(run, "Hello")
            api.post(at(run, "/release")).raise_for_status()
            self.is_with_staff = False
        elif move == "cancel":
            waited_for = [each["id"] for each in api.settled(run)["approvals"]]
            api.post(at(run, "/cancel")).raise_for_status()
            self.end(waited_for, "withdrawn")
        elif move == "expire":
            self.clock.advance(600)
            self.end(self.states, "expired")
            eventually(lambda: all(each["fate"] != "waiting" for each in api.read(at(run))["receipts"]))
        elif target:
            self.end_one(move, target)

    def end_one(self, move, target):
        before, path = self.states[target], f"/approvals/{target}"
        self.seen[move, before, self.is_with_staff] += 1
        if move == "model withdraws":
            self.alice.say(self.run, order(("withdraw_request", {"id": target}))).raise_for_status()
            return None if self.is_with_staff else self.end([target], "withdrawn")
        wanted = {"approve": "approved", "refuse": "refused", "withdraw": "withdrawn"}[move]
        if move == "withdraw":
            answer = self.alice.post(f"{path}/withdraw").json()
        else:
            answer = self.api.post(path, json={"approve": move == "approve", "messages_read": True}).json()
        is_taken = before in ("open", wanted) or (before, move) == ("expired", "refuse")
        assert answer.get("code") == (None if is_taken else CODES.get(before, "already_decided"))
        return self.end([target], wanted)

    def end(self, ids, state):
        self.states |= {each: state for each in ids if self.states[each] == "open"}

    def check(self):
        shown, states = self.api.at_rest(self.run), self.states
        assert {each: self.api.read(f"/approvals/{each}")["state"] for each in states} == states
        assert [each["id"] for each in shown["approvals"]] == [
            each for each in states if states[each] == "open"
        ]
        assert sorted(self.api.bank.paid) == [
            self.amounts[each] for each in states if states[each] == "approved"
        ]
        fates = [{"open": "waiting", "approved": "done"}.get(each, "not_run") for each in states.values()]
        assert [each["fate"] for each in shown["receipts"]] == fates
        assert shown["handler"] == ("staff" if self.is_with_staff else "agent")


@pytest.mark.slow
def test_any_moves_one_after_another(start, model, clock):
    api, seen = start(settings={"approval_seconds": 600}), Counter()

    for seed in range(12):
        api.bank.paid.clear()
        conversation, dice = Conversation(api, clock, seen), random.Random(seed)
        for move in ["ask", "ask", *dice.choices(MOVES, k=16)]:
            conversation.make(move, dice)
            conversation.check()
        assert not model.refused and api.replay(conversation.run)["ok"]
        for each in api.read(at(conversation.run))["approvals"]:
            api.post(f"/approvals/{each['id']}/withdraw").raise_for_status()

    ends = {(move, with_staff) for move, before, with_staff in seen if before == "open"}
    assert len(ends) == 8 and len(seen) > 20, "the examples are too tame to show anything"


def test_a_decision_a_withdrawal_and_a_message_at_once_on_two_replicas(start):
    one, two = start(), start()
    alice = two.as_user("alice")
    for amount in range(1, 13):
        asked = alice.ask(order(payment(amount)))
        if amount % 2:
            alice.say(asked)
        moves = [
            lambda: one.decide(asked, messages_read=True),  # noqa: B023
            lambda: two.decide(asked, messages_read=True),  # noqa: B023
            lambda: alice.post(f"/approvals/{asked['approvals'][0]['id']}/withdraw"),  # noqa: B023
            lambda: alice.say(asked, on_busy="queue"),  # noqa: B023
        ]
        with ThreadPoolExecutor(4) as pool:
            *decisions, withdrawal, message = pool.map(lambda move: move(), moves)
        statuses = [each.status_code for each in (*decisions, withdrawal)]
        assert message.is_success and statuses in ([200, 200, 409], [409, 409, 200])
        # A withdrawal during a run reaches the log after that run.
        eventually(lambda: one.at_rest(asked)["receipts"][0]["fate"] != "waiting")  # noqa: B023
        [receipt] = one.at_rest(asked)["receipts"]
        paid = (one.bank.paid + two.bank.paid).count(amount)
        assert (paid, receipt["fate"]) in [(0, "not_run"), *[(1, "done")] * withdrawal.is_error]
        one.goes_on(asked)
