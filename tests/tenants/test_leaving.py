"""Deleting a tenant: all of it goes, nobody else notices, and no record of moved money is lost on the way."""

import pytest

from ninefold.features.tenants import store
from ninefold.store.db.schema import metadata
from ninefold.store.runs.run_starts import RunStarts
from tests.support import articles, channels, files
from tests.support.bank import obeys, order, payment
from tests.support.client import ASYNC, Client, at, eventually, outcomes, problem
from tests.support.configs import write_config
from tests.support.databases import every_row, on_database, sql
from tests.support.loopback import Raw
from tests.support.model import Hold, finishing, says
from tests.support.outcomes import until_read
from tests.support.receiver import Receiver
from tests.tenants.backends import ENCRYPTION_KEY, bearer, connect, openapi_toolset

# No row of these is any tenant's.
OF_THE_CONFIGURATION = {"snapshots", "guard_names", "sign_ins", "staff_grants"}

AGENT = """
knowledge = true
attachments = ["image"]
context_tokens = 5000
on_busy = "queue"
topics = ["fees"]
"""
TABLES = """
[toolsets.bank]
openapi = "api.json"
operations = ["pay"]
per_tenant = true
tools.pay = {{ description = "Use to pay.", approval = "user" }}

[caps.refunds]
amounts = {{ pay = "amount" }}
per = ["user"]
max = 100
over = "staff"

[webhooks.desk]
url = "{receiver}"
secret_env = "HOOK_SECRET"

[providers.vectors]
base_url = "{embeddings}/v1"

[knowledge]
embeddings = {{ provider = "vectors", model = "embed-1" }}
"""


def rows(database):
    return {
        table: sorted(map(str, sql(database, f"SELECT * FROM {table}")))
        for table in metadata.tables.keys() - OF_THE_CONFIGURATION
    }


def pay(amount):
    return order(("pay", {"amount": amount}))


def erased(api, tenant="acme"):
    return eventually(lambda: api.admin.get(f"/tenants/{tenant}").status_code == 404)


def use_everything(first, second, name, own, model, database, smtp):
    """A tenant's life on two replicas. It ends with a row in every table, and with nothing left to do."""
    api = first.tenant(name, limits={"runs_per_minute": 1000}, locale="de")
    other = second.using(api.key)
    api.admin.put(
        f"/tenants/{name}/providers/mistral", json={"api_key": f"{name}-model-key"}
    ).raise_for_status()
    api.put("/agents/support/instructions", json={"text": "Be kind."}).raise_for_status()
    articles.put(api, "returns", **articles.RETURNS)
    connect(first, name, "bank", base_url=own.url, headers=bearer(f"{name}-old-key")).raise_for_status()

    own.reply = lambda request: Raw(200, {"paid_with": request.headers["authorization"]})
    run = other.start(pay(10), {"Idempotency-Key": "one"}, user="alice").json()
    assert outcomes(other.decide(run).json()) == ["ok"]
    waiting = other.ask(pay(20), user="bob")
    connect(first, name, "bank", base_url=own.url, headers=bearer(f"{name}-new-key")).raise_for_status()
    own.reply = lambda request: Raw(500)
    assert outcomes(other.decide(waiting).json()) == ["outcome_unknown"]
    assert own.credentials == [f"Bearer {name}-old-key", f"Bearer {name}-new-key"]
    problem(api.admin.delete(f"/tenants/{name}"), 409, "not_erasable")
    [effect] = api.read("/effects")["items"]
    api.post(f"/effects/{effect['id']}", json={"happened": True}).raise_for_status()
    api.delete("/users/alice").raise_for_status()  # Her rows in the ledger and in the caps stay.

    long = finishing(says("Done."), "stop")
    long.body["usage"] = {"prompt_tokens": 6000, "completion_tokens": 10}
    model.will(articles.searches("zebras"), says("I do not know."), *[long] * 3)
    run = api.ask([files.text("What is this?"), files.image()], user="carol")
    for _ in range(4):
        api.say(run, "And so on. " * 600).raise_for_status()
    api.post(at(run, "/feedback"), json={"good": False}).raise_for_status()
    for path, body in (("/notes", {"content": "Call her."}), ("/close", {}), ("/assign", {"to": "me"})):
        api.post(at(run, path), json=body).raise_for_status()
    assert api.say(api.ask(pay(30), user="dave"), "Hurry").status_code == 202
    assert api.say(api.decide(api.ask(pay(500), user="erin")).json(), "Hurry").status_code == 200
    channels.connect(first, "mail", smtp.config, name)
    channels.Mailbox(other, smtp, f"frank@{name}.example", f"/channels/{name}/mail").ask("Hello")
    eventually(
        lambda: (
            not sql(database, "SELECT 1 FROM deliveries WHERE due_at IS NOT NULL")
            and not sql(database, "SELECT 1 FROM help_centres WHERE embedded_with IS NULL")
        )
    )
    until_read(database)  # It asks for topics, and reads their conversations again once they are labelled.
    eventually(lambda: not sql(database, "SELECT 1 FROM topics WHERE due_at IS NOT NULL"))
    until_read(database)
    return api


def test_a_tenant_comes_and_goes_on_two_running_replicas_and_leaves_nothing(
    spawn, database, model, backend, smtp, stack, tmp_path
):
    stack.callback((receiver := Receiver()).close)
    stack.callback((embeddings := articles.Embeddings()).close)
    model.otherwise = lambda request: obeys(request) if "tools" in request else says("A summary.")
    openapi_toolset(tmp_path)
    write_config(
        tmp_path,
        model.url,
        agent=AGENT,
        toolsets=TABLES.format(receiver=receiver.url, embeddings=embeddings.url),
    )
    config = tmp_path / "ninefold.toml"
    config.write_text(
        config.read_text().replace('instructions = "Be brief."', 'instructions_file = "support.md"')
    )
    (tmp_path / "support.md").write_text("Be brief. {{ tenant_instructions }}")
    environment = {
        "NINEFOLD_DATABASE_URL": database,
        "NINEFOLD_ENCRYPTION_KEYS": ENCRYPTION_KEY,
        "NINEFOLD_LOG_CONTENT": "1",
        "HOOK_SECRET": receiver.secret,
    }
    replicas = [spawn(**environment).ready() for _ in range(2)]
    first, second = (Client(each.url) for each in replicas)

    stays = use_everything(first, second, "globex", backend(), model, database, smtp)
    before = rows(database)
    leaves = use_everything(first, second, "initech", backend(), model, database, smtp)
    unused = [table for table, now in rows(database).items() if len(now) <= len(before[table])]
    assert unused == [], "`use_everything` must give the tenant a row in each table"

    assert first.admin.delete("/tenants/initech").status_code in (202, 204)
    problem(second.using(leaves.key).get("/me"), 401, "unauthorized")
    erased(second, "initech")
    assert rows(database) == before
    assert "initech" not in every_row(database)
    assert not any(
        b"initech" in stack.enter_context(each.open("rb")).read() for each in tmp_path.glob("test.db*")
    )
    assert len(stays.read("/writes")["items"]) == 2
    logs = "".join(each.output for each in replicas)
    assert [each for each in ("-old-key", "-new-key", "internal_error") if each in logs] == []


def test_a_new_tenant_with_the_same_id_inherits_nothing(bank):
    api = bank(agent={"knowledge": True}, caps={"all": {"amounts": {"pay": "amount"}, "max": 100, "per": []}})
    for article in ("RETURNS", "SHIPPING"):
        articles.put(api, article, **getattr(articles, article))
        assert articles.found(api, "return an item, parcels") == [article]
        assert outcomes(api.start(order(payment(90)), {"Idempotency-Key": "one"}, user="alice").json()) == [
            "ok"
        ]
        token = api.as_user("alice")
        api.admin.delete("/tenants/acme").raise_for_status()
        erased(api)
        problem(api.admin.delete("/tenants/acme"), 404, "not_found")
        api = api.tenant("acme")
        problem(token.get("/conversations"), 401, "unauthorized")
        assert [api.read(path)["items"] for path in ("/conversations", "/writes", "/usage")] == [[]] * 3


@pytest.mark.parametrize("fault", [None, "cut off"])
def test_a_write_under_way_finishes_and_is_not_erased_while_its_outcome_is_unknown(bank, database, fault):
    api, hold = bank(), Hold()
    api.bank.during = lambda ctx: hold() and fault
    api.start(order(payment(10), payment(20)), ASYNC)
    hold.reached()
    assert api.admin.delete("/tenants/acme").status_code == 202
    problem(api.get("/me"), 401, "unauthorized")
    assert api.admin.read("/tenants/acme")["deleted_at"]
    for refused in (
        api.admin.put("/tenants/acme", json={"agents": ["*"], "tools": ["*"]}),
        api.admin.patch("/tenants/acme", json={"agents": ["*"]}),
        api.admin.post("/tenants/acme/keys"),
    ):
        problem(refused, 409, "being_deleted")
    hold.release()
    if fault:
        eventually(lambda: sql(database, "SELECT 1 FROM conversations WHERE status != 'running'"))
        assert on_database(database, lambda db: store.Erasure(db, "acme").next_batch()) == "waiting"
        problem(api.admin.delete("/tenants/acme"), 409, "not_erasable")
        staff = api.with_new_key(role="staff")
        [effect] = staff.read("/effects")["items"]
        staff.post(f"/effects/{effect['id']}", json={"happened": True}).raise_for_status()
    erased(api)
    assert (api.bank.paid, "acme" in every_row(database)) == ([10], False)


def test_a_run_is_cancelled_and_its_queued_message_is_never_answered(serve, model, database):
    api, hold = serve(agent={"on_busy": "queue"}), Hold()
    model.will(hold)
    run = api.start(headers=ASYNC).json()
    hold.reached()
    assert api.say(run).status_code == 202
    api.admin.delete("/tenants/acme").raise_for_status()
    erased(api)
    assert (len(model.requests), "acme" in every_row(database)) == (1, False)


def test_a_request_that_was_let_in_just_before_leaves_nothing(api, model, database, monkeypatch):
    start = RunStarts.start

    async def late(starts, *arguments):
        await (erasure := store.Erasure(starts.database, "acme")).begin()
        while await erasure.next_batch() != "done":
            pass
        return await start(starts, *arguments)

    monkeypatch.setattr(RunStarts, "start", late)
    problem(api.start(), 401, "unauthorized")
    assert "acme" not in every_row(database)
    monkeypatch.setattr(RunStarts, "start", start)
    again = api.tenant("acme")
    run = again.ask()
    model.will(lambda request: api.admin.delete("/tenants/acme") and erased(api) and says("Done."))
    again.post(at(run, "/replay"), json={"mode": "rerun"})  # It is billed when it ends.
    assert (len(model.requests), "acme" in every_row(database)) == (2, False)


def test_nothing_can_be_put_for_a_tenant_that_is_being_erased(serve, templated, database):
    api = serve(agent=templated("{{ tenant_instructions }}"))
    access = api.server.service.gate
    found = access.tenants.by_key

    async def let_in_and_delete(key):
        caller = await found(key)
        await (erasure := store.Erasure(access.tenants.database, "acme")).begin()
        await erasure.next_batch()
        return caller

    access.tenants.by_key = let_in_and_delete
    problem(api.put("/articles/a", json=articles.RETURNS), 401, "unauthorized")
    problem(api.tenant("acme").put("/agents/support/instructions", json={"text": "Hi"}), 401, "unauthorized")
    eventually(lambda: "acme" not in every_row(database))


def test_it_goes_in_small_batches_which_another_replica_takes_up(bank, database, monkeypatch):
    api = bank()
    leaves = api.tenant("initech")
    for number in range(5):
        leaves.ask(order(payment(number + 1)), user="alice")
    api.server.stop()
    monkeypatch.setattr(store, "_ROWS", 2)

    async def begin_and_crash(db):
        await (erasure := store.Erasure(db, "initech")).begin()
        return await erasure.next_batch()

    assert on_database(database, begin_and_crash) == "more"
    assert len(sql(database, "SELECT id FROM conversations")) == 3
    erased(api := bank(), "initech")
    assert "initech" not in every_row(database)
    eventually(lambda: api.server.logs("tenant_erased"))
    # A replica that is late must not go on with a new tenant of that id.
    api.tenant("initech").ask()
    assert on_database(database, lambda db: store.Erasure(db, "initech").next_batch()) == "done"
    assert len(sql(database, "SELECT id FROM conversations")) == 1
