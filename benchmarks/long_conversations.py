"""What a turn and `verify` cost once a conversation has a thousand turns."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.load import cpu_of, turns
from benchmarks.report import Report
from benchmarks.seeding import copy_conversation, grow
from benchmarks.stage import Server, Stage

ROUNDS = 3
CLIENTS = 4
STRETCH = 100  # A turn's cost rises until the next summary, so it is added up over this many turns.


def long_conversations(stage: Stage, report: Report) -> None:
    summarising, plain = stage.ninefold("context_tokens = 24000"), stage.ninefold()
    with ThreadPoolExecutor(1) as pool:
        plain_long = pool.submit(grow, plain, 1000)
        early, late = (grow(summarising, middle - STRETCH // 2) for middle in (100, 1000))
        plain_short = grow(plain, 100)
    ratios = [_late_to_early(stage, summarising, late, early) for _ in range(ROUNDS)]
    report.target("other", "CPU of turn 1,000 to turn 100, with `context_tokens`", ratios, 1.25)

    # A copy would not pass `verify`, because a request names its conversation.
    short, long = (grow(summarising, STRETCH // 2, each) for each in (early, late))
    for word, server, few, many in [
        ("with", summarising, short, long),
        ("without", plain, plain_short, plain_long.result()),
    ]:
        ratios = [_verify(server, many, 1000) / _verify(server, few, 100) for _ in range(ROUNDS)]
        title = f"Time of `verify` for each step, on 1,000 turns to 100, {word} `context_tokens`"
        report.target("other", title, ratios, 2)


def _late_to_early(stage: Stage, server: Server, late: str, early: str) -> float:
    """Copies of the two go on by ten turns in turn, so that a change in the machine's speed reaches both."""
    copies = {each: copy_conversation(server, each, CLIENTS) for each in (late, early)}
    cpu, summaries = dict.fromkeys(copies, 0.0), dict.fromkeys(copies, 0)
    stage.model.take_counts()
    for _ in range(STRETCH // 10):
        for each, ids in copies.items():
            cpu[each] += cpu_of(server, _ten_turns(ids), CLIENTS, CLIENTS)
            summaries[each] += stage.model.take_counts()["summaries"]
    assert min(summaries.values()) >= CLIENTS, f"A stretch had no summary: {summaries}"
    return cpu[late] / cpu[early]


def _ten_turns(ids: list[str]):
    async def job(session, number):
        for _ in range(10):
            await turns(ids=ids)(session, number)

    return job


def _verify(server: Server, conversation_id: str, length: int) -> float:
    """The seconds for each step."""
    with server.client() as client:
        began = time.monotonic()
        response = client.post(f"/conversations/{conversation_id}/replay", json={"mode": "verify"})
    seconds, replay = time.monotonic() - began, response.raise_for_status().json()
    assert replay["ok"] and len(replay["steps"]) >= 3 * length, response.text[:1000]
    return seconds / len(replay["steps"])
