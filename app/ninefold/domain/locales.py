"""Locales and time zones as people write them, each brought to one spelling, and texts by language."""

import contextlib
import re
from collections.abc import Callable, Collection
from functools import cache
from zoneinfo import available_timezones

from babel import Locale, UnknownLocaleError, get_locale_identifier, parse_locale

from ninefold.domain.tenant import Tenant

Text = str | dict[str, str]  # One for everybody, or a table by locale.

# Babel also takes some that a browser refuses, such as `root`.
_TAG = re.compile(r"[a-z]{2,3}(-[A-Z][a-z]{3})?(-[A-Z]{2}|-[0-9]{3})?(-[A-Z0-9]{5,8}|-[0-9][A-Z0-9]{3})?")


def read_locale(text: str) -> str:
    """`de_at` and `de_AT.UTF-8` become `de-AT`. The language must be known, and the region need not be."""
    with contextlib.suppress(ValueError, UnknownLocaleError):
        parts = parse_locale(text.strip().replace("-", "_"))[:4]
        Locale.parse(parts[0])
        if _TAG.fullmatch(tag := get_locale_identifier(parts, sep="-")):
            return tag
    raise ValueError('must be a language tag of a known language, such as "de", "de-AT" or "ja"')


def locale_for(user_locale: str | None, tenant: Tenant) -> str:
    return user_locale or tenant.locale or "en"


def fallbacks(locale: str) -> list[str]:
    """`de-AT`, and then `de`."""
    parts = locale.split("-")
    return ["-".join(parts[:end]) for end in range(len(parts), 0, -1)]


def language_in(table: Collection[str], locale: str) -> str | None:
    """Its own language comes first, and then English. Only without those does another region's serve."""
    own = fallbacks(locale)
    regional = (each for language in (own[-1], "en") for each in table if each.startswith(f"{language}-"))
    return next((each for each in (*own, "en", *regional) if each in table), None)


def in_language(text: Text, locale: str) -> str:
    """A table that has nothing better gives its first entry."""
    return text if isinstance(text, str) else text[language_in(text, locale) or next(iter(text))]


def by_language(text: Text | None) -> dict[str, str]:
    """A single text is taken to be English."""
    return {"en": text} if isinstance(text, str) else text or {}


def read_text(given: object, check: Callable[[str], object]) -> Text:
    """For the configuration. It raises ValueError, and so may `check`, which is given each wording."""
    if isinstance(given, str):
        if not given.strip():
            raise ValueError("must not be empty")
        check(given)
        return given
    if not (given and isinstance(given, dict) and all(isinstance(each, str) for each in given.values())):
        raise ValueError('must be a text, or a table of texts such as { en = "…", de = "…" }')
    table: dict[str, str] = {}
    for key, text in given.items():
        try:
            if (locale := read_locale(str(key))) in table:
                raise ValueError(f"names {locale} a second time")
            read_text(text, check)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
        table[locale] = text
    return table


def read_timezone(text: str) -> str:
    if name := _zones().get(text.strip().lower()):
        return name
    raise ValueError('must be the name of a time zone, such as "Europe/Berlin"')


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
