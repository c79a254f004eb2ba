"""HTTP connections to providers and remote tools."""

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError
from httpx_aiohttp import AiohttpTransport

# The transport translates only some of aiohttp's errors.
NETWORK_FAULTS = (httpx.RequestError, aiohttp.ClientError, HttpProcessingError, OSError)


def join_url(base: str, path: str) -> str:
    """Appends a path to an address. The address's query is kept as written, before any that the path has."""
    (address, _, query), (path, _, own_query) = base.partition("?"), path.partition("?")
    query = "&".join(filter(None, (query, own_query)))
    return f"{address.rstrip('/')}/{path.removeprefix('/')}" + (f"?{query}" if query else "")


def without_query(url: str) -> str:
    """An address as logs, errors and models may see it. Its query may hold a secret."""
    return url.partition("?")[0]


def open_session(*, reuse_connections: bool = True) -> aiohttp.ClientSession:
    """It keeps no cookies, which must not pass between tenants. Each caller sets its own deadline."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=not reuse_connections),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    )
    # Left on, aiohttp sends a PUT or DELETE again when the connection drops, which may be a second write.
    session._retry_connection = False
    return session


def open_transport(*, reuse_connections: bool = True) -> httpx.AsyncBaseTransport:
    """httpx on aiohttp, since httpx's own pool slows to a crawl at hundreds of concurrent calls."""
    return AiohttpTransport(client=lambda: open_session(reuse_connections=reuse_connections))
