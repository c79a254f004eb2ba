"""What lets a commit be tried again without being applied twice, by a client or by ourselves."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.backoff import backoff
from ninefold.domain.jsontext import Json, dump, load
from ninefold.store.db.database import Database, Execute
from ninefold.store.db.dialects import now
from ninefold.store.db.outages import Unavailable
from ninefold.store.db.schema import receipts

IDEMPOTENCY_SECONDS = 24 * 3600

_ATTEMPTS = 5

_Value = TypeVar("_Value")


class WriteConflict(Exception):
    """Another request got there first, and nothing was stored. Look again."""


@dataclass(frozen=True)
class IdempotencyRecord:
    """An Idempotency-Key and the request that it came with, both hashed."""

    id: str
    request: str


class EarlierRequest(NamedTuple):
    request: str
    conversation_id: str | None  # None once that has been erased.
    seq: int  # The first entry that it added, if it set a run going.
    answer: Json | None = None  # If it did not.


async def earlier_request(execute: Execute, record: IdempotencyRecord) -> EarlierRequest | None:
    query = select(*(receipts.c[name] for name in EarlierRequest._fields)).where(
        receipts.c.id == record.id, receipts.c.created_at > now() - IDEMPOTENCY_SECONDS
    )
    for request, conversation_id, seq, answer in await execute(query):
        return EarlierRequest(request, conversation_id, seq, answer and load(answer))
    return None


async def keep_record(
    database: Database,
    connection: AsyncConnection,
    record: IdempotencyRecord,
    conversation_id: str,
    seq: int,
    answer: Json | None = None,
) -> None:
    """Raises WriteConflict if the key is in use."""
    values = {
        "request": record.request,
        "conversation_id": conversation_id,
        "seq": seq,
        "answer": None if answer is None else dump(answer),
        "created_at": now(),
    }
    keeping = (
        database.insert(receipts)
        .values(id=record.id, **values)
        .on_conflict_do_update(
            index_elements=["id"], set_=values, where=receipts.c.created_at <= now() - IDEMPOTENCY_SECONDS
        )
    )
    if await connection.scalar(keeping.returning(receipts.c.id)) is None:
        raise WriteConflict


async def retry_commit(database: Database, commit: Callable[[bool], Awaitable[_Value]]) -> _Value:
    """Tries a few times while the database is away. `commit` is told if an earlier try may be stored."""
    in_doubt, attempt, began = False, 0, time.monotonic()
    while True:
        try:
            return await commit(in_doubt)
        except Unavailable as error:
            in_doubt, attempt = in_doubt or error.in_doubt, attempt + 1
            if attempt == _ATTEMPTS or time.monotonic() - began > 2 * database.deadlines.work:
                given_up = Unavailable(error.reason)  # the error itself may be a whole batch's
                given_up.in_doubt = in_doubt
                raise given_up from error
            await asyncio.sleep(backoff(0.1, attempt, longest=0.5))
