"""Finds conversations by the words of their messages.

A message's row has its words between spaces. Each begins with a few letters that stand for its tenant, so
that one tenant's common words do not slow another's search. On PostgreSQL, a GIN index is built on that text.
On SQLite, triggers copy it to the table `word_index`: FTS5 would keep an erased customer's words in its file.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Text,
    and_,
    any_,
    case,
    cast,
    column,
    func,
    literal_column,
    select,
    table,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from ninefold.domain.jsontext import digest
from ninefold.store.db.schema import conversations, message_words
from ninefold.store.paging import Read

_SAMPLE = 500  # Of a tenant's newest conversations.
_COMMON = 10  # A word in that many of their messages fills a page soon enough without the index.

_row, _words = conversations.c, message_words.c
_INDEXED: ColumnElement[Any] = literal_column(
    "array_to_tsvector(string_to_array(btrim(message_words.words), ' '))"
)
_word_index = table("word_index", column("word", Text), column("conversation"))


@lru_cache(maxsize=10_000)
def _prefix_of(tenant: str) -> str:
    return digest(tenant)[:4]


def stored_words(tenant: str, words: Iterable[str]) -> str:
    return f" {_prefix_of(tenant)}".join(["", *words]) + " "


def _is_a_beginning(word: str) -> bool:
    """So "refund" finds "refunded", but "T100" does not find "T1001". One kana is enough."""
    return len(word.encode()) >= 3 and not word[-1].isdigit()


def _has(tenant: str, word: str) -> ColumnElement[int]:
    text = stored_words(tenant, [word])
    return case((_words.words.contains(text.rstrip() if _is_a_beginning(word) else text), 1), else_=0)


def has_words(tenant: str, words: Sequence[str]) -> ColumnElement[Any]:
    """A conversation has all of them, in any of its messages."""
    found = select(and_(*(func.max(_has(tenant, word)) == 1 for word in words)))
    return found.where(_words.conversation == _row.number).correlate(conversations).scalar_subquery()


async def rare_word(read: Read, tenant: str, words: Sequence[str]) -> str | None:
    """The one whose index is best to search by. None if all are common."""
    newest = select(_row.number).filter_by(tenant=tenant).order_by(_row.created_at.desc()).limit(_SAMPLE)
    counts = select(*(func.sum(_has(tenant, word)) for word in words)).where(_words.conversation.in_(newest))
    [found] = await read(counts)
    count, _, word = min((count or 0, -len(word), word) for count, word in zip(found, words, strict=True))
    return word if count < _COMMON else None


def in_the_index(tenant: str, word: str, *, is_sqlite: bool) -> ColumnElement[bool]:
    stored, is_a_beginning = stored_words(tenant, [word]).strip(), _is_a_beginning(word)
    if is_sqlite:
        last = stored + "\U0010ffff" * is_a_beginning
        return _row.number.in_(
            select(_word_index.c.conversation).where(_word_index.c.word.between(stored, last))
        )
    wanted = cast(cast(f"'{stored}'{':*' * is_a_beginning}", Text), TSQUERY)
    found = select(_words.conversation).where(_INDEXED.bool_op("@@")(wanted))
    return _row.number == any_(func.array(found.scalar_subquery()))
