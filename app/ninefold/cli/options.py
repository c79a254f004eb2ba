"""The options that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[Path | None, typer.Option(help="By default NINEFOLD_CONFIG, or else ninefold.toml.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
JunitOption = Annotated[Path | None, typer.Option(dir_okay=False, help="Also write a JUnit report here.")]
