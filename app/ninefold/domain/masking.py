"""Finds card numbers in what people type, and hides all but their last four digits.

A card number has 13 to 19 digits, does not begin with 0, and passes the Luhn checksum. People type it in
groups, and often go straight on to its expiry date. So the usual groupings are looked for inside every longer
row of digits. Any other grouping counts only if it is the whole row, since one number in ten passes anyway.
"""

import re
from typing import Any

from ninefold.domain.messages import is_text_chunk
from ninefold.errors import RequestError

MOST_GROUPS = 5_000  # In the long numbers of one request. It bounds the time that masking takes.

# Spaces and dashes of every kind, and the invisible marks that come with pasted text.
_GAP = r"\s\-\u00ad\u200b-\u200f\u2010-\u2015\u202a-\u202e\u2060-\u2069\u2212\u30fc\ufeff\uff0d"
_ROW = re.compile(rf"\d(?:[{_GAP}]{{0,8}}+\d){{12,}}+|(?<!\d)\d{{4}}([./,_])\d{{4}}\1\d{{4}}\1\d{{4}}(?!\d)")
_GROUP = re.compile(r"\d+")
# How the large networks' numbers begin, and the sizes of the groups in which people type them.
_NETWORKS = [
    (re.compile(r"2[2-7]|35|[456]"), [[4, 4, 4, 4], [4, 4, 8], [8, 8], [4, 4, 4, 4, 3]]),
    (re.compile(r"3[47]"), [[4, 6, 5], [4, 4, 4, 3]]),
    (re.compile(r"3[0689]"), [[4, 6, 4], [4, 4, 4, 2], [4, 4, 4, 4]]),
    (re.compile(r"[2-6]"), [[size] for size in range(13, 20)]),
]
_MONTH_OR_CODE = re.compile(r"0[1-9]|1[0-2]|[1-9]$|\d{3}$")  # What may follow a card.
_DATE = re.compile(r"\b(?:20\d\d-[01]\d-[0-3]\d|[0-3]\d-[0-3]\d-20\d\d)\b")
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
            if len(items) > 1 and len(parts := list(filter(is_text_chunk, items))) > 1:
                whole, start = self.text("".join(part["text"] for part in parts)), 0
                for part in parts:
                    end = start + len(part["text"])
                    part["text"], start = whole[start:end], end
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
        cards = _cards_among(groups)
        is_phone = row.string.endswith("+", 0, row.start())
        if not cards and not _DATE.search(row[0]) and _is_card(groups):
            cards = [groups]
        if not cards or (is_phone and len("".join(each[0] for each in groups)) < 15):
            return row[0]
        shown, iban_end = list(row[0]), _end_of_iban(row)
        for card in (card for card in cards if row.start() + card[-1].end() > iban_end):
            for place in [place for group in card for place in range(*group.span())][:-4]:
                shown[place] = "*"
        return "".join(shown)


def _cards_among(groups: list[re.Match[str]]) -> list[list[re.Match[str]]]:
    """Those in a usual grouping. The middle of a parcel number that is written in fours is not one."""
    sizes, cards = [len(group[0]) for group in groups], list[list[re.Match[str]]]()
    for start, group in enumerate(groups):
        beginning = "".join(str(int(digit)) for digit in group[0][:2])
        usual = (each for network, groupings in _NETWORKS if network.match(beginning) for each in groupings)
        follows_a_four = (
            start > 0 and sizes[start - 1] == 4 and not (cards and cards[-1][-1] is groups[start - 1])
        )
        for grouping in usual:
            end = start + len(grouping)
            goes_on = end < len(groups) and not _MONTH_OR_CODE.match(groups[end][0])
            is_middle = grouping[0] == 4 and follows_a_four and goes_on
            if sizes[start:end] == grouping and not is_middle and _is_card(groups[start:end]):
                cards.append(groups[start:end])
    return cards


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
