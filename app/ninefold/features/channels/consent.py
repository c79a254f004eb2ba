"""Consent by text: the one-time codes, and which replies are nothing but a code or a yes.

A reply counts only if each of its words is known to be harmless. "I never asked for 123456" holds the code
too, and is what the victim of a forged mail would write.
"""

import hmac
import re
import unicodedata
from collections.abc import Collection

from ninefold.texts import CATALOGUES, words

IN_PLACE_OF_A_CODE = "••••••"

_LONGEST_REPLY = 5000  # With its signature.
_NUMBER = re.compile(r"(?<!\d)\d(?:[ .-]?\d){4,6}(?!\d)")  # A digit too few or too many is a wrong code.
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
    typed = ("[ .-]?".join(f"[{each}{chr(0xFF10 + int(each))}]" for each in code) for code in codes or ())
    pattern = r"\d{6}" if codes is None else "|".join(typed)
    return re.sub(rf"(?<!\d)(?:{pattern})(?!\d)", IN_PLACE_OF_A_CODE, text) if pattern else text


def _words(text: str) -> list[str]:
    """Without case and accents."""
    plain = unicodedata.normalize("NFKD", _MARKS.sub(" ", text).casefold())
    return "".join(each for each in plain if not unicodedata.combining(each)).split()


def _listed(section: dict[str, str], *names: str) -> set[str]:
    return {each for name in names for each in _words(section[name])}


def _in_any_language(*names: str) -> set[str]:
    return {word for each in CATALOGUES.values() for word in _listed(each["channels"], *names)}


_SIGNING_OFF = _in_any_language("signature_words")
_HARMLESS = _in_any_language("yes_words", "polite_words", "code_words") | _SIGNING_OFF


def is_yes(text: str, locale: str) -> bool:
    own, said = words(locale, "channels"), set(_words(text))
    return bool(said & _listed(own, "yes_words")) and said <= _listed(own, "yes_words", "polite_words")


def code_in(text: str, sender: str) -> str | None:
    """The digits, if the text says nothing else. `sender` has the words of their name and address."""
    if len(text) > _LONGEST_REPLY:
        return None
    name, found = set(_words(sender.replace("@", " "))), list[str]()
    lines = unicodedata.normalize("NFKC", text).splitlines()
    for at, line in enumerate(lines):
        said = set(_words(_NUMBER.sub(" ", line)))
        is_harmless = said <= _HARMLESS | name
        if found and (said & _SIGNING_OFF or (is_harmless and said - _HARMLESS)):
            # The rest is a signature, unless something was added below it.
            if any(re.match(r"\s*p\.? ?[sd]\b", each, re.IGNORECASE) for each in lines[at:]):
                return None
            break
        if not is_harmless:
            return None
        found += _NUMBER.findall(line)
    return re.sub(r"\D", "", found[0]) if len(found) == 1 else None
