"""A remote server that asks for a wait gets no attempt before then."""

import time
from email.utils import formatdate

import pytest

from ninefold.tools.remote.statuses import asked_wait
from tests.support.client import outcomes
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says
from tests.tools import bare_mcp
from tests.tools.described import read_and_write

pytestmark = [on_one_database, pytest.mark.slow]


@pytest.fixture
def limited(serve, stack, tmp_path):
    """Starts a replica whose tool `pay` is refused once. `client.times` has each attempt's time."""

    def start(kind, refusal, **options):
        def answer(request):
            if kind == "openapi" or (times and kind == "initialize") or kind.encode() in request.body:
                times.append(time.time())
                if len(times) == 1 and is_serving:
                    return refusal()
            return Raw(200, {"status": "fine"}) if kind == "openapi" else bare_mcp.over_http(request)

        times, is_serving = [], False
        stack.callback((server := Loopback(answer)).close)
        toolset = {"mcp": server.url, "shared": True}
        if kind == "openapi":
            toolset = read_and_write(tmp_path) | {"base_url": server.url}
        toolset |= {"operations": ["pay"], "tools": {"pay": {"backoff": 0.001} | options}}
        api = serve([], toolsets={"api": toolset})
        times.clear()
        api.times, is_serving = times, True
        return api

    return start


@pytest.mark.parametrize(
    ("kind", "status", "options"),
    [
        ("openapi", 429, {}),
        ("openapi", 429, {"timeout": 0.9}),
        ("openapi", 503, {"effect": "read"}),
        ("tools/call", 429, {}),
        ("tools/call", 503, {"effect": "idempotent"}),
        ("initialize", 429, {}),
        ("initialize", 503, {}),
    ],
)
def test_the_next_attempt_waits(limited, model, kind, status, options):
    api = limited(kind, lambda: Raw(status, "", {"retry-after": 1}), **options)
    model.will(calls(call("pay")))
    assert outcomes(api.ask()) == ["ok"]
    assert api.times[1] - api.times[0] >= 1


def test_the_wait_may_be_given_as_a_date(limited, model):
    def refusal():
        until.append(int(time.time()) + 2)
        return Raw(429, "", {"retry-after": formatdate(until[0], usegmt=True)})

    until, api = [], limited("openapi", refusal)
    model.will(calls(call("pay")))
    assert outcomes(api.ask()) == ["ok"]
    assert api.times[1] >= until[0]


def test_a_date_is_measured_by_the_servers_own_clock():
    headers = {"date": "Sun, 06 Nov 1994 08:49:37 GMT", "retry-after": "Sun Nov  6 08:49:42 1994"}
    assert asked_wait(headers) == 5


def test_a_write_in_doubt_is_not_sent_again_after_the_wait(limited, model):
    api = limited("openapi", lambda: Raw(503, "", {"retry-after": 1}))
    model.will(calls(call("pay")))
    assert (outcomes(api.ask()), len(api.times)) == (["outcome_unknown"], 1)


@pytest.mark.parametrize("kind", ["openapi", "tools/call"])
def test_a_long_wait_ends_the_call_and_holds_for_the_next_turn(limited, model, kind):
    api = limited(kind, lambda: Raw(429, "", {"retry-after": 3600}))
    model.will(*[calls(call("pay")), says("Done.")] * 3)
    run = api.ask()
    assert "3600 seconds" in api.results(run)[0]["message"]
    assert outcomes(run) + outcomes(api.say(run).json()) == ["service_unavailable"] * 2
    assert len(api.times) == 1
    assert outcomes(api.ask()) == ["ok"]  # The limit may have been that one customer's.
