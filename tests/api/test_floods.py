"""One caller's flood of messages, events or reports does not hold up the others."""

import asyncio
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import asyncpg
import pytest

from ninefold.store.db.prepared import driver_of
from ninefold.store.outbox.deliveries import Deliveries
from tests.support.client import at, eventually, problem
from tests.support.databases import on_database, sql
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import Hold, user
from tests.support.receiver import Receiver


@pytest.fixture
def hooked(capped, database, model, stack):
    """Its receiver waits until `api.gate` is released. `api.heard` gives who each event was about."""
    stack.callback((receiver := Receiver()).close)
    model.judge = lambda _: None
    receiver.answer = gate = Hold(Raw(200))
    webhook = f'[webhooks.backend]\nurl = "{receiver.url}"\nsecret_env = "HOOK_SECRET"\ntimeout = 60\n'
    api = capped(more=webhook + 'events = ["message.created"]\n', database_url=database, seconds=40)
    events = lambda: [json.loads(body)["data"] for _, body in list(receiver.requests)]  # noqa: E731
    api.gate, api.heard = gate, lambda: [(each["tenant"], each["user"]) for each in events()]
    return api


def flood(api, name, posts=1, messages=2000):
    for _ in range(posts):
        api.ask(messages=[user("Hi")] * messages, user=name)


def add_backlog(database, tenant, lane, count):
    """Events whose retries are due. The tenant and the lane are SQL, in which `n` is the event's number."""
    body = f"""'{{"data": {{"tenant": "' || {tenant} || '", "user": "' || {lane} || '"}}}}'"""
    sql(
        database,
        f"""WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
        INSERT INTO deliveries
            (id, webhook, tenant, lane, conversation_id, type, body, state, created_at, due_at, tries)
        SELECT {tenant} || '-' || n, 'backend', {tenant}, {lane}, (SELECT min(id) FROM conversations),
            'message.created', {body}, 'failed', 0, 1000000 - {count} + n, 3 FROM numbers""",
    )


def first_heard(api, count):
    api.gate.release()
    return Counter(eventually(lambda: len(heard := api.heard()) >= count and heard, 60)[:count])


def test_tenants_and_their_users_share_the_outbox(hooked):
    flood(hooked, "alice", posts=3)
    globex, initech = hooked.tenant("globex"), hooked.tenant("initech")
    globex.ask(user="bob")
    flood(initech, "carol")
    for name in ("aaron", "zoe", None):
        hooked.ask(user=name)

    heard = first_heard(hooked, 400)

    assert [heard[each] for each in (("globex", "bob"), ("acme", "aaron"), ("acme", "zoe"))] == [2] * 3
    assert heard["acme", None] == 4
    assert min(heard["initech", "carol"], heard["acme", "alice"]) > 130


def test_a_backlog_of_many_users_retries_or_tenants_is_shared_too(hooked, database):
    flood(hooked, "alice", messages=40)
    eventually(lambda: len(hooked.heard()) == 32)
    add_backlog(database, "'acme'", "'u' || n", 50_000)
    add_backlog(database, "'t' || (n % 20)", "''", 400)

    by_tenant = Counter(tenant for tenant, _ in first_heard(hooked, 400).elements())

    assert len(by_tenant) == 21 and min(by_tenant.values()) >= 6 and by_tenant["acme"] < 32 + 60


@on_one_database
def test_a_claim_does_not_read_through_the_backlog(api, database):
    """It counts SQLite's own steps. SQLite has no statistics to plan by, so it is the one that goes wrong."""
    steps = []
    api.ask()

    async def claim(store):
        async with store.transaction() as connection:
            await driver_of(connection).set_progress_handler(lambda: steps.append(1), 1000)
        return await Deliveries(store, "backend", in_order=False).claim(32, 60)

    add_backlog(database, "'acme'", "'alice'", 30_000)
    add_backlog(database, "'globex'", "'u' || n", 30_000)
    claimed = on_database(database, claim, connections=1)
    assert Counter(each.tenant for each in claimed) == {"acme": 16, "globex": 16}
    assert 0 < len(steps) < 30


def test_a_tokens_post_and_a_conversations_entries_have_limits(capped, model):
    api, model.judge = capped(megabytes=400, seconds=40, max_queued_messages=2000), lambda _: None
    alice, many = api.as_user("alice"), [user("Hi")] * 2000
    run = alice.ask(messages=many[:100])
    for refusal in (alice.start(messages=many), alice.say(run, messages=many[:101])):
        assert "at most 100" in problem(refusal, 422, "invalid_request")["detail"]
    api.post(at(run, "/handoff")).raise_for_status()

    answers = [api.say(run, messages=many) for _ in range(20)]

    assert [each.status_code for each in answers] == [202] * 19 + [413]
    assert "40,000 entries" in problem(answers[-1], 413, "conversation_too_large")["detail"]
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: len(alice.spoken(run)), range(8))) == {38_101}


@contextmanager
def locked(url, table):
    with asyncio.Runner() as runner:
        connection = runner.run(asyncpg.connect(url))
        try:
            runner.run(connection.execute(f"BEGIN; LOCK TABLE {table}"))
            yield
        finally:
            runner.run(connection.close())


def test_the_desk_does_not_wait_for_reports(capped, postgres_url):
    """A lock on the table of usage keeps these reports running for as long as the test likes."""
    api = capped(database_url=postgres_url)
    others = [api.tenant(name) for name in ("globex", "initech")]
    api.post(at(run := api.ask(), "/handoff")).raise_for_status()
    waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'usage_by_model'::regclass AND NOT granted"
    with ThreadPoolExecutor(3) as pool, locked(postgres_url, "usage_by_model"):
        reports = [pool.submit(each.get, "/usage") for each in (api, *others)]
        eventually(lambda: sql(postgres_url, waiting)[0][0] == 2)
        desks = [[item["id"] for item in each.read("/desk")["items"]] for each in (api, *others)]
        assert (desks, any(each.done() for each in reports)) == ([[run["conversation_id"]], [], []], False)
    assert [each.result().status_code for each in reports] == [200] * 3
