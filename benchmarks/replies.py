"""The checks on replies: what they stop in recordings of a real model, and what they cost."""

import os
import sys
import time
from pathlib import Path
from typing import get_args

from benchmarks.load import drive, turns
from benchmarks.report import Report, table
from benchmarks.stage import Server, Stage
from ninefold.domain.entries import CheckName
from tests.support import airline
from tests.support.checks import named_tool, objections, vocabulary_of
from tests.support.model import call, calls, user

ROUNDS = 21
COUNT = 480
CLIENTS = 32
OFF = "".join(f'checks.{name} = "off"\n' for name in get_args(CheckName))

# Each is repeated, with a number in place of "#". They pass, or nearly match, so no check can stop early.
HOSTILE = [
    "a",
    "1",
    "A1-",
    "1,",
    "a.",
    "_ ",
    '"a ',
    "](",
    "a@",
    "refund ",
    "refunded,",
    "I have refunded A1 #. ",
    "it has been refunded # and ",
    "Ich habe konnte ist wurde nicht # erstattet ",
    "A refund of $90.00 for #. ",
    "Order X#0000 costs $#.37.\n",
    "These were refunded #:\n",
    "See https://a.example/# or +49 30 #00000 ",
]


def replies(stage: Stage, report: Report) -> None:
    checked, plain = stage.ninefold(), stage.ninefold(OFF)

    def cpu(server: Server) -> float:
        before = server.cpu
        drive(server, turns(), COUNT, CLIENTS)
        return server.cpu - before

    ratios = [cpu(checked) / cpu(plain) for _ in range(1 + ROUNDS)][1:]  # The first round warms them up.
    report.target("replies", "Server CPU with the six checks on, to all off", ratios, 1.1)
    growth = [_seconds(each, 1_000_000) / _seconds(each, 250_000) / 4 for each in HOSTILE]
    title = f"Time for each byte of a hostile reply of 1 MB, to one of 250 kB: the worst of {len(HOSTILE)}"
    report.target("replies", title, [max(growth)], 1.5)
    if folder := os.environ.get("NINEFOLD_TEST_DATA"):
        report.tables["recordings"].append(_recordings(Path(folder)))
    else:
        print(" (without NINEFOLD_TEST_DATA, so not on recordings)", end="", file=sys.stderr)


def _seconds(piece: str, size: int) -> float:
    """The customer has written the same text, so that all its ids, links and amounts are in the evidence."""
    text = "".join(piece.replace("#", str(number)) for number in range(size // len(piece)))[:size]
    made, tools = call("refund", {"order_id": "A1"}), vocabulary_of(named_tool("refund"))
    history = [user(text), calls(made), {"role": "tool", "tool_call_id": made["id"], "content": "90.00"}]
    tries = []
    for _ in range(3):
        began = time.process_time()
        objections(tools, history, text)
        tries.append(time.process_time() - began)
    return min(tries)


def _recordings(folder: Path) -> str:
    rows = []
    for title, change in ({"As recorded": airline.as_recorded} | airline.CHANGES).items():
        stopped, total = airline.stopped_after(change, folder)
        target = "At most 1%" if change is airline.as_recorded else "At least 95%"
        rows.append([title, str(total), f"{stopped} ({stopped / total:.1%})", target])
    return table(["GPT-4o's replies", "Replies", "Stopped", "Target"], rows)
