"""What a conversation takes on disk, with its indexes."""

from benchmarks.load import drive, reading, turns
from benchmarks.report import Report, table
from benchmarks.stage import Server, Stage
from tests.support.postgres import query

CONVERSATIONS = 20
TURNS = 100
_TABLES = "pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"
_SIZES = f"""
    SELECT sum(length(body)), sum(length(facts)), pg_table_size('entries'), pg_indexes_size('entries'),
        (SELECT sum(pg_total_relation_size(oid)) FROM {_TABLES})
    FROM entries
"""


def disk(stage: Stage, report: Report) -> None:
    """The first turn is left out, since it gives every empty table and index its first pages."""
    server, counted = stage.ninefold(), CONVERSATIONS * (TURNS - 1)
    ids = drive(server, turns(), CONVERSATIONS, CONVERSATIONS)
    before = _sizes(server)
    for _ in range(TURNS - 1):
        drive(server, turns(ids=ids), CONVERSATIONS, CONVERSATIONS)
    transcripts = drive(server, reading([f"/conversations/{each}/transcript" for each in ids]), len(ids), 1)
    as_json = sum(map(len, transcripts)) / (CONVERSATIONS * TURNS)
    messages, facts, rows, index, everything = (
        (now - then) / counted for now, then in zip(_sizes(server), before, strict=True)
    )
    parts = {
        "The messages": messages,
        "What is known about them: models, hashes, tokens, outcomes and arguments": facts,
        "The rows' headers, keys, times and padding": rows - messages - facts,
        "The log's indexes": index,
        "The ledger, the reports and all other tables": everything - rows - index,
        "In all": everything,
    }
    lines = [[name, f"{size:,.0f}", f"{size / as_json:.2f}"] for name, size in parts.items()]
    report.tables["disk"].append(table(["One turn on disk", "Bytes", "To its JSON"], lines))


def _sizes(server: Server) -> list[int]:
    server.until_reported()
    return list(map(int, query(server.database, _SIZES)[0]))
