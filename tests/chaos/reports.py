"""Holds the statistics and the outcomes against a count that SQL makes of the logs."""

from collections import Counter

from tests.chaos.api import wait_until
from tests.support.client import Client
from tests.support.outcomes import OUTCOMES
from tests.support.postgres import query

IDLE_SECONDS = 3  # So conversations settle, and are opened again, in the middle of the storm.

_IN_THE_LOGS = """
    SELECT 'conversations', count(*) FROM conversations
    UNION ALL SELECT 'runs begun', count(*) FROM entries WHERE kind = 'run_started'
    UNION ALL SELECT 'handed_off', count(DISTINCT conversation) FROM entries WHERE kind = 'handoff_started'
    UNION ALL SELECT 'runs of ' || steps || ' steps', count(*) FROM entries
        WHERE kind = 'run_ended' GROUP BY steps
    UNION ALL SELECT 'calls of ' || tool, count(*) FROM entries WHERE kind = 'tool' GROUP BY tool
"""


async def audit(url, replica_url, any_api):
    keys = [Client(replica_url).with_new_key(name).key for (name,) in query(url, "SELECT id FROM tenants")]
    reported, logged = Counter(), Counter()

    async def agree():
        """The last conversations have yet to settle when it is first asked."""
        reported.clear(), logged.clear()
        for key in keys:
            reported.update(await _reported(any_api.using(key)))
        logged.update(dict(query(url, _IN_THE_LOGS)))
        return reported == logged

    await wait_until(agree)
    return {}, {
        "reports that differ from the logs": [
            f"{name}: {reported[name]} for {logged[name]}"
            for name in reported | logged
            if reported[name] != logged[name]
        ]
    }


async def _reported(api):
    total = (await api.read("/outcomes", by="agent"))["total"]
    counts = Counter({"runs begun": total["runs"], "handed_off": total["handed_off"]})
    counts["conversations"] = sum(total[name] for name in OUTCOMES)
    for agent in (await api.read("/stats"))["agents"]:
        counts.update({f"runs of {steps} steps": runs for steps, runs in agent["steps"].items()})
        counts.update({f"calls of {each['tool']}": each["calls"] for each in agent["tools"]})
    return counts
