"""The ledger has the writes from before it existed, and those of replicas that do not know it."""

import asyncio

import pytest
from alembic import command

from ninefold.domain.entries import CallStarted
from ninefold.domain.receipts import receipts_of
from ninefold.domain.runs import call_key
from ninefold.store.conversations import Conversations
from ninefold.store.db.schema import metadata
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import alembic_config, on_connection
from ninefold.store.scope import Scope
from tests.support.bank import cap, order, payment, pays
from tests.support.client import eventually
from tests.support.databases import on_database, sql
from tests.support.judge import judge_local
from tests.support.model import call, calls

ODD = 'Zoë "\\u0041\\" \0 😀\n'


async def writes_in_the_logs(database, ids):
    found = {}
    for tenant, conversation_id in ids:
        _, state = await Conversations(database, Scope(tenant)).load(conversation_id)
        for run in state.runs:
            steps = {step.reply.seq: step for step in run.steps}
            for each in receipts_of(run, state.settled):
                step = steps[each.reply_seq]
                if isinstance(step.starts.get(each.position), CallStarted):
                    key = call_key(conversation_id, run.id, step.reply, step.reply.calls[each.position])
                    found[key] = conversation_id, each.tool, each.fate
    return found


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_each_write_of_a_frozen_store_is_in_it(open_release, database, release):
    api, kept = open_release(release)
    clients = [api, api.tenant("globex")]
    clients += [api.using(kept["features"]["keys"]["viewer"])] if "features" in kept else []
    items = [each for client in clients for each in client.read("/writes")["items"]]
    ids = sql(database, "SELECT tenant, id FROM conversations")
    logged = on_database(database, lambda store: writes_in_the_logs(store, ids))
    assert {e["idempotency_key"]: (e["conversation_id"], e["tool"], e["fate"]) for e in items} == logged

    by_order = {each["arguments"]["order_id"]: each for each in items}
    assert (by_order["approved"]["approved_by"], by_order["done"]["approved_by"]) == ("support-desk", None)
    if release == "v2":
        assert by_order["1001"]["amounts"] == {"by_user": "60.00", "by_currency": "60.00"}
        assert by_order["V1"]["amounts"] == {"vouchers": "15"}
    [effect] = api.read("/effects")["items"]
    api.post(f"/effects/{effect['id']}", json={"happened": False}).raise_for_status()
    api.delete("/users/unknown").raise_for_status()
    [erased] = (each for each in api.read("/writes")["items"] if each["id"] == effect["id"])
    assert (erased["fate"], erased["user"], erased["arguments"]) == ("no_effect", None, None)


@pytest.fixture
def written(bank, model, database):
    """A replica, after writes of every fate, with approvals and with text that databases dislike."""
    api = bank({"approval": "user"}, caps={"day": cap(over="staff")})

    def approve(run, customer):
        while run["approvals"]:
            run = (customer if run["approvals"][0]["approver"] == "user" else api).decide(run, by=ODD).json()

    for number, note in enumerate(["", "refused", "doubtful", "cut off", "cut off", "cut off", ODD]):
        approve(pays(api, number, f"user{number}", note=note), api)
    for each, happened in zip(api.read("/effects")["items"], (True, False), strict=False):
        api.post(f"/effects/{each['id']}", json={"happened": happened}).raise_for_status()
    customer = api.as_user("Zoë")
    approve(customer.ask(order(("look_up", {}), payment(60), payment(60), payment(70))), customer)
    model.judge = judge_local  # Only other servers than Mistral's make such ids.
    for number, call_id in enumerate([ODD + "\ud83d", "", None, 7]):
        model.will(calls(call("pay", {"amount": number}) | {"id": call_id}))
        approve(api.ask(), api)
    # One write was started again after a crash, and one is still under way.
    sql(database, "UPDATE entries SET seq = -seq - 2 WHERE conversation = 1 AND seq > 5")
    sql(database, "UPDATE entries SET seq = -seq - 1 WHERE seq < 0")
    again = "SELECT 1, 6, kind, at + 1, facts FROM entries WHERE conversation = 1 AND seq = 5"
    sql(database, f"INSERT INTO entries (conversation, seq, kind, at, facts) {again}")
    sql(database, "DELETE FROM entries WHERE conversation = 7 AND seq > 5")
    sql(database, "UPDATE ledger SET outcome = NULL, fate = 'under_way' WHERE conversation = 7")
    # One fell back.
    fell_back = """replace(facts, '"ran":', '"recoveries":["retry","fallback"],"ran":')"""
    sql(database, f"UPDATE entries SET facts = {fell_back} WHERE conversation = 1")
    sql(database, "UPDATE ledger SET fate = 'fell_back' WHERE conversation = 1")
    items = api.read("/writes")["items"]
    assert len(items) == 13
    assert {each["fate"] for each in items} == {"done", "fell_back", "no_effect", "may_have_run", "under_way"}
    return api, items


def test_the_migration_gives_the_rows_that_the_journal_gave(written, database):
    api, items = written
    sql(database, "DROP TABLE ledger")
    if not database.startswith("sqlite"):
        functions = ["json", "fact", "key", "forgets", "follows_entries", "follows_effects"]
        sql(database, f"DROP FUNCTION {', '.join(f'ledger_{each}' for each in functions)} CASCADE")
    sql(database, "UPDATE alembic_version SET version_num = '0012'")

    def upgrade(connection):
        connection.exec_driver_sql("BEGIN IMMEDIATE" if database.startswith("sqlite") else "SELECT 1")
        command.upgrade(alembic_config(connection), "0013")
        command.stamp(alembic_config(connection), "head")

    asyncio.run(on_connection(parse_url(database), upgrade))
    assert api.read("/writes")["items"] == items


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_replica_of_format_2_fills_it_without_knowing(written, database):
    """It adds each entry and settles each outcome, and never touches the ledger."""
    api, items = written
    resolved = sql(database, "SELECT id, state FROM effects WHERE state <> 'unknown'")
    sql(database, "CREATE TABLE kept AS SELECT * FROM entries")
    for statement in ("DELETE FROM entries", "DELETE FROM ledger", "UPDATE effects SET state = 'unknown'"):
        sql(database, statement)
    seen = set()
    for (seq,) in sql(database, "SELECT DISTINCT seq FROM kept ORDER BY seq"):
        sql(database, f"INSERT INTO entries SELECT * FROM kept WHERE seq = {seq}")
        seen |= {each["id"] for each in api.read("/writes")["items"] if each["fate"] == "under_way"}
    for key, state in resolved:
        sql(database, f"UPDATE effects SET state = '{state}' WHERE id = '{key}'")
    assert (api.read("/writes")["items"], len(seen)) == (items, len(items))


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_nothing_is_left_of_the_tenants_of_a_frozen_store_once_they_are_deleted(
    open_release, database, release
):
    api, _ = open_release(release)
    for tenant in api.admin.read("/tenants")["items"]:

        def is_gone(path=f"/tenants/{tenant['id']}"):
            """A run that was frozen in the middle of a write may become unknown only now."""
            if api.admin.delete(path).status_code == 409:
                staff = api.with_new_key(path.rpartition("/")[2])
                for each in staff.read("/effects")["items"]:
                    staff.post(f"/effects/{each['id']}", json={"happened": True})
            return api.admin.get(path).status_code == 404

        eventually(is_gone)
    left = [table for table in metadata.tables if sql(database, f"SELECT 1 FROM {table} LIMIT 1")]
    assert left == ["snapshots", "guard_names"]
