"""The HTTP transport for providers and remote tools."""

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError
from httpx_aiohttp import AiohttpTransport

# The transport translates only some of aiohttp's errors.
NETWORK_FAULTS = (httpx.RequestError, aiohttp.ClientError, HttpProcessingError, OSError)


def open_transport(*, reuse_connections: bool = True) -> httpx.AsyncBaseTransport:
    """httpx on aiohttp, since httpx's own pool slows to a crawl at hundreds of concurrent calls."""

    def session() -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(limit=0, force_close=not reuse_connections)
        opened = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        # Left on, aiohttp sends a PUT or DELETE again when the connection drops, which may be a second write.
        opened._retry_connection = False
        return opened

    return AiohttpTransport(client=session)
