"""PostgreSQL is up, but a connection goes silent, an acknowledgement is lost, or nothing can be written."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest

from ninefold.store.db.database import Database
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import migrate
from tests.support.client import ASYNC, STREAM, Client, at, events_of, eventually, outcomes, problem
from tests.support.configs import write_config
from tests.support.crashes import let_leases_expire
from tests.support.model import Hold, says
from tests.support.postgres import query, set_read_only
from tests.support.shop import Shop, refunding

LEASE = {"lease_seconds": 2}


@pytest.fixture
def database(proxy):
    return proxy.url


@pytest.mark.parametrize("how", ["plain", "with a key", "at the last of a quota", "streamed", "next turn"])
def test_a_request_whose_opening_commit_loses_its_answer_gets_its_run(api, proxy, model, shop, how):
    if how == "at the last of a quota":
        api.tenant("acme", limits={"concurrent_runs": 1, "runs_per_minute": 1})
    earlier = api.ask() if how == "next turn" else None
    model.will(refunding())
    fault = proxy.arm("lost_ack", "run_started")
    headers = {"with a key": {"Idempotency-Key": "once"}, "streamed": STREAM}.get(how)

    response = api.say(earlier) if earlier else api.start(headers=headers)

    run = events_of(response)[-1][1] if how == "streamed" else response.raise_for_status().json()
    assert (fault.struck.is_set(), run["status"], shop.refunds) == (True, "completed", ["A1"])
    assert (len(api.read("/conversations")["items"]), api.metric("agent_runs_recovered_total")) == (1, 0)


@pytest.mark.parametrize("headers", [None, {"Idempotency-Key": "once"}])
def test_if_the_database_then_stays_away_the_503_names_the_run(api, proxy, model, shop, clock, headers):
    model.will(refunding())
    proxy.arm("lost_ack", "run_started", then_down=True)
    named = problem(api.start(headers=headers), 503, "database_unavailable")
    proxy.is_down = False
    eventually(lambda: api.is_up("/readyz"))
    let_leases_expire(api, clock)
    assert (api.settled(named)["run_id"], shop.refunds) == (named["run_id"], ["A1"])
    api.goes_on(named)


@pytest.mark.parametrize(
    "entry", ["approval_requested", "approval_decided", "call_started", "refunded", "run_ended"]
)
def test_after_any_lost_acknowledgement_the_run_is_whole_and_counted_once(serve, proxy, model, entry):
    shop = Shop(approval="staff")
    api, fault = serve(shop.tools), proxy.arm("lost_ack", entry)
    model.will(refunding())
    run = api.decide(api.ask()).json()
    assert (fault.struck.is_set(), outcomes(run), shop.refunds) == (True, ["ok"], ["A1"])
    eventually(lambda: api.metric("agent_runs_active") == 0)
    logged = [len(api.server.logs(each)) for each in ("approval_requested", "run_finished", "lease_lost")]
    assert (logged, api.metric("agent_runs_total"), api.read("/usage")["items"][0]["runs"]) == (
        [1, 1, 0],
        1,
        1,
    )
    api.goes_on(run)


@pytest.mark.parametrize("kind", ["silent", "lost_tail"])
@pytest.mark.parametrize("entry", ["run_started", "refunded", "run_ended"])
def test_a_silent_connection_holds_up_only_its_own_run(serve, proxy, model, shop, kind, entry):
    api, bystander = serve(settings={"lease_seconds": 4}), Hold()
    model.will(bystander)
    waiting = api.start(headers=ASYNC).json()
    bystander.reached()
    fault = proxy.arm(kind, entry)
    model.otherwise = lambda request: (
        refunding() if request["messages"][-1]["content"] == "Refund" else says("Hi.")
    )
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(api.start, "Refund")
        fault.wait()
        assert api.ask()["status"] == "completed"
        assert not stuck.done(), "the other run had to wait for the silent connection"
        run = stuck.result(30).json()
    assert (run["status"], outcomes(run), shop.refunds) == ("completed", ["ok"], ["A1"])
    bystander.release()
    assert api.detail(api.settled(waiting))["recoveries"] == 0
    api.goes_on(run)


@pytest.mark.parametrize("kind", ["silent", "lost_tail"])
def test_the_locks_of_a_replica_that_died_in_a_commit_are_freed(
    spawn, proxy, postgres_url, model, tmp_path, kind
):
    write_config(tmp_path, model.url)
    dying, other = (
        spawn(NINEFOLD_DATABASE_URL=url, NINEFOLD_LEASE_SECONDS=2) for url in (proxy.url, postgres_url)
    )
    api, fault = Client(other.ready().url).tenant("acme"), proxy.arm(kind, "run_ended")
    run = Client(dying.ready().url, api.key).start(headers=ASYNC).json()
    fault.wait()
    dying.kill()
    assert api.settled(run)["status"] == "completed"
    assert ("orphaned_connections_ended" in other.output) == (kind == "lost_tail")
    api.goes_on(run)


def test_only_the_services_own_orphans_are_ended(serve, proxy, postgres_url):
    async def leave_orphan(name):
        connection = await asyncpg.connect(proxy.url, server_settings={"application_name": name})
        fault = proxy.arm("lost_tail", "orphan")
        await connection.execute("BEGIN")
        stuck = asyncio.create_task(connection.execute("SELECT $1::text", "orphan"))
        await asyncio.to_thread(fault.wait)
        connection.terminate()
        await asyncio.gather(stuck, return_exceptions=True)

    api = serve(settings=LEASE)
    for name in ("accounting", "ninefold"):
        asyncio.run(leave_orphan(name))
    eventually(lambda: api.server.logs("orphaned_connections_ended"))
    left = "SELECT application_name FROM pg_stat_activity WHERE query = $1 AND datname = current_database()"
    eventually(lambda: query(postgres_url, left, "SELECT $1::text") == [("accounting",)])


def test_a_read_only_database_is_unready_and_says_why(serve, postgres_url, model, shop):
    api = serve(settings=LEASE)
    model.will(thinking := Hold(then=refunding()))
    run = api.start(headers=ASYNC).json()
    thinking.reached()

    set_read_only(postgres_url, True)

    eventually(lambda: api.metric("agent_database_errors_total", reason="read_only"))  # with nobody asking
    assert "read_only" in [line["reason"] for line in api.server.logs("database_unavailable")]
    thinking.release()
    for response in (api.get("/readyz"), api.start()):
        assert "read-only" in problem(response, 503, "database_unavailable")["detail"]
    assert (api.read(at(run))["status"], shop.refunds) == ("running", [])

    set_read_only(postgres_url, False)  # the connections that are open now would stay read-only

    eventually(lambda: api.is_up("/readyz"))
    assert (outcomes(api.settled(run)), shop.refunds) == (["ok"], ["A1"])
    api.goes_on(run)


def test_a_read_only_sqlite_file_says_so_too(tmp_path):
    async def ping():
        await migrate(url := parse_url(f"sqlite:///{tmp_path}/test.db"))
        faults = []
        database = Database(
            url.set(database=f"file:{url.database}", query={"mode": "ro", "uri": "true"}),
            on_fault=faults.append,
        )
        await asyncio.gather(database.ping(), return_exceptions=True)
        await database.close()
        return faults

    [fault] = asyncio.run(ping())
    assert (fault.reason, type(fault.__cause__.orig)) == ("read_only", sqlite3.OperationalError)


@pytest.mark.parametrize("what", ["queued", "staff"])
def test_a_message_whose_commit_loses_its_answer_is_stored_once(api, proxy, model, what):
    model.will(hold := Hold())
    run = api.start(headers=ASYNC).json()
    hold.reached()
    fault = proxy.arm("lost_ack", "Only once")
    response = api.staff(run, "Only once") if what == "staff" else api.say(run, "Only once", on_busy="queue")
    hold.release()
    assert (fault.struck.is_set(), response.is_success) == (True, True)
    assert str(api.at_rest(run)["messages"]).count("Only once") == 1
