"""Whether a tool's result, or what a person wrote, bears a statement out without any write of the agent's."""

import re
from collections.abc import Sequence

from ninefold.checks.evidence import Deed
from ninefold.checks.grammar import ANY, grammar
from ninefold.checks.sentences import sentences
from ninefold.checks.statements import Statement, statements
from ninefold.checks.vocabulary import Vocabulary
from ninefold.tools.meanings import words_of
from ninefold.tools.results import CODES

# A field such as `refund_policy` or `can_be_cancelled` tells of nothing that has happened.
_NO_STATUS = re.compile(
    r"polic|eligib|window|\bcan\b|max|able\b|allow|fee|deadline|until|reason|method|limit|price"
)
_NOT_AT_ALL = {"failed", "declined", "rejected", "denied", "not", "none", "no", "false", "never"}
_NOT_YET = _NOT_AT_ALL | {"pending", "requested", "processing"}
ALREADY = {"already", "earlier", "previously", "bereits", "déjà"}
_NOTHING = (None, False, "", "0", "0.0", "0.00")
_LONGEST_STATUS = 4  # In words. A longer value is read as sentences.


def tells(text: str, said: Statement, vocabulary: Vocabulary) -> bool:
    found = (each for sentence in sentences(text[-20_000:]) for each in statements(sentence, vocabulary))
    return any(
        each.actions & said.actions and each.is_particular and not each.is_denial
        for each in found
        if each.tense != "promise" or said.tense == "promise"
    )


def shows(deed: Deed, said: Statement, vocabulary: Vocabulary) -> bool:
    """As `"status": "cancelled"` does, or `"refunded_at": …`, or an error such as `already_refunded`."""
    if deed.code in CODES:  # The service gave this result, and not the tool.
        return False
    fields = [
        (" ".join(words_of(path)), value) for path, value in deed.result[:2000] if value not in _NOTHING
    ]
    if deed.fate not in ("done", "fell_back"):
        values = [each for _, value in fields if ALREADY.intersection(each := _words(value))]
        return any(
            _actions(each[each.index(word) :][:4], vocabulary) & said.actions
            for each in values
            for word in ALREADY.intersection(each)
        )
    against = _NOT_AT_ALL if said.is_only_begun or said.tense in ("ongoing", "promise") else _NOT_YET
    is_unfinished = any("statu" in key and against.intersection(_words(value)) for key, value in fields)
    for key, value in fields:
        if len(words := _words(value)) > _LONGEST_STATUS:
            if tells(str(value), said, vocabulary):
                return True
        elif not (_NO_STATUS.search(key) or _NOT_AT_ALL.intersection(words)):
            shown = _actions(
                words, vocabulary, with_nouns=len(words) <= 1 + ("statu" in key) and not is_unfinished
            )
            if not (is_unfinished or against.intersection(words)):
                # The status of `get_refund` is that of a refund.
                of_tool = words_of(deed.name) if "statu" in key and not deed.is_write else []
                shown |= _actions([*key.split(), *of_tool], vocabulary, with_nouns=True)
            if shown & said.actions:
                return True
    return False


def _words(value: object) -> list[str]:
    return re.findall(r"[^\W\d_]+", str(value)[:200].lower())


def _actions(words: Sequence[str], vocabulary: Vocabulary, *, with_nouns: bool = False) -> set[str]:
    known = grammar()
    verbs = (verb for word in words for verb in known.verbs.get(word, ()) if verb.form == "done")
    own = (vocabulary.own_verbs(word) for word in words if with_nouns or word.endswith("ed"))
    found = {verb.action for verb in verbs}.union(*own) - {ANY}
    nouns = (each.nouns[word] for each in known.languages for word in words if word in each.nouns)
    return found.union(nouns) if with_nouns else found
