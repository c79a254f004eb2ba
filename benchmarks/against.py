"""`python -m benchmarks.against COMMIT` compares this checkout's server CPU with that commit's."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.load import cpu_of_turns
from benchmarks.report import spread
from benchmarks.seeding import copy_conversation, long_conversation
from benchmarks.stage import Stage
from tests.support.checkout import unpack

ROUNDS = 9
# How many turns, from how many clients, and whether they continue a long conversation.
LOADS = {
    "A conversation, with 32 clients": (1200, 32, False),
    "A conversation, alone": (150, 1, False),
    "A turn on 1,000 messages": (32, 8, True),
}


def one_round(commit: str) -> dict[str, float]:
    """Each round has new processes, since two of the same code can differ by a few percent."""
    with Stage() as stage, ThreadPoolExecutor(2) as pool:
        (checkout := stage.folder / "checkout").mkdir()
        unpack(commit, checkout)
        servers = [stage.ninefold(), stage.ninefold(code=checkout / "app")]
        made = pool.map(partial(long_conversation, messages=1000), servers)  # It warms them up too.
        long = list(zip(servers, made, strict=True))
        ratios = {}
        for title, (count, clients, is_long) in LOADS.items():
            ids = [copy_conversation(*each, count) if is_long else None for each in long]
            # Both run at once, so that a change in the machine's speed reaches both.
            ours, theirs = pool.map(partial(cpu_of_turns, count=count, clients=clients), servers, ids)
            ratios[title] = ours / theirs
        return ratios


def main(commit: str) -> None:
    rounds = [one_round(commit) for _ in range(ROUNDS)]
    for title in LOADS:
        print(f"{title}: {spread([each[title] for each in rounds])} times the CPU of {commit}")


if __name__ == "__main__":
    main(*sys.argv[1:])
