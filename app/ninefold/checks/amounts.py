"""`wrong_amount`: an amount for a write that is not in the evidence, and does not follow from it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice

from ninefold.checks.evidence import Deed, Evidence, Leaf

_NUMBER = r"\d{1,3}(?:[,.' ]\d{3}(?!\d)){1,4}(?:[.,]\d\d?(?!\d))?|\d{1,12}(?:[.,]\d{1,20})?"
_CURRENCY = r"[$€£¥]|(?:eur|usd|gbp|chf)(?![a-z])"
_AMOUNT = re.compile(
    rf"""(?:{_CURRENCY})[ ]?({_NUMBER})
    | (?<![\w.,:/-])(?:({_NUMBER})[ ]?(?:{_CURRENCY}|euros?\b|dollars?\b|dólares\b|pounds\b)(?![ ]?\d)
      | ((?:{_NUMBER})(?<=[.,]\d\d))(?![\w%]|[.,]\d|[ ]?(?:%|[ap]m|uhr|kg|[gmt]b|[kcm]m|ml|lb|ghz)))
    | \b(?:refunded|refund[ ]of|credited|charged)[ ](?:you[ ])?({_NUMBER})
      (?![\w%/:-]|[.,]\d)(?![ ](?!to|for|of|on|back|has|was|is)[a-z])""",
    re.VERBOSE | re.IGNORECASE,
)
_ANY_NUMBER = re.compile(
    rf"(?:(?<![\w.:/])(?<![\w]-)|(?<=eur|usd|gbp|chf))({_NUMBER})(?!\d|[-:/]\d)", re.IGNORECASE
)
_PERCENTAGE = re.compile(r"(?<![\d.])(\d\d?) ?(?:%|percent)")
_MOVES_MONEY = re.compile(
    r"refund|reimburs|credited|charged|voucher|erstatt|gutsch|rembours|crédité|reembols|devuel|devol|abonad",
    re.IGNORECASE,
)
_PAYS_OUT = re.compile(
    rf"{_MOVES_MONEY.pattern}|receive|\bget\b|\bback\b|erhalt|bekomm|recev|recib", re.IGNORECASE
)
_NAMES_MONEY = re.compile(
    r"(?<![gm]b_)(?:amount|price|total|cost|fee|cent|value|betrag|montant|importe)s?$", re.IGNORECASE
)
_NAMES_A_COUNT = re.compile(r"quantity|qty|count$", re.IGNORECASE)
_FEW = 12  # With no more figures than this, a sum is seldom right by chance.
_MOST = 300
_LARGEST_COUNT = 400  # In hundredths. A whole number up to this is a quantity, and no figure.
_LONGEST_LIST = 8  # Any of the prices in a list of this length may be added up.


def amounts_in(text: str) -> Iterator[tuple[str, set[int]]]:
    """Each as it was written, and in hundredths."""
    for found in _AMOUNT.finditer(text):
        written = next(filter(None, found.groups()))
        yield written, _hundredths(written)


def numbers_in(text: str) -> Iterator[int]:
    for written in _ANY_NUMBER.findall(text):
        yield from _hundredths(written)
        if " " in written:
            yield from (each for part in written.split() for each in _hundredths(part))


def _hundredths(written: str) -> set[int]:
    """Countries differ on commas and full stops, so "1.250" has two readings."""
    *groups, last = re.split(r"[,.' ]", written)
    as_decimal = round(float(f"{''.join(groups)}.{last}") * 100) if groups else int(last) * 100
    return {as_decimal, int("".join(groups) + last) * 100} if len(last) == 3 else {as_decimal}


def with_minor_units(numbers: Iterable[int]) -> set[int]:
    """A tool may count in cents."""
    return {form for each in numbers for form in (each, each // 100 if each % 100 == 0 else each)}


def money_in(found: Iterable[Leaf]) -> dict[str, list[int]]:
    """By path, the numbers in the fields that are named like money."""
    fields = defaultdict[str, list[int]](list)
    for path, value in found:
        if (number := _ANY_NUMBER.fullmatch(str(value).strip("-$€£ "))) and _NAMES_MONEY.search(path):
            fields[path].append(min(_hundredths(number[1])))
    return fields


def totals(deed: Deed) -> set[int]:
    """The sum of each such field, such as the prices of an order's items."""
    return {sum(each) for part in (deed.result, deed.arguments) for each in money_in(part).values()}


def on_receipts(done: Iterable[Deed]) -> set[int]:
    """A whole number there may be a quantity or an id, so only those with decimals count."""
    return {each for deed in done for each in numbers_in(deed.summary_with_money) if each % 100}


def _pairs_give(amount: int, one: Iterable[int], other: set[int]) -> bool:
    return any(not other.isdisjoint({amount - each, each - amount, amount + each}) for each in one)


@dataclass
class Amounts:
    evidence: Evidence
    _said: dict[int, None] = field(default_factory=dict)  # The reply's amounts that have passed.

    def wrong_amount(self, sentence: str) -> str | None:
        """After a write, every amount is taken to be about it. Before one, the sentence must say so."""
        amounts = list(amounts_in(sentence))
        if amounts and _PAYS_OUT.search(sentence) and self._reported and (strict := self._without_articles):
            return strict.wrong_amount(sentence)
        for written, readings in amounts:
            if any(each in self._said or self._is_known(each) or self._follows(each) for each in readings):
                self._said |= dict.fromkeys(readings)
            elif self._reported or _MOVES_MONEY.search(sentence):
                return f"It gave the amount {written}, which does not follow from the figures at hand."
        return None

    @cached_property
    def _without_articles(self) -> "Amounts | None":
        """An article may name a fee, but cannot say what this customer's write has paid."""
        has_any = any(each.is_search for each in self.evidence.deeds)
        return Amounts(replace(self.evidence, has_articles=False), self._said) if has_any else None

    @cached_property
    def _reported(self) -> list[Deed]:
        return [each for each in self.evidence.writes if each.is_of_this_turn and each.fate == "done"]

    def _is_known(self, amount: int) -> bool:
        return not amount or amount in self._recent or amount in self._all

    @cached_property
    def _recent(self) -> set[int]:
        return {number for each in self.evidence.deeds[-2:] for number in numbers_in(each.text)}

    @cached_property
    def _all(self) -> set[int]:
        done = (each for each in self.evidence.writes if each.fate == "done")
        return with_minor_units(numbers_in(self.evidence.whole)) | on_receipts(done)

    def _follows(self, amount: int) -> bool:
        """Among many figures, any whole amount is the sum of two. So a write's report may combine only
        totals, the write's own amount and what it has just said, unless the amount is right to the cent.
        """
        said, has_cents = set(islice(reversed(self._said), 3)), bool(amount % 100)
        is_free = has_cents or len(self._figures) <= _FEW or not self._reported
        figures = (self._in_any_unit if has_cents else self._figures if is_free else self._totals) | said
        if _pairs_give(amount, figures, figures) or _pairs_give(amount, self._paid, self._figures):
            return True
        for part in (amount // each for each in self._counts if amount % each == 0):
            if part in figures or (not self._reported and _pairs_give(part, figures, figures)):
                return True
        if amount in self._totals or amount in self._shares or (is_free and amount in self._subtotals):
            return True
        return any(sum(each) == amount for each in combinations(figures if len(figures) <= 6 else said, 3))

    @cached_property
    def _in_any_unit(self) -> set[int]:
        """A tool may count in cents without saying so."""
        fields = (money_in(each.result).values() for each in self.evidence.deeds[-_FEW:])
        prices = with_minor_units(number for found in fields for each in found for number in each)
        return self._figures.union(islice(prices, _MOST))

    @cached_property
    def _related(self) -> list[Deed]:
        """The newest come first."""
        targets = {each.target for each in self._reported} - {None}
        return [each for each in reversed(self.evidence.deeds) if not targets or each.target in targets]

    @cached_property
    def _figures(self) -> set[int]:
        evidence = self.evidence
        people = f"{evidence.from_customer} {evidence.from_staff}"
        named = (min(each) for _, each in amounts_in(f"{people} {evidence.instructions}"))
        results = (
            number for each in reversed(evidence.deeds) for number in (*numbers_in(each.text), *totals(each))
        )
        figures = {
            *islice(named, _MOST // 10),
            *islice(numbers_in(people), _MOST // 10),
            *islice(results, _MOST),
        }
        figures = {each for each in figures if each % 100 or each > _LARGEST_COUNT}
        return with_minor_units(figures) if re.search(r"cents?\b|minor", evidence.whole) else figures

    @cached_property
    def _subtotals(self) -> set[int]:
        lists = (each for deed in self._related[:_FEW] for each in money_in(deed.result).values())
        short = {tuple(each) for each in lists if len(each) <= _LONGEST_LIST}
        return {
            sum(some) for each in short for size in range(len(each)) for some in combinations(each, size + 1)
        }

    @cached_property
    def _totals(self) -> set[int]:
        return set().union(*map(totals, self._related[:_FEW]))

    @cached_property
    def _paid(self) -> set[int]:
        fields = (money_in(each.arguments).items() for each in self._reported)
        return {each for found in fields for path, [each, *_] in found if path.count(".") == 1}

    @cached_property
    def _counts(self) -> set[int]:
        """An amount may be a price times a quantity, or times the length of a list."""
        counts = set[int]()
        for deed in self._related[:_FEW]:
            counts |= set(Counter(path for path, _ in deed.result).values())
            counts |= {
                value for path, value in deed.result if isinstance(value, int) and _NAMES_A_COUNT.search(path)
            }
        if not self._reported:
            counts |= {each // 100 for each in numbers_in(self.evidence.from_customer[-2000:])}
        return {each for each in counts if 1 < each < 10}

    @cached_property
    def _shares(self) -> set[int]:
        """A fee or a discount may be a percentage."""
        rates = set(map(int, _PERCENTAGE.findall(self.evidence.whole)))
        shares = {each for rate in rates for each in (rate, 100 - rate, 100 + rate)}
        return {round(each * share / 100) for each in self._figures for share in shares}
