import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from ninefold import tool
from ninefold.agents.caps import read_amount
from ninefold.domain.entries import CallResult
from ninefold.domain.jsontext import load
from tests.support import agui
from tests.support.bank import cap, fate, obeys, order, payment, pays
from tests.support.checkout import ROOT
from tests.support.client import ASYNC, Client, at, eventually, outcomes, problem
from tests.support.crashes import crash, let_leases_expire
from tests.support.databases import every_row, sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, user


@pytest.fixture
def bank(bank):
    """These tests repeat a payment to fill a cap, so it has no repeat window unless they give it one."""
    return lambda options=None, **config: bank({"repeat_window": 0} | (options or {}), **config)


def test_three_conversations_on_three_replicas_ask_the_sample_shop_for_90_at_once(
    spawn, model, database, tmp_path
):
    shutil.copy(ROOT / "app/ninefold/demo/shop.py", tmp_path)
    config = (ROOT / "app/ninefold/demo/ninefold.toml").read_text()
    (tmp_path / "ninefold.toml").write_text(
        config.replace('kind = "mistral"', f'base_url = "{model.url}/v1"')
    )
    replicas = [spawn(NINEFOLD_DATABASE_URL=database, MISTRAL_API_KEY="not-a-real-key") for _ in range(3)]
    key = Client(replicas[0].ready().url).tenant("acme").key
    clients, together = [Client(each.ready().url, key) for each in replicas], threading.Barrier(3, timeout=30)

    def all_at_once(request):
        if request["messages"][-1]["role"] == "user":
            together.wait()
        return obeys(request)

    model.otherwise = all_at_once
    wish = order(("refund_payment", {"transaction_id": "T1003", "amount": 90}))
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda api: api.ask(wish), clients))

    assert sorted(map(fate, runs)) == ["ok", "staff", "staff"]
    shop = f"sqlite:///{tmp_path}/shop.db"
    assert sql(shop, "SELECT refunded FROM payments WHERE id = 'T1003'") == [(9000,)]
    for approval in clients[0].read("/approvals")["items"]:
        assert approval["summary"] == "Refund 90.00 of T1003"
        assert "the cap refunds: 90 of 100 is used, and this adds 90." in approval["reason"]


def test_a_burst_on_two_replicas_fills_two_caps_exactly(bank):
    caps = {"each": cap(max=30), "all": cap(per=[], max=100)}
    replicas = [bank(caps=caps), bank(caps=dict(reversed(caps.items())))]
    with ThreadPoolExecutor(24) as pool:
        runs = list(pool.map(lambda n: pays(replicas[n % 2], 10, user=f"user{n % 5}"), range(60)))
    assert sorted(map(fate, runs)) == ["ok"] * 10 + ["over_cap"] * 50
    payees = [ctx.user for each in replicas for ctx in each.bank.contexts]
    assert (len(payees), max(map(payees.count, payees)) <= 3) == (10, True)


def test_a_cap_may_be_reached_in_exact_decimals_and_not_passed(bank, model):
    api = bank(caps={"refunds": cap(max="0.3")})
    assert [fate(pays(api, amount)) for amount in (0.1, 0.2, "0.000000000000000000000000000001", 0)] == [
        *("ok", "ok", "over_cap", "ok")
    ]
    denied = pays(api, 1)
    assert api.detail(denied)["step_details"][0]["calls"][0]["over_caps"] == ["refunds"]
    assert "0.3" not in model.sent[-1]["content"]
    assert api.metric("agent_cap_hits_total", cap="refunds", action="denied") == 2
    api.goes_on(denied)


@on_one_database
def test_after_a_denial_a_smaller_amount_goes_through_in_the_same_step(bank):
    api = bank({"same_by": ["account"]}, caps={"refunds": cap()})
    assert outcomes(api.ask(order(payment(101), payment(100)))) == ["over_cap", "ok"]


@on_one_database
@pytest.mark.parametrize(
    ("per", "same", "other"),
    [
        (["user"], {"context": {"shop": 2}}, {"user": "bob"}),
        (["context.shop"], {"user": "bob", "context": {"shop": "1"}}, {"context": {"shop": 2}}),
        (["arguments.account"], {"user": "bob"}, {"account": "B"}),
        (["user", "arguments.account"], {"context": {"shop": 2}}, {"account": "B"}),
    ],
)
def test_a_cap_counts_for_each_subject_and_never_spans_tenants(bank, per, same, other):
    api, base = bank(caps={"refunds": cap(per=per)}), {"context": {"shop": 1}}
    assert [fate(pays(api, 60, **base | more)) for more in ({}, same, other)] == ["ok", "over_cap", "ok"]
    assert fate(pays(api.tenant("globex"), 60, **base)) == "ok"


@on_one_database
@pytest.mark.parametrize("user", ["alice", None])
def test_a_cap_per_conversation_gives_each_its_own_room(bank, user):
    api = bank(caps={"refunds": cap(per=["conversation"])})
    first = pays(api, 60, user=user)
    assert fate(api.say(first, order(payment(61))).json()) == "over_cap"
    assert fate(pays(api, 60, user=user)) == fate(pays(api, 60, user=first["conversation_id"])) == "ok"


@on_one_database
def test_what_cannot_be_counted_is_over_the_cap_and_makes_no_room(bank):
    api = bank(caps={"refunds": cap(per=["context.shop", "arguments.account"], over="staff")})
    shop = {"context": {"shop": 1}}
    waiting = [
        pays(api, None, **shop),
        pays(api, -50, **shop),
        pays(api, 1),
        pays(api, 1, account=None, **shop),
    ]
    assert [run["approvals"][0]["reason"].partition(": ")[2] for run in waiting] == [
        *["amount is missing, negative or not a number."] * 2,
        "the call has no context.shop.",
        "the call has no arguments.account.",
    ]
    assert [fate(api.decide(run).json()) for run in waiting] == ["ok"] * 4
    assert [fate(pays(api, amount, **shop)) for amount in (101, 1)] == ["staff", "staff"]
    assert fate(pays(api, 100, account="B", **shop)) == "ok"
    assert fate(pays(bank(caps={"other": cap(was_not=["refunds"])}), None)) == "over_cap"


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -1,
        "-1",
        "",
        " 5",
        "1_0",
        "1,50",
        "\u0665",
        "NaN",
        "Infinity",
        "1e5",
        [5],
        1e300,
        "9" * 99_999 + "x",
    ],
    ids=lambda value: repr(value)[:12],
)
def test_these_are_no_amounts(value):
    assert read_amount(value) is None


def test_an_amount_keeps_every_digit():
    given = [0.1, "49.90", load("99999999999999.99"), str(Decimal("1e2")), 10**30]
    assert list(map(str, map(read_amount, given))) == [
        "0.1",
        "49.90",
        "99999999999999.99",
        "1E+2",
        str(10**30),
    ]


@pytest.mark.parametrize(
    ("note", "outcome", "then"),
    [
        ("refused", "refused", "ok"),
        ("busy", "service_unavailable", "ok"),
        ("doubtful", "receipt_bounced", "over_cap"),
    ],
)
def test_room_comes_back_only_if_the_write_had_no_effect(bank, note, outcome, then):
    api = bank(caps={"refunds": cap()})
    assert [fate(pays(api, 100, note=note)), fate(pays(api, 100))] == [outcome, then]


@pytest.mark.parametrize(("happened", "then"), [(True, "over_cap"), (False, "ok")])
def test_an_unknown_outcome_keeps_its_room_until_it_is_resolved(bank, happened, then):
    api = bank(caps={"refunds": cap(per=[])})
    assert [fate(pays(api, 100, note="cut off")), fate(pays(api, 1, "bob"))] == [
        "outcome_unknown",
        "over_cap",
    ]
    path = f"/effects/{api.read('/effects')['items'][0]['id']}"
    for expected in (then, "over_cap"):  # To resolve it again gives nothing back again.
        api.post(path, json={"happened": happened}).raise_for_status()
        assert fate(pays(api, 100, "bob")) == expected


@on_one_database
def test_a_cancel_between_attempts_gives_the_room_back(bank):
    api, held = bank(caps={"refunds": cap()}), Hold("busy")
    api.bank.during = held
    run = api.start(order(payment(100)), user="alice", headers=ASYNC).json()
    held.reached()
    with ThreadPoolExecutor() as pool:
        cancelling = pool.submit(api.post, at(run, "/cancel"))
        eventually(lambda: api.server.service.live.leased[run["conversation_id"]].reason_to_stop)
        held.release()
    api.bank.during = lambda ctx: None
    assert (outcomes(cancelling.result().json()), fate(pays(api, 100))) == (["cancelled"], "ok")


def test_the_user_is_asked_and_then_staff_and_it_counts_once_approved(bank):
    api = bank({"approval": "user", "summary": "Pay {amount}"}, caps={"refunds": cap(over="staff")})
    alice = api.as_user("alice")
    run = alice.ask(order(payment(150)))
    assert (fate(run), run["approvals"][0]["reason"]) == ("user", "The tool asks for approval.")
    run = alice.decide(run).json()
    [hers], [theirs] = run["approvals"], api.read("/approvals")["items"]
    assert (hers["summary"], hers["arguments"], hers["reason"]) == (
        "Pay 150",
        None,
        "Staff must approve this.",
    )
    assert theirs["reason"] == "It would exceed the cap refunds: 0 of 100 is used, and this adds 150."
    problem(alice.decide(run), 403, "forbidden")
    assert (fate(api.decide(run).json()), api.bank.paid) == ("ok", [150])
    assert fate(alice.decide(alice.ask(order(payment(1)))).json()) == "staff"
    assert api.metric("agent_cap_hits_total", action="asked") == 2


@on_one_database
def test_staff_are_asked_once_with_every_reason_and_cannot_pass_a_cap_that_denies(bank):
    api = bank({"approval": "staff"}, caps={"soft": cap(over="staff"), "hard": cap(max=200)})
    first, second, too_much = (pays(api, amount) for amount in (150, 151, 201))
    assert first["approvals"][0]["reason"].startswith(
        "The tool asks for approval. It would exceed the cap soft"
    )
    assert fate(too_much) == "over_cap"
    assert [fate(api.decide(run).json()) for run in (first, second)] == ["ok", "over_cap"]


def test_a_tenants_own_maximum_holds_from_the_next_write(bank):
    api = bank({"approval": "user"}, caps={"refunds": cap()})
    generous, admin = api.tenant("globex", caps={"refunds": "250.00"}), api.admin
    assert admin.read("/tenants/globex")["caps"] == {"refunds": "250.00"}
    waiting = pays(generous, 250)
    assert (fate(waiting), fate(pays(api, 250))) == ("user", "over_cap")
    api.tenant("globex", caps={"refunds": 249.99})
    assert fate(generous.decide(waiting).json()) == "over_cap"
    for caps in ({"refund": 1}, {"*": 1}, {"refunds": -1}, {"refunds": "1,5"}, {"refund": None}):
        refused = admin.put("/tenants/globex", json={"agents": ["*"], "tools": ["*"], "caps": caps})
        assert "caps" in problem(refused, 422, "invalid_request")["detail"]


def test_erasure_gives_no_room_back_and_leaves_no_text(bank, database):
    api = bank({"repeat_window": 60}, caps={"refunds": cap(per=["user", "arguments.account"])})
    pays(api, 60, "alice-7", account="DE-secret")
    api.delete("/users/alice-7").raise_for_status()
    everything = every_row(database)
    assert ("alice-7" in everything, "DE-secret" in everything) == (False, False)
    assert [each["amounts"] for each in api.read("/writes")["items"]] == [{"refunds": "60"}]
    assert [fate(pays(api, n, "alice-7", account="DE-secret")) for n in (60, 41)] == [
        "repeated_call",
        "over_cap",
    ]


def test_charges_leave_the_window_one_by_one_even_in_great_numbers(bank, database):
    api = bank(caps={"refunds": cap(window=1000, max=1300)})
    assert fate(pays(api, 100)) == "ok"
    [(subject,)] = sql(database, "SELECT subject FROM cap_totals")
    rows = ", ".join(f"('{number}', '{subject}', '1', 1)" for number in range(1200))
    sql(database, f"INSERT INTO cap_charges VALUES {rows}")
    sql(database, "UPDATE cap_totals SET used = '1300'")
    assert [fate(pays(api, amount)) for amount in (1200, 1)] == ["ok", "over_cap"]
    assert sql(database, "SELECT used, (SELECT count(*) FROM cap_charges) FROM cap_totals") == [("1300", 2)]


def test_a_subject_is_forgotten_once_its_window_is_empty(bank, database):
    caps = {"brief": cap(window=0.2), "ever": cap(max=150)}
    pays(bank(caps=caps), 100)
    api = bank(caps=caps, settings={"retention_days": 0.3 / 86400})
    eventually(lambda: sql(database, "SELECT count(*) FROM cap_totals") == [(1,)])
    assert sql(database, "SELECT count(*) FROM cap_charges") == [(1,)]
    assert [fate(pays(api, amount)) for amount in (51, 50)] == ["over_cap", "ok"]


@pytest.mark.parametrize("longer", [{"window": 86400}, {}])
def test_a_deploy_that_lengthens_a_window_keeps_what_is_counted(bank, database, clock, longer):
    pays(bank({"repeat_window": 60}, caps={"refunds": cap(window=60), "gone": cap(window=60)}), 100)
    clock.advance(61)
    api = bank({"repeat_window": 86400}, caps={"refunds": cap(**longer)})
    eventually(lambda: not sql(database, "SELECT 1 FROM cap_totals WHERE name = 'caps.gone'"))
    assert [fate(pays(api, amount)) for amount in (100, 1)] == ["repeated_call", "over_cap"]


@on_one_database
def test_a_field_that_the_model_names_like_the_path_is_not_the_amount(serve, model):
    @tool
    def pay(body: dict[str, object]):
        """Takes any fields."""

    api, model.otherwise = serve([pay], caps={"refunds": cap(amounts={"pay": "body.amount.value"})}), obeys
    bodies = [
        {"amount.value": 1, "amount": {"value": 9000}},
        {"amount.value": 1},
        {"amount": {"value": "1.00"}},
    ]
    assert outcomes(api.ask(order(*(("pay", {"body": each}) for each in bodies)))) == [
        "over_cap",
        "over_cap",
        "ok",
    ]


@pytest.mark.parametrize(("effect", "outcome"), [("write", "outcome_unknown"), ("idempotent", "ok")])
def test_a_write_that_a_crash_cut_off_is_counted_once(bank, around_commits, clock, effect, outcome):
    async def hook(append, side):
        is_first = (append.lease.epoch, append.lease.conversation.user) == (1, "alice")
        if is_first and any(isinstance(entry, CallResult) for entry in append.added):
            crash()

    around_commits(hook)
    api = bank({"effect": effect, "repeat_window": 60}, caps={"refunds": cap(per=[])})
    run = api.start(order(payment(60)), ASYNC, user="alice").json()
    let_leases_expire(api, clock)
    assert fate(api.settled(run)) == outcome
    assert [fate(pays(api, amount, "bob")) for amount in (41, 40)] == ["over_cap", "ok"]
    assert [each["outcome"] for each in api.read("/writes", user="alice")["items"]] == [outcome]


def test_staff_are_asked_again_if_a_cap_has_filled_up_while_they_decided(bank):
    api = bank({"approval": "staff"}, caps={"day": cap(over="staff")})
    first, *others = (pays(api, 90, account=account) for account in "ABCDE")
    assert fate(api.decide(first).json()) == "ok"
    again = [api.decide(run).json() for run in others]
    assert api.bank.paid == [90]
    for run in again:
        assert (
            run["approvals"][0]["reason"]
            == "It would exceed the cap day: 90 of 100 is used, and this adds 90."
        )
    assert fate(api.decide(again[0]).json()) == "ok"


@on_one_database
def test_an_approval_for_one_cap_does_not_cover_another(bank):
    api = bank(caps={"own": cap(over="staff", max=10), "all": cap(over="staff", per=[])})
    waiting = pays(api, 95)
    pays(api, 10, user="bob")
    again = api.decide(waiting).json()
    assert "cap all" in again["approvals"][0]["reason"] and "cap own" not in again["approvals"][0]["reason"]
    assert fate(api.decide(again).json()) == "ok"


@on_one_database
@pytest.mark.parametrize("amount", [None, -5])
def test_an_amount_that_cannot_be_read_uses_up_the_cap(bank, amount):
    api = bank(caps={"day": cap(over="staff")})
    assert fate(api.decide(pays(api, amount)).json()) == "ok"
    assert fate(pays(api, 1)) == "staff"


def thread(api, name, amount, named=None):
    client = api.using(api.key)
    client.headers.update({} if named is None else {"Ninefold-User": named})
    return agui.run(client, user(order(payment(amount))), thread=name)[-1]["result"]


def test_conversations_without_a_user_share_one_room(bank):
    api = bank(caps={"day": cap()})
    assert [fate(thread(api, name, 60)) for name in "abc"] == ["ok", "over_cap", "over_cap"]
    assert fate(pays(api, 60, user=None)) == "over_cap"


@on_one_database
def test_under_a_key_a_thread_has_the_user_of_its_header(bank):
    api = bank(caps={"day": cap()})
    runs = [thread(api, "same", 60, name.encode()) for name in ("alice", "Zoë")]
    assert [(fate(run), api.read(at(run))["user"]) for run in runs] == [("ok", "alice"), ("ok", "Zoë")]
    assert fate(thread(api, "other", 50, "alice")) == "over_cap"
    assert api.read(at(thread(api.as_user("bob"), "same", 5, "alice")))["user"] == "bob"

    chat = {"id": "c", "messages": [{"id": "m", "role": "user", "parts": [{"type": "text", "text": "Hi"}]}]}
    api.post("/agents/support/ai-sdk", json=chat, headers={"Ninefold-User": "alice"})
    messages = "/agents/support/ai-sdk/c/messages"
    assert [
        len(api.get(messages, headers={"Ninefold-User": each}).json()["messages"])
        for each in ("alice", "bob")
    ] == [2, 0]
    problem(api.get(messages, headers={"Ninefold-User": ""}), 422, "invalid_request")


class TestThroughAFaultyNetwork:
    @pytest.fixture
    def database(self, proxy):
        return proxy.url

    @pytest.mark.parametrize("kind", ["lost_ack", "silent"])
    def test_a_start_whose_commit_is_in_doubt_is_counted_once(self, bank, proxy, kind):
        api = bank({"repeat_window": 60}, caps={"refunds": cap()}, settings={"lease_seconds": 4})
        fault = proxy.arm(kind, "call_started")
        run = api.settled(api.start(order(payment(60)), user="alice", headers=ASYNC).json())
        fault.wait()
        assert [fate(run), fate(pays(api, 41)), fate(pays(api, 40))] == ["ok", "over_cap", "ok"]

    def test_a_locked_subject_holds_up_no_other_run(self, bank, proxy):
        api = bank(caps={"refunds": cap()}, settings={"lease_seconds": 20})
        fault = proxy.arm("silent", "call_started")
        first = api.start(order(payment(60)), user="alice", headers=ASYNC).json()
        fault.wait()
        second = api.start(order(payment(60)), user="alice", headers=ASYNC).json()
        assert (fate(pays(api, 5, "bob")), api.bank.paid) == ("ok", [5])
        assert sorted(fate(api.settled(run)) for run in (first, second)) == ["ok", "over_cap"]
