from decimal import Decimal

import pytest

from ninefold import Context, lifespan
from tests.support.bank import Bank, cap, fate, obeys, order, payment, pays
from tests.support.client import eventually, problem
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold


def resolved(api, clock, state):
    clock.advance(1)  # A replica looks for due work once in a second.
    return eventually(lambda: api.read("/effects", state=state)["items"])[0]


@pytest.mark.parametrize(
    ("happened", "state", "then"), [(True, "happened", "repeated_call"), (False, "not_happened", "ok")]
)
def test_an_unknown_outcome_settles_itself(serve, model, clock, happened, state, then):
    asked = []

    def check(ctx: Context, amount):
        asked.append((ctx, amount))
        return happened

    @lifespan
    def open_bank():
        yield "the pool"

    made, model.otherwise = Bank(reconcile=check, reconcile_after=0, same_by=["account"]), obeys
    api = serve([*made.tools, open_bank], caps={"refunds": cap()})
    run = pays(api, "99.90", context={"shop": 1}, note="cut off")
    assert resolved(api, clock, state)["resolved_by"] == "reconcile"
    assert (asked, asked[0][0].deps) == ([(made.contexts[0], Decimal("99.90"))], "the pool")
    assert api.read("/writes")["items"][0]["state"] == state
    assert fate(api.say(run, order(payment(100))).json()) == then
    assert eventually(lambda: api.metric("agent_reconcile_tries_total", verdict=state)) == 1
    assert api.metric("agent_unsettled_writes_total") == 0


@on_one_database
def test_whatever_is_not_true_or_false_settles_nothing_and_staff_are_called(bank, database, clock):
    answers = [None, KeyError("the backend's secret"), [], Hold(), True]

    def check():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer() and False if isinstance(answer, Hold) else answer

    def seconds_until_due():
        return (sql(database, "SELECT due_at FROM effects")[0][0] or 0) - clock.now()

    api = bank({"reconcile": check, "reconcile_after": 500, "timeout": 0.5})
    pays(api, 5, note="cut off")
    clock.advance(500)
    for tries, wait in enumerate([500, 1000, 2000, 3600], 1):
        eventually(lambda wait=wait: seconds_until_due() > wait - 20)
        [effect] = api.read("/effects")["items"]
        assert (effect["reconcile_tries"], api.metric("agent_unsettled_writes_total")) == (
            tries,
            max(tries - 2, 0),
        )
        clock.advance(seconds_until_due())
    assert api.metric("agent_reconcile_tries_total", verdict="failed") == 3
    assert resolved(api, clock, "happened")["reconcile_tries"] == 5


def test_it_waits_for_the_tools_timeout_and_stops_after_a_day(bank, clock):
    asked = []
    api = bank({"reconcile": lambda ctx: asked.append(ctx.user) or True, "timeout": 600})
    for user, seconds in [("old", 86401), ("due", 101), ("young", 500)]:
        pays(api, 5, user, note="cut off")
        clock.advance(seconds)
    assert (resolved(api, clock, "happened")["user"], asked) == ("due", ["due"])


def test_a_decision_of_staff_is_never_overwritten(bank, clock):
    held = Hold()
    options = {"reconcile": lambda: bool(held()) and False, "reconcile_after": 0}
    api = bank(options, caps={"refunds": cap()})
    pays(api, 100, note="cut off")
    clock.advance(1)
    held.reached()
    path = f"/effects/{api.read('/effects')['items'][0]['id']}"
    api.post(path, json={"happened": True, "by": "the desk"}).raise_for_status()
    held.release()
    eventually(lambda: api.metric("agent_reconcile_tries_total", verdict="disagreed"))
    assert (resolved(api, clock, "happened")["resolved_by"], fate(pays(api, 1))) == ("the desk", "over_cap")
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
        bank({"reconcile": check, "reconcile_after": 0})
    eventually(lambda: len(before.read("/effects")["items"]) == 1)
    held.release()
    eventually(lambda: not before.read("/effects")["items"])
    assert sorted(asked) == list(range(12))
