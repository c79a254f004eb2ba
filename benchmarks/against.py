"""`python -m benchmarks.against COMMIT` compares this checkout's server CPU with that commit's."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.load import drive, turns
from benchmarks.report import spread
from benchmarks.scaling import copy_conversation
from benchmarks.stage import Server, Stage
from tests.support.service import ROOT

ROUNDS = 9
# How many turns, from how many clients, and whether they continue a long conversation.
LOADS = {
    "A conversation, with 32 clients": (1200, 32, False),
    "A conversation, alone": (150, 1, False),
    "A turn on 1,000 messages": (32, 8, True),
}


def cpu_of(server: Server, ids: list[str] | None, count: int, clients: int) -> float:
    before = server.cpu
    drive(server, turns(ids=ids), count, clients)
    return server.cpu - before


def long_conversation(server: Server) -> str:
    ids = drive(server, turns(), 1, 1)
    for _ in range(142):  # A turn has seven messages.
        drive(server, turns(ids=ids), 1, 1)
    return ids[0]


def one_round(commit: str) -> dict[str, float]:
    """Each round has new processes, since two of the same code can differ by a few percent."""
    with Stage() as stage, ThreadPoolExecutor(2) as pool:
        archive = subprocess.check_output(["git", "archive", commit, "app", "migrations"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", stage.folder], input=archive, check=True)
        servers = [stage.ninefold(), stage.ninefold(code=stage.folder / "app")]
        long = list(zip(servers, pool.map(long_conversation, servers), strict=True))  # It warms them up too.
        ratios = {}
        for title, (count, clients, is_long) in LOADS.items():
            ids = [copy_conversation(*each, count) if is_long else None for each in long]
            # Both run at once, so that a change in the machine's speed reaches both.
            ours, theirs = pool.map(partial(cpu_of, count=count, clients=clients), servers, ids)
            ratios[title] = ours / theirs
        return ratios


def main(commit: str) -> None:
    rounds = [one_round(commit) for _ in range(ROUNDS)]
    for title in LOADS:
        print(f"{title}: {spread([each[title] for each in rounds])} times the CPU of {commit}")


if __name__ == "__main__":
    main(*sys.argv[1:])
