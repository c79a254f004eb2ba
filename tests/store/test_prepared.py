"""Statements that go straight to the driver, and so past SQLAlchemy's care for transactions and faults."""

import asyncio
import time

import asyncpg
import pytest
from sqlalchemy import bindparam, exc, func, insert, select

from ninefold.store.db.database import Deadlines
from ninefold.store.db.outages import Unavailable
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import tenants
from tests.support.databases import on_database
from tests.support.postgres import query

ADD = Prepared(insert(tenants))
FIND = Prepared(
    select(tenants.c.id, tenants.c.profile).where(tenants.c.id.in_(bindparam("ids", expanding=True)))
)
BACKEND = Prepared(select(func.pg_backend_pid()))


def with_tenants(url, work, **options):
    async def create_first(database):
        async with database.transaction() as connection:
            await connection.run_sync(tenants.create, checkfirst=True)
        return await work(database)

    return on_database(url, create_first, **options)


def test_any_name_and_any_json_come_back_as_they_went(database):
    rows = [{"id": name, "profile": {name: [1.5]}} for name in ("a\0b", "\ud83d", "back\\slash")]

    async def work(store):
        async with store.transaction() as connection:
            await ADD.run_many(connection, [*rows, {"id": "other", "profile": {}}])
        return await store.read(FIND, {"ids": [None, *(row["id"] for row in rows)]})

    assert dict(map(tuple, with_tenants(database, work))) == {row["id"]: row["profile"] for row in rows}


def test_a_mistake_is_no_outage_and_undoes_its_transaction(database):
    async def add_twice(store):
        async with store.transaction() as connection:
            for _ in range(2):
                await ADD.run(connection, {"id": "acme", "profile": {}})

    async def work(store):
        with pytest.raises((exc.IntegrityError, asyncpg.UniqueViolationError)):
            await add_twice(store)
        return await store.read(FIND, {"ids": ["acme"]})

    assert with_tenants(database, work, connections=1) == []


def test_a_cancelled_transaction_is_not_left_to_the_next_user_of_its_connection(database):
    async def add_and_wait(store, added):
        async with store.transaction() as connection:
            await ADD.run(connection, {"id": "acme", "profile": {}})
            added.set()
            await asyncio.sleep(60)

    async def work(store):
        task = asyncio.create_task(add_and_wait(store, added := asyncio.Event()))
        await added.wait()
        task.cancel()
        await asyncio.wait([task])
        return await store.read(FIND, {"ids": ["acme"]})

    assert with_tenants(database, work, connections=1) == []


def test_one_dead_connection_renews_the_whole_pool(postgres_url):
    async def work(store):
        dead = {row[0] for [row] in await asyncio.gather(*(store.read(BACKEND) for _ in range(4)))}
        for backend in dead:
            await asyncio.to_thread(query, postgres_url, f"SELECT pg_terminate_backend({backend}, 5000)")
        [(backend,)] = await store.read(BACKEND)  # It tries only twice.
        return len(dead) > 2, backend in dead

    assert on_database(postgres_url, work) == (True, False)


def test_a_stall_between_preparing_a_statement_and_running_it_is_a_timeout(postgres_url):
    async def stall(store):
        async with store.transaction() as connection:
            finding = asyncio.create_task(FIND.run(connection, {"ids": ["acme"]}))
            # The process wakes to find both the server's first answer and the passed deadline.
            asyncio.get_running_loop().call_soon(time.sleep, 1.1)
            await finding

    async def work(store):
        with pytest.raises(Unavailable, match="did not answer in time"):
            await stall(store)
        return await store.read(FIND, {"ids": ["acme"]})

    assert with_tenants(postgres_url, work, connections=1, deadlines=Deadlines(work=1)) == []
