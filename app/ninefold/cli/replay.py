"""`ninefold replay`: replays stored conversations, as a gate before a model, a tool or a rule changes."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import httpx
import typer
from rich.console import Console
from rich.progress import track

from ninefold.cli.connection import DEFAULT_URL, Key, ServiceError, Url, connect
from ninefold.cli.junit import clear_report, write_report
from ninefold.cli.options import JsonOption, JunitOption
from ninefold.domain.jsontext import Json, dump, load
from ninefold.errors import SetupError


def _filter(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Without ids: the newest conversations that match")


def replay(
    key: Key,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    url: Url = DEFAULT_URL,
    model: Annotated[str | None, typer.Option(help="Another model of the agent's provider.")] = None,
    instructions: Annotated[str | None, typer.Option(help="Other instructions, as text.")] = None,
    tenant_instructions: Annotated[
        str | None, typer.Option(help="A draft of the tenant's own instructions, as text.")
    ] = None,
    as_agent: Annotated[
        str | None, typer.Option(help="Another agent's model, instructions and tools.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Only check the store. Asks no model.")] = False,
    rules: Annotated[
        bool, typer.Option("--rules", help="Try today's rules on the stored calls. Asks no model.")
    ] = False,
    checks: Annotated[
        bool, typer.Option("--checks", help="Try today's reply checks on the stored text. Asks no model.")
    ] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="Conversations at once.")] = 4,
    as_json: JsonOption = False,
    junit: JunitOption = None,
    agent: Annotated[str | None, _filter("Of this agent.")] = None,
    user: Annotated[str | None, _filter("Of this user.")] = None,
    status: Annotated[str | None, _filter("Whose last run has this status.")] = None,
    code: Annotated[str | None, _filter("With a run that failed with this code.")] = None,
    tool: Annotated[str | None, _filter("With a call to this tool.")] = None,
    tool_code: Annotated[str | None, _filter("With a call that had this outcome.")] = None,
    check: Annotated[str | None, _filter("With a text that this check or reply rule objected to.")] = None,
    variant: Annotated[str | None, _filter("With a run that this agent's definition served.")] = None,
    since: Annotated[str | None, _filter("Changed since this day or time.")] = None,
    limit: Annotated[int, _filter("At most this many, up to 1,000.")] = 50,
    instructions_file: Annotated[
        Path | None, typer.Option(help="Other instructions, as a template like an agent's own file.")
    ] = None,
    judge: Annotated[
        bool, typer.Option("--judge", help="Have a model compare the replies whose words have changed.")
    ] = False,
    judge_model: Annotated[
        str | None,
        typer.Option(help="Judge with this model of the agent's provider, and not the agent's own."),
    ] = None,
    ignore_argument: Annotated[
        list[str] | None, typer.Option(metavar="TOOL.NAME", help="Let this argument change. May be repeated.")
    ] = None,
) -> None:
    """Try the model, today's rules or its checks on stored conversations. Runs no tool. A change exits 1."""
    from ninefold.cli import verdicts

    if junit:
        clear_report(junit)
    wanted = {
        "agent": agent,
        "user": user,
        "status": status,
        "code": code,
        "tool": tool,
        "tool_code": tool_code,
        "check": check,
        "variant": variant,
        "since": since,
    }
    wanted = {name: value for name, value in wanted.items() if value is not None}
    if ids and wanted:
        raise SetupError("Give ids or filters, not both. To replay as another agent, use --as-agent.")
    if rules and checks:
        raise SetupError("Give --rules or --checks, not both.")
    mode = "rules" if rules else "checks" if checks else "verify" if verify else "rerun"
    if (rules or checks) and (verify or model or instructions is not None):
        raise SetupError(
            f"--{mode} asks no model, and goes with none of --verify, --model and --instructions."
        )
    if instructions_file and instructions is not None:
        raise SetupError("Give --instructions or --instructions-file, not both.")
    if mode != "rerun" and (instructions_file or judge or judge_model or ignore_argument):
        options = "--instructions-file, --judge, --judge-model and --ignore-argument"
        raise SetupError(f"--verify, --rules and --checks ask no model, and go with none of {options}.")
    body: Json = {
        "mode": mode,
        "agent": as_agent,
        "model": model,
        "instructions": instructions,
        "tenant_instructions": tenant_instructions,
        "instructions_template": instructions_file and _template(instructions_file),
        "judge": judge,
        "judge_model": judge_model,
        "ignore_arguments": ignore_argument or [],
    }
    with connect(url, key) as client:
        listed = client.get("/conversations", params=wanted | {"limit": limit}).json()  # also proves the key
        if not (chosen := list(dict.fromkeys(ids or [each["id"] for each in listed["items"]]))):
            raise SetupError("No conversation matches, so nothing was proved.")
        pool, progress = ThreadPoolExecutor(concurrency), Console(stderr=True)
        try:
            done = pool.map(partial(_replay_one, client, body), chosen)
            results = list(
                track(done, "Replaying", len(chosen), console=progress, disable=not progress.is_terminal)
            )
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    report = verdicts.summary(results)
    if rules:
        report["rules"] = verdicts.by_rule(results)
    elif checks:
        report["checks"] = verdicts.by_check(results)
    elif not verify:
        report["not_compared"] = verdicts.not_compared(results)
    if junit:
        write_report(junit, verdicts.as_junit(results))
    if as_json:
        print(dump(report, json.JSONEncoder(indent=2).encode))
    elif rules:
        verdicts.show_rules(report)
    elif checks:
        verdicts.show_checks(report)
    else:
        verdicts.show(report)
    if not ids and listed["next"]:
        progress.print(f"More conversations match than the {limit} replayed. See --limit.")
    if verdicts.proves_nothing(results):
        lacks = {"rules": "No stored call has a rule", "checks": "No stored reply has text"}
        raise SetupError(f"{lacks.get(mode, 'No step was replayed')}, so nothing was proved.")
    raise typer.Exit(0 if report["ok"] else 1)


def _replay_one(client: httpx.Client, body: Json, conversation_id: str) -> Json:
    try:
        result: Json = load(
            client.post(f"/conversations/{quote(conversation_id, safe='')}/replay", json=body).text
        )
    except (ServiceError, httpx.TransportError) as error:
        result = {"ok": False, "steps": [], "error": str(error)}
    return {"conversation_id": conversation_id} | result


def _template(path: Path) -> str:
    from ninefold.agents.instructions import read_template_file

    return read_template_file("--instructions-file", path)
