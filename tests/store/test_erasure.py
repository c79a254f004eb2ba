import asyncio
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from tests.support.client import at, eventually, problem
from tests.support.databases import every_row, on_database, sql
from tests.support.model import says
from tests.support.receiver import dead_webhook
from tests.support.shop import Shop, raising, refunding


@pytest.mark.parametrize("path", ["conversation", "/users/marked%2Fuser"])
def test_after_erasure_no_table_holds_their_text(serve, model, database, path):
    shop = Shop(approval="user")
    api = serve(shop.tools, **dead_webhook())
    shop.during_refund = raising(ConnectionError())
    model.will(refunding("marked order"), says("marked reply"))
    run = api.start(
        "marked", {"Idempotency-Key": "marked"}, user="marked/user", context={"a": "marked"}
    ).json()
    path = at(run) if path == "conversation" else path
    problem(api.delete(path), 409, "not_erasable")  # it waits for approval
    api.say(run, "marked", {"Idempotency-Key": "marked too"}, on_busy="queue", context={"a": "marked"})
    api.decide(run, reason="marked", by="marked")
    api.at_rest(run)
    api.post(at(run, "/handoff"), json={"reason": "marked"}).raise_for_status()
    api.staff(run, "marked", {"Idempotency-Key": "marked again"}).raise_for_status()
    api.post(at(run, "/feedback"), json={"good": False, "comment": "marked"}).raise_for_status()
    problem(api.delete(path), 409, "not_erasable")  # its effect is unknown
    api.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": True, "by": "marked"})
    kept = api.ask(user="bob")
    assert "marked" in every_row(database)

    assert api.delete(path).status_code == 204

    assert "marked" not in every_row(database)
    problem(api.get(at(run)), 404, "not_found")
    assert api.read("/usage")["items"][0]["runs"] == 3
    api.goes_on(kept)


def test_retention_erases_only_what_is_idle_and_settled(serve, model, database):
    api = serve(Shop(approval="user").tools)
    old = api.ask("marked")
    model.will(refunding())
    waiting = api.ask()
    sql(database, "UPDATE conversations SET updated_at = updated_at - 31 * 86400")
    recent = api.ask()
    serve(settings={"retention_days": 30})
    eventually(lambda: api.get(at(old)).status_code == 404)
    assert "marked" not in every_row(database)
    assert all(api.get(at(run)).is_success for run in (waiting, recent))


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_clearing_sqlites_log_can_be_cancelled_and_leaves_no_impatient_connection(tmp_path, is_cancelled):
    async def clear(database):
        await database.write(text("CREATE TABLE notes (note)"))
        with closing(sqlite3.connect(tmp_path / "test.db")) as reader:
            reader.executescript("BEGIN; SELECT * FROM notes")  # The checkpoint has to wait for this.
            clearing = asyncio.create_task(database.clear_write_ahead_log())
            if is_cancelled:
                asyncio.get_running_loop().call_later(0.1, clearing.cancel)
            (outcome,) = await asyncio.gather(clearing, return_exceptions=True)
        return outcome, await database.read(text("PRAGMA busy_timeout"))

    outcome, patience = on_database(f"sqlite:///{tmp_path}/test.db", clear, connections=1)
    assert type(outcome) is (asyncio.CancelledError if is_cancelled else type(None))
    assert patience == [(10_000,)]
