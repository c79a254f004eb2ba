"""What an exception says about whether a tool's request arrived.

Classes are known by their names, because httpx, requests, aiohttp, urllib3 and database drivers share no base
class.
"""

from collections.abc import Iterable, Iterator
from json import JSONDecodeError

from pydantic import ValidationError

_CUT_OFF = frozenset(
    {
        *("TimeoutError", "Timeout", "ReadTimeoutError", "ConnectionError", "TransportError"),
        *("ProtocolError", "ClientConnectionError", "ClientPayloadError", "ChunkedEncodingError"),
        *("APIConnectionError", "PostgresConnectionError", "IncompleteRead", "IncompleteReadError"),
        *("gaierror", "SSLError", "ConnectionClosedError", "SMTPServerDisconnected"),
    }
)
_NOT_CONNECTED = frozenset(
    {
        *("ConnectError", "ConnectTimeout", "PoolTimeout", "ConnectTimeoutError", "ConnectionTimeoutError"),
        *("ClientConnectorError", "ConnectionRefusedError", "gaierror", "SSLCertVerificationError"),
    }
)
# These do not say how far a request got. A failure to connect is often wrapped in one, or raised from one.
_VAGUE = ("TimeoutError", "ConnectionError", "APIConnectionError", "APITimeoutError", "URLError", "SSLError")
# Each is a ValueError, and is raised when the answer to a request that did arrive cannot be read.
_UNREADABLE = (JSONDecodeError, UnicodeError, ValidationError)
_DEEPEST = 12


def is_cut_off(error: BaseException) -> bool:
    """Is it a timeout or a connection's fault, or was it raised while one was handled?"""
    return any(map(_is_lost, _chain(error)))


def may_have_arrived(error: BaseException) -> bool:
    """Does it hide a request that may have been carried out: one that got no answer, or a 5xx?"""
    chain = list(_chain(error))
    rest = [each for each in chain if not _is_named(each, _NOT_CONNECTED)]
    if len(rest) < len(chain):
        rest = [each for each in rest if type(each).__name__ not in _VAGUE]
    return any(
        _is_lost(each) or is_doubtful_status(_status_of(each)) for each in rest if not _only_read(each)
    )


def is_doubtful_status(status: object) -> bool:
    """Servers also redirect after a write, and gateways send 408 and 499 when they stop waiting."""
    return isinstance(status, int) and (status // 100 in (3, 5) or status in (408, 499))


def is_clean(error: BaseException, listed: Iterable[type[BaseException]]) -> bool:
    """Is it one of a tool's `clean_exceptions`? An unreadable answer must be listed by its own class."""
    if isinstance(error, _UNREADABLE):
        listed = [each for each in listed if issubclass(each, _UNREADABLE)]
    return isinstance(error, tuple(listed))


def _chain(error: BaseException, depth: int = 0) -> Iterator[BaseException]:
    yield error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for each in (*members, error.__cause__ or error.__context__):
        if each is not None and depth < _DEEPEST:
            yield from _chain(each, depth + 1)


def _is_lost(error: BaseException) -> bool:
    # urllib wraps the fault in `reason`, and SQLAlchemy flags it.
    return (
        _is_named(error, _CUT_OFF)
        or isinstance(getattr(error, "reason", None), OSError)
        or getattr(error, "connection_invalidated", False) is True
    )


def _is_named(error: BaseException, names: frozenset[str]) -> bool:
    return any(kind.__name__ in names for kind in type(error).__mro__)


def _only_read(error: BaseException) -> bool:
    """Is it an HTTP answer to a GET? A write often looks something up first."""
    request = getattr(getattr(error, "response", None), "request", None)
    request = request or getattr(error, "request_info", None)
    was_redirected = getattr(getattr(error, "response", error), "history", ())
    return getattr(request, "method", None) == "GET" and not was_redirected


def _status_of(error: BaseException) -> int | None:
    """The HTTP status that a client's exception carries."""
    holders = (error, getattr(error, "response", None))
    found = (
        getattr(each, name, None) for each in holders for name in ("status_code", "status", "http_status")
    )
    return next((each for each in found if isinstance(each, int)), None)
