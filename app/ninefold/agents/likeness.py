"""Guesses whether a model could take one tool for another, from their names and descriptions."""

import re
from difflib import SequenceMatcher

from ninefold.agents.wording import tokens
from ninefold.tools.definition import Tool
from ninefold.tools.meanings import words_of

_SYNONYMS = {
    "get": "fetch find search look lookup read list show retrieve check query view info information detail",
    "update": "modify change edit set",
    "create": "add make new issue",
    "delete": "remove",
}
_MEANING_OF = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}
_FILLERS = {"a", "an", "the", "by", "for", "of", "to", "up"}
_END_OF_SENTENCE = r"\.\s|\n\n"
# "Get the refund of an order" does not get an order.
_END_OF_ACTION = rf"{_END_OF_SENTENCE}|\b(?:of|for|from|in|on|to|with|by)\b"


def are_near_copies(one: Tool, other: Tool) -> bool:
    """A single word does set two descriptions apart, if one of the tools is named after it."""
    words = [tokens(each.description) for each in (one, other)]
    is_alike = all(words) and SequenceMatcher(None, words[0], words[1], autojunk=False).ratio() >= 0.85
    return is_alike and not (_has_a_word_of_its_own(one, other) or _has_a_word_of_its_own(other, one))


def could_be_confused(one: Tool, other: Tool) -> bool:
    """Their names mean the same, or they take the same input and one's name would fit the other."""
    names = _meanings(one.name), _meanings(other.name)
    if names[0] == names[1]:
        return True
    inputs = [set(each.parameters.get("properties", ())) for each in (one, other)]
    if ("get" in names[0]) != ("get" in names[1]) or (any(inputs) and inputs[0].isdisjoint(inputs[1])):
        return False
    return names[0] <= _purpose(other, _END_OF_ACTION) or names[1] <= _purpose(one, _END_OF_ACTION)


def _has_a_word_of_its_own(tool: Tool, other: Tool) -> bool:
    return bool((_meanings(tool.name) & _meanings(tool.description)) - _purpose(other, _END_OF_SENTENCE))


def _purpose(tool: Tool, end: str) -> set[str]:
    """What its name says, and its description up to the first match of `end`."""
    return _meanings(f"{tool.name} {re.split(end, tool.description, maxsplit=1)[0]}")


def _meanings(text: str) -> set[str]:
    return {_MEANING_OF.get(word, word) for word in words_of(text) if word and word not in _FILLERS}
