"""Takes known secrets out of text."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

REDACTED = "[redacted]"
SHORTEST_SECRET = 8  # anything shorter is a placeholder, and replacing it would mangle ordinary words
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|AUTH)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:([^@]+)@")
_TENANT_KEY = re.compile(r"nfk_[\w-]{40,}")
_SECRET_PARAMETER = re.compile(r"key|token|secret|pass|auth|sig|code", re.IGNORECASE)
_LONGEST_SETTING = 19  # in a query, such as 2024-05-01-preview

# The secrets that turn up after the redactors were made, such as access tokens, by who holds them.
_held: dict[object, list[str]] = {}


class Redactor:
    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        self._forms = _forms(secrets)

    def __call__(self, text: str) -> str:
        for forms in (*_held.copy().values(), self._forms):  # a copy, since tools log from other threads
            for form in forms:
                text = text.replace(form, REDACTED)
        return _TENANT_KEY.sub(REDACTED, text)


def _forms(secrets: Iterable[str | None]) -> list[str]:
    forms = set()
    for secret in filter(None, secrets):
        for part in (secret, secret.rpartition(" ")[2]):  # "Bearer x" may be quoted as "x"
            in_json = json.dumps(part)[1:-1]
            forms |= {part, in_json, in_json.replace("/", "\\/")}
    return sorted((form for form in forms if len(form) >= SHORTEST_SECRET), key=len, reverse=True)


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


def is_named_like_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def named_like_secrets(environment: Mapping[str, str]) -> list[str]:
    """The credentials that Python tools are likely to read for themselves."""
    named = [value.strip() for name, value in environment.items() if is_named_like_a_secret(name)]
    return named + [found[1] for found in map(_URL_PASSWORD.match, environment.values()) if found]
