"""Two replicas take random moves, and a few lines of arithmetic say what each must come to."""

import queue
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import permutations

import pytest

from tests.support.bank import cap, fate, order, payment
from tests.support.client import ASYNC, at, eventually
from tests.support.databases import sql

pytestmark = pytest.mark.slow

USER_MAX, TENANT_MAX, WINDOW = 100, 320, 1000
CAPS = {
    "user": cap(max=USER_MAX, window=WINDOW, over="staff"),
    "tenant": cap(per=[], max=TENANT_MAX, window=2 * WINDOW),
}


@dataclass(eq=False)
class Write:
    user: str
    amount: Decimal
    run: dict = field(default_factory=dict)
    state: str = "new"
    approved: bool = False
    at: int = 0


class Storm:
    def __init__(self, replicas, database, seed):
        self.replicas, self.database, self.dice = replicas, database, random.Random(seed)
        self.writes, self.clock, self.seen = [], 0, Counter()
        self.inside, self.endings = set(), defaultdict(queue.Queue)
        for each in replicas:
            each.bank.during = self._wait_in_the_tool

    def _wait_in_the_tool(self, ctx):
        self.inside.add(ctx.conversation_id)
        return self.endings[ctx.conversation_id].get(timeout=100)

    @property
    def api(self):
        return self.dice.choice(self.replicas)

    def expected(self, write, counted):
        """The model. `counted` are the writes that hold room."""
        if any(each.user == write.user and each.state == "unknown" for each in self.writes):
            return "outcome_unknown"
        recent = [each for each in counted if each.at > self.clock - 2 * WINDOW]
        own = [each for each in recent if each.user == write.user and each.at > self.clock - WINDOW]
        if sum(each.amount for each in [*recent, write]) > TENANT_MAX:
            return "over_cap"
        return (
            "under way"
            if write.approved or sum(each.amount for each in [*own, write]) <= USER_MAX
            else "staff"
        )

    def _observed(self, write):
        def look():
            if write.run["conversation_id"] in self.inside:
                return "under way"
            write.run = self.replicas[0].read(at(write.run))["runs"][-1]
            return write.run["status"] != "running" and fate(write.run)

        return eventually(look)

    def _is_explained(self, sequence, observed):
        counted = self._in("under way", "kept", "unknown")
        for write in sequence:
            if self.expected(write, counted) != observed[write]:
                return False
            counted += [write] * (observed[write] == "under way")
        return True

    def _in(self, *states):
        return [each for each in self.writes if each.state in states]

    def ask_and_approve(self):
        """They are sent together, so some order of them must explain what happens."""
        waiting = self._in("staff")
        approved = self.dice.sample(waiting, min(len(waiting), self.dice.randrange(3)))
        new = [
            Write(self.dice.choice("abcd"), Decimal(self.dice.choice(["0.1", "25", "49.9", "50", "100"])))
            for _ in range(self.dice.randint(1, 3))
        ]
        for write in approved:
            write.approved = True
            self.api.decide(write.run, headers=ASYNC).raise_for_status()
        for write in new:
            write.run = self.api.start(order(payment(str(write.amount))), ASYNC, user=write.user).json()
        for write in approved + new:
            write.at = self.clock
        observed = {write: self._observed(write) for write in approved + new}
        assert any(self._is_explained(each, observed) for each in permutations(observed)), (
            observed,
            self.writes,
        )
        self.writes += new
        for write, state in observed.items():
            write.state = state
            self.seen[state] += 1

    def finish(self):
        for write in self._some("under way"):
            ending, write.state = self.dice.choice(
                [("fine", "kept"), ("doubtful", "kept"), ("refused", "freed"), ("cut off", "unknown")]
            )
            self.endings[write.run["conversation_id"]].put(ending)
            self.replicas[0].settled(write.run)
            self.seen[ending] += 1

    def refuse(self):
        for write in self._some("staff")[:1]:
            write.state = fate(self.api.decide(write.run, False).json())
            assert write.state == "denied"

    def resolve(self):
        keys = {each["conversation_id"]: each["id"] for each in self.api.read("/effects")["items"]}
        for write in self._some("unknown"):
            write.state = self.dice.choice(["kept", "freed"])
            body = {"happened": write.state == "kept"}
            self.api.post(f"/effects/{keys[write.run['conversation_id']]}", json=body).raise_for_status()
            self.seen[f"resolved as {write.state}"] += 1

    def erase(self):
        for write in self._some("kept"):
            assert self.api.delete(at(write.run)).status_code in (204, 404)

    def pass_time(self):
        self.clock += 700
        sql(self.database, "UPDATE cap_charges SET at = at - 700 WHERE at > 0")

    def _some(self, state):
        return [each for each in self._in(state) if self.dice.random() < 0.7]


@pytest.mark.parametrize("seed", [1, 2])
def test_caps_agree_with_a_simple_model(bank, database, seed):
    storm = Storm([bank({"timeout": 120, "repeat_window": 0}, caps=CAPS) for _ in range(2)], database, seed)
    moves = [*[storm.ask_and_approve] * 4, *[storm.finish] * 2, storm.resolve, storm.resolve]
    moves += [storm.refuse, storm.erase, storm.pass_time]
    try:
        for _ in range(130):
            storm.dice.choice(moves)()
    finally:
        for conversation_id in storm.inside:
            storm.endings[conversation_id].put("fine")
    assert {"under way", "staff", "over_cap", "refused", "resolved as freed"} <= storm.seen.keys(), storm.seen
