"""Behind a real PgBouncer in transaction mode, whose URL does not say so."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest
from sqlalchemy import text

from ninefold.errors import SetupError
from ninefold.store.db.database import Deadlines
from ninefold.store.db.outages import Unavailable
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import migrate, require_current
from tests.support.bank import cap, fate, pays
from tests.support.client import ASYNC, Client, eventually
from tests.support.configs import write_config
from tests.support.databases import on_database
from tests.support.model import Hold
from tests.support.pgbouncer import pooler
from tests.support.postgres import query, set_read_only
from tests.support.processes import clean_environment
from tests.support.proxy import Proxy

SETTINGS = ("statement_timeout", "idle_in_transaction_session_timeout", "search_path", "application_name")
SHOW = f"SELECT {', '.join(f'current_setting({name!r})' for name in SETTINGS)}"


@pytest.fixture
def database(postgres_url):
    with pooler(postgres_url) as url:
        yield url


async def as_another_client(url):
    connection = await asyncpg.connect(url, statement_cache_size=0)
    try:
        return tuple(await connection.fetchrow(f"{SHOW}, (SELECT count(*) FROM pg_prepared_statements)"))
    finally:
        await connection.close()


def test_replicas_that_start_together_migrate_once(database, postgres_url):
    command, env = [sys.executable, "-m", "ninefold", "migrate"], clean_environment()
    urls = (database, f"{database}?pgbouncer=true")
    replicas = [subprocess.Popen(command, env=env | {"NINEFOLD_DATABASE_URL": url}) for url in urls]
    assert [each.wait(90) for each in replicas] == [0, 0]
    asyncio.run(require_current(parse_url(database)))
    held = "SELECT FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database()"
    assert query(postgres_url, f"{held} AND locktype = 'advisory'") == []


@pytest.mark.parametrize("said", ["", "&pgbouncer=true", "&pgbouncer=false", "&statement_cache_size=0"])
def test_the_settings_hold_for_every_statement_and_reach_no_other_client(postgres_url, stack, said):
    query(postgres_url, "CREATE SCHEMA agents")
    # It has one backend, so that all clients meet there. It drops `options`, as many poolers are set to.
    url = stack.enter_context(pooler(postgres_url, default_pool_size=1, ignore_startup_parameters="options"))
    untouched = asyncio.run(as_another_client(url))

    async def look(database):
        seen = [await database.read(text(SHOW)), await database.write(text(SHOW))]
        async with database.transaction() as connection:
            seen.append(list(await connection.execute(text(SHOW))))
        seen.append(await database.report("acme", text(SHOW)))
        return [tuple(row) for [row] in seen], await as_another_client(url)

    ours, theirs = on_database(
        f"{url}?options=-c%20search_path%3Dagents{said}", look, deadlines=Deadlines(7, 3, 20)
    )
    assert ours == [(timeout, "3s", "agents", "ninefold") for timeout in ("7s", "7s", "7s", "20s")]
    assert theirs == untouched


def test_a_direct_connection_keeps_its_prepared_statements_and_its_single_trip(postgres_url, stack):
    stack.callback((proxy := Proxy(postgres_url)).close)

    async def count(database):
        prepared = text("SELECT count(*) > 0 FROM pg_prepared_statements")
        await database.read(prepared)
        before = proxy.requests
        return await database.read(prepared), proxy.requests - before

    assert on_database(proxy.url, count) == ([(True,)], 1)


@pytest.mark.parametrize(("said", "is_prepared"), [("", False), ("?pool_mode=session", True)])
def test_a_session_pooler_prepares_statements_if_the_url_names_its_mode(postgres_url, said, is_prepared):
    prepared = text("SELECT count(*) > 0 FROM pg_prepared_statements")
    with pooler(postgres_url, pool_mode="session") as url:
        assert on_database(url + said, lambda database: database.read(prepared)) == [(is_prepared,)]


def test_postgresql_ends_a_write_that_takes_too_long(database):
    with pytest.raises(Unavailable) as raised:
        on_database(f"{database}?statement_timeout=50", lambda each: each.write(text("SELECT pg_sleep(5)")))
    assert raised.value.reason == "timeout"


@pytest.mark.parametrize(
    ("mode", "option", "named"),
    [
        ("statement", "", "statement pooling"),
        ("transaction", "?made_up=1", "made_up"),
        ("transaction", "?pgbouncer=true&lock_timeout=soon", "lock_timeout"),
        ("transaction", "?schema=missing", "schema"),
        ("transaction", "?default_transaction_read_only=on", "default_transaction_read_only"),
    ],
)
def test_what_cannot_work_there_stops_the_start(postgres_url, mode, option, named):
    with pooler(postgres_url, pool_mode=mode) as url, pytest.raises(SetupError, match=named):
        asyncio.run(migrate(parse_url(url + option)))


def test_a_burst_on_two_replicas_fills_two_caps_exactly(bank):
    caps = {"each": cap(max=30), "all": cap(per=[], max=100)}
    replicas = [bank({"repeat_window": 0}, caps=caps) for _ in range(2)]
    with ThreadPoolExecutor(16) as pool:
        runs = list(pool.map(lambda n: pays(replicas[n % 2], 10, user=f"user{n % 5}"), range(30)))
    assert sorted(map(fate, runs)) == ["ok"] * 10 + ["over_cap"] * 20
    payees = [ctx.user for each in replicas for ctx in each.bank.contexts]
    assert (len(payees), max(map(payees.count, payees)) <= 3) == (10, True)
    assert [each.server.logs("database_unavailable") for each in replicas] == [[], []]
    assert replicas[0].get("/stats").is_success
    replicas[1].goes_on(runs[0])


def test_a_lease_is_renewed_and_passes_on_when_its_replica_dies(
    spawn, database, postgres_url, model, tmp_path
):
    write_config(tmp_path, model.url)
    dying, other = (spawn(NINEFOLD_DATABASE_URL=database, NINEFOLD_LEASE_SECONDS=2) for _ in range(2))
    api = Client(other.ready().url).tenant("acme")
    model.will(thinking := Hold())
    run = Client(dying.ready().url, api.key).start(headers=ASYNC).json()
    thinking.reached()
    first = query(postgres_url, "SELECT expires_at FROM conversations")
    eventually(lambda: query(postgres_url, "SELECT expires_at FROM conversations") > first)
    dying.kill()
    assert (api.settled(run)["status"], api.detail(run)["recoveries"]) == ("completed", 1)
    api.goes_on(run)


@pytest.mark.parametrize("kind", ["silent", "lost_tail"])
def test_the_locks_of_a_replica_that_died_in_a_commit_are_freed(
    spawn, database, model, stack, tmp_path, kind
):
    write_config(tmp_path, model.url)
    stack.callback((proxy := Proxy(database)).close)
    dying, other = (
        spawn(NINEFOLD_DATABASE_URL=url, NINEFOLD_LEASE_SECONDS=2) for url in (proxy.url, database)
    )
    api, fault = Client(other.ready().url).tenant("acme"), proxy.arm(kind, "run_ended")
    run = Client(dying.ready().url, api.key).start(headers=ASYNC).json()
    fault.wait()
    dying.kill()
    assert api.settled(run)["status"] == "completed"
    api.goes_on(run)


def test_backends_of_a_read_only_spell_do_not_outlast_it(serve, postgres_url):
    api = serve(settings={"lease_seconds": 2})
    set_read_only(postgres_url, True)
    eventually(lambda: api.metric("agent_database_errors_total", reason="read_only"))
    set_read_only(postgres_url, False)
    eventually(lambda: all(api.is_up("/readyz") for _ in range(12)))
    api.goes_on(api.ask())
