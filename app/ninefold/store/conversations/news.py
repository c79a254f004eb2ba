"""Finds which of many conversations have changed. It reaches across tenants, and so gives only lengths.

What the caller has seen goes to the database as text, and only what differs comes back. So the
statement is the same for any number of conversations, and costs one look-up in an index for each.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import text

from ninefold.domain.jsontext import dump
from ninefold.store.db.database import Database

# Without LATERAL and LIMIT, PostgreSQL would rather read the whole table than make thousands of look-ups.
_ON_POSTGRESQL = text("""
    SELECT seen.id, stored.head, stored.queued
    FROM unnest(
        string_to_array(:ids, ' '), string_to_array(:heads, ' ')::int[], string_to_array(:queues, ' ')::int[]
    ) AS seen (id, head, queued)
    LEFT JOIN LATERAL (SELECT head, queued FROM conversations WHERE id = seen.id LIMIT 1) AS stored ON true
    WHERE stored.head IS NULL OR stored.head > seen.head OR stored.queued > seen.queued
""")
_ON_SQLITE = text("""
    SELECT seen.key, stored.head, stored.queued
    FROM json_each(:seen) AS seen LEFT JOIN conversations AS stored ON stored.id = seen.key
    WHERE stored.head IS NULL
        OR stored.head > json_extract(seen.value, '$[0]') OR stored.queued > json_extract(seen.value, '$[1]')
""")

ENDLESS = 2**31 - 1  # Give this as a length whose growth is of no interest.


class Lengths(NamedTuple):
    log: int
    queue: int


async def longer_than(database: Database, seen: Mapping[str, Lengths]) -> dict[str, Lengths | None]:
    """By id, the conversations whose log or queue is longer than was seen. One that is gone has None."""
    if database.is_sqlite:
        rows = await database.read(_ON_SQLITE, {"seen": dump(seen)})
    else:
        # The driver is slow to encode long arrays. The service makes every id, and none has a space.
        lists = {
            "ids": " ".join(seen),
            "heads": " ".join([str(each.log) for each in seen.values()]),
            "queues": " ".join([str(each.queue) for each in seen.values()]),
        }
        rows = await database.read(_ON_POSTGRESQL, lists)
    return {id_: None if head is None else Lengths(head, queued) for id_, head, queued in rows}
