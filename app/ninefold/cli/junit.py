"""Reports in JUnit's format, which CI systems show as tests."""

import contextlib
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ninefold.cli.terminal import printable
from ninefold.errors import SetupError


class Test(NamedTuple):
    group: str
    name: str
    kind: str | None  # "failure", "error" or "skipped". None is a pass.
    text: str  # Why it did not pass. The first line is its message.
    output: str = ""  # What is worth reading even if it passed.


def as_xml(suite_name: str, tests: list[Test]) -> bytes:
    kinds = [test.kind for test in tests]
    counts = {
        "tests": len(kinds),
        "failures": kinds.count("failure"),
        "errors": kinds.count("error"),
        "skipped": kinds.count("skipped"),
    }
    suite = ElementTree.Element("testsuite", {name: str(n) for name, n in counts.items()}, name=suite_name)
    for test in tests:
        case = ElementTree.SubElement(
            suite, "testcase", classname=printable(test.group), name=printable(test.name)
        )
        if test.kind:
            text = printable(test.text)
            ElementTree.SubElement(case, test.kind, message=text.partition("\n")[0].strip()).text = text
        if test.output:
            ElementTree.SubElement(case, "system-out").text = printable(test.output)
    report: bytes = ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)
    return report


def clear_report(path: Path) -> None:
    """Do this first. An earlier report must not pass for this one's, and a bad path must cost no tokens."""
    with contextlib.suppress(OSError):
        # It is easy to take `--junit` for a flag, and so to give it the file that was meant to be read.
        if path.suffix != ".xml" and path.is_file() and path.read_bytes()[:1] not in (b"", b"<"):
            raise SetupError(
                f"--junit: {path} exists and is no report. Name the file to write the report to."
            )
    write_report(path, b"")


def write_report(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise SetupError(f"--junit: {path}: {error.strerror}") from None
