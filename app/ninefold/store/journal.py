"""Appends for the runs that this replica owns. A stale owner can append nothing."""

import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.store.batches import Batches
from ninefold.store.database import AnyRow, Database, now
from ninefold.store.rows import Lease, entry_rows
from ninefold.store.schema import conversations, effects, entries
from ninefold.store.usage import adding_usage, usage_row
from ninefold.transcript.entries import Entry, Run
from ninefold.transcript.jsontext import Json

Verdict = Literal["stored", "lost", "cancelled"]

_USAGE_SHARDS = 16

_row = conversations.c
_LOCK = (
    select(_row.id, _row.number, _row.epoch, _row.head, _row.cancel)
    .where(_row.id.in_(bindparam("ids", expanding=True)), _row.owner == bindparam("me"))
    .order_by(_row.id)
    .with_for_update()
)
_ADVANCE = (
    update(conversations).where(_row.id == bindparam("which")).values(expires_at=now() + bindparam("lease"))
)
_ADD_ENTRIES = insert(entries)


@dataclass
class Append:
    lease: Lease
    added: list[Entry]  # may be empty, which only confirms the lease
    run: Run  # as it stands with them
    unless_cancelled: bool = False
    hand_over: bool = False


class Journal:
    def __init__(self, database: Database, owner: str, lease_seconds: float) -> None:
        self.database = database
        self.owner = owner
        self.lease_seconds = lease_seconds
        self._shard = random.randrange(_USAGE_SHARDS)
        self._add_usage = adding_usage(database)
        self._appends = Batches(self._commit)

    async def append(self, append: Append) -> Verdict:
        """Returns once it is committed. Safe to repeat after Unavailable, even if it was in fact stored."""
        return await self._appends(append)

    async def _commit(self, batch: list[Append]) -> list[Verdict]:
        async with self.database.transaction() as connection:
            return await self._write(connection, batch)

    async def _write(self, connection: AsyncConnection, batch: list[Append]) -> list[Verdict]:
        ids = [append.lease.conversation.id for append in batch]
        rows = {row.id: row for row in await connection.execute(_LOCK, {"ids": ids, "me": self.owner})}
        verdicts: list[Verdict] = []
        advances, added, unknown = [], [], []
        used: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for append in batch:
            conversation = append.lease.conversation
            verdicts.append(_judge(append, rows.get(conversation.id)))
            if verdicts[-1] != "stored":
                continue
            new = [entry for entry in append.added if entry.seq >= rows[conversation.id].head]
            advances.append(self._advance(append))
            added += entry_rows(rows[conversation.id].number, new)
            unknown += [
                _effect_row(append.lease, entry) for entry in new if entry.facts.get("ran") == "unknown"
            ]
            if new and append.run.status != "running":
                used[conversation.tenant].update(append.run.last_stretch.usage, runs=bool(append.run.ending))
        usage = [usage_row(tenant, self._shard, used[tenant]) for tenant in sorted(used)]
        for statement, values in (
            (_ADVANCE, advances),
            (_ADD_ENTRIES, added),
            (insert(effects), unknown),
            (self._add_usage, usage),
        ):
            if values:
                await connection.execute(statement, values)
        return verdicts

    def _advance(self, append: Append) -> Json:
        status, last = append.run.status, append.run.entries[-1]
        keeps = status == "running" and not append.hand_over
        return {
            "which": append.lease.conversation.id,
            "status": status,
            "head": last.seq + 1,
            "owner": self.owner if keeps else None,
            "lease": self.lease_seconds if keeps else -1,
            "wake_at": last.facts["expires_at"] if status == "awaiting_approval" else None,
            "updated_at": time.time(),
        }


def _judge(append: Append, row: AnyRow | None) -> Verdict:
    if row is None or row.epoch != append.lease.epoch:
        return "lost"
    already_stored = bool(append.added) and row.head > append.added[-1].seq
    return "cancelled" if row.cancel and append.unless_cancelled and not already_stored else "stored"


def _effect_row(lease: Lease, result: Entry) -> Json:
    return {
        "id": result.facts["key"],
        "conversation_id": lease.conversation.id,
        "tenant": lease.conversation.tenant,
        "user_id": lease.conversation.user,
        "tool": result.facts["tool"],
        "arguments": result.facts["arguments"],
        "state": "unknown",
        "created_at": result.at,
    }
