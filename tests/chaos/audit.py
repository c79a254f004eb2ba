"""Holds what the service stored after a storm against the tools' ledgers and the clients' memory.

Every audit gives two dictionaries. One counts what happened. The other has, for each promise, a list of the
cases that broke it.
"""

from tests.chaos import reports, tenants, webhooks
from tests.chaos.api import wait_until
from tests.support.postgres import query

_UNFINISHED = ("running", "awaiting_approval")


async def audit(storm, backends):
    cluster, kinds = storm.faults.cluster, storm.kinds

    async def is_at_rest():
        return not any([(await kind.api.read("/conversations", status="running"))["items"] for kind in kinds])

    await wait_until(is_at_rest)  # Some customers leave before their runs have ended.
    stored, unverified = [], []
    for kind in kinds:
        stored += (own := await kind.api.all("/conversations"))
        unverified += await kind.api.unverified(own)
    [(recovered, given_up)] = query(
        cluster.url,
        """SELECT count(*) FILTER (WHERE kind = 'run_recovered'),
        count(*) FILTER (WHERE kind = 'run_ended' AND code = 'crash_loop') FROM entries""",
    )
    happened = {
        "conversations in all": len(stored),
        "duplicate requests": sum(kind.api.duplicates for kind in kinds),
        "runs recovered": recovered,
        "runs given up after too many recoveries": given_up,
    }
    broken = {
        "customers who got a wrong answer or none": storm.stranded,
        "runs left running": [each["id"] for each in stored if each["status"] in _UNFINISHED],
        "conversations not verified": unverified,
    }
    for more, more_broken in [
        *[await kind.audit() for kind in kinds],
        await tenants.audit(storm.orders.api, backends.instructions),
        await reports.audit(cluster.url, storm.replicas[0].url, kinds[0].api),
        await webhooks.audit(cluster.url, backends),
    ]:
        happened, broken = happened | more, broken | more_broken
    return happened, broken | {
        "requests that Mistral would refuse": backends.refused,
        "deadlocks": _lines_with("deadlock detected", (cluster.folder / "log").read_text()),
        "faults of the service's own": [
            line for each in storm.replicas for line in _lines_with('"internal_error"', each.output)
        ],
    }


def _lines_with(words, log):
    return [line.lstrip("\0") for line in log.split("\n") if words in line]
