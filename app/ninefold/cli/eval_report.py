"""The results of an eval, for people, for programs and for CI."""

import json
import textwrap
from dataclasses import asdict

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ninefold.cli import junit
from ninefold.cli.terminal import as_text, printable
from ninefold.domain.jsontext import Json, dump
from ninefold.evals.results import Attempt, CaseResult, Spent, SuiteResult
from ninefold.evals.transcript import Line, Objected, Said

_JUNIT_KINDS = {"failed": "failure", "error": "error"}
_SHOWN_OF_A_RESULT = 500  # Characters. The JSON report has all of it.


def show(suite: SuiteResult) -> None:
    """The table comes last, where a terminal leaves it in view."""
    for case in suite.cases:
        if case.failed:
            print(printable(f"{case.outcome.upper()}: {case.filed.case.name}\n{suite.redact(_why(case))}\n"))
        if objections := _objections(case):
            print(printable(f"REPLY CHECKS: {case.filed.case.name}\n{suite.redact(objections)}\n"))
    figures = [Column(title, justify="right", no_wrap=True) for title in ("Passes", "Tokens", "Cost")]
    table = Table(Column("Case", overflow="fold"), "Result", *figures, box=None, pad_edge=False)
    for case in suite.cases:
        tokens, cost = case.spent
        table.add_row(
            Text(printable(case.filed.case.name)),
            Text(case.outcome, "red" if case.failed else "green"),
            _share(case.passes, suite.repeat),
            f"{tokens.prompt_tokens + tokens.completion_tokens:,}",
            cost or "unknown",
        )
    Console().print(table)
    every_time = _share(suite.cases_passed, len(suite.cases))
    print(f"\npass^{suite.repeat}: {every_time} of the cases passed every attempt.")
    print(f"Pass rate: {_share(suite.passes, len(suite.attempts))} of the attempts.")
    if objected := sum(len(case.objected) for case in suite.cases):
        print(f"A reply check fired in {_share(objected, len(suite.attempts))} of the attempts.")
    print(f"Spent: {_in_words(suite.spent)}.")
    if any(each.by_others for each in suite.attempts):
        print(f"Of that, the judge and the simulated customers: {_in_words(suite.spent_by_others)}.")
    could_write = suite.is_live and any(each.filed.case.live for each in suite.cases)
    print("Writes without a stub ran for real." if could_write else "No write ran.")


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({100 * part // whole}%)"  # It is rounded down, so 100% means all.


def _in_words(spent: Spent) -> str:
    tokens, cost = spent
    price = "an unknown cost" if cost is None else f"a cost of {cost}"
    return f"{tokens.prompt_tokens:,} prompt and {tokens.completion_tokens:,} completion tokens, at {price}"


def _why(case: CaseResult) -> str:
    """Each different way in which the case failed, beside the transcript of the first attempt that did so."""
    alike: dict[tuple[tuple[str, str], ...], list[Attempt]] = {}
    for attempt in case.failed:
        alike.setdefault(tuple((each.place, each.check) for each in attempt.failures), []).append(attempt)
    lines = []
    for first, *others in alike.values():
        for failure in first.failures:
            turn = f"turn {failure.turn}, " if failure.turn else ""
            lines.append(f"  {failure.place}: {turn}{failure.check}: {failure.detail}")
        if len(case.attempts) > 1:
            lines.append(f"  {len(others) + 1} of {len(case.attempts)} attempts failed there.")
        lines += map(_indented, first.lines)
        lines += [textwrap.indent(each.rstrip(), "    ") for each in first.tracebacks]
    return "\n".join(lines)


def _objections(case: CaseResult) -> str:
    """Each different text that a reply check objected to, in any attempt."""
    found = (line for attempt in case.attempts for line in attempt.lines if isinstance(line, Objected))
    return "\n".join(dict.fromkeys(map(_indented, found)))


def _indented(line: Line) -> str:
    return f"    {_line(line)}".replace("\n", "\n" + " " * 14)


def _line(line: Line) -> str:
    if isinstance(line, Objected):
        reasons = "\n".join(f"{each['check']}: {each['detail']}" for each in line.checks)
        if line.stopped_text is None:
            return f"{'observed':9} {reasons}"
        return f"{'stopped':9} {line.stopped_text}\n{reasons}"
    if isinstance(line, Said):
        return f"{line.author:9} {line.text}"
    marks = [
        *("approved" if each else "refused" for each in line.approvals if each is not None),
        *["stub"] * line.is_stub,
    ]
    outcome = (line.outcome or "waits for approval") + (f" ({', '.join(marks)})" if marks else "")
    result = line.result or ""
    result = result[:_SHOWN_OF_A_RESULT] + "..." * (len(result) > _SHOWN_OF_A_RESULT)
    return f"{'call':9} {line.tool} {as_text(line.arguments)}\n{outcome} {result}".strip()


def as_json(suite: SuiteResult) -> str:
    return suite.redact(dump(_suite(suite), json.JSONEncoder(indent=2).encode))


def _suite(suite: SuiteResult) -> Json:
    return {
        "ok": suite.is_ok,
        "repeat": suite.repeat,
        "live": suite.is_live,
        "pass_rate": suite.passes / len(suite.attempts),
        "pass_k": suite.cases_passed / len(suite.cases),
        **_spent(suite.spent),
        "judge_and_customers": _spent(suite.spent_by_others),
        "cases": [
            {
                "name": case.filed.case.name,
                "place": case.filed.source.place(),
                "ok": not case.failed,
                "outcome": case.outcome,
                "passes": case.passes,
                "pass_rate": case.passes / suite.repeat,
                **_spent(case.spent),
                "attempts": list(map(_attempt, case.attempts)),
            }
            for case in suite.cases
        ],
    }


def _spent(spent: Spent) -> Json:
    return {"usage": spent.tokens._asdict(), "cost": spent.cost}


def _attempt(attempt: Attempt) -> Json:
    return {
        "ok": not attempt.failures,
        "failures": list(map(asdict, attempt.failures)),
        "transcript": list(map(vars, attempt.lines)),
        "tracebacks": attempt.tracebacks,
    }


def as_junit(suite: SuiteResult) -> bytes:
    tests = [
        junit.Test(
            str(case.filed.source.path),
            case.filed.case.name,
            _JUNIT_KINDS.get(case.outcome),
            suite.redact(_why(case)),
            suite.redact(_objections(case)),
        )
        for case in suite.cases
    ]
    return junit.as_xml("ninefold eval", tests)
