"""A tool's `summary`: the sentence that people approve, filled in from the validated arguments."""

import re
import unicodedata
from decimal import Decimal
from string import Formatter
from typing import Any

from ninefold.domain.jsontext import Json, readable
from ninefold.domain.locales import Text, by_language
from ninefold.texts import words
from ninefold.tools.money import currency_code, money
from ninefold.tools.paths import path_fault, value_at

MAX_VALUE_CHARACTERS = 200

_MOST_GROUPED_DIGITS = 1000  # The time that grouping takes grows with their square.
_MONEY = ("money", "minor")
_DECIMALS = re.compile(r"\.(\d)f")
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d{1,2})?", re.ASCII)


def label_paths(template: str) -> list[str]:
    """The arguments that it names. Raises ValueError if it cannot be filled in."""
    if doubled := re.search(r"(?<!\{)\{\{\s*([\w.]+)\s*\}\}", template):
        raise ValueError(
            f"would show {doubled[0]} as text; a placeholder has single braces: {{{doubled[1]}}}"
        )
    try:
        places = [place for _, *place in Formatter().parse(template) if place[0] is not None]
    except ValueError:
        raise ValueError("has a brace without its partner; write {{ or }} for a brace of its own") from None
    for path, style, conversion in places:
        if not path or conversion or (style and style not in _MONEY and not _DECIMALS.fullmatch(style)):
            raise ValueError(
                "takes only placeholders like {amount}, {body.amount.value}, {amount:.2f}, {amount:money} "
                "and {amount:minor}"
            )
    return [str(path).strip() for path, *_ in places]


def currency_fault(summary: Text | None, currency: str | None, parameters: Json) -> str | None:
    if currency is None:
        styles = (place[2] for each in by_language(summary).values() for place in Formatter().parse(each))
        style = next((each for each in styles if each in _MONEY), None)
        return style and f'is needed for :{style} in its summary. Give a code such as "EUR", or a path'
    if currency_code(currency) or re.fullmatch(r"context\.[\w-]+", currency):
        return None
    fault = path_fault(parameters, currency)
    return fault and f'is neither an ISO 4217 code such as "EUR" nor context.KEY, and the tool {fault}'


def currency_of(currency: str | None, parameters: Json, arguments: Json, context: Json) -> Any:
    """What a tool's `currency` stands for in one call. A parameter may be named like a code, as `top` is."""
    if currency is None or currency == currency_code(currency):
        return currency
    if not path_fault(parameters, currency):
        return value_at(parameters, arguments, currency)
    return currency_code(currency) or context.get(currency.removeprefix("context."))


def fill_label(
    template: str, parameters: Json, arguments: Json, locale: str = "en", currency: Any = None
) -> str:
    def filled(path: str, style: str | None) -> str:
        value = value_at(parameters, arguments, path.strip())
        if value is None:
            return words(locale)["no_value"]
        if style not in _MONEY or not _NUMBER.fullmatch(number := _spelled(value)):
            return _text(value, style)
        if len(number) > _MOST_GROUPED_DIGITS:
            return number
        code, is_minor = currency_code(currency), style == "minor"
        amount = money(Decimal(number), code, locale, is_minor=is_minor)
        unknown = words(locale)["unknown_minor_unit" if is_minor else "unknown_currency"]
        return amount if code else unknown.format(amount, _text(currency or "?"))

    parts = Formatter().parse(template)
    return "".join(text + ("" if path is None else filled(path, style)) for text, path, style, _ in parts)


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else readable(value)


def _text(value: Any, style: str | None = None) -> str:
    """The model chose the value, so it can neither break the line nor turn the text around."""
    text = _spelled(value)
    if (decimals := _DECIMALS.fullmatch(style or "")) and _NUMBER.fullmatch(text):
        whole, _, fraction = f"{Decimal(text):f}".partition(".")
        # It adds zeros, but never rounds: what is approved must be what runs.
        text = f"{whole}.{fraction.rstrip('0').ljust(int(decimals[1]), '0')}".removesuffix(".")
    if len(text) > MAX_VALUE_CHARACTERS:
        text = text[:MAX_VALUE_CHARACTERS] + "…"
    return "".join(" " if _is_layout(each) else each for each in text)


def _is_layout(character: str) -> bool:
    is_joiner = character in "\u200c\u200d"  # Persian and emoji need these two.
    return unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp") and not is_joiner
