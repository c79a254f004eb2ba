"""What each report, list and search takes with a million stored conversations, and with a tenth of that."""

import asyncio
import time
from statistics import median

from sqlalchemy import true

from benchmarks.load import drive, reading, timed
from benchmarks.report import Report, figure, spread, table, worst
from benchmarks.seeding import columns_of
from benchmarks.stage import Server, Stage
from ninefold.ids import timestamp
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import on_connection
from ninefold.store.reports.search import stored_words
from ninefold.store.reports.totals import OUTCOMES, TALLIES
from tests.support.client import ADMIN_KEY, TOKEN_SECRET, at
from tests.support.postgres import query

SIZES = 1_000_000, 100_000
ROUNDS = 5
YEAR = 365 * 86400
CONFIG = '[agents.sales]\nprovider = "mistral"\nmodel = "mistral-small-2603"\ntoolsets = ["shop"]'
# Of each thousand copies, so many are of that kind. The rest are "assumed".
KINDS = {"confirmed": 200, "handed_off": 100, "bad_feedback": 20, "sales": 10, "failed": 1}


def _paths() -> dict[str, list[str]]:
    """Each report has several, and its result is that of the one whose time grew most."""
    week, month, year = (timestamp(time.time() - days * 86400) for days in (7, 30, 364))
    lists = ["", "agent=sales", "status=failed", "code=tool_choice_ignored", "tool=refund", "feedback=bad"]
    lists += [
        "check=false_claim",
        "outcome=handed_off",
        "topic=delivery",
        "had=wait_for_staff",
        "user=customer77",
    ]
    lists += [
        f"since={week}",
        f"ended_since={week}&code=tool_choice_ignored",
        f"ended_since={month}&tool=refund",
    ]
    lists += [f"started_until={month}&outcome=confirmed"]
    return {
        "`/stats`": ["/stats", f"/stats?since={year}"],
        "`/outcomes`": [
            *(f"/outcomes?by={by}&since={month}" for by in ("day", "topic", "variant")),
            *(f"/outcomes?by={by}" for by in ("day", "agent", "channel")),
        ],
        "`/conversations`, with each filter": [f"/conversations?preview=true&{each}" for each in lists],
        "A search for a common word": ["/conversations?q=refund", "/conversations?q=order+delivered"],
        "A search for a word in one of 1,000": ["/conversations?q=town7", "/conversations?q=refund+town7"],
        "A search for one customer, or for nothing": [
            "/conversations?q=customer77",
            "/conversations?q=zebra",
        ],
        "`/deliveries`": [
            f"/deliveries?{each}" for each in ("", "state=failed", "tenant=other", "webhook=other")
        ],
        "`/knowledge-gaps`": ["/knowledge-gaps"],
        "`/usage`, `/desk` and `/approvals`": ["/usage", "/desk", "/desk/counts", "/approvals"],
        "One conversation": ["/conversations/conv_77", "/conversations/conv_77/timeline"],
    }


def reports(stage: Stage, report: Report) -> None:
    variables = {
        "NINEFOLD_ADMIN_KEY": ADMIN_KEY,
        "NINEFOLD_TOKEN_SECRET": TOKEN_SECRET,
        "NINEFOLD_IDLE_SECONDS": 1,
    }
    servers = [stage.ninefold(CONFIG, **variables) for _ in SIZES]
    for server, count in zip(servers, SIZES, strict=True):
        _copy(server, _one_of_each_kind(server), count)
    query(stage.cluster.url, "CHECKPOINT")
    rows, measures = [], []
    for title, paths in _paths().items():
        ratios, seconds = max((_compare(servers, path) for path in paths), key=lambda each: median(each[0]))
        rows.append([title, figure(seconds * 1000), spread(ratios)])
        measures.append(ratios)
    report.tables["reports"].append(table(["Request", "At a million, ms", "To 100,000"], rows))
    report.target(
        "main",
        "The report, list or search that slows most, on 1,000,000 conversations to 100,000",
        worst(measures),
        2,
    )


def _compare(servers: list[Server], path: str) -> tuple[list[float], float]:
    def seconds(server: Server) -> float:
        client = Server(server.url, server.process, key=ADMIN_KEY) if "deliveries" in path else server
        return median(drive(client, timed(reading([path])), 9, 1))

    rounds = [list(map(seconds, servers)) for _ in range(ROUNDS)]
    return [many / few for many, few in rounds], median(many for many, _ in rounds)


def _one_of_each_kind(server: Server) -> dict[str, str]:
    api = server.client()
    runs = {}
    for kind in (*KINDS, "assumed"):
        body = {"agent": "sales" if kind == "sales" else "support", "user": kind}
        runs[kind] = api.start(
            "Refund A1 in 0", **body, tool_choice="none" if kind == "failed" else "auto"
        ).json()
    for kind in ("confirmed", "bad_feedback"):
        api.as_user(kind).post(
            at(runs[kind], "/feedback"), json={"good": kind == "confirmed"}
        ).raise_for_status()
    api.post(at(runs["handed_off"], "/handoff")), api.staff(runs["handed_off"])
    api.post(at(runs["handed_off"], "/close"), json={"topic": "delivery"}).raise_for_status()
    time.sleep(1)
    assert api.read("/outcomes")["total"]["open"] == 0
    return {kind: run["conversation_id"] for kind, run in runs.items()}


def _copy(server: Server, originals: dict[str, str], count: int) -> None:
    """The copies are spread over a year. Their rows in the reports are copied too, which is much quicker."""
    kind_at, cases = 0, ""
    for kind, share in KINDS.items():
        kind_at += share
        cases += f" WHEN n * 617 % 1000 < {kind_at} THEN '{originals[kind]}'"
    plan = f"""CREATE TABLE plan AS
        SELECT n, 'conv_' || n AS new_id, ({count} - n) * {YEAR / count}::float8 AS age,
        number AS old, id AS old_id FROM generate_series(50::bigint, {count}) n
        JOIN conversations ON id = CASE {cases} ELSE '{originals["assumed"]}' END ORDER BY n"""

    def copies(name: str, link: str, **changes: str) -> str:
        old, new = ("old_id", "new_id") if link.endswith("id") else ("old", "n")
        changes |= {link: new} | {each: f"{name}.{each} - age" for each in ("at", "created_at", "updated_at")}
        return f"""INSERT INTO {name} SELECT {columns_of(server, name, **changes)}
            FROM plan JOIN {name} ON {name}.{link} = {old}"""

    customer, town = (stored_words("acme", [word]).rstrip() for word in ("customer", "town"))
    words = f"CASE WHEN seq < 0 THEN '{customer}' || n || '{town}' || n % 1000 || ' ' ELSE words END"
    filled = {
        "conversations": copies("conversations", "number", id="new_id", user_id="'customer' || n"),
        "entries": copies("entries", "conversation"),
        **{name: copies(name, "conversation_id") for name in ("feedback", "closings")},
        **{name: copies(name, "number") for name in ("labels", "tallies", "outcomes")},
        "reported_logs": copies("reported_logs", "number", conversation="n"),
        "message_words": copies("message_words", "conversation", words=words),
        "deliveries": """INSERT INTO deliveries SELECT 'evt_' || n, 'backend', 'acme', new_id,
            'run.finished', '{}', 'delivered', 2e9 - age, NULL, 1, NULL, '' FROM plan WHERE n % 10 = 0""",
        "knowledge_gaps": """INSERT INTO knowledge_gaps SELECT new_id, 3, 'acme', 'A question',
            'wording ' || n / 50 % 200, 2e9 - age FROM plan WHERE n % 50 = 0""",
    }

    def fill(connection) -> None:
        run = connection.exec_driver_sql
        run("SET LOCAL session_replication_role = replica")  # No trigger or foreign key is checked.
        run("SET LOCAL maintenance_work_mem = '1GB'"), run(plan), run("ANALYZE")
        for name, statement in filled.items():  # An index is built much faster than it grows.
            indexes = run(f"SELECT indexname, indexdef FROM pg_indexes WHERE tablename = '{name}'").all()
            indexes = [each for each in indexes if "UNIQUE" not in each.indexdef]
            for step in (
                *(f"DROP INDEX {each}" for each, _ in indexes),
                statement,
                *(each for _, each in indexes),
            ):
                run(step)
        run(f"SELECT setval('conversations_number_seq', {count})")
        for totals in (TALLIES, OUTCOMES):
            run(f"DELETE FROM {totals.tables[1]}")
            connection.execute(totals.changing(true()).statement)

    server.process.suspend()  # Its polls would wait for the tables, and time out.
    asyncio.run(on_connection(parse_url(server.database), fill))
    query(server.database, "VACUUM ANALYZE")
    server.process.resume()
    time.sleep(2)
    total = server.client().read("/outcomes", by="agent")["total"]
    assert abs(total["confirmed"] - count / 5) < 50 and total["runs"] > count - 50, total
