"""Consent by text: the one-time codes, and which replies are nothing but a code or a yes.

A reply counts only if each of its words is known to be harmless. "I never asked for 123456" holds the code
too, and is what the victim of a forged mail would write.
"""

import hmac
import re
import unicodedata
from collections.abc import Collection, Iterable

from ninefold.texts import CATALOGUES, words

IN_PLACE_OF_A_CODE = "••••••"

_LONGEST_REPLY = 5000  # With its signature.
_GAP = r"(?:[^\S\n]|[.,\u2013-]){0,3}"  # Between two digits.
_NUMBER = re.compile(rf"(?<!\d)\d(?:{_GAP}\d){{4,6}}(?!\d)")  # A digit too few or too many is a wrong code.
# Punctuation, but no question mark; friendly emoji, with their skin tones; and invisible characters.
_MARKS = re.compile(
    r"""[.,;:!¡'\u2019"“”„«»()*_`\\#\u2013\u2014\-"""
    r"👍🙏✅🙂😊\U0001f3fb-\U0001f3ff\ufe0f\u200b-\u200f\ufeff]"
)


def code_of(secret: str, message_id: str) -> str:
    """It is made from the id of the message that holds it, so it need not be stored."""
    signature = hmac.digest(secret.encode(), message_id.encode(), "sha256")
    return str(100_000 + int.from_bytes(signature) % 900_000)


def with_code(text: str, code: str) -> str:
    return code.join(text.rsplit(IN_PLACE_OF_A_CODE, 1))


def without_codes(text: str, codes: Collection[str] | None) -> str:
    """With None, any six digits are taken for a code."""
    typed = (_GAP.join(f"[{each}{chr(0xFF10 + int(each))}]" for each in code) for code in codes or ())
    pattern = r"\d{6}" if codes is None else "|".join(typed)
    return re.sub(rf"(?<!\d)(?:{pattern})(?!\d)", IN_PLACE_OF_A_CODE, text) if pattern else text


def _words(text: str) -> list[str]:
    """Without case and accents."""
    plain = unicodedata.normalize("NFKD", _MARKS.sub(" ", text).casefold())
    return "".join(each for each in plain if not unicodedata.combining(each)).split()


def _listed(section: dict[str, str], *names: str) -> set[str]:
    return {each for name in names for each in _words(section[name])}


_HARMLESS = {
    word
    for each in CATALOGUES.values()
    for word in _listed(each["channels"], "yes_words", "polite_words", "code_words")
}


def is_yes(text: str, locale: str) -> bool:
    own, said = words(locale, "channels"), set(_words(text))
    return bool(said & _listed(own, "yes_words")) and said <= _listed(own, "yes_words", "polite_words")


def code_in(text: str, sender: str, signature: Iterable[str] = ()) -> str | None:
    """The digits, if the text has nothing else but the `sender`'s name and the `signature`'s lines."""
    if len(text) > _LONGEST_REPLY:
        return None
    known = {tuple(_words(each[:_LONGEST_REPLY])) for each in signature}
    lines = unicodedata.normalize("NFKC", text).splitlines()
    new = "\n".join(each for each in lines if tuple(_words(each)) not in known)
    name = set(_words(sender.replace("@", " ")))
    harmless = _HARMLESS | name | {each[0] for each in name}
    found = _NUMBER.findall(new)
    is_alone = len(found) == 1 and harmless.issuperset(_words(_NUMBER.sub(" ", new)))
    return re.sub(r"\D", "", found[0]) if is_alone else None
