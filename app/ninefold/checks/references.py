"""`unknown_link` and `unknown_id`: links, addresses, phone numbers and identifiers that a model made up."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote

from ninefold.checks.evidence import Evidence

_URL_CHARACTER = r"""[^\s<>"'()\[\]|]"""
_LINK = re.compile(
    rf"""(?<![\w.+@-])[\w.+-]{{1,64}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{1,8}}
    | (?<=[^\w\s])@[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{1,8}}
    | (?i:\bhttps?://|\bwww\.){_URL_CHARACTER}+
    | (?:(?<=\]\()|(?<=\]\(<)|(?<=\]:[ ](?=\S*/)))(?!tel:|mailto:|\#){_URL_CHARACTER}+
    | (?<![\w.@/-])(?:[a-z0-9-]{{1,63}}\.){{1,8}}
      (?:com|net|org|io|eu|de|fr|es|uk|ch|co|ly|app|shop|store|info|help|example|test)\b(?:/{_URL_CHARACTER}*)?""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_DIGITS = re.compile(r"(?<![\w.,$€£#/:-])\+?\(?\d(?:[\d ()./-]{5,20})\d(?![\w:]|[.,]\d)")
_DATE = re.compile(r"(?<!\d)(?:\d{4}([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2(?:\d\d){1,2})(?!\d)")
_PHONE = re.compile(r"[+(0].*|\d{1,3}(?:[ .-]\(?\d{2,4}\)?){2,4}")
_SAYS_PHONE = re.compile(r"\b(?:call|phone|tel|hotline|ruf|anruf|appel|télé|llam|whatsapp)", re.IGNORECASE)

_TOKEN = re.compile(
    r"(?<![\w$€£.,/-])(?=[A-Za-z_-]*\d|[A-Z]{5})[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)*(?![\w%]|[.,:/]\d)"
)
_LABEL = re.compile(
    r"(?:#|\b(?:id|code|number|no(?=\.)|nr|ref|reference|order|voucher|coupon|ticket|case"
    r"|\w*nummer|\w*code|bestellung"
    r"|numéro|commande|référence|número|código|pedido)\b\.?(?: is| ist| lautet| est| es)?:?) ?[\"']?$",
    re.IGNORECASE,
)
# A quantity or a time, such as "24-hour", "500ml", "21st" or "3-5".
_MEASURE = re.compile(
    r"(?:\d{1,5}[x-]){0,2}\d{1,5}(?:-?[^\W\dA-Z]+|[A-Z]{1,2}|EUR|USD|GBP)(?:-[a-z]+)*"
    r"|\d\d?x?[A-Z]{2,3}|\d{1,4}-\d{1,4}|\d\d?h\d\d|\d\d?[ap]m-\d\d?[ap]m"
)
_WELL_KNOWN = re.compile(
    r"(?:covid|iso|utf|usb|rfc|mp|ipv?|win|ps|eur|usd|gbp|[a-z]+phone|wpa|oauth|sha|eu|ec)-?\d+",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(
    r"\b(?:e\.g\.|for example|such as|looks? like|format|z\. ?b\.|beispiel|exemple|ejemplo)|\(like",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"[?(]|looks? like|\b(?:provide|give|send|tell|share|nennen|geben|indiqu|donne|indíqu|díga)",
    re.IGNORECASE,
)
_HOURS = re.compile(r"\d\d?\.\d\d ?- ?\d\d?\.\d\d")
_RUN = re.compile(r"[a-z]+|\d+")
_SEARCHES_BEFORE_INDEX = 20


def links_in(text: str) -> Iterator[str]:
    """With e-mail addresses, and without what does not change where they lead."""
    for link in _LINK.findall(text) if "." in text or "](" in text else ():
        host, slash, path = (
            re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", link).rstrip(".,;:!?/").partition("/")
        )
        yield host.lower() + slash + unquote(path)


def _ids_in(sentence: str, known: Container[str]) -> Iterator[str]:
    """An id mixes letters and digits, or is a long number. After a word such as "order", less is enough."""
    for found in _TOKEN.finditer(sentence):
        token = found[0]
        if len(token) < 2 or token in known:
            continue
        before, after = sentence[max(found.start() - 24, 0) : found.start()], sentence[found.end() :][:5]
        has_digit, is_labelled = any(map(str.isdigit, token)), _LABEL.search(before)
        if not is_labelled and re.fullmatch(r"[a-z]+-\d{1,4}s?", token):  # As in "mid-1990s".
            continue
        if (
            _DATE.search(token)
            or _MEASURE.fullmatch(token)
            or re.match(r" ?(?:[$€£]|eur|usd|dol)", after.lower())
        ):
            continue
        if token.replace("-", "").isdigit():
            is_id = len(token) > (3 if is_labelled else 5) and not token.endswith("000")
        elif has_digit:
            is_id = (
                is_labelled or len(token) > 3 or (token[1:].isdigit() and len(token) == 3)
            ) and not _WELL_KNOWN.fullmatch(token)
        else:
            is_id = bool(is_labelled) and token.isupper() and not before.isupper()
        if is_id:
            yield token


def _before_any_example(sentence: str) -> str:
    """To ask for an order number, a reply may show what one looks like."""
    example = _EXAMPLE.search(sentence)
    return sentence[: example.start()] if example and _ASKS.search(sentence) else sentence


def _squeezed(text: str) -> str:
    return "".join(_RUN.findall(text.lower()))


@dataclass
class References:
    evidence: Evidence
    _searches: int = 0

    def unknown_link(self, sentence: str) -> str | None:
        asked = _before_any_example(sentence)
        for link in links_in(sentence):
            if link.endswith("@example.com") and link not in asked:
                continue
            if link not in self._links and not self._fills_a_template(link):
                return f"It gave the address {link[:100]}, which nothing in this conversation shows."
        for number in _DIGITS.findall(_HOURS.sub(" ", _LINK.sub(" ", sentence))):
            digits = _squeezed(number)
            is_phone = _PHONE.fullmatch(number) or _SAYS_PHONE.search(sentence)
            is_known = digits[-7:] in self._phones if len(digits) > 8 else self._has(number)
            if is_phone and len(digits) > 6 and not (_DATE.search(number) or is_known or self._has(number)):
                return f"It gave the phone number {number}, which nothing in this conversation shows."
        return None

    def unknown_id(self, sentence: str) -> str | None:
        if not _TOKEN.search(sentence):
            return None
        rest = _DIGITS.sub(
            lambda found: " " if _PHONE.fullmatch(found[0]) else found[0], _LINK.sub(" ", sentence)
        )
        for token in _ids_in(rest, self._last_result):
            if not self._has(token) and token in _before_any_example(rest):
                return f"It gave the identifier {token[:100]}, which nothing in this conversation shows."
        return None

    @cached_property
    def _last_result(self) -> set[str]:
        """Most of a reply's ids are there, which spares them the slower tests."""
        return {
            token for each in self.evidence.deeds[-1:] for token in re.findall(r"[\w-]+", each.text[:2000])
        }

    def _has(self, token: str) -> bool:
        """Case, spaces and hyphens make no difference, so the customer's "a 101" is evidence for "A101"."""
        self._searches += 1
        for text in self.evidence.texts() if self._searches < _SEARCHES_BEFORE_INDEX else ():
            if (at := text.find(token)) >= 0 and not (text[at - 1 : at] + text[at + len(token) :][:1]).strip(
                " \n.,:"
            ):
                return True
        runs = _RUN.findall(token.lower())
        return all(tuple(runs[at : at + 3]) in self._runs for at in range(max(len(runs) - 2, 1))) or (
            _squeezed(token) in self._joined
        )

    @cached_property
    def _runs(self) -> set[tuple[str, ...]]:
        runs = _RUN.findall(self.evidence.whole.lower())
        return {*zip(runs), *pairwise(runs), *zip(runs, runs[1:], runs[2:], strict=False)}

    @cached_property
    def _joined(self) -> set[str]:
        return {"".join(each) for each in self._runs}

    @cached_property
    def _phones(self) -> set[str]:
        """Their last digits, which do not change with a country's prefix."""
        return {_squeezed(each)[-7:] for each in _DIGITS.findall(self.evidence.whole.replace(":", " "))}

    @cached_property
    def _links(self) -> set[str]:
        """A page's site, and the page without its query, are known too."""
        links = {*links_in(self.evidence.whole), *links_in(self.evidence.whole.lower())}
        return links | {
            part
            for each in links
            for part in (re.split("[?#]", each)[0].rstrip("/"), each.split("/")[0].split("@")[-1])
        }

    @cached_property
    def _templates(self) -> list[re.Pattern[str]]:
        """The instructions may have one such as "https://shop.example/track/{order}"."""
        text = re.sub(r"(?<=[/=])[<\[](\w+)[>\]]", r"{\1}", self.evidence.instructions)
        parts = (_PLACEHOLDER.split(each + "{}" * each.endswith("=")) for each in links_in(text))
        return [re.compile(r"([\w-]{1,100})".join(map(re.escape, each))) for each in parts if len(each) > 1]

    def _fills_a_template(self, link: str) -> bool:
        return any(
            (found := each.fullmatch(link)) and all(map(self._has, found.groups()))
            for each in self._templates
        )
