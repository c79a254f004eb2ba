"""Turns articles and messages into the terms that are searched: words, or pairs of characters."""

import re
import unicodedata
from functools import cache
from itertools import accumulate

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ninefold.checks.sentences import INVISIBLE
from ninefold.domain.jsontext import without_half_characters

_WITH_STOP_WORDS = {
    "en": "english", "de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "sv": "swedish", "da": "danish", "no": "norwegian", "fi": "finnish", "hu": "hungarian",
    "ru": "russian",
}  # fmt: skip
_STEMMERS = _WITH_STOP_WORDS | {
    "ar": "arabic",
    "el": "greek",
    "ro": "romanian",
    "ta": "tamil",
    "tr": "turkish",
}
# The engine's lists lack many of the words that questions are made of.
_MORE_STOP_WORDS = {
    "en": "i me my we us our you your he she s t do does did don am were been have has had can could "
    "may might should would what which who when where why how from about please any so",
    "fr": "est sont où quand comment combien quel quelle quels quelles puis peut",
    "es": "es son dónde cuándo cómo cuánto cuál puedo puede",
}
_WITHOUT_SPACES = regex.compile(
    r"(\p{Han}+)|[\p{Katakana}\u30fc]+|\p{Hiragana}+|[\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+"
)
# A part of an address says nothing of the language, and neither does a single Latin letter.
_WHOLE_WORD = regex.compile(r"(?<!\S)(?:\p{L}{2,}+|\p{Cyrillic})(?=[.,:!?]?(?!\S))")
_SPELLED_UMLAUT = re.compile(r"(?<=[aouAOU])e")
_PHONE_NUMBER = re.compile(r"\+\d[\d ()-]{6,20}\d(?!\d)")
# In other scripts, such as Devanagari and Thai, marks are vowels that nobody leaves out.
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_NOT_IN_A_WORD = re.compile(r"""[\s'"\\%_]""")  # Folding to ASCII can make these.
_MOST_CHARACTERS, _MOST_WORDS = 100_000, 5000


def stemmed_as(language: str) -> str:
    """The code that `terms` takes for a tag such as "de-AT". It is empty if there is no stemmer."""
    code = re.split("[-_]", language.lower())[0]
    code = "no" if code in ("nb", "nn") else code
    return code if code in _STEMMERS else ""


def guess_language(text: str) -> str:
    """The language with the most stop words in the text. English wins a tie."""
    sample = " ".join(set(_WHOLE_WORD.findall(unicodedata.normalize("NFC", text[:2000]).lower())))
    return min(_WITH_STOP_WORDS, key=lambda language: len(_analyser(language).analyze(sample)))


def terms(text: str, language: str, *, to_index: bool = False) -> list[str]:
    def in_pairs(run: regex.Match[str]) -> str:
        """A single Chinese character can be a word, so an index has each of them too."""
        characters = regex.findall(r"\X", run[0])
        pairs = list(map(str.__add__, characters, characters[1:]))
        return f" {' '.join(pairs + characters if not pairs or (to_index and run[1]) else pairs)} "

    if not text.isascii():
        text = unicodedata.normalize("NFKC", INVISIBLE.sub("", without_half_characters(text)))
        text = _WITHOUT_SPACES.sub(in_pairs, text)
    found = _analyser(language).analyze(text)
    return _SPELLED_UMLAUT.sub("", " ".join(found)).split() if language == "de" else found


def search_words(text: str, *, to_index: bool = False) -> list[str]:
    """The different words of a message, without case or accents. A message's language is not known."""

    def as_one_word(number: re.Match[str]) -> str:
        """Another number may follow it, so an index has each of its beginnings, and also its parts."""
        parts = re.findall(r"\d+", number[0])
        return f" {' '.join([*accumulate(parts), *parts]) if to_index else ''.join(parts)} "

    text = text[:_MOST_CHARACTERS]
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    if "+" in text:
        text = _PHONE_NUMBER.sub(as_one_word, text)
    words = terms(text, "", to_index=to_index)
    if not text.isascii():
        words = _NOT_IN_A_WORD.sub(" ", " ".join(words)).split()
    return list(dict.fromkeys(words))[:_MOST_WORDS]


@cache
def _analyser(language: str) -> TextAnalyzer:
    filters = [Filter.remove_long(100), Filter.lowercase()]
    if language in _WITH_STOP_WORDS:
        filters.append(Filter.stopword(_WITH_STOP_WORDS[language]))
    filters.append(Filter.custom_stopword(_MORE_STOP_WORDS.get(language, "").split()))
    if language:
        filters.append(Filter.stemmer(_STEMMERS[language]))
    builder = TextAnalyzerBuilder(Tokenizer.regex(r"\b[cCfF](?:\+\+|#)|[\p{L}\p{M}\p{N}]+"))
    for each in (*filters, Filter.ascii_fold()):
        builder = builder.filter(each)
    return builder.build()
