"""Reads what bears on conversations' outcomes, and stores their rows, labels and words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Select, bindparam, case, delete, exists, func, insert, or_, select

from ninefold.domain import codec
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry
from ninefold.domain.jsontext import Json, dump
from ninefold.features.outcomes.course import BesideTheLog
from ninefold.store.conversations.pending_approvals import HAS_PENDING_APPROVAL
from ninefold.store.conversations.rows import ENTRY
from ninefold.store.db.database import Database, Transaction
from ninefold.store.db.dialects import now
from ninefold.store.db.prepared import Prepared, PreparedInsert
from ninefold.store.db.schema import (
    FROM_USER,
    closings,
    conversations,
    entries,
    feedback,
    knowledge_gaps,
    labels,
    message_words,
    outcomes,
    topics,
    unknown_outcomes,
)
from ninefold.store.reports.batch import IN_BATCH, ITS_NEW_ENTRY, NUMBERS
from ninefold.store.reports.labels import put_labels
from ninefold.store.reports.search import stored_words
from ninefold.store.reports.totals import OUTCOMES

_row, _write = conversations.c, unknown_outcomes.c


def _last_feedback(column: ColumnElement[Any], kind: ColumnElement[bool]) -> ColumnElement[Any]:
    given = select(column).where(
        feedback.c.conversation_id == _row.id, feedback.c.given_by == FROM_USER, kind
    )
    return given.order_by(feedback.c.created_at.desc()).limit(1).scalar_subquery()


_BESIDE = (
    select(
        _row.status,
        HAS_PENDING_APPROVAL.label("has_pending_approval"),
        exists().where(knowledge_gaps.c.conversation_id == _row.id).label("has_gap"),
        exists().where(_write.conversation_id == _row.id, _write.state != "happened").label("has_lost_write"),
        _last_feedback(feedback.c.created_at, feedback.c.good).label("liked_at"),
        _last_feedback(feedback.c.created_at, ~feedback.c.good).label("disliked_at"),
        _last_feedback(feedback.c.run_id, ~feedback.c.good).label("disliked_run"),
        *(closings.c[name].label(f"closed_{name}") for name in ("seq", "closed_at", "outcome", "topic")),
        *(topics.c[name].label(f"label_{name}") for name in ("seq", "topic", "cost")),
    )
    .select_from(conversations)
    .outerjoin(closings)
    .outerjoin(topics)
)
_BESIDE_ONE = Prepared(_BESIDE.where(_row.id == bindparam("which"), _row.tenant == bindparam("whose")))
_OWN = [
    _row[name]
    for name in ("number", "id", "tenant", "agent", "user_id", "channel", "external_id", "created_at")
]
_UNREAD = Prepared(
    _BESIDE.add_columns(*_OWN, outcomes.c.outcome, outcomes.c.course)
    .outerjoin(outcomes, outcomes.c.number == _row.number)
    .where(IN_BATCH)
)
_MOST_BYTES = 600_000  # Of a customer's message. They hold all the characters that are searched.
_BODY = case(
    (entries.c.kind == codec.USER, func.substr(entries.c.body, 1, _MOST_BYTES)), else_=entries.c.body
)
# Calls and their results are half of a log, and bear on neither its outcome nor its words.
_NEW_ENTRIES = Prepared(
    select(*ENTRY[:-1], _BODY.label("body"), entries.c.conversation)
    .join_from(conversations, entries, ITS_NEW_ENTRY)
    .where(IN_BATCH, entries.c.kind != codec.CALL_STARTED, entries.c.kind != codec.RESULT)
    .order_by(entries.c.conversation, entries.c.seq)
)
_ADD_ROW, _ADD_WORDS = Prepared(insert(outcomes)), Prepared(insert(message_words))
_ADD_TO_TOTALS = OUTCOMES.changing(outcomes.c.number.in_(NUMBERS))
_DROP_LABELS = Prepared(
    delete(labels).where(
        labels.c.number.in_(NUMBERS),
        or_(labels.c.label.startswith("outcome "), labels.c.label.startswith("topic ")),
    )
)
_ASK_FOR_TOPIC = PreparedInsert(
    topics,
    lambda insert: insert.values(due_at=now(), tries=0).on_conflict_do_update(
        index_elements=["id"], set_={name: insert.excluded[name] for name in ("seq", "due_at", "tries")}
    ),
)


class Unread(NamedTuple):
    """A conversation in a batch of the log reader's."""

    number: int
    id: str
    tenant: str
    agent: str
    user: str | None
    channel: str | None
    external_id: str | None
    created_at: float
    outcome: str | None  # This and the next are as they were last stored.
    course: Json | None
    beside: BesideTheLog
    rows: list[Sequence[Any]]

    def entries(self) -> list[Entry]:
        return codec.decode([(*row[:-1], _closed(row[-1])) for row in self.rows])


@dataclass
class Changes:
    replaced: list[int] = field(default_factory=list)
    rows: list[Json] = field(default_factory=list)
    labels: list[tuple[Any, ...]] = field(default_factory=list)
    words: list[Json] = field(default_factory=list)
    topics: list[Json] = field(default_factory=list)

    def add_row(self, of: Unread, row: Json, its_labels: Iterable[str]) -> None:
        self.replaced += [of.number] * (of.outcome is not None)
        self.rows.append(row)
        self.labels += [(of.number, of.tenant, of.created_at, label) for label in its_labels]

    def add_words(self, of: Unread, seq: int, words: Sequence[str]) -> None:
        self.words.append({"conversation": of.number, "seq": seq, "words": stored_words(of.tenant, words)})

    def ask_for_topic(self, of: Unread, seq: int) -> None:
        self.topics.append({"id": of.id, "seq": seq})


def _closed(body: str | None) -> str | None:
    """JSON that was cut off becomes JSON again. Half of a character anywhere in it leaves no text."""
    if not body or len(body) != _MOST_BYTES:
        return body
    try:
        return dump(from_json(body, allow_partial="trailing-strings"))
    except ValueError:
        return "{}"


async def beside_the_log(database: Database, conversation: Conversation) -> BesideTheLog | None:
    rows = await database.read(_BESIDE_ONE, {"which": conversation.id, "whose": conversation.tenant})
    return BesideTheLog(*rows[0]) if rows else None


async def read_unread(connection: Transaction, numbers: list[int]) -> list[Unread]:
    logs, own = defaultdict[int, list[Sequence[Any]]](list), len(BesideTheLog._fields)
    for row in await _NEW_ENTRIES.run(connection, {"numbers": numbers}):
        logs[row[-1]].append(row[:-1])
    rows = await _UNREAD.run(connection, {"numbers": numbers})
    return [Unread._make((*row[own:], BesideTheLog(*row[:own]), logs[row[own]])) for row in rows]


async def store_changes(connection: Transaction, changes: Changes) -> None:
    if changes.replaced:
        await OUTCOMES.remove(connection, changes.replaced)
        await _DROP_LABELS.run(connection, {"numbers": changes.replaced})
    await _ADD_ROW.run_many(connection, changes.rows)
    await _ADD_TO_TOTALS.run(connection, {"numbers": [row["number"] for row in changes.rows]})
    await put_labels(connection, changes.labels)
    await _ADD_WORDS.run_many(connection, changes.words)
    await _ASK_FOR_TOPIC.run_many(connection, changes.topics)


def quiet_since(moment: float) -> Select[Any]:
    return select(outcomes.c.number).where(outcomes.c.quiet_since <= moment)
