"""The connection to a running service: its options, its HTTP client and its errors."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import httpx
import typer

from ninefold.backoff import retry_after_seconds
from ninefold.cli.terminal import printable
from ninefold.errors import SetupError

DEFAULT_URL = "http://127.0.0.1:8000"

Url = Annotated[str, typer.Option(envvar="NINEFOLD_URL", help="The service's address.")]
Key = Annotated[str, typer.Option(envvar="NINEFOLD_KEY", help="A tenant's key.", show_default=False)]


class ServiceError(Exception):
    """The service answered with an error."""

    def __init__(self, status: int, detail: str, code: str = "", retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.status, self.code, self.retry_after = status, code, retry_after


@contextmanager
def connect(url: str, key: str) -> Iterator[httpx.Client]:
    from ninefold.outbound import UnusableProxy, proxy_for  # aiohttp is slow to import

    url, key = url if "://" in url else f"http://{url}", key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise SetupError("--key is empty, or holds a character that no key has.")
    try:
        proxy = proxy_for(url)
    except (UnusableProxy, ValueError) as error:
        raise SetupError(f"Cannot reach the service at {url}: {error}") from None
    try:
        with httpx.Client(
            base_url=url,
            transport=httpx.HTTPTransport(proxy=proxy),
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(None, connect=10),
            event_hooks={"response": [_raise_error]},
        ) as client:
            yield client
    except (httpx.TransportError, httpx.InvalidURL) as error:
        raise SetupError(f"Cannot reach the service at {url}: {error}") from None


def _raise_error(response: httpx.Response) -> None:
    if response.is_success:
        return
    status, wait = response.status_code, retry_after_seconds(response.headers.get("retry-after"))
    if "problem+json" not in response.headers.get("content-type", ""):
        raise ServiceError(status, f"{response.url} answered {status}.", retry_after=wait)
    problem = json.loads(response.read())
    raise ServiceError(status, printable(f"{problem['detail']} ({problem['code']})"), problem["code"], wait)
