"""The actions that an agent's tools stand for, going by their names, their summaries and their `claims`."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ninefold.checks.grammar import ANY, STAFF, Verb, grammar
from ninefold.domain.locales import by_language
from ninefold.tools.definition import Tool
from ninefold.tools.meanings import words_of

_HANDS_OVER = re.compile(
    r"escalat|hand.?(off|over)|(transfer|connect).*(human|staff|agent|person)", re.IGNORECASE
)
# In a name, these say nothing of what the tool does.
_EMPTY = frozenset(
    {"api", "apply", "create", "for", "generate", "get", "handle", "issue", "make", "manage", "new", "open"}
    | {"order", "place", "post", "process", "put", "request", "send", "start", "submit", "the"}
)
# Many things happen to these, so it proves nothing that a sentence names one.
_RECORDS = frozenset(["account", "card", "customer", "data", "fund", "item", "line", "user"])
_EDITS = frozenset({"edit", "set", "patch", "move"})


@lru_cache(maxsize=4096)
def actions_named(name: str) -> frozenset[str]:
    """Those that the languages know. A verb decides, as in `cancel_booking`, and else a noun does."""
    if _HANDS_OVER.search(name):
        return frozenset({STAFF})
    words, known = [*words_of(name), *re.findall(r"[^\W\d_]+", name.lower())], grammar()
    verbs = {verb.action for word in words for verb in _verbs_of(word)} - {ANY}
    verbs |= {"change"} if _EDITS.intersection(words) else set()
    nouns = {each.nouns[word] for each in known.languages for word in words if word in each.nouns}
    return frozenset(verbs or nouns - {STAFF})


def _verbs_of(word: str) -> list[Verb]:
    """A summary may use a form that no claim does, such as the German "erstatte"."""
    verbs = grammar().verbs
    return verbs.get(word) or verbs.get(f"{word}n") or verbs.get(f"{word}r") or []


def _is_record(word: str, name: list[str]) -> bool:
    """Is it what is acted on, as in `subscriptions_delete`, where the verb comes later?"""
    return word in _EDITS or any(verb.action != ANY for each in name[1:] for verb in _verbs_of(each))


def _opening(locale: str, summary: str) -> list[str]:
    """Its first words, which should begin with its verb. In German that may come last."""
    words = re.findall(r"[^\W\d_]+", summary.partition("{")[0].lower())
    last = locale.partition("-")[0] == "de" and re.search(r" ([a-zäöüß]+(?:en|ern|eln))\W*$", summary)
    return [last[1], *words[:2]] if last else words[:3]


class Vocabulary:
    """Each write is also an action of its own, under its name, which its word stems stand for."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.tools = tools
        self._actions: dict[str, frozenset[str]] = {}
        self._verb_stems: dict[str, set[str]] = {}
        self._noun_stems: dict[str, set[str]] = {}
        for tool in (each for each in tools.values() if not each.is_read):
            self._add(tool)
        self.actions = frozenset[str]().union(*self._actions.values())
        self._verbs, self._nouns = _any_stem(self._verb_stems), _any_stem(self._noun_stems)

    def _add(self, tool: Tool) -> None:
        own, claims = f"tool:{tool.name}", [each.casefold() for each in tool.options.claims]
        openings = [_opening(*each) for each in by_language(tool.options.summary).items()]
        known = actions_named(tool.name).union(*map(actions_named, (*map(" ".join, openings), *claims)))
        words = [each for each in words_of(tool.name) if len(each) > 2]
        # The `pause` of `pause_subscription` is a verb and a noun, and its `subscription` is a noun.
        firsts = [word for each in (words, *openings) for word in each[:1]]
        first = (each for each in firsts if len(each) > 3 and each not in _EMPTY)
        unknown = [each for each in first if all(verb.action == ANY for verb in _verbs_of(each))]
        verbs = [
            *claims,
            *(re.sub("(e|y|en|er|ar)$", "", each) for each in unknown if not _is_record(each, words)),
        ]
        vague = _EMPTY | _RECORDS if verbs else _EMPTY
        objects = [] if known else [each for each in words[1:][-1:] if each not in vague]
        for stem in verbs:
            self._verb_stems.setdefault(stem, set()).add(own)
        for stem in (*verbs, *objects):
            self._noun_stems.setdefault(stem, set()).add(own)
        for name in tool.names:
            self._actions[name] = known | {own}

    def actions_of(self, tool: str) -> frozenset[str]:
        """An imported history, or an older deploy, may have a tool that the agent lacks."""
        return self._actions.get(tool) or actions_named(tool)

    def own_verbs(self, word: str) -> set[str]:
        found = self._verbs.search(word)
        return self._verb_stems[found[0]] if found else set()

    def own_nouns(self, clause: str) -> set[str]:
        return {action for stem in self._nouns.findall(clause) for action in self._noun_stems[stem]}

    def has_own_verb(self, text: str) -> bool:
        return self._verbs.search(text) is not None


def _any_stem(stems: Iterable[str]) -> re.Pattern[str]:
    """A long stem may come after a prefix, as in "zurückerstattet"."""
    each = [
        ("" if len(stem) > 4 else r"\b") + re.escape(stem) for stem in sorted(stems, key=len, reverse=True)
    ]
    return re.compile("|".join(each) or "(?!)")
