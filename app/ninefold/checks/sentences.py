"""Cuts a text into the sentences that are checked, and released in a stream, one at a time."""

import html
import re
import unicodedata
from collections.abc import Iterator

import regex

LONGEST_SENTENCE = 1000
# The full stop of a list's number, of a short abbreviation or of a German date ends nothing.
SENTENCE_END = re.compile(
    r"""\n|[\u3002\uff01\uff1f]
    |[.!?\u2026](?<!\n\d\.)(?<!\A\d\.)(?<!\b[a-z]\.)(?<!\b(?:Mr|Ms|Dr|Nr|St|ca)\.)(?<!\bMrs\.)
     (?<!z\.[ ]B\.)
     (?!(?<=\d\.)[ ](?:Jan|Feb|Mär|Apr|Mai|Ju[nl]i|Aug|Sep|Okt|Nov|Dez))["'\u201d\u2019\u00bb)*_]{0,3}\s""",
    re.VERBOSE,
)
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_ALIKE = str.maketrans("\u2010\u2011\u2212\u2018\u2019\u02bc", "---'''")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,7}(?: \d{1,3}\b)?")
_MARKUP = re.compile(r"[*`~]|\\(?=\W|_)|(?<![^\s*])_+|(?<!_)_+(?![^\s*.,!?])")


def as_read(text: str) -> str:
    """The text as a person sees it: without emphasis, invisible characters or the spaces in an IBAN."""
    if "&" in text:
        text = html.unescape(text)
    if not text.isascii():
        text = INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).translate(_ALIKE)
    return _IBAN.sub(lambda found: found[0].replace(" ", ""), _MARKUP.sub("", text))


def sentences(text: str) -> Iterator[str]:
    """A very long one is cut at spaces, so that the time to check a text is linear in its length."""
    start = 0
    for end in (*(each.end() for each in SENTENCE_END.finditer(text)), len(text)):
        while (cut := text.find(" ", start + LONGEST_SENTENCE, end) + 1) > 0:
            yield text[start:cut]
            start = cut
        yield text[start:end]
        start = end
