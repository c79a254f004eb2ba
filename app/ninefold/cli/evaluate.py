"""`ninefold eval`: plays cases against the agents' real models, with no running service."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ninefold.cli.junit import clear_report, write_report
from ninefold.cli.options import ConfigOption, JsonOption, JunitOption
from ninefold.cli.service import exit_if_a_tool_is_stuck
from ninefold.cli.terminal import printable
from ninefold.errors import SetupError

if TYPE_CHECKING:
    from ninefold.evals.results import SuiteResult
    from ninefold.evals.suite import Options


def evaluate(
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", help="Cases, in YAML.")] = None,
    config: ConfigOption = None,
    repeat: Annotated[int, typer.Option(min=1, max=1000, help="Attempts at each case. All must pass.")] = 1,
    live: Annotated[bool, typer.Option("--live", help="Run the writes that have no stub, for real.")] = False,
    judge_model: Annotated[
        str | None,
        typer.Option(help="The model that judges and plays customers. By default the agent's own."),
    ] = None,
    as_agent: Annotated[str | None, typer.Option(help="Play every case against this agent.")] = None,
    connections: Annotated[Path | None, typer.Option(help="A JSON file of connections, by toolset.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="Attempts at once.")] = 4,
    as_json: JsonOption = False,
    junit: JunitOption = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Use the sample shop, and by default its own cases.")
    ] = False,
) -> None:
    """Play cases against your agent. Exits 1 if a case fails, and 2 if a file is wrong or has no case."""
    from ninefold.cli import eval_report
    from ninefold.evals.suite import Options

    options = Options(repeat, concurrency, live, judge_model, as_agent, connections)
    try:
        if junit:
            clear_report(junit)
        if demo and config:
            raise SetupError("Give --demo or --config, not both.")
        if not (files or demo):
            raise SetupError("Name a file of cases, as in `ninefold eval cases.yaml`, or try --demo.")
        with contextlib.redirect_stdout(sys.stderr):  # A tool may print.
            result = asyncio.run(_run(files or [], config, options, is_demo=demo))
        if junit:
            write_report(junit, eval_report.as_junit(result))
    except SetupError as error:
        print(*(f"error: {line}" for line in printable(str(error)).splitlines()), sep="\n", file=sys.stderr)
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        print(
            "Stopped." + " Writes that had started may have taken effect." * live, file=sys.stderr, flush=True
        )
        exit_if_a_tool_is_stuck(130)
        raise typer.Exit(130) from None
    if as_json:
        print(eval_report.as_json(result))
    else:
        eval_report.show(result)
    sys.stdout.flush()
    exit_if_a_tool_is_stuck(status := 0 if result.is_ok else 1)
    raise typer.Exit(status)


async def _run(files: list[Path], path: Path | None, options: "Options", *, is_demo: bool) -> "SuiteResult":
    from ninefold.agents.config import read_config
    from ninefold.demo import setup
    from ninefold.evals.case_files import read_cases
    from ninefold.evals.suite import run_suite

    cases = read_cases(files or [setup.CASES])
    async with contextlib.AsyncExitStack() as stack:
        if is_demo:
            stack.enter_context(setup.new_shop())
            config, folder = await stack.enter_async_context(setup.demo_config(os.environ)), setup.FOLDER
        else:
            # No other setting is read, so one that is wrong for the real service cannot stop an eval.
            path = path or Path(os.environ.get("NINEFOLD_CONFIG") or "ninefold.toml")
            config, folder = read_config(path), path.absolute().parent
        with _progress_bar(len(cases) * options.repeat) as advance:
            return await run_suite(config, folder, cases, options, advance)


@contextlib.contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[], None]]:
    console, columns = Console(stderr=True), [*Progress.get_default_columns(), MofNCompleteColumn()]
    with Progress(*columns, console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("Playing cases", total=total)
        yield lambda: bar.advance(task)
