import time
from decimal import Decimal

import pytest

from ninefold import Context, lifespan
from tests.support.bank import Bank, cap, fate, obeys, order, payment, pays
from tests.support.client import eventually, problem
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold

BRISK = {"lease_seconds": 0.8}  # A replica looks for due work four times in a lease.


def resolved(api, state):
    return eventually(lambda: api.read("/effects", state=state)["items"])[0]


@pytest.mark.parametrize(
    ("happened", "state", "then"), [(True, "happened", "repeated_call"), (False, "not_happened", "ok")]
)
def test_an_unknown_outcome_settles_itself(serve, model, happened, state, then):
    asked = []

    def check(ctx: Context, amount):
        asked.append((ctx, amount))
        return happened

    @lifespan
    def open_bank():
        yield "the pool"

    made, model.otherwise = Bank(reconcile=check, reconcile_after=0, same_by=["account"]), obeys
    api = serve([*made.tools, open_bank], caps={"refunds": cap()}, settings=BRISK)
    run = pays(api, "99.90", context={"shop": 1}, note="cut off")
    assert resolved(api, state)["resolved_by"] == "reconcile"
    assert (asked, asked[0][0].deps) == ([(made.contexts[0], Decimal("99.90"))], "the pool")
    assert api.read("/writes")["items"][0]["state"] == state
    assert fate(api.say(run, order(payment(100))).json()) == then
    assert eventually(lambda: api.metric("agent_reconcile_tries_total", verdict=state)) == 1
    assert api.metric("agent_unsettled_writes_total") == 0


@on_one_database
def test_whatever_is_not_true_or_false_settles_nothing_and_staff_are_called(bank, database):
    answers = [None, KeyError("the backend's secret"), [], "slow", True]

    def check():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return time.sleep(1) or False if answer == "slow" else answer

    api = bank({"reconcile": check, "reconcile_after": 500, "timeout": 0.5}, settings=BRISK)
    pays(api, 5, note="cut off")
    for tries, wait in enumerate([500, 1000, 2000, 3600], 1):
        sql(database, "UPDATE effects SET due_at = 0")
        eventually(
            lambda wait=wait: sql(database, "SELECT due_at FROM effects")[0][0] > time.time() + wait - 20
        )
        [effect] = api.read("/effects")["items"]
        assert (effect["reconcile_tries"], api.metric("agent_unsettled_writes_total")) == (
            tries,
            max(tries - 2, 0),
        )
    assert api.metric("agent_reconcile_tries_total", verdict="failed") == 3
    sql(database, "UPDATE effects SET due_at = 0")
    assert resolved(api, "happened")["reconcile_tries"] == 5


def test_it_waits_for_the_tools_timeout_and_stops_after_a_day(bank, database):
    asked = []
    api = bank({"reconcile": lambda ctx: asked.append(ctx.user) or True, "timeout": 600}, settings=BRISK)
    for user, age in [("young", 500), ("old", 86401), ("due", 601)]:
        pays(api, 5, user, note="cut off")
        sql(database, f"UPDATE effects SET created_at = created_at - {age} WHERE user_id = '{user}'")
    assert (resolved(api, "happened")["user"], asked) == ("due", ["due"])


def test_a_decision_of_staff_is_never_overwritten(bank):
    held = Hold()
    options = {"reconcile": lambda: bool(held()) and False, "reconcile_after": 0}
    api = bank(options, caps={"refunds": cap()}, settings=BRISK)
    pays(api, 100, note="cut off")
    held.reached()
    path = f"/effects/{api.read('/effects')['items'][0]['id']}"
    api.post(path, json={"happened": True, "by": "the desk"}).raise_for_status()
    held.release()
    eventually(lambda: api.metric("agent_reconcile_tries_total", verdict="disagreed"))
    assert (resolved(api, "happened")["resolved_by"], fate(pays(api, 1))) == ("the desk", "over_cap")
    problem(api.post(path, json={"happened": False}), 409, "already_resolved")


def test_replicas_share_the_work_and_take_up_what_was_unknown_before_they_could(bank):
    before, asked, held = bank(), [], Hold()
    for number in range(12):
        pays(before, number, f"user{number}", note="cut off")
    assert before.metric("agent_unsettled_writes_total") == 12

    def check(amount):
        asked.append(amount)
        return amount > 0 or bool(held())  # One that hangs holds up no other.

    for _ in range(2):
        bank({"reconcile": check, "reconcile_after": 0}, settings=BRISK)
    eventually(lambda: len(before.read("/effects")["items"]) == 1)
    held.release()
    eventually(lambda: not before.read("/effects")["items"])
    assert sorted(asked) == list(range(12))
