"""The customers whose first turn is summarised before they ask again, and what became of their summaries."""

import asyncio
import re

from tests.support.client import outcomes
from tests.support.model import says

AGENT = "summarising"


def is_asked_for(request):
    return "tools" not in request


async def reply_to(request):
    """A summary never mentions the refund. One in four is empty, and one in four is refused, as None."""
    await asyncio.sleep(0.15)
    order = int(re.search(r" A(\d+)", request["messages"][-1]["content"])[1])
    return {0: says(""), 1: None}.get(order // 10 % 4, says("The customer asked about an order."))


async def summarised_runs(api, conversations):
    later = [
        f"/conversations/{each}/runs/{run['run_id']}"
        for each, found in conversations.items()
        if found["agent"] == AGENT
        for run in found["runs"][1:]
    ]
    return [run for path in later if "summary" in (run := await api.read(path))]


def count(runs):
    return {
        "summaries": sum(not run["summary"]["failure"] for run in runs),
        "summaries that failed": sum(bool(run["summary"]["failure"]) for run in runs),
        "repeats refused after a summary or its failure": sum(
            "repeated_call" in outcomes(run) for run in runs
        ),
    }
