"""What a page of the ledger costs as the tenant's history grows, with each filter and on both databases."""

import asyncio
import time
from statistics import median

from benchmarks.report import Report, worst
from benchmarks.stage import Stage
from ninefold.store.db.database import Database, parse_url
from ninefold.store.migrate import migrate
from ninefold.store.runs.ledger import Ledger
from ninefold.store.scope import Paging
from tests.support.databases import sql
from tests.support.postgres import new_database

ROUNDS = 7
NEWEST = 1_800_000_000
# Each gives a full page. The rare tool, user and conversation have only the oldest writes.
FILTERS = {
    "None": {},
    "A common `tool`": {"tool": "refund"},
    "A rare `tool`": {"tool": "rare"},
    "A `user` with a tenth of the writes": {"user": "user0"},
    "A rare `user`": {"user": "rare"},
    "A rare `user`, and a common `tool`": {"user": "rare", "tool": "refund"},
    "`conversation_id`": {"conversation_id": "conv_1"},
    "`since`": {"since": 1},
    "`until`": {"until": NEWEST - 9000},
}


def ledger(stage: Stage, report: Report) -> None:
    for name, new_url in {
        "": lambda _: stage.enter_context(new_database(stage.cluster.url)),
        ", on SQLite": lambda count: f"sqlite:///{stage.folder}/{count}.db",
    }.items():
        urls = [_with_history(new_url(count), count) for count in (100_000, 10_000)]
        ratios = worst(asyncio.run(_ratios(urls)).values())
        report.target("other", f"A page of the ledger, with 100,000 writes to 10,000{name}", ratios, 2)


async def _ratios(urls: list[str]) -> dict[str, list[float]]:
    async def seconds(database: Database, filters: dict) -> float:
        began = time.perf_counter()
        assert len((await Ledger(database, "acme", **filters).page(Paging(50))).items) == 50
        return time.perf_counter() - began

    databases = [Database(parse_url(url)) for url in urls]
    ratios = {title: [] for title in FILTERS}
    for title, filters in [*FILTERS.items()] * ROUNDS:
        pairs = [[await seconds(each, filters) for each in databases] for _ in range(30)]
        many, few = map(median, zip(*pairs, strict=True))
        ratios[title].append(many / few)
    for each in databases:
        await each.close()
    return ratios


def _with_history(url: str, count: int) -> str:
    """A write a second. The oldest 200 share a conversation, and each other one has its own."""
    asyncio.run(migrate(parse_url(url)))
    each = f"WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})"
    facts = '{"call":0,"tool":"refund","effect":"write","arguments":{"order_id":"A1","cents":4990}}'
    for statement in (
        """INSERT INTO conversations (number, id, tenant, agent, context, status, head, epoch, expires_at,
            crashes, cancel, created_at, updated_at)
        SELECT n, 'conv_' || n, 'acme', 'support', '{}', 'completed', 1, 1, 0, 0, false, 0, 0
        FROM series""",
        f"""INSERT INTO entries (conversation, seq, kind, at, facts)
        SELECT n, 0, 'call_started', 0, '{facts}' FROM series""",
        f"""INSERT INTO ledger (id, tenant, created_at, tool, fate, amounts, user_id, conversation, seq)
        SELECT 'w' || n, 'acme', {NEWEST - count} + n, CASE WHEN n < 100 THEN 'rare' ELSE 'refund' END,
            'done', '{{"refunds":"4990"}}', CASE WHEN n <= 200 THEN 'rare' ELSE 'user' || (n % 10) END,
            CASE WHEN n <= 200 THEN 1 ELSE n END, 0 FROM series""",
    ):
        sql(url, f"{each} {statement}")
    if not url.startswith("sqlite"):
        sql(url, "VACUUM ANALYZE")
    return url
