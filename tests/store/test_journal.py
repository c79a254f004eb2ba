import json

import pytest

from tests.support.client import ASYNC, outcomes
from tests.support.databases import sql
from tests.support.model import Hold, user
from tests.support.shop import refunding


@pytest.mark.parametrize("rows", [1, 3])
def test_a_run_whose_log_was_added_to_behind_its_back_stops_and_loses_nothing(
    api, model, shop, database, rows
):
    step = refunding()
    model.will(hold := Hold(refunding("unrecorded")), step)
    run = api.start(headers=ASYNC).json()
    hold.reached()
    added = [user(f"Wait {number}") for number in range(rows)]
    for message in added:
        sql(
            database,
            "INSERT INTO entries (conversation, seq, kind, at, facts, body) "
            f"SELECT number, head, 'user', updated_at, '{{}}', '{json.dumps(message)}' FROM conversations",
        )
        sql(database, "UPDATE conversations SET head = head + 1")

    hold.release()

    assert (outcomes(api.settled(run)), shop.refunds) == (["ok"], ["A1"])
    assert api.transcript(run)[: rows + 2] == [user("Hello"), *added, step]
    assert [line["level"] for line in api.server.logs("write_conflict")] == ["error"]
    api.goes_on(run)
