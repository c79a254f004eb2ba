import asyncio
from concurrent.futures import ThreadPoolExecutor

from ninefold.domain.conversation import Conversation
from ninefold.store.db.batches import Batches
from ninefold.store.runs.write_permissions import WritePermissionReader
from tests.support.client import outcomes
from tests.support.databases import on_database
from tests.support.shop import raising, refunding


def test_requests_share_a_trip_but_never_one_that_had_already_begun():
    trips = []

    async def trip(batch):
        trips.append(batch)
        await asyncio.sleep(0.01)
        return [each * 2 for each in batch]

    async def ask():
        double = Batches(trip)
        first = asyncio.gather(double(1), double(2))
        while not trips:
            await asyncio.sleep(0)
        return await asyncio.gather(first, double(3), double(4))

    assert (asyncio.run(ask()), trips) == ([[2, 4], 6, 8], [[1, 2], [3, 4]])


def test_a_crowd_gathers_for_a_trip_but_a_lone_request_leaves_at_once():
    trips = []

    async def trip(batch):
        trips.append(batch)
        return batch

    async def ask():
        echo = Batches(trip)

        async def after(rounds):
            for _ in range(rounds):
                await asyncio.sleep(0)
            await echo(rounds)

        for together in ([0, 4], [0, 0], [0, 4, 8]):
            await asyncio.gather(*map(after, together))

    asyncio.run(ask())
    assert trips == [[0], [4], [0, 0], [0, 4, 8]]


def test_a_request_that_breaks_its_trip_fails_alone():
    async def trip(batch):
        return [6 // each for each in batch]

    async def ask():
        return await asyncio.gather(*map(Batches(trip), [1, 0, 3]), return_exceptions=True)

    first, broken, last = asyncio.run(ask())
    assert (first, type(broken), last) == (6, ZeroDivisionError, 2)


def test_in_one_batch_each_conversation_gets_only_its_own_permissions(api, model, shop, database):
    api.tenant("globex", tools=["read_order"])
    shop.during_refund = raising(ConnectionError())
    model.will(refunding())
    assert outcomes(api.ask(user="alice")) == ["outcome_unknown"]
    whose = [("acme", "alice"), ("acme", "bob"), ("acme", None), ("globex", "alice")]

    async def permissions(opened):
        batch = [Conversation("new", tenant, "support", user, {}, "running", 0, 0) for tenant, user in whose]
        return await asyncio.gather(*map(WritePermissionReader(opened).of, batch))

    found = [(each.blocked, each.tenant.tools) for each in on_database(database, permissions)]
    assert found == [({"refund"}, ["*"]), (set(), ["*"]), (set(), ["*"]), (set(), ["read_order"])]


def test_concurrent_callers_keep_their_own_identities(api):
    tenants = [api.tenant(f"tenant{number}") for number in range(8)]
    callers = [*tenants, *(each.as_user("alice") for each in tenants)]
    with ThreadPoolExecutor(16) as pool:
        runs = list(pool.map(lambda n: callers[n % 16].ask(f"Text {n}"), range(48)))
    for number, run in enumerate(runs):
        assert tenants[number % 8].transcript(run)[0]["content"] == f"Text {number}"
