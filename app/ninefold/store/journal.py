"""Appends for the runs that this replica owns. A stale owner can append nothing.

Many runs share one commit, so a commit never waits for a lock: one stuck row would hold all the others up.
An append whose row is locked is left out of the commit, and is tried again shortly.
"""

import asyncio
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.backoff import backoff
from ninefold.store.batches import Batches
from ninefold.store.database import AnyRow, Database
from ninefold.store.dialects import now
from ninefold.store.outages import Unavailable
from ninefold.store.rows import Lease, entry_rows
from ninefold.store.schema import conversations, effects, entries
from ninefold.store.usage import adding_usage, usage_row
from ninefold.transcript.entries import Entry, Run
from ninefold.transcript.jsontext import Json

Verdict = Literal["stored", "lost", "cancelled"]

_row = conversations.c
_LOCK = (
    select(_row.id, _row.number, _row.epoch, _row.head, _row.cancel)
    .where(_row.id.in_(bindparam("ids", expanding=True)), _row.owner == bindparam("me"))
    .with_for_update(skip_locked=True)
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

    @property
    def keeps_lease(self) -> bool:
        return self.run.status == "running" and not self.hand_over


class Journal:
    def __init__(self, database: Database, owner: str, lease_seconds: float) -> None:
        self.database = database
        self.owner = owner
        self.lease_seconds = lease_seconds
        self._add_usage = adding_usage(database)
        self._appends = Batches(self._commit)

    async def append(self, append: Append) -> Verdict:
        """Returns once it is committed. Safe to repeat after Unavailable, even if it was in fact stored."""
        deadline, attempt = time.monotonic() + self.database.deadlines.work, 0
        while (verdict := await self._appends(append)) is None:
            if time.monotonic() > deadline:
                raise Unavailable("timeout")
            await asyncio.sleep(backoff(0.005, attempt := attempt + 1, longest=0.1))
        return verdict

    async def _commit(self, batch: list[Append]) -> list[Verdict | None]:
        """None stands for an append whose row is locked."""
        async with self.database.transaction() as connection:
            return await self._write(connection, batch)

    async def _write(self, connection: AsyncConnection, batch: list[Append]) -> list[Verdict | None]:
        ids = [append.lease.conversation.id for append in batch]
        rows = {row.id: row for row in await connection.execute(_LOCK, {"ids": ids, "me": self.owner})}
        verdicts: list[Verdict | None] = []
        advances, added, unknown = [], [], []
        used: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for append in batch:
            conversation = append.lease.conversation
            if conversation.id not in rows or rows[conversation.id].epoch != append.lease.epoch:
                verdicts.append(await self._why_not_ours(connection, append))
                continue
            verdicts.append(_judge(append, rows[conversation.id]))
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
        usage = [usage_row(tenant, used[tenant]) for tenant in sorted(used)]
        for statement, values in (
            (_ADVANCE, advances),
            (_ADD_ENTRIES, added),
            (insert(effects), unknown),
            (self._add_usage, usage),
        ):
            if values:
                await connection.execute(statement, values)
        return verdicts

    async def _why_not_ours(self, connection: AsyncConnection, append: Append) -> Verdict | None:
        last = append.run.entries[-1]
        is_last = (entries.c.conversation == _row.number) & (entries.c.seq == last.seq)
        query = select(_row.owner, _row.epoch, entries.c.kind, entries.c.at).outerjoin(entries, is_last)
        row = (await connection.execute(query.where(_row.id == append.lease.conversation.id))).first()
        if row and (row.owner, row.epoch) == (self.owner, append.lease.epoch):
            return None
        # An append that gives the lease up may have been stored already, with its acknowledgement lost.
        return (
            "stored"
            if row and not append.keeps_lease and (row.kind, row.at) == (last.kind, last.at)
            else "lost"
        )

    def _advance(self, append: Append) -> Json:
        status, last, keeps = append.run.status, append.run.entries[-1], append.keeps_lease
        return {
            "which": append.lease.conversation.id,
            "status": status,
            "head": last.seq + 1,
            "owner": self.owner if keeps else None,
            "lease": self.lease_seconds if keeps else -1,
            "wake_at": last.facts["expires_at"] if status == "awaiting_approval" else None,
            "updated_at": time.time(),
        }


def _judge(append: Append, row: AnyRow) -> Verdict:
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
