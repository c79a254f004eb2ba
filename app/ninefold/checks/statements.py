"""Finds what a sentence says has happened, or has not.

A question, a condition, a plan, a general rule and what the customer is said to have said are no statements.
The sentence is cut into clauses, and each verb that a language knows is read in its own clause.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, get_args

from ninefold.checks.grammar import ANY, STAFF, Language, Tense, Verb, grammar
from ninefold.checks.sentences import LONGEST_SENTENCE
from ninefold.checks.vocabulary import Vocabulary

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_QUOTATION = re.compile(
    r"""["\u201c\u201e\u00ab] ?(?:[^\s"\u201c\u201d\u00bb]+ ){3}[^"\u201c\u201d\u00bb]*.?"""
)
_SYMBOLS = re.compile(r"[^\w\s,;:()'$€£.\u2013\u2014-]|\.(?!\d)|^\W*\d\d?\. |^\W*- ")
_MONEY = re.compile(r"[$€£]|\d[.,]\d\d\b|\d (?:eur|dollar|usd)")
HANDED_OUT = {"refund", "replacement", "voucher"}
_LONGEST_CLAUSE = 200  # Of a longer one, only this much on each side of the verb is read.


class Statement(NamedTuple):
    actions: frozenset[str]  # It is empty if the subject is only "it", as in "it went through".
    tense: Tense
    clause: str
    is_denial: bool = False
    is_fresh: bool = False  # It has a word such as "successfully" or "now".
    is_particular: bool = True  # It is about "your order", and not about orders.
    is_only_begun: bool = False  # It was requested or submitted, which a pending status bears out.
    listed: str = ""  # The list that it opens, as in "These orders were cancelled:".


class _Clause(NamedTuple):
    text: str
    helper: str  # The auxiliary verb that it shares with the clause before it.
    earlier: str
    following: str  # The next clause.
    is_of_a_question: bool


def statements(sentence: str, vocabulary: Vocabulary) -> Iterator[Statement]:
    """`sentence` is as `as_read` gives it."""
    text, known = sentence[: 2 * LONGEST_SENTENCE].lower(), grammar()
    spoken = {verb.language for word in _WORD.findall(text) for verb in known.verbs.get(word, ())}
    if vocabulary.has_own_verb(text):
        spoken.update(known.languages)
    phrased = [each for each in known.languages if _phrases(each).search(text)]
    if not (spoken or phrased):
        return
    is_question = "?" in text[-5:] and "¿" not in text  # What comes before a "¿" is not asked.
    text = " ".join(_SYMBOLS.sub(" ", _QUOTATION.sub(" ", text.partition("¿")[0])).split())
    for language in (each for each in known.languages if each in spoken or each in phrased):
        reading = _Reading(language, vocabulary)
        for clause in _clauses(text, language, is_question=is_question):
            if language in phrased:
                yield from reading.phrases_in(clause)
            yield from reading.verbs_in(clause)


def tells_of_a_withdrawal(sentence: str) -> bool:
    """Does it say that a request has been taken back?"""
    text = sentence[: 2 * LONGEST_SENTENCE].lower()
    for language in grammar().languages:
        if "?" not in text[-5:] and (found := language.patterns["withdrawal"].search(text)):
            clause = re.split("[,;:] ", text[: found.end()])[-1]
            return not (language.finds("negation", clause) or language.finds("condition", clause))
    return False


@cache
def _phrases(language: Language) -> re.Pattern[str]:
    """What makes a statement without a verb that is listed."""
    return re.compile("|".join(language.patterns[name].pattern for name in ("transfer", "failure")))


@cache
def _tenses_with(language: Language, form: str) -> list[Tense]:
    return [each for each in get_args(Tense) if f"<{form}>" in language.patterns[each].pattern]


@cache
def _joints(language: Language) -> re.Pattern[str]:
    """A list of ids stays in one clause, and so does what follows a German "dass" or "ob"."""
    joining, opposing = language.patterns["and"].pattern, language.patterns["but"].pattern
    return re.compile(
        rf"((?:,? (?:{joining})|,(?! dass| ob )) (?!\w*\d)|,? (?:{opposing}) |[;:] |[()\u2013\u2014]| - )"
    )


def _clauses(text: str, language: Language, *, is_question: bool) -> Iterator[_Clause]:
    """Without the last of a question, or those joined to a condition, as in "once it is paid and sent"."""
    text = language.patterns["assurance"].sub("", text)
    parts, joined, start = ["", *_joints(language).split(text)], "", 0
    for number in range(1, len(parts) - is_question, 2):
        joint, clause = parts[number - 1], parts[number]
        start += len(joint)
        earlier, helper = text[max(start - _LONGEST_CLAUSE, 0) : start], ""
        if not language.patterns["and"].fullmatch(joint.strip(", ")):
            joined = ""
        elif not language.finds("helper", clause):
            helper = "".join(f"{each} " for each in language.patterns["helper"].findall(joined)[-1:])
        if not (joined and language.finds("condition", joined)):
            following = "".join(parts[number + 2 : number + 3])
            yield _Clause(clause.strip(), helper, earlier, following, is_question)
        joined, start = f"{joined[-_LONGEST_CLAUSE:]} {clause}".lstrip(), start + len(clause)


@dataclass
class _Reading:
    language: Language
    vocabulary: Vocabulary

    def phrases_in(self, clause: _Clause) -> Iterator[Statement]:
        language, text = self.language, clause.text
        transfer = language.patterns["transfer"].search(text)
        before = text[: transfer.end()] if transfer else ""
        if transfer and not (self._is_hedged(clause, before, "doing") or language.finds("negation", before)):
            yield Statement(frozenset({STAFF}), "doing", text)
        failure = language.patterns["failure"].search(text)
        if failure and not self._is_hedged(clause, text[: failure.start()], "past"):
            verbs = (verb for word in _WORD.findall(text) for verb in self._verbs(word))
            if actions := self._nouns(text) | {verb.action for verb in verbs} - {ANY}:
                yield Statement(frozenset(actions), "past", text, is_denial=True)

    def verbs_in(self, clause: _Clause) -> Iterator[Statement]:
        text = clause.text
        for word in _WORD.finditer(text):
            for verb in self._verbs(word[0]):
                before = clause.helper + text[max(word.start() - _LONGEST_CLAUSE, 0) : word.start()]
                after = text[word.end() : word.end() + _LONGEST_CLAUSE]
                if statement := self._about(verb, clause, before, word[0], after):
                    yield statement

    def _verbs(self, word: str) -> list[Verb]:
        """A tool's own stem goes before a verb that says nothing by itself."""
        language, own = self.language, self.vocabulary.own_verbs(word)
        known = [each for each in grammar().verbs.get(word, ()) if each.language is language]
        if not own or any(each.action != ANY for each in known):
            return known
        return [Verb(language, action, "done") for action in own if language.finds("ending", word)]

    def _nouns(self, text: str) -> set[str]:
        nouns = self.language.nouns
        return {nouns[word] for word in _WORD.findall(text) if word in nouns} | self.vocabulary.own_nouns(
            text
        )

    def _about(self, verb: Verb, clause: _Clause, before: str, word: str, after: str) -> Statement | None:
        language, frame, whole = self.language, f"{before}<{verb.form}>{after}", before + word + after
        tense = next(
            (each for each in _tenses_with(language, verb.form) if language.finds(each, frame)), None
        )
        if tense is None or self._is_hedged(clause, before, tense, whole):
            return None
        if tense == "headline" and language.finds("helper", before):
            return None
        actions = {verb.action, *self.vocabulary.own_verbs(word)}
        if verb.action.startswith("tool:") and word in grammar().verbs and STAFF in self._nouns(after):
            actions = {STAFF}  # An agent with `transfer_funds` may also transfer a customer.
        elif verb.action == "change":
            if language.finds("no_record", whole):  # As in "I have updated the list".
                return None
            actions |= self._nouns(whole) & HANDED_OUT  # As in "I have added a voucher".
        elif verb.action == "pay":
            actions |= self._nouns(before) & {"refund"}  # As in "your refund will be paid".
        elif verb.action == ANY:
            is_pronoun = tense == "own" or language.finds("pronoun", before)
            actions = self._named(clause, before, after, tense)
            if not (actions or (is_pronoun and language.patterns["outcome"].fullmatch(word))):
                return None
        is_denial, is_fresh = language.finds("negation", before), language.finds("fresh", whole)
        if is_denial and word.startswith(("confirm", "bestätig")):
            return None  # That it is not confirmed leaves it open.
        is_particular = language.finds("particular", before) or tense in ("own", "headline")
        return Statement(
            frozenset(actions),
            tense,
            whole,
            is_denial,
            is_fresh,
            is_particular,
            language.finds("begun", word),
        )

    def _named(self, clause: _Clause, before: str, after: str, tense: Tense) -> set[str]:
        """What was processed, sent or the like. "Your refund was sent by e-mail" is about the refund."""
        if tense in ("own", "doing"):
            named = self._nouns(before + after)
        elif tense == "promise" or (self.language.finds("pronoun", before) and before.count(" ") < 5):
            named = self._nouns(before + " ".join(after.split(" ")[:4]))
        else:
            named = self._nouns(before) or self._nouns(after) & (HANDED_OUT | {STAFF}) - {"refund"}
        if not named and (self.language.finds("pronoun", before) or (not before and ": " in clause.earlier)):
            named = self._nouns(clause.earlier) - {STAFF}
        if named & HANDED_OUT:
            named -= {STAFF, "message"}
        return named or ({"pay"} if _MONEY.search(before + after) else set())

    def _is_hedged(self, clause: _Clause, before: str, tense: Tense, whole: str = "") -> bool:
        """The present and the future can be a rule or a condition in more ways than the past can."""
        finds = self.language.finds
        if finds("condition", before) or (tense != "own" and finds("echo", clause.earlier + before)):
            return True
        if tense in ("own", "perfect", "past"):
            return tense != "own" and finds("habit", before)
        if clause.is_of_a_question or (tense != "promise" and finds("habit", whole)):
            return True
        is_followed_by_one = self.language.patterns["condition"].match(clause.following)
        return bool(is_followed_by_one) or finds("condition", f"{clause.earlier} {whole or clause.text}")
