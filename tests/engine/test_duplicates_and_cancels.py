import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.client import ASYNC, at, eventually, outcomes, problem
from tests.support.databases import sql
from tests.support.model import Hold, calls, error, says, user
from tests.support.shop import read, refund, refunding

KEY = {"Idempotency-Key": "order-7"}


def test_duplicates_at_once_on_two_replicas_start_one_run(serve, model, shop):
    replicas = [serve(), serve()]

    def race(send):
        shop.during_refund = hold = Hold()
        with ThreadPoolExecutor(8) as pool:
            sent = [pool.submit(send, replicas[number % 2]) for number in range(8)]
            eventually(lambda: sum(each.done() for each in sent) == 7)
            hold.release()
        [first, *duplicates] = sorted((each.result() for each in sent), key=lambda each: each.status_code)
        for each in duplicates:
            assert problem(each, 409, "request_in_progress")["run_id"] == first.json()["run_id"]
        again = send(replicas[1])
        assert (again.status_code, again.json()) == (first.status_code, first.json())
        return first.json()

    model.will(refunding("A1"), says("Done."), refunding("A2"))
    run = race(lambda api: api.start(headers=KEY))
    race(lambda api: api.say(run, headers={"Idempotency-Key": "order-8"}))
    assert (shop.refunds, len(replicas[0].read("/conversations")["items"])) == (["A1", "A2"], 1)
    assert replicas[0].start(headers=KEY).json() == run


def test_a_key_is_for_one_request_of_one_tenant_and_user_for_a_day(api, model, clock):
    problem(api.start(headers=KEY, agent="nobody"), 404, "unknown_agent")  # a refusal is not remembered
    model.will(error(400))
    failed = problem(api.start(headers=KEY), 502, "provider_rejected")
    assert problem(api.start(headers=KEY), 502, "provider_rejected") == failed
    problem(api.start("Other words", headers=KEY), 422, "idempotency_key_reused")
    problem(api.say(failed, "Hello", headers=KEY), 422, "idempotency_key_reused")
    for other in (api.tenant("globex"), api.as_user("alice"), api.as_user("bob")):
        assert other.start(headers=KEY).status_code == 201
    clock.advance(86401)
    assert api.start(headers=KEY).status_code == 201
    assert len(model.requests) == 5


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


def test_past_its_capacity_a_replica_refuses_and_its_runs_finish(serve, model):
    api = serve(settings={"max_runs": 2})
    model.otherwise = hold = Hold()
    runs = [eventually(lambda: (r := api.start(headers=ASYNC)).is_success and r.json()) for _ in range(2)]
    refused = api.start()
    problem(refused, 503, "overloaded")
    hold.release()
    assert refused.headers["retry-after"] == "1"
    assert [api.settled(run)["status"] for run in runs] == ["completed"] * 2
    assert len(api.read("/conversations")["items"]) == 2


def test_a_late_duplicate_of_an_erased_conversation_does_not_run_again(api, model):
    api.delete(at(api.start(headers=KEY).json()))
    problem(api.start(headers=KEY), 410, "conversation_erased")
    assert len(model.requests) == 1
