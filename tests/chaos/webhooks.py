"""The webhook that hears of every event in a storm, and its audit."""

from collections import Counter

from tests.chaos.api import wait_until
from tests.support.postgres import query

CONFIG = """
[webhooks.backend]
url = "{url}/hooks"
secret_env = "HOOK_SECRET"
timeout = 3
"""

_EVENTS = {
    "run_ended": "run.finished",
    "approval_requested": "approval.requested",
    "approval_decided": "approval.decided",
    "approval_withdrawn": "approval.withdrawn",
    "handoff_started": "handoff.started",
    "handoff_ended": "handoff.ended",
    "user": "message.created",
    "staff": "message.created",
}
_FIRST_ANSWERS = """
SELECT id FROM (
    SELECT conversation, kind, lag(kind) OVER (PARTITION BY conversation ORDER BY seq) AS before
    FROM entries WHERE kind IN ('staff', 'handoff_ended')
) AS turns JOIN conversations ON number = conversation
WHERE kind = 'staff' AND before IS DISTINCT FROM 'staff'
"""


async def audit(database_url, backends):
    expected = _expected_events(database_url)

    async def have_all_come():
        return not expected - Counter(backends.events.values())

    await wait_until(have_all_come)
    received = Counter(backends.events.values())
    return {
        "events delivered": received.total(),
        "deliveries that were repeated": backends.deliveries.total() - received.total(),
    }, {
        "events undelivered": list((expected - received).elements()),
        "events without a cause": list((received - expected).elements()),
    }


def _expected_events(database_url):
    """Counted from the conversations themselves, and not from the outbox."""
    says = """kind = 'assistant' AND body LIKE '%"tool_calls":null%'"""
    rows = query(
        database_url, f"SELECT id, kind, {says} FROM entries JOIN conversations ON number = conversation"
    )
    expected = Counter(
        (each, "message.created" if is_answer else _EVENTS[kind])
        for each, kind, is_answer in rows
        if is_answer or kind in _EVENTS
    )
    for each, state in query(database_url, "SELECT conversation_id, state FROM effects"):
        expected[each, "effect.unknown"] += 1
        expected[each, "effect.resolved"] += state != "unknown"
    # A message from staff assigns a conversation, unless staff have written since its last release.
    for (each,) in query(database_url, _FIRST_ANSWERS):
        expected[each, "conversation.assigned"] += 1
    for (each,) in query(database_url, "SELECT conversation_id FROM assignments"):
        expected[each, "conversation.assigned"] = 1  # It was taken once, and never released.
    return +expected
