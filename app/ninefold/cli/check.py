"""`ninefold check`: lints a configuration and its tools."""

import asyncio
import contextlib
import json
import os
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from ninefold.cli.options import ConfigOption
from ninefold.cli.terminal import printable
from ninefold.errors import SetupError
from ninefold.settings import read_settings

if TYPE_CHECKING:
    from ninefold.agents.lint import Finding
    from ninefold.tools.definition import Tool


def check(
    config: ConfigOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    strict: Annotated[bool, typer.Option(help="Exit 1 on a warning too.")] = False,
) -> None:
    """Lint the configuration and its tools. Calls no model, and needs no provider's key."""
    from ninefold.agents.config import read_config
    from ninefold.agents.lint import Finding, review
    from ninefold.agents.loading import open_agents
    from ninefold.agents.secrets import Secrets
    from ninefold.assembly import feature_tools
    from ninefold.telemetry.metrics import Metrics

    path = config or read_settings().config
    writes: dict[str, Tool] = {}

    async def find() -> list[Finding]:
        loaded, secrets = read_config(path), Secrets(os.environ, required=False)
        async with open_agents(loaded, path.parent, secrets, Metrics(), feature_tools) as agents:
            tools = (tool for agent in agents.values() for tool in agent.tools.values() if not tool.is_read)
            writes.update((tool.table, tool) for tool in tools)
            return review(loaded, agents)

    try:
        with contextlib.redirect_stdout(sys.stderr):  # a toolset may print as it is imported
            findings = asyncio.run(find())
    except SetupError as error:
        fix = "Correct this first: the service would not start."
        findings = [Finding("error", "configuration", str(path), str(error).removeprefix(f"{path}: "), fix)]
    waived = [finding for finding in findings if finding.waived is not None]
    findings = [finding for finding in findings if finding.waived is None]
    errors = sum(finding.level == "error" for finding in findings)
    is_ok = not (findings if strict else errors)
    if as_json:
        report = {"ok": is_ok, "findings": [*map(_as_json, findings)], "waived": [*map(_as_json, waived)]}
        print(json.dumps(report | {"writes": [_write_as_json(*each) for each in writes.items()]}, indent=2))
    else:
        for place, tool in writes.items():
            print(printable(f"write {place}\n  {_sameness(tool)}"))
        for each in findings:
            level = typer.style(each.level, fg="red" if each.level == "error" else "yellow")
            typer.echo(level + printable(f" {each.place} ({each.rule})\n  {each.problem}\n  Fix: {each.fix}"))
        for each in waived:
            print(printable(f"waived {each.place} ({each.rule})\n  Reason: {each.waived}"))
        counts = f"Errors: {errors}. Warnings: {len(findings) - errors}."
        print(f"{counts} Waived: {len(waived)}." if waived else counts if findings else "Nothing found.")
    raise typer.Exit(0 if is_ok else 1)


def _sameness(tool: "Tool") -> str:
    paths, ignored = (", ".join(each) for each in (tool.sameness.paths, tool.sameness.ignored_paths))
    same = f"Two calls are the same if they agree on: {paths}." if paths else "All calls are the same."
    where = {"never": "in its conversation", "next_turn": "in its turn", "always": ""}[tool.repeat]
    window = f"for {tool.repeat_window:.0f} s in all of a user's conversations" if tool.repeat_window else ""
    refused = " and ".join(filter(None, (where, window)))
    return (
        same
        + f" Ignored: {ignored}." * bool(ignored)
        + f"\n  A repeat is {f'refused {refused}' if refused else 'allowed'}."
    )


def _write_as_json(place: str, tool: "Tool") -> dict[str, object]:
    sameness = {"same_by": tool.sameness.paths, "ignored": tool.sameness.ignored_paths}
    return {
        "place": place,
        "tool": tool.name,
        **sameness,
        "repeat": tool.repeat,
        "repeat_window": tool.repeat_window,
    }


def _as_json(finding: "Finding") -> dict[str, str]:
    fields = asdict(finding)
    reason = fields.pop("waived")
    return fields if reason is None else fields | {"reason": reason}
