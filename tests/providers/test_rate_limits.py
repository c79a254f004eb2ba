import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ninefold.clock import monotonic
from tests.support.client import ASYNC, at, eventually, problem
from tests.support.crashes import LONG_LEASE
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import error, says

pytestmark = [on_one_database, pytest.mark.slow]

SPENT = error(429, x_ratelimit_remaining_tokens_minute=0, x_ratelimit_limit_tokens_minute=500_000)


@pytest.fixture
def short_minute(monkeypatch):
    monkeypatch.setattr("ninefold.providers.pauses.MINUTE", 2)


@pytest.fixture
def waits_move_the_clock(clock, monkeypatch):
    async def sleep(seconds):
        clock.advance(seconds)

    monkeypatch.setattr("ninefold.providers.client.clock", SimpleNamespace(monotonic=monotonic, sleep=sleep))


@pytest.mark.parametrize(
    "refusal",
    [
        SPENT,
        error(429, x_ratelimit_remaining_req_minute=0),
        error(429, x_ratelimit_remaining_tokens_minute=900, x_ratelimit_tokens_query_cost=5000),
        error(429, x_ratelimit_remaining_requests=0),
    ],
)
def test_a_run_outlasts_a_limit_by_the_minute(waits_move_the_clock, serve, model, clock, refusal):
    moments = []

    def limited(_):
        moments.append(clock.now())
        return refusal if moments[-1] < moments[0] + 60 else says("At last.")

    model.otherwise = limited
    assert serve(settings=LONG_LEASE).ask()["reply"] == "At last."


def test_runs_share_the_wait_and_one_asks_for_all(short_minute, serve, model):
    api, together = serve(), threading.Barrier(30)
    model.will(*[lambda _: (together.wait(20), SPENT)[1]] * 30)
    model.otherwise = SPENT
    with ThreadPoolExecutor(30) as pool:
        responses = list(pool.map(lambda _: api.start(), range(30)))
    for response in responses:
        problem(response, 503, "provider_rate_limited")
    assert len(model.requests) < 40  # Each on its own, they would have sent 90.
    model.otherwise = says("Done.")
    api.goes_on(responses[0].json())


def test_a_new_run_waits_too_unless_it_has_another_key_model_or_a_fallback(serve, model):
    agents = {
        "other": {"model": "large-2512"},
        "covered": {"fallback": [{"provider": "mistral", "model": "large-2512"}]},
    }
    api = serve(agents=agents, settings={"encryption_keys": ["s" * 32]})
    globex = api.tenant("globex")
    api.admin.put("/tenants/globex/providers/mistral", json={"api_key": "its-own-key"})
    model.will(SPENT)
    waiting = [api.start("First", ASYNC, agent="support").json()]
    eventually(lambda: api.server.logs("provider_fault"))
    waiting.append(api.start("Second", ASYNC, agent="support").json())

    assert not globex.ask(agent="support")["degraded"]
    assert not api.ask(agent="other")["degraded"]
    assert api.ask(agent="covered")["degraded"]

    assert [each["model"] for each in model.requests] == ["small-2603"] * 2 + ["large-2512"] * 2
    assert [api.post(at(run, "/cancel")).json()["status"] for run in waiting] == ["cancelled"] * 2


def test_a_large_request_holds_no_other_up_and_one_that_can_never_fit_is_left_out(api, model):
    def costing(tokens):
        limits = {"x_ratelimit_limit_tokens_minute": 50_000, "x_ratelimit_remaining_tokens_minute": 30_000}
        return error(429, x_ratelimit_tokens_query_cost=tokens, **limits)

    model.will(costing(40_000))
    waiting = api.start("First", ASYNC).json()
    eventually(lambda: api.server.logs("provider_fault"))
    api.ask()
    assert api.post(at(waiting, "/cancel")).json()["status"] == "cancelled"
    model.otherwise = lambda request: costing(60_000) if len(str(request)) > 200_000 else says("Done.")
    api.goes_on(problem(api.start("word " * 48_000), 422, "context_overflow"))


def test_the_limit_is_waited_out_if_the_fallback_fails_too(short_minute, serve, model):
    api = serve(agent={"fallback": [{"provider": "mistral", "model": "gone-2401"}]})
    model.will(SPENT, error(404))
    assert not api.ask()["degraded"]
    assert [each["model"] for each in model.requests] == ["small-2603", "gone-2401", "small-2603"]


def test_a_run_that_gives_up_tells_its_caller_to_wait_a_minute(serve, model):
    model.will(SPENT)
    assert serve(provider={"attempts": 1}).start().headers["retry-after"] == "60"


def test_a_lack_of_capacity_holds_no_other_run_up(serve, model):
    api = serve(provider={"backoff": 25})
    model.will(Raw(429, {"object": "error", "message": "Capacity exceeded", "code": "3505"}))
    waiting = api.start("First", ASYNC).json()
    eventually(lambda: api.server.logs("provider_fault"))
    api.ask()
    assert api.post(at(waiting, "/cancel")).json()["status"] == "cancelled"
