"""Every text of Ninefold's own that a customer reads, in a file for each language. None is for a model."""

import tomllib
from pathlib import Path

from ninefold.domain.locales import Text, in_language, language_in

CATALOGUES: dict[str, dict[str, dict[str, str]]] = {
    path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).parent.glob("*.toml"))
}
_WORD_OF_FAILURE = {"filtered_reply": "rephrase", "context_overflow": "tooMuch"}


def language_of(locale: str) -> str:
    """The language of the texts that this locale is given."""
    return language_in(CATALOGUES, locale) or "en"


def words(locale: str, section: str = "service") -> dict[str, str]:
    return CATALOGUES[language_of(locale)][section]


def failure_words(code: str, locale: str) -> str:
    """What a customer is told of a run that failed with this code."""
    return words(locale, "widget")[_WORD_OF_FAILURE.get(code, "failed")]


def reworded(name: str, given: Text | None, locale: str) -> str:
    """The configuration's wording. Ours serves if that has neither this language nor English."""
    if given is None or (isinstance(given, dict) and not language_in(given, locale)):
        return words(locale)[name]
    return in_language(given, locale)
