"""Finds card numbers in what people type, and hides all but their last four digits.

People type a card number in groups, and often go straight on to its expiry date or its security code. So the
usual groupings are looked for inside every longer row of digits. Any other grouping counts only from the
start of a row, since one number in ten passes the checksum by chance.
"""

import re
from collections.abc import Iterator
from typing import Any

from ninefold.domain.card_issuers import card_lengths, is_card
from ninefold.domain.messages import is_text_chunk
from ninefold.errors import RequestError

MOST_GROUPS = 5_000  # In the long numbers of one request. It bounds the time that masking takes.

# Spaces and dashes of every kind, and the invisible marks that come with pasted text.
_GAP = r"\s\-\u00ad\u200b-\u200f\u2010-\u2015\u202a-\u202e\u2060-\u2069\u2212\u30fc\ufeff\uff0d"
_MARKS = r".,/\\_:;|~+=*\u00b7\u2022\u3001\u3002\u30fb\uff0c\uff0e\uff0f"
_MARK, _BREAK = re.compile(f"[{_MARKS}]"), f"[{_GAP}{_MARKS}]{{1,3}}+"
_ROW = re.compile(rf"\d(?:[{_GAP}]{{0,8}}+\d){{12,}}+")
# Punctuation also stands in amounts, dates and lists, so it joins only long groups, or pairs between dots.
_PUNCTUATED_ROW = re.compile(
    rf"(?=\d\d[\d.]\d)(?<!\d)(?=(?:\d(?:{_BREAK})?){{13}})"
    rf"(?:\d{{4,}}+(?:{_BREAK}\d{{4,}}+)++(?:{_BREAK}\d++)?|\d\d(?:\.\d\d){{6,}}+\.?\d?)"
)
_GROUP = re.compile(r"\d+")
# The sizes of a card's groups before its last one, which may have any size.
_GROUPINGS: list[list[int]] = [[], [8], [6], [4, 4], [4, 6], [4, 4, 4], [4, 4, 4, 4]]
_LONGEST = 29  # Digits in a card, its expiry date and its code.

_MONTH = "(?:0[1-9]|1[0-2])"
_EXPIRY = rf"{_MONTH}(?:20)?[2-4]\d"
_MONTH_OR_CODE = re.compile(rf"{_MONTH}|[1-9]$|\d{{3}}$")  # How the group after a card may begin.
_YEAR = re.compile(r" ?[/.-] ?(?:20)?\d\d(?!\d)")
_DATE = re.compile(r"\b(?:20\d\d-[01]\d-[0-3]\d|[0-3]\d-[0-3]\d-20\d\d)\b")
_IBAN = re.compile(r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[0-9]{1,3})?\b", re.IGNORECASE | re.ASCII)
_UUID_OR_HASH = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\b(?=\d*[a-f])[\da-f]{32,64}\b")

_Groups = list[re.Match[str]]
_Card = list[int]  # The place of each of its digits in the text.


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
        return _PUNCTUATED_ROW.sub(self._masked_punctuated_row, _ROW.sub(self._masked_row, text))

    def _masked_row(self, row: re.Match[str]) -> str:
        groups = self._groups_of(row)
        cards = list(_usually_grouped(groups)) or list(_at_the_start(groups))
        is_phone = row.string.endswith("+", 0, row.start()) and sum(len(each[0]) for each in groups) < 15
        return row[0] if is_phone else _starred(row, cards)

    def _masked_punctuated_row(self, row: re.Match[str]) -> str:
        if not _MARK.search(row[0]):
            return row[0]
        groups = self._groups_of(row)
        cards = _at_the_start(groups) if len(groups[0][0]) == 2 else _usually_grouped(groups)
        return _starred(row, [card for card in cards if _MARK.search(row.string, card[0], card[-1])])

    def _groups_of(self, row: re.Match[str]) -> _Groups:
        groups = []
        for group in _GROUP.finditer(row.string, *row.span()):
            groups.append(group)
            self._groups_left -= 1
            if self._groups_left < 0:
                detail = f"The text is over the limit of {MOST_GROUPS:,} groups of digits in long numbers."
                raise RequestError("invalid_request", f"{detail} Nothing was stored. Send less at a time.")
        return groups


def _usually_grouped(groups: _Groups) -> Iterator[_Card]:
    """The middle of a parcel number that is written in fours is not a card."""
    sizes, end_of_last = [len(group[0]) for group in groups], 0
    for start in range(len(groups)):
        follows_a_four = start > 0 and sizes[start - 1] == 4 and start != end_of_last
        for grouping in _GROUPINGS:
            end = start + len(grouping) + 1
            if end > len(groups) or sizes[start : end - 1] != grouping:
                continue
            goes_on = end < len(groups) and not _MONTH_OR_CODE.match(groups[end][0])
            if sizes[start] == 4 and follows_a_four and goes_on:
                continue
            for card in _cards_in(groups[start:end]):
                end_of_last = end
                yield card


def _at_the_start(groups: _Groups) -> Iterator[_Card]:
    """A card in any grouping, if it ends where a group ends."""
    if len(groups) <= _LONGEST and not _DATE.search(groups[0].string, groups[0].start(), groups[-1].end()):
        ends = {group.end() - 1 for group in groups}
        yield from (card for card in _cards_in(groups) if card[-1] in ends)


def _cards_in(groups: _Groups) -> Iterator[_Card]:
    """The groups may be a card, or a card of its network's usual length and then its date or its code."""
    if not 13 <= sum(group.end() - group.start() for group in groups) <= _LONGEST:
        return
    text, places = groups[0].string, [place for group in groups for place in range(*group.span())]
    digits = "".join(str(int(text[place])) for place in places)
    if is_card(digits):
        yield places
    # An airline's card begins with 1 and has no code. With digits after it, it is more likely a timestamp.
    for length in card_lengths(digits)[:1] if digits[0] != "1" else ():
        code = r"\d{3,4}" if length == 15 else r"\d{3}"
        month_alone = f"|{_MONTH}|[1-9]" if _YEAR.match(text, groups[-1].end()) else ""
        after = f"{code}|{_EXPIRY}(?:{code})?|{code}{_EXPIRY}{month_alone}"
        if re.fullmatch(after, digits[length:]) and is_card(digits[:length]):
            yield places[:length]


def _starred(row: re.Match[str], cards: list[_Card]) -> str:
    if not cards:
        return row[0]
    shown, iban_end = list(row[0]), _end_of_iban(row)
    for card in cards:
        if card[-1] >= iban_end and not _is_in_an_id(row.string, card):
            for place in card[:-4]:
                shown[place - row.start()] = "*"
    return "".join(shown)


def _is_in_an_id(text: str, card: _Card) -> bool:
    near = _UUID_OR_HASH.finditer(text, max(card[0] - 64, 0), card[-1] + 64)
    return any(found.start() <= card[0] and card[-1] < found.end() for found in near)


def _end_of_iban(row: re.Match[str]) -> int:
    """If the row begins inside a valid IBAN, where that ends. A customer may need it for their refund."""
    for found in _IBAN.finditer(row.string, max(row.start() - 12, 0), row.start() + 45):
        compact = found[0].replace(" ", "")
        number = "".join(str(int(each, 36)) for each in compact[4:] + compact[:4])
        if found.start() < row.start() and int(number) % 97 == 1:
            return found.end()
    return 0
