from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import ASYNC, Client, eventually, outcomes, problem
from tests.support.configs import config_for, write_config
from tests.support.databases import sql
from tests.support.model import Hold, calls, says
from tests.support.postgres import Cluster
from tests.support.processes import ninefold
from tests.support.service import InThread
from tests.support.shop import refund, refunding

GATED_REFUND = '''
import pathlib, time, ninefold

@ninefold.tool
def refund(order_id: str):
    """Waits for a file."""
    with open("ledger", "a") as ledger:
        print(order_id, file=ledger)
    while not pathlib.Path("go").exists():
        time.sleep(0.01)
'''


def test_sigterm_finishes_the_write_and_hands_over_without_waiting_for_the_lease(
    spawn, model, postgres_url, tmp_path
):
    write_config(tmp_path, model.url, GATED_REFUND)
    old, new = (spawn(NINEFOLD_DATABASE_URL=postgres_url, NINEFOLD_LEASE_SECONDS=600) for _ in range(2))
    api, other = (Client(each.ready().url).tenant("acme") for each in (old, new))
    model.will(thinking := Hold(), calls(refund("A1"), refund("A2")))
    asking = api.start(headers=ASYNC).json()
    thinking.reached()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(api.start)
        eventually((tmp_path / "ledger").exists)

        old.process.terminate()

        eventually(lambda: api.get("/readyz").status_code == 503)
        problem(api.start(), 503, "draining")
        assert other.settled(asking)["status"] == "completed"
        (tmp_path / "go").touch()
    assert outcomes(writing.result().json()) == ["ok", "ok"]  # its client got the other replica's answer
    assert old.process.wait(30) == 0
    assert ((tmp_path / "ledger").read_text(), other.read("/effects")["items"]) == ("A1\nA2\n", [])
    assert (other.metric("agent_tool_calls_total"), other.metric("agent_runs_recovered_total")) == (1, 0)


@pytest.mark.parametrize("lost_during", ["the model's call", "the write"])
def test_without_the_database_no_write_starts_and_afterwards_the_run_goes_on(
    postgres_binaries, model, shop, stack, lost_during
):
    cluster, hold = stack.enter_context(Cluster()), Hold(then=refunding())
    server = InThread(config_for(model.url, shop.tools), cluster.url)
    stack.callback(server.stop)
    api = Client(server.url).tenant("acme")
    if lost_during == "the write":
        shop.during_refund = lambda: hold() and None
    model.will(refunding() if lost_during == "the write" else hold, says("Refunded."))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.start)
        hold.reached()
        cluster.crash()
        hold.release()
    run = problem(waiting.result(), 503, "database_unavailable")
    for response in (api.start(), api.get("/conversations"), api.get("/readyz")):
        problem(response, 503, "database_unavailable")
    assert api.get("/healthz").is_success and api.get("/metrics").is_success
    assert len(shop.refunds) == (lost_during == "the write")

    cluster.start()

    eventually(lambda: all(api.get("/readyz").is_success for _ in range(3)))
    assert (outcomes(api.settled(run)), shop.refunds) == (["ok"], ["A1"])
    api.goes_on(run)


@pytest.mark.slow
def test_replicas_that_start_together_migrate_once(database, tmp_path):
    with ThreadPoolExecutor() as pool:
        done = list(
            pool.map(lambda _: ninefold("migrate", cwd=tmp_path, NINEFOLD_DATABASE_URL=database), range(4))
        )
    assert [each.stderr for each in done] == [""] * 4
    assert len(sql(database, "SELECT * FROM alembic_version")) == 1
