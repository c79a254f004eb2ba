"""Takes known secrets out of text."""

import base64
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from urllib.parse import quote, unquote, urlsplit

REDACTED = "[redacted]"
SHORTEST_SECRET = 8  # anything shorter is a placeholder, and replacing it would mangle ordinary words
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|AUTH)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:([^@]+)@")
_TENANT_KEY = re.compile(r"nfk_[\w-]{40,}")
_SECRET_PARAMETER = re.compile(r"key|token|secret|pass|auth|sig|code", re.IGNORECASE)
_PLAIN_HEADER = re.compile(r"version$|^(accept|content)(-|$)|^user-agent$", re.IGNORECASE)
_LONGEST_SETTING = 19  # in a query, such as 2024-05-01-preview

# The secrets that turn up after the redactors were made, such as access tokens, by who holds them.
_held: dict[object, list[str]] = {}


# A tenant's secrets are known only to its own runs. So they cost other runs nothing, and garble none of
# their results. The tasks and threads that a run starts share its list.
_of_this_run: ContextVar[list[str] | None] = ContextVar("of_this_run", default=None)

# Go, Gson and .NET each write some of these characters in JSON as \u escapes.
_JSON_ESCAPES = [
    {ord(each): f"\\u{ord(each):04{case}}" for each in characters}
    for characters, case in (("<>&", "x"), ("<>&='", "x"), ("<>&'+`", "X"))
]


class Redactor:
    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        self._forms = _forms(secrets)

    def __call__(self, text: str) -> str:
        held = _held.copy().values()  # a copy, since tools log from other threads
        for forms in (_of_this_run.get() or (), *held, self._forms):
            for form in forms:
                text = text.replace(form, REDACTED)
        return _TENANT_KEY.sub(REDACTED, text)


def _forms(secrets: Iterable[str | None]) -> list[str]:
    """Each secret as a server may quote it, the longest first."""
    forms = set()
    for secret in filter(None, secrets):
        for part in {secret, secret.rpartition(" ")[2]}:  # "Bearer x" may be quoted as "x"
            in_json = json.dumps(part)[1:-1]
            quoted = {
                json.dumps(part, ensure_ascii=False)[1:-1],
                in_json,
                in_json.replace("/", "\\/"),
                *map(in_json.translate, _JSON_ESCAPES),
            }
            twice = (json.dumps(each, ensure_ascii=False)[1:-1] for each in quoted)
            forms |= {part, repr(part)[1:-1], *quoted, *twice}
            forms |= {html.escape(part), *(quote(part, safe, errors="replace") for safe in ("", "/"))}
    return sorted((form for form in forms if len(form) >= SHORTEST_SECRET), key=len, reverse=True)


@contextmanager
def redacting_for_run() -> Iterator[None]:
    """Gives this task, and what it starts, a list for `hide_for_run`."""
    token = _of_this_run.set([])
    try:
        yield
    finally:
        _of_this_run.reset(token)


def hide_for_run(secrets: Iterable[str]) -> None:
    if (forms := _of_this_run.get()) is not None:
        forms[:] = sorted({*forms, *_forms(secrets)}, key=len, reverse=True)


@contextmanager
def redacting(secrets: Iterable[str] = ()) -> Iterator[Callable[[Iterable[str]], None]]:
    """While it is open, every redactor knows these secrets too. The function that it gives replaces them."""
    holder = object()

    def hold(current: Iterable[str]) -> None:
        _held[holder] = _forms(current)

    hold(secrets)
    try:
        yield hold
    finally:
        del _held[holder]


def query_secrets(url: str) -> list[str]:
    """Each pair of an address's query, and the values that look like credentials.

    The other values stay where they stand alone: a version such as 2024-05-01 may also be a payment's date.
    """
    found = []
    for pair in filter(None, urlsplit(url).query.split("&")):
        name, _, value = pair.partition("=")
        is_credential = _SECRET_PARAMETER.search(name) or len(value) > _LONGEST_SETTING
        found += [pair, value] if is_credential else [pair]
    return found + [unquote(each) for each in found]


def header_secrets(headers: Mapping[str, str]) -> list[str]:
    """The values, and what a server reads out of them. A version stays, as it may also be a date."""
    found = [value for name, value in headers.items() if not _PLAIN_HEADER.search(name)]
    for name, value in headers.items():
        if name.lower() == "cookie":
            found += [pair.partition("=")[2].strip() for pair in value.split(";")]
        if value.lower().startswith("basic "):
            with suppress(ValueError):
                user, _, password = base64.b64decode(value[6:]).decode().partition(":")
                found += [user, password]  # Some APIs take their key as the user.
    return found


def is_named_like_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def named_like_secrets(environment: Mapping[str, str]) -> list[str]:
    """The credentials that Python tools are likely to read for themselves."""
    named = [value.strip() for name, value in environment.items() if is_named_like_a_secret(name)]
    return named + [found[1] for found in map(_URL_PASSWORD.match, environment.values()) if found]
