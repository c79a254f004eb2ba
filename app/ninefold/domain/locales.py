"""Locales and time zones as people write them, each brought to one spelling."""

import contextlib
from functools import cache
from zoneinfo import available_timezones

from babel import Locale, UnknownLocaleError, get_locale_identifier, parse_locale


def read_locale(text: str) -> str:
    """`de_at` and `de_AT.UTF-8` become `de-AT`. The language must be known, and the region need not be."""
    with contextlib.suppress(ValueError, UnknownLocaleError):
        parts = parse_locale(text.strip().replace("-", "_"))[:4]
        Locale.parse(parts[0])
        return get_locale_identifier(parts, sep="-")
    raise ValueError('must be a language tag such as "de" or "de-AT"')


def read_timezone(text: str) -> str:
    if name := _zones().get(text.strip().lower()):
        return name
    raise ValueError('must be the name of a time zone, such as "Europe/Berlin"')


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
