"""Ninefold beside its peers. Rounds are interleaved, and a ratio is always taken within one round."""

from collections import defaultdict
from statistics import median
from typing import NamedTuple

from benchmarks.load import drive, timed, turns
from benchmarks.report import Report, spread, table
from benchmarks.stage import PEERS, Server, Stage


class Load(NamedTuple):
    title: str
    model_seconds: float
    count: int
    clients: int
    rounds: int
    peer_rounds: int  # The peers take minutes under 250 clients, and no target depends on them there.


IDEAL_SECONDS = 3
BUSY = Load("32 clients, an instant model", 0, 640, 32, rounds=5, peer_rounds=5)
STEADY = Load("250 at once, kept up", 1, 750, 250, rounds=3, peer_rounds=1)
BURST = Load("250 started in the same instant", 1, 250, 250, rounds=5, peer_rounds=1)
COLUMNS = {
    "cpu": "Server CPU, ms",
    "database_cpu": "Database CPU, ms",
    "commits": "Commits",
    "seconds": "Median time, s",
}


def compare(stage: Stage, report: Report) -> None:
    servers = {"Ninefold": stage.ninefold()} | {name: stage.peer(name) for name in PEERS}
    for server in servers.values():
        drive(server, turns(), 2, 1)  # Some create their tables on first use.
        drive(server, turns(), 100, 32)
        server.until_reported()
    names, results = list(servers), defaultdict(list)
    for load in (BUSY, STEADY, BURST):
        for number in range(load.rounds):
            first = number % len(names)
            for name in names[first:] + names[:first] if number < load.peer_rounds else ["Ninefold"]:
                for column, value in _round(stage, servers[name], load, is_peer=name in PEERS).items():
                    results[load, name, column].append(value)
        rows = [[name, *(spread(results[load, name, column]) for column in COLUMNS)] for name in names]
        report.tables["peers"].append(table([load.title, *COLUMNS.values()], rows))

    by_round = zip(*(results[BUSY, name, "cpu"] for name in names), strict=True)
    shares = [ours / min(theirs) for ours, *theirs in by_round]
    report.target("main", "Server CPU per conversation with 32 clients, to the cheapest peer's", shares, 0.2)
    for section, load in [("main", BURST), ("other", STEADY)]:
        slowdowns = [seconds / IDEAL_SECONDS for seconds in results[load, "Ninefold", "seconds"]]
        report.target(section, f"Median time of {load.title}, to the ideal 3 s", slowdowns, 1.15)
    for title, load, column in [
        ("Server CPU per conversation, ms", BUSY, "cpu"),
        ("Median time with 250 at once, s (ideal: 3)", STEADY, "seconds"),
    ]:
        report.panels[title] = {name: results[load, name, column] for name in names}


def _round(stage: Stage, server: Server, load: Load, *, is_peer: bool) -> dict[str, float]:
    stage.model.take_counts()
    commits, database_cpu, cpu = stage.commits, stage.database_cpu(server), server.cpu
    times = drive(server, timed(turns(load.model_seconds)), load.count, load.clients)
    server.until_reported()
    if is_peer:
        assert stage.model.take_counts()["pooled"] == 3 * load.count, "A peer went round its HTTP pool."
    return {
        "cpu": (server.cpu - cpu) * 1000 / load.count,
        "database_cpu": (stage.database_cpu(server) - database_cpu) * 1000 / load.count,
        "commits": (stage.commits - commits) / load.count,
        "seconds": median(times),
    }
