"""What lets a commit be tried again without being applied twice, by a client or by ourselves."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

from sqlalchemy import Double, bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.backoff import backoff
from ninefold.domain.jsontext import Json, dump, load
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import insert_into, now
from ninefold.store.db.outages import Unavailable
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import conversations, idempotency_records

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
    seconds: float = IDEMPOTENCY_SECONDS  # How long it is kept.


class EarlierRequest(NamedTuple):
    request: str
    conversation_id: str | None  # None once that has been erased.
    seq: int  # The first entry that it added, if it set a run going.
    answer: Json | None = None  # If it did not.


_EARLIER = Prepared(
    select(*(idempotency_records.c[name] for name in EarlierRequest._fields)).where(
        idempotency_records.c.id == bindparam("which"),
        idempotency_records.c.created_at > now() - IDEMPOTENCY_SECONDS,
    )
)


async def earlier_request(
    source: Database | AsyncConnection, record: IdempotencyRecord
) -> EarlierRequest | None:
    values = {"which": record.id}
    reading = source.read(_EARLIER, values) if isinstance(source, Database) else _EARLIER.run(source, values)
    for request, conversation_id, seq, answer in await reading:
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
        "id": record.id,
        "request": record.request,
        "conversation_id": conversation_id,
        "its": conversation_id,
        "seq": seq,
        "postdated": float(record.seconds - IDEMPOTENCY_SECONDS),
        "answer": None if answer is None else dump(answer),
    }
    if not await _keeping(database.is_sqlite).run(connection, values):
        raise WriteConflict


@cache
def _keeping(is_sqlite: bool) -> Prepared:
    # Every record expires a day after its date, so one that is kept for longer gets a later date.
    date = now() + bindparam("postdated", type_=Double)
    tenant = select(conversations.c.tenant).where(conversations.c.id == bindparam("its")).scalar_subquery()
    adding = insert_into(idempotency_records, is_sqlite=is_sqlite).values(created_at=date, tenant=tenant)
    replacing = adding.on_conflict_do_update(
        index_elements=["id"],
        set_={column.name: column for column in adding.excluded if column.name != "id"},
        where=idempotency_records.c.created_at <= now() - IDEMPOTENCY_SECONDS,
    )
    return Prepared(replacing.returning(idempotency_records.c.id))


async def retry_commit(database: Database, commit: Callable[[bool], Awaitable[_Value]]) -> _Value:
    """Tries a few times while the database is away. `commit` is told if an earlier try may be stored."""
    in_doubt, attempt, began = False, 0, clock.monotonic()
    while True:
        try:
            return await commit(in_doubt)
        except Unavailable as error:
            in_doubt, attempt = in_doubt or error.in_doubt, attempt + 1
            if attempt == _ATTEMPTS or clock.monotonic() - began > 2 * database.deadlines.work:
                given_up = Unavailable(error.reason)  # the error itself may be a whole batch's
                given_up.in_doubt = in_doubt
                raise given_up from error
            await asyncio.sleep(backoff(0.1, attempt, longest=0.5))
