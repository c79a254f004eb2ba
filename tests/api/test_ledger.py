"""What the ledger holds of each write, what erasure leaves of it, and what a page of it costs."""

from uuid import UUID

import pytest
from pydantic import BaseModel
from sqlalchemy import text

from ninefold import tool
from ninefold.store.conversations.retention import delete_expired
from ninefold.store.db.outages import Unavailable
from ninefold.store.paging import Paging
from ninefold.store.runs.journal import Journal
from ninefold.store.runs.ledger import Ledger
from tests.support.bank import cap, obeys, order, payment, pays
from tests.support.client import ASYNC, at, eventually
from tests.support.databases import every_row, on_database, sql
from tests.support.marks import on_one_database
from tests.support.model import Hold

ERASED = {"conversation_id": None, "user": None, "arguments": None, "summary": None}


def writes(api, **filters):
    return api.read("/writes", **filters)["items"]


def test_an_item_has_its_key_its_approver_and_its_amounts_also_once_the_window_has_passed(bank, clock):
    caps = {"day": cap(over="staff", window=60), "count": cap(amounts={"pay": 1}, window=60)}
    api = bank(caps=caps)
    pays(api, "49.90")
    api.decide(pays(api, "1234567890123456789.01"), by="Mia")
    api.with_new_key(role="staff", name="Night shift").decide(pays(api, "-0.50"))
    api.decide(pays(api, None), by="Mia")
    clock.advance(120)
    pays(api, "1e1")
    items = writes(api)[::-1]
    assert [(each["approved_by"], each["amounts"]) for each in items] == [
        (None, {"day": "49.90", "count": "1"}),
        ("Mia", {"day": "1234567890123456789.01", "count": "1"}),
        ("Night shift", {"day": "-0.50", "count": "1"}),
        ("Mia", {"count": "1"}),
        (None, {"day": "10", "count": "1"}),
    ]
    sent = [each.idempotency_key for each in api.bank.contexts]
    assert [each["idempotency_key"] for each in items] == [each["id"] for each in items] == sent


@on_one_database
def test_the_key_is_spelled_as_the_backend_got_it(serve, model):
    sent, model.otherwise = [], obeys

    @tool
    def refund(order_id: str, idempotency_key: UUID) -> None:
        """Use to refund."""
        sent.append(str(idempotency_key))

    api = serve([refund])
    api.ask(order(("refund", {"order_id": "A1"})))
    [item] = writes(api)
    assert ([item["idempotency_key"]], item["id"]) == (sent, sent[0].replace("-", ""))


@on_one_database
def test_a_batch_shows_the_key_of_each_of_its_items(serve, model):
    sent, model.otherwise = [], obeys

    class Line(BaseModel):
        order_id: str
        idempotency_key: str

    @tool
    def refund_all(lines: list[Line]) -> None:
        """Use to refund several orders."""
        sent.extend(each.idempotency_key for each in lines)

    api = serve([refund_all])
    api.ask(order(("refund_all", {"lines": [{"order_id": "A1"}, {"order_id": "A2"}]})))
    assert (writes(api)[0]["idempotency_key"].split(), len(set(sent))) == (sent, 2)


def test_until_leaves_out_what_since_takes_in(bank):
    api = bank()
    for amount in range(8):
        pays(api, amount)
    items = writes(api)
    for index, each in enumerate(items):
        assert writes(api, until=each["created_at"]) == items[index + 1 :]
    assert writes(api, since=items[5]["created_at"], until=items[2]["created_at"]) == items[3:6]


@pytest.mark.parametrize("how", ["user", "conversation", "retention"])
def test_an_erased_write_keeps_its_row_and_its_fate_and_nothing_of_its_customer(bank, database, how):
    api = bank({"approval": "user", "summary": "Pay {account}"}, caps={"day": cap(over="staff")})
    customer, runs = api.as_user("marked user"), []
    for amount, note in (1, ""), (2, "refused"), (3, "cut off"), (4, "cut off"), (200, ""):
        runs.append(customer.ask(order(payment(amount, account="marked account", note=note))))
        if (run := customer.decide(runs[-1]).json())["approvals"]:
            api.decide(run, by="Mia", reason="marked reason")
        for each in api.read("/effects")["items"]:
            api.post(f"/effects/{each['id']}", json={"happened": amount == 3}).raise_for_status()
    before = writes(api)
    assert [(each["fate"], each["state"], each["approved_by"]) for each in before[::-1]] == [
        ("done", None, "marked user"),
        ("no_effect", None, "marked user"),
        ("done", "happened", "marked user"),
        ("no_effect", "not_happened", "marked user"),
        ("done", None, "Mia"),
    ]
    assert '"amounts":{"day":"200"}' in api.get("/users/marked user/export").text

    if how == "retention":
        sql(database, "UPDATE conversations SET updated_at = 1")
        on_database(database, lambda store: delete_expired(store, 60))
    else:
        for path in ["/users/marked user"] if how == "user" else map(at, runs):
            api.delete(path).raise_for_status()

    approvers = ["Mia", "user", "user", "user", "user"]
    assert writes(api) == [
        each | ERASED | {"approved_by": name} for each, name in zip(before, approvers, strict=True)
    ]
    assert writes(api, user="marked user") == writes(api, conversation_id=runs[0]["conversation_id"]) == []
    everything = every_row(database)
    assert "marked" not in everything and "conv_" not in everything
    assert writes(api.tenant("globex")) == []


def test_a_commit_whose_acknowledgement_is_lost_leaves_one_row(bank, monkeypatch):
    commit, lost = Journal._commit, set()

    async def loses_each_once(journal, batch):
        outcomes = await commit(journal, batch)
        if (head := batch[0].head) not in lost:
            lost.add(head)
            raise Unavailable("timeout")
        return outcomes

    monkeypatch.setattr(Journal, "_commit", loses_each_once)
    api = bank(caps={"day": cap()})
    pays(api, 5)
    assert len(lost) >= 3
    assert [(each["fate"], each["amounts"]) for each in writes(api)] == [("done", {"day": "5"})]


@pytest.mark.parametrize(
    ("effect", "fate", "tries"), [("idempotent", "done", 2), ("write", "may_have_run", 1)]
)
def test_a_write_whose_replica_is_lost_has_one_row(bank, database, effect, fate, tries):
    api, held = bank({"effect": effect}, caps={"day": cap()}), Hold()
    api.bank.during = lambda _: len(api.bank.contexts) == 1 and held() and None
    run = api.start(order(payment(5)), ASYNC).json()
    held.reached()
    [under_way] = writes(api)
    sql(database, "UPDATE conversations SET owner = 'gone', epoch = epoch + 1, expires_at = 0")
    eventually(lambda: writes(api)[0]["outcome"])
    held.release()
    api.settled(run)
    [ended] = writes(api)
    assert (under_way["fate"], ended["fate"], len(api.bank.contexts)) == ("under_way", fate, tries)
    assert ended | {"fate": "under_way", "outcome": None, "state": None} == under_way


def add_history(database, first, last):
    """Older writes. One in two is alice's, in her one conversation, and none is of the tool `rare`."""
    sql(
        database,
        f"WITH RECURSIVE more(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM more WHERE n < {last}) "
        "INSERT INTO ledger (id, tenant, created_at, tool, fate, amounts, user_id, conversation, seq) "
        "SELECT 'w' || n, 'acme', 1000000 - n, 'pay', 'done', '{}', "
        "CASE WHEN n % 2 = 0 THEN 'alice' ELSE 'user' || n END, CASE WHEN n % 2 = 0 THEN 1 END, 3 FROM more",
    )
    if not database.startswith("sqlite"):
        sql(database, "ANALYZE")


async def work_of_a_page(database, filters):
    """The steps of SQLite's virtual machine, or the rows that PostgreSQL has fetched from the ledger."""
    fetched = text(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'ledger'"
    )
    steps = []
    async with database.transaction() as connection:

        async def read(statement):
            return list(await connection.execute(statement))

        database.read, driver = read, (await connection.get_raw_connection()).driver_connection
        if database.is_sqlite:
            await driver.set_progress_handler(lambda: steps.append(1), 1)
        for _ in range(12):  # PostgreSQL may change to a generic plan after five.
            await Ledger(database, "acme", **filters).page(Paging(20))
        return len(steps) if database.is_sqlite else await connection.scalar(fetched)


def test_a_page_takes_no_more_work_with_ten_times_the_history(bank, database):
    api = bank()
    busy, quiet = (pays(api, 1, user)["conversation_id"] for user in ("alice", "bob"))
    tried = [
        {},
        *({"tool": name} for name in ("pay", "rare")),
        *({"user": name} for name in ("alice", "bob")),
        *({"conversation_id": each} for each in (busy, quiet)),
        *({name: moment} for name in ("since", "until") for moment in (999_000, 1_000_000)),
        {"until": 5},
        {"user": "bob", "tool": "pay"},
        {"conversation_id": quiet, "tool": "pay", "since": 5},
        {"tool": "pay", "since": 998_500, "until": 999_000},
    ]

    def work():
        return [on_database(database, lambda store, each=each: work_of_a_page(store, each)) for each in tried]

    add_history(database, 1, 2000)
    few = work()
    add_history(database, 2001, 20_000)
    assert few[0] > 0
    assert [row for row in zip(tried, few, work(), strict=True) if row[2] > 1.2 * row[1] + 50] == []


def test_an_erased_write_keeps_its_currency_but_no_other_text_in_its_place(bank):
    api = bank({"currency": "account"})
    for currency in ("eur", "JPY", "Alice's"):
        api.ask(order(payment(5, account=currency)), user="alice")
    api.delete("/users/alice").raise_for_status()
    assert [each["currency"] for each in api.read("/writes")["items"]] == [None, "JPY", "EUR"]
