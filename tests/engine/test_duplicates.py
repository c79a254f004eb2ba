from concurrent.futures import ThreadPoolExecutor

from tests.support.client import at, eventually, problem
from tests.support.model import Hold, error, says
from tests.support.shop import refunding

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


def test_a_late_duplicate_of_an_erased_conversation_does_not_run_again(api, model):
    api.delete(at(api.start(headers=KEY).json()))
    problem(api.start(headers=KEY), 410, "conversation_erased")
    assert len(model.requests) == 1
