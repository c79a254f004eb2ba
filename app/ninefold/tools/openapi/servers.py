"""Chooses among an OpenAPI file's servers. Credentials go only to a host that the operator can expect.

A `base_url` stands for the file's top-level server. An operation's own server and a token URL follow from it:

1. One that is relative, or on the top-level server's host, moves with the `base_url`.
2. One on another host is used if the API is still where the file says. A `base_url` that has moved the API,
   to a sandbox, a gateway or a tenant's own installation, says nothing of where that other host has gone.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from ninefold.domain.jsontext import Json, as_object
from ninefold.outbound import join_url, without_query
from ninefold.tools.remote.schemas import Unsupported, resolved
from ninefold.tools.toolsets import http_url

_VARIABLE = re.compile(r"\{([^}]*)\}")


@dataclass(frozen=True)
class Choice:
    url: str
    doubt: str | None = None  # what the operator should be told


class Servers:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._roots: list[str] = []
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            self._roots = _urls(document["servers"])
        self._hosts = [each for each in self._roots if _origin(each)]

    @property
    def only(self) -> str | None:
        """With several, which is the sandbox and which the real money is not ours to guess."""
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            [server], [url] = self._document["servers"], self._roots
            return None if _has_variable_host(server) or "{" in url else http_url(url)
        return None

    def of_operation(self, listed: Any, base: str | None, *, is_tenants: bool) -> Choice:
        """`listed` are the operation's own servers. Raises Unsupported if the operator has to choose."""
        own = _urls(listed or ())
        if not own or set(own) == set(self._roots) or (base and _plain(base) in own):
            return Choice(_required(base))
        near = {url for each in own if (url := self._beside(each, base))}
        if len(near) == 1:
            return Choice(near.pop())
        if base and (
            is_tenants or (self._has_moved(base) and not all(_same_host(each, base) for each in own))
        ):
            shown = " or ".join(map(without_query, own))
            return Choice(base, f"It is sent to the base_url, and not to its own server, {shown}.")
        if len(own) > 1 or not self._can_follow(own[0], base):
            raise Unsupported(f"set this key, as the file says {' or '.join(map(without_query, own))}")
        is_expected = not base or self._hosts or _same_host(own[0], base)
        if is_expected and not any(map(_has_variable_host, listed)):
            return Choice(own[0])
        return Choice(own[0], f"It is sent, with the credentials, to {without_query(own[0])}.")

    def token_url(self, base: str | None) -> str | None:
        """None unless the file has exactly one that fits this address."""
        schemes = as_object(as_object(self._document.get("components")).get("securitySchemes"))
        found = set()
        for scheme in schemes.values():
            with suppress(Unsupported, LookupError, TypeError):
                found.add(str(resolved(self._document, scheme)["flows"]["clientCredentials"]["tokenUrl"]))
        with suppress(Unsupported, ValueError):
            [url] = found
            if not url.startswith("/") and not urlsplit(url).scheme:  # It is relative to the server's URL.
                return http_url(join_url(_required(base), url))
            if near := self._beside(url, base):
                return http_url(near)
            may_have_moved = base and (self._has_moved(base) or not self._hosts)
            if self._can_follow(url, base) and not (base and may_have_moved and not _same_host(url, base)):
                return url
        return None

    def _beside(self, url: str, base: str | None) -> str | None:
        """Where a URL on the API's own host is, given the `base_url`. None for one on another host."""
        if origin := _origin(url):
            if (
                base
                and origin == _origin(base)
                and f"{urlsplit(url).path}/".startswith(f"{self._prefix(base)}/")
            ):
                return _with_query(url, base)
            if not base or (origin != _origin(base) and {origin} != set(map(_origin, self._hosts))):
                return None
        home = urlsplit(_plain(_required(base)))
        parts = urlsplit(url)
        path = self._prefix(_required(base)) + urljoin("/", parts.path)
        return _with_query(home._replace(path=path, query=parts.query).geturl(), _required(base))

    def _prefix(self, base: str) -> str:
        """What the `base_url` has before the path of the file's server, such as a gateway's route."""
        home, paths = urlsplit(_plain(base)).path, [urlsplit(each).path for each in self._roots]
        return max((home.removesuffix(each) for each in paths if home.endswith(each)), key=len, default="")

    def _has_moved(self, base: str) -> bool:
        is_on_its_host = _origin(base) in map(_origin, self._hosts)
        return bool(self._hosts) and not (is_on_its_host and not self._prefix(base))

    def _can_follow(self, url: str, base: str | None) -> bool:
        """Not if it might belong to another of the file's servers, or would take credentials out of TLS."""
        try:
            http_url(url)
        except ValueError:
            return False
        if "{" in url or (base and base.startswith("https:") and not url.startswith("https:")):
            return False
        return len(set(map(_origin, self._hosts))) < 2 or bool(base and self._has_moved(base))


def _urls(servers: Any) -> list[str]:
    return list(dict.fromkeys(_filled(server).rstrip("/") for server in servers))


def _filled(server: Json) -> str:
    """Each variable has its default. One without a default keeps its braces."""
    variables = as_object(server.get("variables"))
    return _VARIABLE.sub(
        lambda name: str(as_object(variables.get(name[1])).get("default", name[0])), server["url"]
    )


def _has_variable_host(server: Json) -> bool:
    """Such a default is often a stand-in for the customer's own name, or one region of several."""
    return bool(re.match(r"\{[^}]*\}(?!:)|[^/]*//(\{|[^/:{]*[.-]\{)", server["url"]))


def _origin(url: str) -> str | None:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}".lower() if parts.netloc or url.startswith("{") else None


def _same_host(url: str, base: str) -> bool:
    return urlsplit(url).hostname == urlsplit(base).hostname


def _plain(base: str) -> str:
    return without_query(base).rstrip("/")


def _with_query(url: str, base: str) -> str:
    query = "&".join(filter(None, (urlsplit(base).query, urlsplit(url).query)))
    return urlsplit(url)._replace(query=query).geturl()


def _required(base: str | None) -> str:
    if not base:
        raise Unsupported("it needs a base_url")
    return base
