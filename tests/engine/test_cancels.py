import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.client import ASYNC, at, eventually, outcomes, problem
from tests.support.databases import sql
from tests.support.model import Hold, calls, says, user
from tests.support.shop import read, refund, refunding


def test_a_run_outlives_a_client_that_hangs_up(api, model, shop):
    model.will(hold := Hold(then=refunding()))
    with closing(HTTPConnection(api.base_url.netloc.decode())) as connection:
        body = json.dumps({"messages": [user("Hi")]})
        connection.request("POST", "/conversations", body, {"Authorization": f"Bearer {api.key}"})
        hold.reached()
    assert api.read("/conversations", status="running")["items"]
    hold.release()
    [found] = eventually(lambda: api.read("/conversations", status="completed")["items"])
    assert shop.refunds == ["A1"]
    api.goes_on({"conversation_id": found["id"]})


@pytest.mark.parametrize("during", ["the model", "a read"])
def test_cancel_from_another_replica_answers_the_open_calls(serve, model, shop, during):
    owner, other, hold = serve(), serve(), Hold()
    shop.during_read = hold
    model.will(hold if during == "the model" else calls(read(), refund()))
    response = owner.start(headers=ASYNC)
    assert (response.status_code, response.json()["status"]) == (202, "running")
    hold.reached()

    run = other.post(at(response.json(), "/cancel")).json()

    assert (run["status"], shop.refunds) == ("cancelled", [])
    assert outcomes(run) == ([] if during == "the model" else ["cancelled"] * 2)
    assert other.post(at(run, "/cancel")).json() == run
    other.goes_on(run)


def test_cancel_lets_a_write_under_way_finish_and_starts_no_other(serve, model, shop, database):
    owner, other = serve(), serve()
    shop.during_refund = hold = Hold()
    model.will(calls(refund("A1"), refund("A2")))
    run = owner.start(headers=ASYNC).json()
    hold.reached()
    with ThreadPoolExecutor() as pool:
        cancelling = pool.submit(other.post, at(run, "/cancel"))
        eventually(lambda: sql(database, "SELECT 1 FROM conversations WHERE cancel"))
        hold.release()
    assert (outcomes(cancelling.result().json()), shop.refunds) == (["ok", "cancelled"], ["A1"])
    assert other.post(at(run, "/resume")).json()["status"] == "completed"


def test_a_cancel_that_names_its_run_leaves_a_later_one_alone(api, model):
    def cancel(**body):
        return api.post(at(first, "/cancel"), json=body)

    model.will(says("Hello."), thinking := Hold())
    first = api.ask()
    assert cancel(run_id=first["run_id"]).json()["status"] == "completed"
    second = api.say(first, headers=ASYNC).json()
    thinking.reached()
    problem(cancel(run_id=first["run_id"]), 409, "run_ended")
    problem(cancel(run_id="run_unknown"), 404, "not_found")
    problem(cancel(run=first["run_id"]), 422, "invalid_request")
    assert api.read(at(first))["status"] == "running"
    assert cancel(run_id=second["run_id"]).json()["status"] == "cancelled"
