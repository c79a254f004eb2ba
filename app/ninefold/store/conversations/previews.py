"""What a row of a list shows of a conversation's log. One query serves a whole page, and loads no log."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, FromClause, ScalarSelect, Select, func, literal_column, select

from ninefold.domain import codec
from ninefold.domain.jsontext import load
from ninefold.domain.messages import plain_text
from ninefold.store.conversations.filters import ENDS_IN_FAILURE, ITS_ENTRY, Filter
from ninefold.store.db.dialects import name_fact
from ninefold.store.db.schema import conversations, entries
from ninefold.store.paging import Read
from ninefold.store.scope import Scope

LINE_CHARACTERS = 160
_READ_CHARACTERS = 2000  # A message may have megabytes.
_FIRST_TEXT = re.compile(r'"(?:content|text)"\s*:\s*"((?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*)')


class Preview(NamedTuple):
    text: str
    run_id: str | None
    code: str | None
    matches: int | None  # None if the filter is about neither runs nor calls.


async def previews(
    read: Read, scope: Scope, conversation_ids: Sequence[str], wanted: Filter
) -> dict[str, Preview]:
    """Each is about the last run or call that the filter asks for, or else about the last failed run."""
    if not conversation_ids:
        return {}
    matching = wanted.matching
    found = (
        select(
            conversations.c.id,
            conversations.c.number,
            conversations.c.head,
            func.max(entries.c.seq).label("seq"),
            func.count(entries.c.seq).label("matches"),
        )
        .outerjoin(entries, ITS_ENTRY & (ENDS_IN_FAILURE if matching is None else matching))
        .where(scope.conversations, conversations.c.id.in_(conversation_ids))
        .group_by(conversations.c.number)
        .subquery()
    )
    entry = entries.alias()
    its = entry.c.conversation == found.c.number
    run_id = name_fact(entry.c.facts, literal_column("'run'"))
    before = func.coalesce(found.c.seq, found.c.head)
    said = select(start_of(entry)).where(its, entry.c.seq < before)
    query = select(
        found.c.id,
        func.coalesce(last_of(entry, codec.USER, said), last_of(entry, codec.OPENING, said)),
        last_of(entry, codec.RUN_STARTED, select(run_id).where(its, entry.c.seq < found.c.seq)),
        select(entry.c.code).where(its, entry.c.seq == found.c.seq).scalar_subquery(),
        found.c.matches,
    )
    return {
        its_id: Preview(line_of(body), run, code, None if matching is None else matches)
        for its_id, body, run, code, matches in await read(query)
    }


def last_of(table: FromClause, kind: str, query: Select[Any]) -> ScalarSelect[Any]:
    """What the query selects of the last entry of this kind."""
    return query.where(table.c.kind == kind).order_by(table.c.seq.desc()).limit(1).scalar_subquery()


def start_of(table: FromClause) -> ColumnElement[str]:
    return func.substr(table.c.body, 1, _READ_CHARACTERS)


def line_of(start: str | None) -> str:
    """One line of a user's message, given the start of its JSON."""
    start = start or "{}"
    if is_cut := len(start) >= _READ_CHARACTERS:
        first = _FIRST_TEXT.search(start)
        text = json.loads(f'"{first[1]}"') if first else ""
    else:
        text = plain_text(load(start).get("content"))
    line = " ".join(text.split())
    return f"{line[: LINE_CHARACTERS - 1]}…" if len(line) > LINE_CHARACTERS or (is_cut and line) else line
