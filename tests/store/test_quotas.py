from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import ASYNC, eventually, problem
from tests.support.model import Hold
from tests.support.shop import Shop, refunding


@pytest.mark.parametrize("limit", ["runs_per_minute", "concurrent_runs"])
def test_a_limit_holds_across_replicas_and_leaves_other_tenants_alone(serve, model, clock, limit):
    other = serve()
    replicas = [each.tenant("busy", limits={limit: 3}) for each in (other, serve())]
    model.otherwise = hold = Hold()
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda number: replicas[number % 2].start(headers=ASYNC), range(12)))
    assert sorted(each.status_code for each in answers) == [202] * 3 + [429] * 9
    assert all(1 <= int(each.headers["retry-after"]) <= 60 for each in answers if each.is_error)
    assert other.start(headers=ASYNC).status_code == 202
    hold.release()
    eventually(lambda: not replicas[0].read("/conversations", status="running")["items"])
    assert replicas[0].start().status_code == (429 if limit == "runs_per_minute" else 201)
    clock.advance(60)
    replicas[0].ask()


def test_tokens_are_counted_by_day_and_limited(api):
    small = api.tenant("small", limits={"tokens_per_day": 300})
    run = small.ask()
    small.replay(run, mode="rerun")
    small.say(run)
    assert problem(small.say(run), 429, "quota_exceeded")["limit"] == "tokens_per_day"
    [day] = small.read("/usage")["items"]
    assert (day["runs"], day["prompt_tokens"], day["completion_tokens"], day["cached_tokens"]) == (
        2,
        300,
        30,
        12,
    )
    assert api.read("/usage")["items"] == []


def test_a_run_that_waits_has_its_tokens_counted_once(serve, model):
    small = serve(Shop(approval="user").tools).tenant("small", limits={"tokens_per_day": 100})
    model.will(refunding())
    waiting = small.ask()
    problem(small.start(), 429, "quota_exceeded")
    small.decide(waiting)
    assert [(day["runs"], day["prompt_tokens"]) for day in small.read("/usage")["items"]] == [(1, 200)]
