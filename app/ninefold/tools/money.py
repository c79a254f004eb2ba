"""An amount of money as a customer reads it. It is never rounded: what is approved must be what runs."""

from contextlib import suppress
from decimal import MAX_PREC, Decimal, localcontext
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.numbers import format_currency, format_decimal, get_currency_precision, is_currency

from ninefold.domain.locales import fallbacks

# Babel has the decimals that people write. ISO 4217, which payment APIs count by, has more for these.
_IN_HUNDREDTHS = "AFN ALL COP HUF IDR IRR KPW LAK LBP MGA MMK MRO PKR RSD SLL SOS STD SYP YER"
_MINOR_DIGITS = dict.fromkeys(_IN_HUNDREDTHS.split(), 2) | {"IQD": 3}


def currency_code(value: object) -> str | None:
    """None unless it is an ISO 4217 code, in any case. XXX is the code for no currency."""
    code = value.strip().upper() if isinstance(value, str) and value.isascii() else ""
    return code if code != "XXX" and is_currency(code) else None


def money(amount: Decimal, code: str | None, locale: str, *, is_minor: bool) -> str:
    """Without a currency, it is only the number."""
    with localcontext(prec=MAX_PREC):
        if code is None:
            return format_decimal(amount, locale=_conventions(locale), decimal_quantization=False)
        if is_minor:
            amount = amount.scaleb(-_MINOR_DIGITS.get(code, get_currency_precision(code)))
        return format_currency(amount, code, locale=_conventions(locale), decimal_quantization=False)


@lru_cache(maxsize=256)
def _conventions(locale: str) -> Locale:
    for each in fallbacks(locale):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(each, sep="-")
    return Locale("en")
