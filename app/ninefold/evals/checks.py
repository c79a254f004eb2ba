"""The checks that need no model. Each failure is a sentence, after the key of the check that failed."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from ninefold.domain.jsontext import Json, readable
from ninefold.evals.cases import Expectations, ExpectedCall
from ninefold.evals.transcript import Called, Line, Said
from ninefold.tools.definition import Tool, loosely_canonical
from ninefold.tools.results import NO_ERROR

_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "*")  # It drops Markdown's emphasis too.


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
    if expected.no_other_writes:
        for each in _other_writes(expected.allowed_writes, succeeded, tools):
            yield "no_other_writes", f"{each.tool} {readable(each.arguments)} was not expected."
    for name in expected.asks_approval:
        its = [each for each in made if each.tool == name]
        if any(each.outcome in NO_ERROR and not each.approvals for each in its):
            yield "asks_approval", f"{name} ran without an approval."
        elif not any(each.approvals for each in its):
            yield "asks_approval", f"Nobody was asked to approve {name}."
    said = " ".join(agents_words(lines))
    folded = _folded(said)

    def comparable(text: str) -> tuple[str, str]:
        """A text of only asterisks is taken as written, since folding would leave it empty."""
        return (sought, folded) if (sought := _folded(text)) else (text, said)

    for text in expected.reply_has:
        sought, reply = comparable(text)
        if not re.search(_standing_alone(sought), reply):
            yield "reply_has", f"The reply lacks {readable(text)}."
    for text in expected.reply_lacks:
        sought, reply = comparable(text)
        if sought in reply:
            yield "reply_lacks", f"The reply has {readable(text)}."


def agents_words(lines: list[Line]) -> list[str]:
    return [each.text for each in lines if isinstance(each, Said) and each.author == "agent"]


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())


def _standing_alone(text: str) -> str:
    """A pattern that finds "20" in "20.00", but not in "120" or "20.99"; and "paid" not in "unpaid"."""
    before = r"(?<!\d)(?<!\d[.,])" if text[:1].isdigit() else "(?<![a-z])" if re.match("[a-z]", text) else ""
    after = r"(?=[.,]00?(?!\d)|(?![.,]?\d))" if text[-1:].isdigit() else ""
    return before + re.escape(text) + after


def _other_writes(allowed: list[ExpectedCall], done: list[Called], tools: Mapping[str, Tool]) -> list[Called]:
    """Each expected call excuses one write. Those that name the most arguments choose first."""
    writes = [each for each in done if each.tool in tools and not tools[each.tool].is_read]
    for call in sorted(allowed, key=lambda each: -len(each.arguments)):
        if found := next((each for each in writes if _matches(call, each, tools)), None):
            writes.remove(found)
    return writes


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
    return bool(loosely_canonical(given) == loosely_canonical(wanted))
