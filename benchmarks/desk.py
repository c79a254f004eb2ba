"""What the desk's list and counts cost as a tenant's stored conversations grow, on both databases."""

import asyncio
import time
from functools import partial
from statistics import median

from benchmarks.report import Report, worst
from benchmarks.stage import Stage
from ninefold.features.desk.store.counts import open_work
from ninefold.features.desk.store.waiting import with_staff
from ninefold.store.db.database import Database, parse_url
from ninefold.store.migrate import migrate
from ninefold.store.scope import Paging, Scope
from tests.support.databases import sql
from tests.support.postgres import new_database

ROUNDS = 7
AT_THE_DESK, APPROVALS, OPEN_OUTCOMES = 200, 20, 20


async def _list(whose: str | None, database: Database) -> None:
    assert len((await with_staff(database, Scope("acme"), Paging(50), whose, "ann")).items) == 50


async def _counts(database: Database) -> None:
    work = await open_work(database, "acme")
    assert sum(each.amount for each in work) == AT_THE_DESK + APPROVALS + OPEN_OUTCOMES


READS = {
    "The list": partial(_list, None),
    "The list of nobody's": partial(_list, "nobody"),
    "The counts": _counts,
}


def desk(stage: Stage, report: Report) -> None:
    for name, new_url in {
        "": lambda _: stage.enter_context(new_database(stage.cluster.url)),
        ", on SQLite": lambda count: f"sqlite:///{stage.folder}/{count}.db",
    }.items():
        urls = [_with_history(new_url(count), count) for count in (100_000, 10_000)]
        ratios = worst(asyncio.run(_ratios(urls)).values())
        report.target("other", f"The desk, with 100,000 conversations to 10,000{name}", ratios, 2)


async def _ratios(urls: list[str]) -> dict[str, list[float]]:
    async def seconds(read, database: Database) -> float:
        began = time.perf_counter()
        await read(database)
        return time.perf_counter() - began

    databases = [Database(parse_url(url)) for url in urls]
    ratios = {title: [] for title in READS}
    for title, read in [*READS.items()] * ROUNDS:
        pairs = [[await seconds(read, each) for each in databases] for _ in range(30)]
        many, few = map(median, zip(*pairs, strict=True))
        ratios[title].append(many / few)
    for each in databases:
        await each.close()
    return ratios


def _with_history(url: str, count: int) -> str:
    """The open work is the same in both. Of the rest, all were handed off, and a tenth left rows behind."""
    asyncio.run(migrate(parse_url(url)))
    each = f"WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})"
    at_desk, waits = f"n <= {AT_THE_DESK}", f"n > {count - APPROVALS}"
    said, asked = '{"role":"user","content":"My kettle leaks"}', '{"approver":"staff","expires_at":4e9}'
    sql(url, """INSERT INTO tenants (id, profile) VALUES ('acme', '{}')""")
    sql(url, "INSERT INTO keys (id, tenant, hash, created_at) VALUES ('ann', 'acme', 'a hash', 0)")
    for statement in (
        f"""INSERT INTO conversations (number, id, tenant, agent, context, status, head, epoch, expires_at,
            crashes, cancel, created_at, updated_at, handler)
        SELECT n, 'conv_' || n, 'acme', 'support', '{{}}',
            CASE WHEN {waits} THEN 'awaiting_approval' ELSE 'completed' END, 3, 1, 0, 0, false, n, n,
            CASE WHEN {at_desk} THEN 'staff' ELSE 'agent' END FROM series""",
        f"""INSERT INTO entries (conversation, seq, kind, at, facts, body)
        SELECT n, 0, 'user', n, '{{}}', '{said}' FROM series
        UNION ALL SELECT n, 1, 'handoff_started', n, '{{"cause":"user"}}', NULL FROM series
        UNION ALL SELECT n, 2, 'approval_requested', n, '{asked}', NULL FROM series WHERE {waits}""",
        f"""INSERT INTO assignments (conversation_id, tenant, assignee, is_taken, expires_at)
        SELECT 'conv_' || n, 'acme', 'ann', true, CASE WHEN {at_desk} THEN 4e9 ELSE n END
        FROM series WHERE n % 10 = 0""",
        f"""INSERT INTO effects (id, conversation_id, tenant, tool, arguments, state, created_at,
            needs_follow_up)
        SELECT 'w' || n, 'conv_' || n, 'acme', 'refund', '{{}}',
            CASE WHEN n <= {5 * OPEN_OUTCOMES} THEN 'unknown' ELSE 'not_happened' END, n,
            n > {5 * OPEN_OUTCOMES} AND n <= {10 * OPEN_OUTCOMES} FROM series WHERE n % 10 = 0""",
    ):
        sql(url, f"{each} {statement}")
    if not url.startswith("sqlite"):
        sql(url, "VACUUM ANALYZE")
    return url
