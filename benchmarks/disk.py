"""What a conversation takes on disk, with its indexes."""

from benchmarks.load import drive, reading, turns
from benchmarks.report import Report
from benchmarks.stage import Server, Stage
from tests.support.postgres import query

CONVERSATIONS = 20
TURNS = 100


def disk(stage: Stage, report: Report) -> None:
    """The first turn is left out, since it gives every empty table and index its first pages."""
    server = stage.ninefold()
    ids = drive(server, turns(), CONVERSATIONS, CONVERSATIONS)
    before = _bytes_on_disk(server)
    for _ in range(TURNS - 1):
        drive(server, turns(ids=ids), CONVERSATIONS, CONVERSATIONS)
    transcripts = drive(server, reading([f"/conversations/{each}/transcript" for each in ids]), len(ids), 1)
    ratio = (_bytes_on_disk(server) - before) / (sum(map(len, transcripts)) * (TURNS - 1) / TURNS)
    report.target("main", f"Disk for a {TURNS}-turn conversation, to its JSON", [ratio], 3)


def _bytes_on_disk(server: Server) -> int:
    tables = "pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"
    return int(query(server.database, f"SELECT sum(pg_total_relation_size(oid)) FROM {tables}")[0][0])
