"""Ninefold beside its peers. Rounds are interleaved, and a ratio is always taken within one round."""

from collections import defaultdict
from statistics import median

from benchmarks.load import drive, timed, turns
from benchmarks.report import Report, spread
from benchmarks.stage import PEERS, Server, Stage

ROUNDS = 3
IDEAL_SECONDS = 3
BUSY, STEADY, BURST = (
    "32 clients, an instant model",
    "250 at once, kept up",
    "250 started in the same instant",
)
LOADS = {
    BUSY: {"seconds": 0, "count": 500, "clients": 32},
    STEADY: {"seconds": 1, "count": 750, "clients": 250},
    BURST: {"seconds": 1, "count": 250, "clients": 250},
}
COLUMNS = {
    "cpu": "Server CPU, ms",
    "database_cpu": "Database CPU, ms",
    "commits": "Commits",
    "seconds": "Median time, s",
}


def compare(stage: Stage, report: Report) -> None:
    servers = {"Ninefold": stage.ninefold()} | {name: stage.peer(name) for name in PEERS}
    for server in servers.values():
        drive(server, turns(), 2, 1)  # some create their tables on first use
        drive(server, turns(), 100, 32)
    names, results = list(servers), defaultdict(list)
    for number in range(ROUNDS):
        for load, options in LOADS.items():
            for name in names[number:] + names[:number]:
                for column, value in _round(stage, servers[name], **options).items():
                    results[load, name, column].append(value)

    for load in LOADS:
        rows = [[name, *(spread(results[load, name, column]) for column in COLUMNS)] for name in names]
        report.table([load, *COLUMNS.values()], rows)
    by_round = zip(*(results[BUSY, name, "cpu"] for name in names), strict=True)
    shares = [ours / min(theirs) for ours, *theirs in by_round]
    report.target("Server CPU per conversation with 32 clients, to the cheapest peer's", shares, 1 / 3)
    for load in (STEADY, BURST):
        slowdowns = [seconds / IDEAL_SECONDS for seconds in results[load, "Ninefold", "seconds"]]
        report.target(f"Median time of {load}, to the ideal 3 s", slowdowns, 1.15)
    report.plot(
        {
            "Server CPU per conversation, ms": {name: results[BUSY, name, "cpu"] for name in names},
            "Median time with 250 at once, s (ideal: 3)": {
                name: results[STEADY, name, "seconds"] for name in names
            },
        }
    )


def _round(stage: Stage, server: Server, *, seconds: float, count: int, clients: int) -> dict[str, float]:
    commits, database_cpu, cpu = stage.commits, stage.database_cpu, server.cpu
    times = drive(server, timed(turns(seconds)), count, clients)
    return {
        "cpu": (server.cpu - cpu) * 1000 / count,
        "database_cpu": (stage.database_cpu - database_cpu) * 1000 / count,
        "commits": (stage.commits - commits) / count,
        "seconds": median(times),
    }
