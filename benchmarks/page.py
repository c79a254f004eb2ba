"""Puts a whole run into the performance page, between its marker comments, and redraws the plot."""

import platform
import re
import subprocess
from pathlib import Path

import psutil

from benchmarks import plot
from benchmarks.report import Report
from tests.support.checkout import ROOT
from tests.support.postgres import find_binaries

PAGE = ROOT / "docs/performance.md"
PLOT = ROOT / "benchmarks/plot.svg"


def rewrite(report: Report) -> None:
    text = PAGE.read_text()
    for name, section in (report.sections() | {"machine": _machine()}).items():
        opening, closing = f"<!-- make bench: {name} -->", "<!-- end -->"
        before, rest = text.split(opening)
        text = f"{before}{opening}\n\n{section}\n\n{rest[rest.index(closing) :]}"
    PLOT.write_text(plot.draw(report.panels))
    PAGE.write_text(text)


def _machine() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    postgres = subprocess.check_output([find_binaries() / "postgres", "--version"], text=True).split()[2]
    return (
        f"This run had {psutil.cpu_count()} cores ({named[1] if named else platform.machine()}), "
        f"Python {platform.python_version()} and PostgreSQL {postgres}."
    )
