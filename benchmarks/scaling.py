"""How Ninefold's costs grow: with runs in flight, with history, and with what is stored."""

import secrets
from statistics import median

from benchmarks.load import Refused, drive, reading, timed, token_delays, turns
from benchmarks.report import Report
from benchmarks.stage import Server, Stage
from tests.support.client import Client
from tests.support.postgres import query

ROUNDS = 5


def in_flight(stage: Stage, report: Report) -> None:
    server, model = stage.ninefold(NINEFOLD_MAX_RUNS=2000, NINEFOLD_TENANT_SHARE=1), Client(stage.model.url)

    async def turn_or_refusal(session, number):
        try:
            return await turns(8)(session, number)
        except Refused as refusal:
            assert "overloaded" in str(refusal)

    model.get("/healthz")
    ids = drive(server, turn_or_refusal, 2200, 2200)
    assert (model.get("/healthz").json(), ids.count(None)) == (2000, 200)
    report.target(
        "Peak memory, MB, with 2,000 runs in flight and 200 more refused", [server.peak_megabytes], 500
    )


def history(stage: Stage, report: Report) -> None:
    server = stage.ninefold()
    ids = drive(server, turns(), 20, 20)
    empty = _bytes_on_disk(server)
    for _ in range(99):
        drive(server, turns(ids=ids), 20, 20)
    transcripts = drive(server, reading([f"/conversations/{each}/transcript" for each in ids]), 20, 1)
    ratio = (_bytes_on_disk(server) - empty) / (sum(map(len, transcripts)) * 0.99)
    report.target("Disk for a 100-turn conversation, to its JSON", [ratio], 4)

    def cpu_of_a_turn(messages: int) -> float:
        """Each turn is on a conversation of its own, which this replica has to load from the database."""
        copies = copy_conversation(server, long_enough[messages], 100)
        return cpu_of_turns(server, copies, 100, 8)

    long_enough = {messages: long_conversation(server, messages) for messages in (100, 1000)}
    ratios = [cpu_of_a_turn(1000) / cpu_of_a_turn(100) for _ in range(ROUNDS)]
    report.target("CPU of a turn on 1,000 messages, to one on 100", ratios, 4)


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
        report.target(f"{name}, with 100,000 stored conversations to 10,000", ratios, 2)


def streaming(stage: Stage, report: Report) -> None:
    server = stage.ninefold()

    def delay(source: Server, job) -> float:
        return median(each for stream in drive(source, job, 32, 32) for each in stream) * 1000

    through, direct = token_delays("/conversations"), token_delays("/v1/chat/completions", stream=True)
    added = [delay(server, through) - delay(stage.model, direct) for _ in range(ROUNDS)]
    report.target("Median delay added to a token, ms, with 32 streams", added, 5)


def _bytes_on_disk(server: Server) -> int:
    tables = "SELECT oid FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"
    return int(
        query(server.database, f"SELECT sum(pg_total_relation_size(oid)) FROM ({tables}) tables")[0][0]
    )


def cpu_of_turns(server: Server, ids: list[str] | None, count: int, clients: int) -> float:
    before = server.cpu
    drive(server, turns(ids=ids), count, clients)
    return server.cpu - before


def long_conversation(server: Server, messages: int) -> str:
    ids = drive(server, turns(), 1, 1)
    for _ in range(round(messages / 7) - 1):  # A turn has seven.
        drive(server, turns(ids=ids), 1, 1)
    return ids[0]


def copy_conversation(server: Server, conversation_id: str, count: int) -> list[str]:
    """Copies of a real conversation, made in SQL, each with its own id, user and time."""
    ids = [f"conv_{secrets.token_hex(10)}" for _ in range(count)]

    def columns(table: str, **changes: str) -> str:
        """As that server has them, since it may be of another commit."""
        names = "SELECT column_name FROM information_schema.columns WHERE table_name = $1"
        rows = query(server.database, f"{names} ORDER BY ordinal_position", table)
        return ", ".join(changes.get(name, name) for (name,) in rows)

    own = {"number": "nextval('conversations_number_seq')", "user_id": "'user' || n % 5000"}
    own |= {"id": "copy", "created_at": "created_at - n"}
    copying = f"""
        WITH made AS (
            INSERT INTO conversations SELECT {columns("conversations", **own)}
            FROM conversations, unnest($1::text[]) WITH ORDINALITY AS copies (copy, n) WHERE id = $2
            RETURNING number
        )
        INSERT INTO entries SELECT {columns("entries", conversation="made.number")} FROM entries, made
        WHERE conversation = (SELECT number FROM conversations WHERE id = $2) ORDER BY made.number, seq"""
    query(server.database, copying, ids, conversation_id)
    return ids
