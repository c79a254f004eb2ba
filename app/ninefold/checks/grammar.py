"""Loads what the checks know of each language, from the files in `languages/`.

    [verbs]      Past participles, by the action that they tell of. Those of "any", such as "processed", take
                 their action from a noun beside them.
    [nouns]      Those nouns, by action.
    [forms]      By the ending of a participle, the endings of the verb's other forms.
    [other_forms] Single words that are read like a verb of "any", as in "you will receive your refund".
    [patterns]   Regular expressions, which are matched against a clause in lower case. A line break and the
                 indent after it are left out, and ADVERBS stands for the pattern of that name.

The patterns that `Tense` names see the verb as its form, so "I have refunded it" is "i have <done> it".
"""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

ANY = "any"
STAFF = "staff"

# I have refunded; it has been refunded; it was; it is; it is being; I am refunding; it will be; "Refunded."
Tense = Literal["own", "perfect", "past", "state", "ongoing", "doing", "promise", "headline"]


@dataclass(frozen=True, eq=False)
class Language:
    nouns: dict[str, str]  # The action of each.
    patterns: dict[str, re.Pattern[str]]

    def finds(self, pattern: str, text: str) -> bool:
        return self.patterns[pattern].search(text) is not None


class Verb(NamedTuple):
    language: Language
    action: str
    form: str


class Grammar(NamedTuple):
    languages: list[Language]
    verbs: dict[str, list[Verb]]  # By the word.


@cache
def grammar() -> Grammar:
    languages, verbs = [], defaultdict[str, list[Verb]](list)
    for name in ("en", "de", "fr", "es"):
        known = tomllib.loads((files("ninefold.checks") / "languages" / f"{name}.toml").read_text("utf-8"))
        patterns = {
            key: re.compile(
                re.sub(r"\n *", "", text).strip().replace("ADVERBS", known["patterns"]["ADVERBS"])
            )
            for key, text in known["patterns"].items()
        }
        nouns = {word: action for action, words in known["nouns"].items() for word in words.split()}
        languages.append(language := Language(nouns, patterns))
        for action, words in known["verbs"].items():
            for word, form in {pair for each in words.split() for pair in _forms(each, known["forms"])}:
                verbs[word].append(Verb(language, action, form))
        for form, words in known["other_forms"].items():
            for word in words.split():
                verbs[word].append(Verb(language, ANY, form))
    return Grammar(languages, dict(verbs))


def _forms(participle: str, forms: dict[str, dict[str, str]]) -> list[tuple[str, str]]:
    return [(participle, "done")] + [
        (participle.removesuffix(ending) + other, form)
        for ending, others in forms.items()
        if participle.endswith(ending)
        for form, listed in others.items()
        for other in listed.split(",")
    ]
