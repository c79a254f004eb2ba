"""`make chaos`: runs the proof in parts, prints each as it ends, and adds them up."""

import argparse
import json
import math
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from pathlib import Path

from tests.chaos.part import run_part
from tests.support.postgres import find_binaries

USUAL_SIZE, SMALLEST_SIZE, LARGEST_PART = 1640, 200, 5000

# For each part. One that is smaller than the usual size gets fewer, but at least one of each kind.
STRIKES = {"kill": 30, "pause": 6, "deploy": 8, "restart_database": 1, "go_read_only": 2, "fill_log": 3}
STRIKES |= {"silence_connections": 6, "lose_acknowledgements": 8}


def read_arguments():
    """Gives the arguments, and the size of each part that is to run, by its number."""
    parser = argparse.ArgumentParser(
        "make chaos", "make chaos [SIZE=conversations] [SEED=number] [PART=number]"
    )
    parser.add_argument("--size", default=str(USUAL_SIZE))
    parser.add_argument("--seed", default="1")
    parser.add_argument("--part")
    given = parser.parse_args()

    def whole(name, text, least, most=math.inf):
        if not (text.isdecimal() and least <= int(text) <= most):
            bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
            parser.error(f"{name} must be a whole number {bounds}, not {text!r}.")
        return int(text)

    size, seed = whole("SIZE", given.size, SMALLEST_SIZE), whole("SEED", given.seed, 0)
    count = math.ceil(size / LARGEST_PART)
    numbers = range(1, count + 1) if given.part is None else [whole("PART", given.part, 1, count)]
    if not find_binaries():
        parser.error("PostgreSQL is not installed: its initdb was not found.")
    return size, seed, {number: (size + number - 1) // count for number in numbers}


def run_in_a_process(number, conversations, seed):
    folder, began = Path(tempfile.mkdtemp(prefix=f"ninefold-chaos-{number}-")), time.monotonic()
    scale = min(1, conversations / USUAL_SIZE)
    strikes = {name: math.ceil(count * scale) for name, count in STRIKES.items()}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        part = process.submit(run_part, folder, conversations, f"{seed}.{number}", strikes)
        try:
            happened, broken = part.result()
        except Exception:
            happened, broken = {}, {"parts that did not reach their end": [traceback.format_exc()]}
    return folder, time.monotonic() - began, happened, broken


def show(title, happened, broken):
    lines = [f"\n{title}"]
    for heading, counts in [("What happened", happened), ("What must be zero", broken)]:
        lines += [heading, *(f"{count:9}  {name}" for name, count in counts.items())]
    print(*lines, sep="\n", flush=True)


def main():
    size, seed, parts = read_arguments()
    at_once = min(len(parts), os.cpu_count() or 1, 8)
    print(f"Conversations: {sum(parts.values())}. Parts: {len(parts)}, {at_once} at a time.", flush=True)
    all_happened, all_broken, failures, ended, began = Counter(), Counter(), [], 0, time.monotonic()
    threads = ThreadPoolExecutor(at_once)
    running = {threads.submit(run_in_a_process, *part, seed): part[0] for part in parts.items()}
    try:
        for each in as_completed(running):
            number, (folder, seconds, happened, broken) = running[each], each.result()
            counts = {name: len(cases) for name, cases in broken.items()}
            verdict = "FAILED" if any(counts.values()) else "passed"
            show(f"Part {number} {verdict} in {seconds:.0f} s", happened, counts)
            all_happened.update(happened)
            all_broken.update(counts)
            ended += 1
            if any(counts.values()):
                (folder / "broken.json").write_text(json.dumps(broken, indent=2))
                failures.append(
                    f"Part {number} failed: see {folder / 'broken.json'}, and the logs beside it. "
                    f"To repeat it: make chaos SIZE={size} SEED={seed} PART={number}"
                )
                print(failures[-1], flush=True)
            else:
                shutil.rmtree(folder)
    except KeyboardInterrupt:
        failures.append("Interrupted. The totals leave out the parts that had not ended.")
    threads.shutdown(cancel_futures=True)
    if len(parts) > 1:
        title = f"Total of {ended} of {len(parts)} parts, in {time.monotonic() - began:.0f} s"
        show(title, all_happened, all_broken)
    sys.exit("\n".join(failures) or None)


main()
