"""The HTTP pool that Ninefold has: aiohttp, with no limit on connections."""

import aiohttp


def open_session() -> aiohttp.ClientSession:
    """The stand-in model counts the requests with this header, which shows that a peer uses the pool."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar(), headers={"Pooled": "1"}
    )
