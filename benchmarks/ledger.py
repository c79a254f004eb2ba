"""What a page of the ledger costs as the tenant's history grows, with each filter and on both databases."""

from functools import partial

from benchmarks.growth import slowdowns
from benchmarks.report import Report
from benchmarks.stage import Stage
from ninefold.store.db.database import Database
from ninefold.store.paging import Paging
from ninefold.store.runs.ledger import Ledger

NEWEST = 1_800_000_000
# Each gives a full page. The rare tool, user and conversation have only the oldest writes.
FILTERS = [
    {},
    {"tool": "refund"},
    {"tool": "rare"},
    {"user": "user0"},  # This user has a tenth of the writes.
    {"user": "rare"},
    {"user": "rare", "tool": "refund"},
    {"conversation_id": "conv_1"},
    {"since": 1},
    {"until": NEWEST - 9000},
]


def ledger(stage: Stage, report: Report) -> None:
    for ending, ratios in slowdowns(stage, _history, [partial(_page, each) for each in FILTERS]):
        report.target("other", f"A page of the ledger, with 100,000 writes to 10,000{ending}", ratios, 2)


async def _page(filters: dict, database: Database) -> None:
    assert len((await Ledger(database, "acme", **filters).page(Paging(50))).items) == 50


def _history(count: int) -> list[str]:
    """A write a second. The oldest 200 share a conversation, and each other one has its own."""
    facts = '{"call":0,"tool":"refund","effect":"write","arguments":{"order_id":"A1","cents":4990}}'
    return [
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
    ]
