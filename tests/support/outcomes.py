"""Reading outcomes and lists, and waiting for the log reader."""

from tests.support.client import at, eventually
from tests.support.databases import sql

OUTCOMES = ("open", "confirmed", "assumed", "handed_off", "unresolved")
PRICED = {"prices": {"small-2603": {"input": 1, "output": 10}}}  # A step of the stand-in then costs 0.0002.


def found(client, **filters):
    """The ids on all pages of the list. They are short, so that cursors are used."""
    ids, cursor = [], {}
    while cursor is not None:
        page = client.read("/conversations", limit=7, **filters, **cursor)
        ids += [each["id"] for each in page["items"]]
        cursor = page["next"] and {"cursor": page["next"]}
    return ids


def ids(*runs):
    return [run["conversation_id"] for run in runs]


def outcome(api, run):
    """The conversation's own answer, its row in the list and the filter must agree on it."""
    own = api.read(at(run))
    [row] = api.read("/conversations", q=own["id"])["items"]
    assert (row["outcome"], row["topic"]) == (own["outcome"], own["topic"])
    assert [name for name in OUTCOMES if own["id"] in found(api, outcome=name)] == [own["outcome"]]
    return own["outcome"]


def rate(client, run, good):
    client.post(at(run, "/feedback"), json={"good": good}).raise_for_status()


def counts(item):
    return {name: item[name] for name in OUTCOMES if item[name]}


def until_read(database, seconds=20):
    behind = (
        "SELECT 1 FROM conversations WHERE NOT is_reported AND status <> 'running'"
        " UNION ALL SELECT 1 FROM reported_logs WHERE conversation IS NULL"
    )
    eventually(lambda: not sql(database, behind), seconds)
