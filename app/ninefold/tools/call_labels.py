"""A tool's `summary`: the sentence that people approve, filled in from the validated arguments."""

import re
import unicodedata
from decimal import Decimal
from string import Formatter
from typing import Any

from ninefold.domain.jsontext import Json, readable
from ninefold.tools.paths import value_at

MAX_VALUE_CHARACTERS = 200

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
        if not path or conversion or (style and not _DECIMALS.fullmatch(style)):
            raise ValueError("takes only placeholders like {amount}, {body.amount.value} and {amount:.2f}")
    return [str(path).strip() for path, *_ in places]


def fill_label(template: str, parameters: Json, arguments: Json) -> str:
    return "".join(
        words + ("" if path is None else _text(value_at(parameters, arguments, path.strip()), style))
        for words, path, style, _ in Formatter().parse(template)
    )


def _text(value: Any, style: str | None) -> str:
    """The model chose the value, so it can neither break the line nor turn the text around."""
    if value is None:
        return "(none)"
    text = value if isinstance(value, str) else readable(value)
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
