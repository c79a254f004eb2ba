"""Finds card numbers in what people type, and hides all but their last four digits.

A card number has 13 to 19 digits, does not begin with 0, and passes the Luhn checksum. People type it in
groups, and often go straight on to its expiry date. So the usual groupings are looked for inside every longer
row of digits. Any other grouping counts only if it is the whole row, since one number in ten passes anyway.
"""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ninefold.domain.messages import is_text_chunk
from ninefold.errors import RequestError

MOST_GROUPS = 20_000  # In the long numbers of one request. It bounds the time that masking takes.

# Spaces and dashes of every kind, and the invisible marks that come with pasted text.
_GAP = r"\s\-\u00ad\u200b-\u200f\u2010-\u2015\u202a-\u202e\u2060-\u2069\u2212\u30fc\ufeff\uff0d"
_ROW = re.compile(rf"\d(?:[{_GAP}.]{{0,4}}+\d){{12,}}+")
_GROUP = re.compile(r"\d+")
_GROUPINGS = [[4, 4, 4, 4], [4, 4, 4, 4, 3], [4, 6, 5], [4, 6, 4], *([size] for size in range(13, 20))]
_DATE_OR_FRACTION = re.compile(r"\.|\b(?:20\d\d-[01]\d-[0-3]\d|[0-3]\d-[0-3]\d-20\d\d)\b")
_IBAN = re.compile(r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[0-9]{1,3})?\b", re.IGNORECASE | re.ASCII)


class CardMask:
    """Use one for each request."""

    def __init__(self) -> None:
        self._groups_left = MOST_GROUPS

    def value(self, value: Any) -> Any:
        """A copy of a JSON value, with every string masked. A message's text parts are read as one text."""
        if isinstance(value, dict):
            return {name: self.value(each) for name, each in value.items()}
        if isinstance(value, list):
            items = [self.value(each) for each in value]
            parts = [each for each in items if is_text_chunk(each)]
            whole = self.text("".join(part["text"] for part in parts)) if len(parts) > 1 else None
            for part, end in zip(parts, accumulate(len(part["text"]) for part in parts), strict=True):
                part["text"] = part["text"] if whole is None else whole[end - len(part["text"]) : end]
            return items
        return self.text(value) if isinstance(value, str) else value

    def text(self, text: str) -> str:
        """It keeps its length: each hidden digit becomes a star."""
        return _ROW.sub(self._masked_row, text)

    def _masked_row(self, row: re.Match[str]) -> str:
        groups = []
        for group in _GROUP.finditer(row[0]):
            groups.append(group)
            self._groups_left -= 1
            if self._groups_left < 0:
                detail = f"The text is over the limit of {MOST_GROUPS:,} groups of digits in long numbers."
                raise RequestError("invalid_request", f"{detail} Nothing was stored. Send less at a time.")
        cards = list(filter(_is_card, _usual_groupings(groups)))
        is_phone = row.string.endswith("+", 0, row.start())
        if not cards and not _DATE_OR_FRACTION.search(row[0]) and _is_card(groups):
            cards = [groups]
        if not cards or (is_phone and len("".join(each[0] for each in groups)) < 15):
            return row[0]
        shown, iban_end = list(row[0]), _end_of_iban(row)
        for card in (card for card in cards if row.start() + card[-1].end() > iban_end):
            for place in [place for group in card for place in range(*group.span())][:-4]:
                shown[place] = "*"
        return "".join(shown)


def _usual_groupings(groups: list[re.Match[str]]) -> Iterator[list[re.Match[str]]]:
    """Those that begin as the large networks' cards do, with a digit from 2 to 6."""
    sizes = [len(group[0]) for group in groups]
    for start, group in enumerate(groups):
        for grouping in _GROUPINGS if 2 <= int(group[0][0]) <= 6 else ():
            if sizes[start : start + len(grouping)] == grouping:
                yield groups[start : start + len(grouping)]


def _is_card(groups: list[re.Match[str]]) -> bool:
    number = "".join(group[0] for group in groups)
    if not 13 <= len(number) <= 19 or int(number[0]) == 0:
        return False
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _end_of_iban(row: re.Match[str]) -> int:
    """If the row begins inside a valid IBAN, where that ends. A customer may need it for their refund."""
    for found in _IBAN.finditer(row.string, max(row.start() - 12, 0), row.start() + 45):
        compact = found[0].replace(" ", "")
        number = "".join(str(int(each, 36)) for each in compact[4:] + compact[:4])
        if found.start() < row.start() and int(number) % 97 == 1:
            return found.end()
    return 0
