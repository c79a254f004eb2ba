"""How Ninefold's costs grow: with runs in flight, with history, and with what is stored."""

from statistics import median

from benchmarks.load import Refused, cpu_of_turns, drive, reading, timed, turns
from benchmarks.report import Report
from benchmarks.seeding import copy_conversation, long_conversation
from benchmarks.stage import Stage
from tests.support.postgres import query

ROUNDS = 5


def in_flight(stage: Stage, report: Report) -> None:
    server = stage.ninefold(NINEFOLD_MAX_RUNS=2000, NINEFOLD_TENANT_SHARE=1)

    async def turn_or_refusal(session, number):
        try:
            return await turns(8)(session, number)
        except Refused as refusal:
            assert "overloaded" in str(refusal)

    ids = drive(server, turn_or_refusal, 2200, 2200)
    assert (stage.model.take_counts()["most_at_once"], ids.count(None)) == (2000, 200)
    report.target(
        "other",
        "Peak memory, MB, with 2,000 runs in flight and 200 more refused",
        [server.peak_megabytes],
        500,
    )


def history(stage: Stage, report: Report) -> None:
    server = stage.ninefold()

    def cpu_of_a_turn(messages: int) -> float:
        """Each turn is on a conversation of its own, which this replica has to load from the database."""
        copies = copy_conversation(server, long_enough[messages], 64)
        return cpu_of_turns(server, copies, 64, 8)

    long_enough = {messages: long_conversation(server, messages) for messages in (100, 1000)}
    ratios = [cpu_of_a_turn(1000) / cpu_of_a_turn(100) for _ in range(ROUNDS)]
    report.target("other", "CPU of a turn on 1,000 messages, to one on 100", ratios, 4)


def stored(stage: Stage, report: Report) -> None:
    servers, jobs = [stage.ninefold(), stage.ninefold()], []
    for server, count in zip(servers, (100_000, 10_000), strict=True):
        ids = copy_conversation(server, drive(server, turns(), 50, 8)[0], count - 50)
        query(server.database, "VACUUM ANALYZE")
        some = [f"/conversations/{each}" for each in ids[:: len(ids) // 1000]]
        jobs.append({"List": reading(["/conversations"]), "Read": reading(some), "Create": turns()})
    query(stage.cluster.url, "CHECKPOINT")
    for name in jobs[0]:
        ratios = []
        for _ in range(ROUNDS):
            many, few = (median(drive(s, timed(j[name]), 100, 1)) for s, j in zip(servers, jobs, strict=True))
            ratios.append(many / few)
        report.target("other", f"{name}, with 100,000 stored conversations to 10,000", ratios, 2)
