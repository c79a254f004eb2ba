"""Reads the README and the manual."""

import re

from tests.support.checkout import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(page):
    return (ROOT / page).read_text()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def printed(commands):
    """What the commands print, as the comments below them show it."""
    return re.findall(r"^# (.*)", commands, re.MULTILINE)


def rows(page, heading, first_column):
    """The rows of the tables that are under a heading and begin with that column, each by its columns."""
    section = re.split(r"^#+ ", text(page).split(f"# {heading}\n")[1], flags=re.MULTILINE)[0]
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE):
        header, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        if header[0] == first_column:
            found += [dict(zip(header, cells, strict=True)) for cells in body]
    assert found, f"{page} has no such table under {heading}"
    return found


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)
