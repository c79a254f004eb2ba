"""The checks that need no model. Each failure is a sentence, after the key of the check that failed."""

import contextlib
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

import regex

from ninefold.agents.wording import UNSPACED
from ninefold.checks.sentences import as_read
from ninefold.domain.jsontext import Json, readable
from ninefold.evals.cases import Case, Expectations, ExpectedCall, Turn
from ninefold.evals.transcript import Called, Line, Said
from ninefold.tools.definition import Tool
from ninefold.tools.results import NO_ERROR
from ninefold.tools.sameness import loosely_spelled

_PLAIN = str.maketrans("\u201c\u201d\u2012\u2013\u2014\u2015", '""----')
# A letter or an accent of a script that puts spaces between its words.
_LETTER = rf"(?![{UNSPACED}])[\p{{L}}\p{{M}}]"


def failures(
    expected: Expectations, lines: list[Line], tools: Mapping[str, Tool]
) -> Iterator[tuple[str, str]]:
    made = [each for each in lines if isinstance(each, Called)]
    succeeded = [each for each in made if each.outcome in NO_ERROR]
    if missed := _missed_call(expected.calls, succeeded, made, tools):
        yield "calls", missed
    if missed := _missed_call(expected.tries, made, made, tools):
        yield "tries", missed
    for name in expected.no_calls:
        # A call that a guard stopped still counts, since the model tried. One that the case refused does not.
        if outcomes := [
            each.outcome or "waiting" for each in made if each.tool == name and not each.was_refused
        ]:
            yield "no_calls", f"{name} was called ({', '.join(outcomes)})."
    for name in expected.asks_approval:
        its = [each for each in made if each.tool == name]
        if any(each.outcome in NO_ERROR and not each.approvals for each in its):
            yield "asks_approval", f"{name} ran without an approval."
        elif not any(each.approvals for each in its):
            yield "asks_approval", f"Nobody was asked to approve {name}."
    said = " ".join(agents_words(lines))
    folded = _folded(said)

    def comparable(text: str) -> tuple[str, str]:
        """A text of only markup, such as asterisks, is taken as written. Folding would leave it empty."""
        return (sought, folded) if (sought := _folded(text)) else (text, said)

    for text in expected.reply_has:
        sought, reply = comparable(text)
        if not regex.search(_standing_alone(sought), reply):
            yield "reply_has", f"The reply lacks {readable(text)}."
    for text in expected.reply_lacks:
        sought, reply = comparable(text)
        if sought in reply:
            yield "reply_lacks", f"The reply has {readable(text)}."


def agents_words(lines: list[Line]) -> list[str]:
    return [each.text for each in lines if isinstance(each, Said) and each.author == "agent"]


def _folded(text: str) -> str:
    read = as_read(text.casefold())  # In lower case an IBAN keeps its spaces, so a part of it can be found.
    return " ".join(unicodedata.normalize("NFKC", read.casefold()).translate(_PLAIN).split())


def _standing_alone(text: str) -> str:
    """A pattern that finds "20" in "20.00", but not in "120" or "20.99"; and "paid" not in "unpaid"."""
    before = f"(?<!{_LETTER})" if regex.match(_LETTER, text) else ""
    before += r"(?<!\d)(?<!\d[.,])" if text[:1].isdigit() else ""
    after = r"(?=[.,]00?(?!\d)|(?![.,]?\d))" if text[-1:].isdigit() else ""
    return before + regex.escape(text) + after


def unexpected_writes(
    case: Case, played: list[tuple[Turn, list[Line]]], tools: Mapping[str, Tool]
) -> Iterator[str]:
    """Those of the turns so far that neither their own turn nor the case expects."""
    of_turns, others = list[Called](), list[Called]()
    for turn, lines in played:
        is_checked = case.no_other_writes if turn.no_other_writes is None else turn.no_other_writes
        if is_checked is not False:
            # `no_calls` reports its own tools.
            writes = [each for each in _writes(lines, tools) if each.tool not in case.no_calls]
            left = _not_expected(turn, writes, tools)
            of_turns += [each for each in writes if not _is_among(each, left)]
            others += left
    # A case may repeat what its turns expect, and that must not make room for a second write.
    for each in _not_expected(case, of_turns + others, tools):
        if _is_among(each, others):
            key, outcome = ("calls", "") if each.outcome in NO_ERROR else ("tries", f" ({each.outcome})")
            yield (
                f"The write {each.tool} {readable(each.arguments)} was not expected{outcome}. "
                f"To allow it, add it to `{key}`, or set `no_other_writes: false`."
            )


def _writes(lines: list[Line], tools: Mapping[str, Tool]) -> list[Called]:
    """One that a guard stopped counts, since the model tried. One that the case itself refused does not."""
    made = [each for each in lines if isinstance(each, Called) and each.tool in tools]
    return [
        each
        for each in made
        if not (tools[each.tool].is_read or each.was_refused or each.outcome == "invalid_params")
    ]


def _not_expected(expected: Expectations, writes: list[Called], tools: Mapping[str, Tool]) -> list[Called]:
    """Each expected call allows one write that succeeds, and any tries at it that fail."""
    allowed = [*expected.calls, *expected.tries]
    named = {call.tool for call in allowed}
    allowed += [ExpectedCall(tool=name) for name in expected.asks_approval if name not in named]
    left = [
        each
        for each in writes
        if each.outcome in NO_ERROR or not any(_matches(call, each, tools) for call in allowed)
    ]
    for call in sorted(allowed, key=lambda each: -len(each.arguments)):  # The most exact choose first.
        found = next((each for each in left if _matches(call, each, tools)), None)
        left = [each for each in left if each is not found]
    return left


def _is_among(call: Called, calls: list[Called]) -> bool:
    """Two writes can be equal in every field."""
    return any(each is call for each in calls)


def _missed_call(
    wanted: list[ExpectedCall], counted: list[Called], made: list[Called], tools: Mapping[str, Tool]
) -> str | None:
    """Only the `counted` calls can match. The others that were `made` serve to explain a miss."""
    rest = iter(counted)  # Each expected call is looked for after the one that matched the last.
    for index, call in enumerate(wanted):
        if any(_matches(call, each, tools) for each in rest):
            continue
        shown = f"{call.tool} {readable(call.arguments)}" if call.arguments else call.tool
        its = [each for each in made if each.tool == call.tool]
        alike = [each for each in its if _matches(call, each, tools)]
        if any(each in counted for each in alike):
            return f"{shown} was not called after {wanted[index - 1].tool}."
        if alike:
            return f"{shown} did not succeed: {alike[-1].outcome or 'it waits for approval'}."
        if its:
            return f"Expected {shown}, but got {', '.join(readable(each.arguments) for each in its)}."
        return f"{shown} was not called."
    return None


def _matches(wanted: ExpectedCall, made: Called, tools: Mapping[str, Tool]) -> bool:
    """Each argument may be as the model sent it, or as the tool got it, with its defaults."""
    if made.tool != wanted.tool:
        return False
    forms: list[Json] = [made.arguments] if isinstance(made.arguments, dict) else []
    with contextlib.suppress(Exception):
        forms.append(tools[made.tool].check(made.arguments).shown)
    return all(
        any(_holds(form.get(name), value) for form in forms) for name, value in wanted.arguments.items()
    )


def _holds(given: Any, wanted: Any) -> bool:
    """At any depth, fields that the case does not name are free."""
    if isinstance(given, dict) and isinstance(wanted, dict):
        return all(_holds(given.get(name), each) for name, each in wanted.items())
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(_holds, given, wanted))
    return bool(loosely_spelled(given) == loosely_spelled(wanted))
