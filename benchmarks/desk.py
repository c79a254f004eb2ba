"""What the desk's list and counts cost as a tenant's stored conversations grow, on both databases."""

from functools import partial

from benchmarks.growth import slowdowns
from benchmarks.report import Report
from benchmarks.stage import Stage
from ninefold.features.desk.store.counts import open_work
from ninefold.features.desk.store.waiting import with_staff
from ninefold.store.db.database import Database
from ninefold.store.paging import Paging
from ninefold.store.scope import Scope

AT_THE_DESK, APPROVALS, OPEN_OUTCOMES = 200, 20, 20


async def _list(whose: str | None, database: Database) -> None:
    assert len((await with_staff(database, Scope("acme"), Paging(50), whose, "ann")).items) == 50


async def _counts(database: Database) -> None:
    work = await open_work(database, "acme")
    assert sum(each.amount for each in work) == AT_THE_DESK + APPROVALS + OPEN_OUTCOMES


def desk(stage: Stage, report: Report) -> None:
    reads = [partial(_list, None), partial(_list, "nobody"), _counts]
    for ending, ratios in slowdowns(stage, _history, reads):
        report.target("other", f"The desk, with 100,000 conversations to 10,000{ending}", ratios, 2)


def _history(count: int) -> list[str]:
    """The open work is the same in both. Of the rest, all were handed off, and a tenth left rows behind."""
    at_desk, waits = f"n <= {AT_THE_DESK}", f"n > {count - APPROVALS}"
    said, asked = '{"role":"user","content":"My kettle leaks"}', '{"approver":"staff","expires_at":4e9}'
    return [
        "INSERT INTO tenants (id, profile) VALUES ('acme', '{}')",
        "INSERT INTO keys (id, tenant, hash, created_at) VALUES ('ann', 'acme', 'a hash', 0)",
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
    ]
