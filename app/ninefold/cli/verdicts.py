"""The results of a replay, for people and for CI."""

from collections import Counter
from collections.abc import Collection, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ninefold.cli import junit
from ninefold.cli.terminal import as_text, printable
from ninefold.domain.entries import Tokens
from ninefold.domain.jsontext import Json
from ninefold.features.replay.compare import REPLY, UNCHANGED, not_compared_sentences

_PASSING = (*UNCHANGED, "not_recorded", "allowed", "passed")
_RULE_VERDICTS = ("allowed", "would_ask", "would_deny")
_COLOURS = {"ok": "green", "skipped": "yellow", "error": "red", "changed": "red"}
_OTHERS = {"changed": "changed", "error": "could not be replayed", "skipped": "with no step to replay"}
_DRAFTS = {"instructions": "edited instructions", "tenant_instructions": "a draft of the tenant's text"}
_JUNIT_TAGS = {"skipped": "skipped", "error": "error", "changed": "failure"}


def summary(results: list[Json]) -> Json:
    return {
        "ok": set(map(outcome, results)) - {"skipped"} == {"ok"},
        "verdicts": Counter(step["verdict"] for result in results for step in result["steps"]),
        "usage": {
            kind: sum(result.get("usage", {}).get(kind, 0) for result in results) for kind in Tokens._fields
        },
        "conversations": results,
    }


def show(report: Json) -> None:
    results, usage = report["conversations"], report["usage"]
    table = Table("Conversation", "Result", "Verdicts", box=None, pad_edge=False)
    for result in results:
        counts = Counter(step["verdict"] for step in result["steps"])
        ended = outcome(result)
        table.add_row(
            Text(printable(result["conversation_id"])),
            Text(ended, _COLOURS[ended]),
            ", ".join(f"{count} {verdict}" for verdict, count in counts.items()),
        )
    Console().print(table)
    _show_differences(results)
    outcomes = Counter(map(outcome, results))
    others = "".join(f", {outcomes[kind]} {words}" for kind, words in _OTHERS.items() if outcomes[kind])
    print(
        f"\n{outcomes['ok']} of {len(results)} unchanged{others}. "
        f"Tokens spent: {usage['prompt_tokens']} prompt, {usage['completion_tokens']} completion."
    )
    for line in dict.fromkeys(_run_with(each["run_with"]) for each in results if "run_with" in each):
        print(printable(line))
    if "not_compared" in report:
        print("\nNot compared:", *map(printable, report["not_compared"]), sep="\n  ")


def _run_with(used: Json) -> str:
    version, judge = used["instructions_version"], used["judge_model"]
    parts = [
        f"the agent {used['agent']}",
        f"the model {used['model']}",
        *(_DRAFTS[each] for each in used["drafts"]),
        version and f"version {version} of the tenant's text",
        judge and f"the judge {judge}",
    ]
    return f"Run with {', '.join(filter(None, parts))}."


def not_compared(results: list[Json]) -> list[str]:
    names = [name for result in results for step in result["steps"] for name in step.get("not_compared", ())]
    sentences = not_compared_sentences(names)
    if REPLY in names:
        sentences[0] += " Add --judge to compare them."
    return sentences


def by_rule(results: list[Json]) -> dict[str, dict[str, int]]:
    """How many calls got each verdict from each rule."""
    counts: dict[str, dict[str, int]] = {}
    for step in (step for result in results for step in result["steps"]):
        for rule, verdict in step["rules"].items():
            counts.setdefault(rule, dict.fromkeys(_RULE_VERDICTS, 0))[verdict] += 1
    return dict(sorted(counts.items()))


def by_check(results: list[Json]) -> dict[str, int]:
    """How many texts each check would stop. A text counts for the first check that objects."""
    steps = (step for result in results for step in result["steps"])
    return dict(Counter(step["check"] for step in steps if step["check"]).most_common())


def show_rules(report: Json) -> None:
    rows = [(rule, *verdicts.values()) for rule, verdicts in report["rules"].items()]
    titles = ("Rule", "Allowed", "Would ask", "Would deny")
    _show_backtest(report, titles, rows, "calls would be stopped or asked about")


def show_checks(report: Json) -> None:
    _show_backtest(report, ("Check", "Would stop"), report["checks"].items(), "texts would be stopped")


def _show_backtest(
    report: Json, titles: Sequence[str], rows: Collection[Sequence[object]], what: str
) -> None:
    results, counts = report["conversations"], report["verdicts"]
    _show_differences(results)
    figures = [Column(title, justify="right") for title in titles[1:]]
    table = Table(Column(titles[0], overflow="fold"), *figures, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(each))) for each in row))
    if rows:
        print()
        Console().print(table)
    objections = sum(count for verdict, count in counts.items() if verdict not in _PASSING)
    outcomes = Counter(map(outcome, results))
    unread = f" {outcomes['error']} could not be replayed." if outcomes["error"] else ""
    print(
        f"\n{objections} of {counts.total()} {what}, "
        f"in {outcomes['changed']} of {len(results)} conversations.{unread}"
    )


def _show_differences(results: list[Json]) -> None:
    for result in results:
        if outcome(result) in ("error", "changed"):
            print(f"\n{printable(result['conversation_id'])}\n{_differences(result)}")


def as_junit(results: list[Json]) -> bytes:
    kinds = [_JUNIT_TAGS.get(outcome(result)) for result in results]
    if proves_nothing(results):  # A report of skips alone would show as a pass.
        kinds = ["error"] * len(kinds)
    tests = [
        junit.Test("replay", result["conversation_id"], kind, _differences(result) or "No step to replay")
        for result, kind in zip(results, kinds, strict=True)
    ]
    return junit.as_xml("ninefold replay", tests)


def proves_nothing(results: list[Json]) -> bool:
    return all(outcome(result) == "skipped" for result in results)


def outcome(result: Json) -> str:
    """`error`: nothing was seen to change, but not all of it could be replayed."""
    verdicts = {step["verdict"] for step in result["steps"] + result.get("summaries", [])}
    if not verdicts - {"not_recorded"} and "error" not in result:
        return "skipped"
    if result["ok"]:
        return "ok"
    return "changed" if verdicts - {*_PASSING, "error"} else "error"


def _differences(result: Json) -> str:
    lines = [f"  {result['error']}"] if "error" in result else []
    for each in result.get("summaries", []):
        if each["verdict"] not in _PASSING:
            said = each.get("detail") or f"the summary before step {each['step']}: {each['verdict']}"
            lines.append(f"  {said}")
    for step in result["steps"]:
        if step["verdict"] not in _PASSING:
            by = (name := step.get("rule") or step.get("check")) and f"by {name}:"
            said = " ".join(filter(None, [step["verdict"], by, step.get("code"), step.get("detail")]))
            lines.append(f"  step {step['step']}: {said}")
            lines += [
                f"    {side}: {_decision(step[side])}" for side in ("recorded", "replayed") if step.get(side)
            ]
            if "text" in step:
                lines.append(f"    {as_text(step['text'])}")
            if "tool" in step:
                then = f" (at the time: {step['outcome']})" if step["outcome"] else ""
                lines.append(f"    {step['tool']} {as_text(step['arguments'])}{then}")
    return printable("\n".join(lines))


def _decision(decision: Json | str) -> str:
    if isinstance(decision, str):  # a request's hash
        return decision
    calls = [f"{call['name']} {as_text(call['arguments'])}" for call in decision["calls"]]
    return "; ".join([as_text(decision["text"]), *calls] if decision["text"] or not calls else calls)
