"""How much memory a replica takes when it is full of runs."""

from benchmarks.load import Refused, drive, turns
from benchmarks.report import Report
from benchmarks.stage import Stage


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
