import asyncio

import httpx
import pytest

from ninefold.outbound import NETWORK_FAULTS, join_url, open_transport
from tests.support.certificates import certify
from tests.support.client import eventually, outcomes, problem
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, finishing, says
from tests.support.receiver import Receiver, secret
from tests.tools.described import read_and_write


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_a_request_whose_connection_drops_is_not_sent_again(method, stack):
    """aiohttp would send it again, and only a private attribute turns that off."""
    seen = []

    def hang_up_on_writes(request):
        seen.append(request.command)
        return Raw(200, "{}") if request.command == "GET" else None

    async def send():
        async with httpx.AsyncClient(transport=open_transport()) as client:
            await client.get(upstream.url)
            await client.request(method, upstream.url)

    stack.callback((upstream := Loopback(hang_up_on_writes)).close)
    with pytest.raises(NETWORK_FAULTS):
        asyncio.run(send())
    assert seen == ["GET", method]


@on_one_database
@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Security-Policy": "x" * 9000},
        {"Set-Cookie": "a=" + "x" * 100_000},
        {f"X-Trace-{number}": "1" for number in range(900)},
    ],
    ids=["long", "huge", "many"],
)
def test_large_headers_spoil_no_answer(serve, model, stack, tmp_path, headers):
    stack.callback((bank := Loopback(lambda _: Raw(201, {"id": "re_1"}, headers))).close)
    stack.callback((receiver := Receiver()).close)
    receiver.answer = lambda _: Raw(200, "", headers)
    model.will(calls(call("pay")), Raw(200, finishing(says("Done."), "stop").body, headers))
    api = serve(
        [],
        toolsets={"api": read_and_write(tmp_path) | {"base_url": bank.url}},
        webhooks={"backend": receiver.config},
        environment={"HOOK_SECRET": receiver.secret},
    )
    assert (outcomes(api.ask()), len(model.requests)) == (["ok"], 2)
    eventually(lambda: not api.admin.read("/deliveries", state="pending")["items"])
    assert {each["state"] for each in api.admin.read("/deliveries")["items"]} == {"delivered"}


@pytest.fixture
def untrusted(stack, tmp_path):
    """The address of a server whose certificate no authority has signed."""
    certify(tmp_path, "loopback")
    stack.callback((server := Loopback(lambda _: Raw(200))).close)
    server.use_tls(tmp_path / "loopback.crt")
    return server.url


@on_one_database
def test_a_providers_refused_certificate_is_named(serve, untrusted):
    run = problem(serve(provider={"base_url": f"{untrusted}/v1"}).start(), 503, "provider_unavailable")
    assert "certificate was refused: self-signed" in run["detail"] and "is down" not in run["detail"]


@on_one_database
def test_the_refused_certificate_of_a_tool_or_a_webhook_is_named(serve, model, untrusted, tmp_path):
    model.will(calls(call("pay")))
    api = serve(
        [],
        toolsets={"api": read_and_write(tmp_path) | {"base_url": untrusted}},
        webhooks={"backend": {"url": untrusted, "secret_env": "HOOK_SECRET"}},
        environment={"HOOK_SECRET": secret("any")},
    )
    assert outcomes(api.ask()) == ["service_unavailable"]
    failed = eventually(lambda: api.admin.read("/deliveries", state="failed")["items"])
    assert failed[0]["error"] == "certificate_not_trusted"
    named = {each["event"] for each in api.server.logs() if "refused: self-signed" in str(each)}
    assert "webhook_failed" in named and any(each.startswith(("tool", "call")) for each in named), named


@pytest.mark.parametrize(
    ("base", "path", "joined"),
    [
        ("http://a/v1/", "/chat", "http://a/v1/chat"),
        ("http://a", "chat", "http://a/chat"),
        ("http://a/models/?version=1&sig=a%2Fb/", "/chat", "http://a/models/chat?version=1&sig=a%2Fb/"),
        ("http://a?key=1", "/items/?page=2", "http://a/items/?key=1&page=2"),
    ],
)
def test_a_path_goes_before_the_query_of_an_address(base, path, joined):
    assert join_url(base, path) == joined
