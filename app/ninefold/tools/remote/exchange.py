"""Sends one HTTP request, and reads no more of its answer than can be used."""

from dataclasses import dataclass

import httpx

from ninefold.outbound import NETWORK_FAULTS, NEVER_SENT, UnusableProxy, certificate_fault
from ninefold.tools.authoring import TransientError
from ninefold.tools.results import MAX_RESULT_BYTES

_MOST_COUNTED = 10_000_000  # bytes that are read only to learn their number


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes  # If it is over MAX_RESULT_BYTES, it may be only the beginning.
    size: str


def fits_a_header(text: str) -> bool:
    return text.isascii() and text.isprintable() and text == text.strip()


async def exchange(transport: httpx.AsyncBaseTransport, request: httpx.Request) -> Answer:
    """Raises TransientError if the request never left, and ConnectionError if it may have."""
    try:
        response = await transport.handle_async_request(request)
        try:
            return Answer(response.status_code, response.headers, *await _read(response))
        finally:
            await response.aclose()
    except NETWORK_FAULTS as error:
        # httpx's ConnectError also covers a connection that broke later, so only its cause tells.
        cause = error.__cause__ or error
        # The text of any other error may quote the URL.
        said = (
            str(cause)
            if isinstance(cause, UnusableProxy)
            else certificate_fault(cause) or type(cause).__name__
        )
        raise (TransientError if isinstance(cause, NEVER_SENT) else ConnectionError)(said) from None


async def _read(response: httpx.Response) -> tuple[bytes, str]:
    body, size = bytearray(), 0
    declared = None if "content-encoding" in response.headers else response.headers.get("content-length")
    async for chunk in response.aiter_bytes():
        body += chunk[: MAX_RESULT_BYTES + 1 - len(body)]
        size += len(chunk)
        if size > (MAX_RESULT_BYTES if declared else _MOST_COUNTED):
            return bytes(body), declared or f"over {_MOST_COUNTED}"
    return bytes(body), str(size)
