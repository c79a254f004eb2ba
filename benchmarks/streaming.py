"""The delay that the service adds to each sentence of a streamed answer, checks included."""

import re
import time
from statistics import median

from benchmarks.load import drive
from benchmarks.report import Report
from benchmarks.stage import Server, Stage
from tests.support.client import STREAM

ROUNDS = 5
STREAMS = 32


def streaming(stage: Stage, report: Report) -> None:
    server = stage.ninefold()
    added = [
        _delay(server, "/conversations") - _delay(stage.model, "/v1/chat/completions") for _ in range(ROUNDS)
    ]
    report.target("other", f"Median delay added to a sentence, ms, with {STREAMS} streams", added, 5)


def _delay(source: Server, path: str) -> float:
    """The median milliseconds from the model's sending a sentence to its arrival."""

    async def follow(session, _) -> list[float]:
        body, delays = {"messages": [{"role": "user", "content": "Talk"}]}, []
        async with session.post(path, json=body, headers=STREAM) as response:
            async for line in response.content:
                if len(sent := re.findall(rb"@([\d.]+)", line)) == 1:
                    delays.append(time.monotonic() - float(sent[0]))
        assert len(delays) == 100
        return delays

    return median(each for stream in drive(source, follow, STREAMS, STREAMS) for each in stream) * 1000
