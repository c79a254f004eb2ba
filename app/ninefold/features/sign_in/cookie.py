"""The cookie that holds a sign-in, and the check that a request comes from the console's own page."""

from collections.abc import Mapping
from http.cookies import SimpleCookie
from urllib.parse import urlsplit

from yarl import URL

from ninefold.auth.callers import PERSON_HEADER, forbidden
from ninefold.auth.keys import hash_key


class Cookie:
    def __init__(self, console_url: str) -> None:
        self._console_url, self._origin = console_url, str(URL(console_url).origin())
        self._is_secure = console_url.startswith("https:")
        # With `__Host-`, a sibling subdomain cannot plant one. Two services on one host get two names.
        self._name = "__Host-" * self._is_secure + f"ninefold-{hash_key(console_url)[:8]}"
        self._path = "/" if self._is_secure else urlsplit(console_url).path.removesuffix("console/")

    def require_own_page(self, headers: Mapping[str, str]) -> None:
        """SameSite lets sibling subdomains and other ports through, so it is not enough.

        Another origin can add our header only if CORS allows that. Ours does not, but that of a proxy or of
        an app that mounts the service might, so what the browser says of the request's source counts too.
        """
        is_own = headers.get("sec-fetch-site", "same-origin") == "same-origin"
        if not (is_own and headers.get("origin", self._origin) == self._origin and PERSON_HEADER in headers):
            raise forbidden(f"Signing in works only in the console at {self._console_url}.")

    def read(self, headers: Mapping[str, str]) -> str | None:
        """`SimpleCookie` would give up at another app's odd cookie."""
        pairs = (each.strip().partition("=") for each in headers.get("cookie", "").split(";"))
        return next((value for name, _, value in pairs if name == self._name), None)

    def header(self, value: str, seconds: int) -> dict[str, str]:
        cookie = SimpleCookie({self._name: value})[self._name]
        flags = {"httponly": True, "secure": self._is_secure, "samesite": "Strict"}
        for name, each in (flags | {"path": self._path, "max-age": seconds}).items():
            cookie[name] = each
        return {"Set-Cookie": cookie.OutputString(), "Cache-Control": "no-store"}
