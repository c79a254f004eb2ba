"""HTTP connections to providers, remote tools and webhooks: directly, or through the environment's proxy."""

import base64
import ssl
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import getproxies_environment

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError
from httpx_aiohttp import AiohttpTransport
from yarl import URL

# The transport translates only some of aiohttp's errors.
NETWORK_FAULTS = (httpx.RequestError, aiohttp.ClientError, HttpProcessingError, OSError)

_LONGEST_HEADER = 128 * 1024


class UnusableProxy(aiohttp.ClientConnectionError):
    """Nothing is sent then, since going round the proxy may be against the network's rules."""


# aiohttp's other errors may come after the request has left.
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, UnusableProxy)


def certificate_fault(error: BaseException | None) -> str | None:
    """Says why the server's certificate was refused, if that is what led to this error."""
    while error:
        if type(error) is ssl.SSLCertVerificationError:  # aiohttp wraps it in a subclass without the reason.
            return f"The server's TLS certificate was refused: {error.verify_message.rstrip('.')}."
        error = error.__cause__ or error.__context__
    return None


def join_url(base: str, path: str) -> str:
    """Appends a path to an address. The address's query is kept as written, before any that the path has."""
    (address, _, query), (path, _, own_query) = base.partition("?"), path.partition("?")
    query = "&".join(filter(None, (query, own_query)))
    return f"{address.rstrip('/')}/{path.removeprefix('/')}" + (f"?{query}" if query else "")


def without_query(url: str) -> str:
    """An address as logs, errors and models may see it. Its query may hold a secret."""
    return url.partition("?")[0]


def proxy_variables() -> dict[str, str]:
    """The proxy variables that are set, under both spellings. Where those differ, the lower case wins."""
    found = getproxies_environment()
    lower = {f"{kind}_proxy": found[kind] for kind in ("http", "https", "no") if kind in found}
    return lower | {name.upper(): value for name, value in lower.items()}


def proxy_for(url: str) -> str | None:
    """The proxy's URL, with its credentials, for a client that is not aiohttp."""
    return _choose_proxy(proxy_variables(), URL(url))


def _choose_proxy(variables: dict[str, str], url: URL) -> str | None:
    name = f"{url.scheme.upper()}_PROXY"
    proxy, exempt = variables.get(name, "").strip(), variables.get("NO_PROXY", "").replace(",", " ").split()
    if not proxy or any(_covers(each.lower(), url) for each in exempt):
        return None
    with suppress(ValueError):
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl()
    raise UnusableProxy(f"{name} must be an http:// or https:// URL")


def _covers(entry: str, url: URL) -> bool:
    """An entry of NO_PROXY is `*`, a network, or an address or a domain that may have a port."""
    host = (url.raw_host or "").rstrip(".")
    name, colon, port = entry.rpartition(":")
    if not colon or (":" in name and not name.endswith("]")):  # the colons of an IPv6 address
        name, port = entry, ""
    if port not in ("", str(url.port)):
        return False
    try:
        address = ip_address(host)
    except ValueError:
        return name == "*" or f".{host}".endswith(f".{name.lstrip('*').strip('.')}")
    with suppress(ValueError):
        return address in ip_network(name.strip("[]"), strict=False)
    return name == "*"


def _request_class() -> type[aiohttp.ClientRequest]:
    """aiohttp's own `trust_env` would also send the passwords in ~/.netrc, and costs a thread each time."""
    variables = proxy_variables()
    if variables.keys().isdisjoint(("HTTP_PROXY", "HTTPS_PROXY")):
        return aiohttp.ClientRequest

    @lru_cache(maxsize=1024)
    def route(origin: URL) -> tuple[URL | None, dict[str, str]]:
        if not (proxy := _choose_proxy(variables, origin)):
            return None, {}
        # The credentials leave the URL, which aiohttp quotes in its errors.
        parts = urlsplit(proxy)
        address = URL(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")
        pair = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()
        return address, {} if parts.username is None else {"Proxy-Authorization": f"Basic {pair}"}

    class ThroughProxy(aiohttp.ClientRequest):
        def __init__(self, method: str, url: URL, **options: Any) -> None:
            proxy, credentials = route(url.origin())
            is_tunnel = url.scheme == "https"  # Then the request's own headers reach only the server.
            options.update(proxy=proxy, proxy_headers=credentials if is_tunnel else None)
            super().__init__(method, url, **options)
            if not is_tunnel:
                self.headers.update(credentials)

    return ThroughProxy


def open_session(*, reuse_connections: bool = True) -> aiohttp.ClientSession:
    """It keeps no cookies, which must not pass between tenants. Each caller sets its own deadline."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=not reuse_connections),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        request_class=_request_class(),
        # aiohttp takes only 128 headers of 8 kB. An answer that it refuses would leave a write in doubt.
        max_headers=1024,
        max_field_size=_LONGEST_HEADER,
        max_line_size=_LONGEST_HEADER,
    )
    # Left on, aiohttp sends a PUT or DELETE again when the connection drops, which may be a second write.
    session._retry_connection = False
    return session


def open_transport(*, reuse_connections: bool = True) -> httpx.AsyncBaseTransport:
    """httpx on aiohttp, since httpx's own pool slows to a crawl at hundreds of concurrent calls."""
    return AiohttpTransport(client=lambda: open_session(reuse_connections=reuse_connections))
