import asyncio

import httpx
import pytest

from ninefold.outbound import NETWORK_FAULTS, join_url, open_transport
from tests.support.loopback import Loopback, Raw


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
