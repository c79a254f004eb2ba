"""The service's commits outlive a crash of PostgreSQL, whatever `synchronous_commit` was set to."""

import asyncio
from contextlib import nullcontext
from functools import partial

import pytest
from sqlalchemy import make_url, text

from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import on_connection
from tests.support.bank import Bank, obeys, order, payment
from tests.support.client import ASYNC, Client, at, eventually, outcomes
from tests.support.configs import config_for
from tests.support.databases import on_database
from tests.support.model import Hold
from tests.support.pgbouncer import pooler
from tests.support.postgres import Cluster, query
from tests.support.service import InThread

SHOW = text("SELECT current_setting('synchronous_commit')")


# By default a pooler waits a quarter of a minute before it connects again.
@pytest.mark.parametrize(
    "through", [nullcontext, partial(pooler, server_login_retry=0)], ids=["direct", "pooled"]
)
def test_a_payment_is_made_once_although_postgresql_crashes_during_it(
    postgres_binaries, model, stack, through
):
    cluster = stack.enter_context(Cluster())
    # Nothing that is committed without waiting is written out for ten seconds.
    for setting in ("synchronous_commit = off", "wal_writer_delay = '10s'", "bgwriter_lru_maxpages = 0"):
        query(cluster.url, f"ALTER SYSTEM SET {setting}")
    cluster.stop()
    cluster.start()
    bank, model.otherwise = Bank(), obeys
    paying = Hold()
    bank.during = lambda _: paying() and None
    server = InThread(config_for(model.url, bank.tools), stack.enter_context(through(cluster.url)))
    stack.callback(server.stop)
    api = Client(server.url).tenant("acme")
    query(cluster.url, "CHECKPOINT")

    run = api.start(order(payment(90)), ASYNC).json()
    paying.reached()
    cluster.crash()
    cluster.start()

    assert query(cluster.url, "SELECT count(*) FROM entries WHERE kind = 'call_started'") == [(1,)]
    paying.release()
    eventually(lambda: api.is_up("/readyz") and api.get(at(run)).is_success)
    assert (outcomes(api.settled(run)), bank.paid) == (["ok"], [90])


@pytest.mark.parametrize("through", [nullcontext, pooler], ids=["direct", "pooled"])
@pytest.mark.parametrize(
    ("of_database", "of_url", "used"),
    [
        ("off", "", "on"),
        ("on", "?synchronous_commit=off", "on"),
        ("on", "?options=-c%20Synchronous_Commit%3DFALSE", "on"),
        ("remote_apply", "", "remote_apply"),
        ("remote_apply", "?synchronous_commit=0", "remote_apply"),
        ("off", "?synchronous_commit=remote_apply", "remote_apply"),
    ],
)
def test_off_is_raised_and_nothing_is_lowered(postgres_url, through, of_database, of_url, used):
    name = make_url(postgres_url).database
    query(postgres_url, f"ALTER DATABASE {name} SET synchronous_commit = {of_database}")

    async def look(database):
        async with database.transaction() as connection:
            inside = await connection.scalar(SHOW)
        return inside, (await database.write(SHOW))[0][0]

    with through(postgres_url) as url:
        assert on_database(url + of_url, look) == (used, used)


@pytest.mark.parametrize("through", [nullcontext, pooler], ids=["direct", "pooled"])
@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_every_transaction_is_read_committed_whatever_the_default(postgres_url, through, level):
    """The store waits for a lock and then reads what its holder wrote, which a stricter level forbids."""
    name, show = make_url(postgres_url).database, text("SELECT current_setting('transaction_isolation')")
    query(postgres_url, f"ALTER DATABASE {name} SET default_transaction_isolation = '{level}'")
    seen = []

    async def look(database):
        async with database.transaction() as connection:
            seen.append(await connection.scalar(show))
        seen.extend([(await database.write(show))[0][0], (await database.report("acme", show))[0][0]])

    with through(postgres_url) as url:
        on_database(url, look)
        asyncio.run(on_connection(parse_url(url), lambda migrating: seen.append(migrating.scalar(show))))
    assert seen == ["read committed"] * 4
