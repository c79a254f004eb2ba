"""A page of a filtered list. It chooses which conversations to put the filter to, so that few are read."""

from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Select, select

from ninefold.store.conversations.filters import Filter
from ninefold.store.conversations.rows import CONVERSATION
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.schema import conversations, labels, reported_logs
from ninefold.store.paging import Page, Paging, newest_first, newest_of_all, not_before
from ninefold.store.reports.batch import IS_UNREPORTED, LATE_SECONDS
from ninefold.store.reports.search import in_the_index, rare_word
from ninefold.store.scope import Scope

_row, _log = conversations.c, reported_logs.c


async def filtered_page(database: Database, scope: Scope, wanted: Filter, paging: Paging) -> Page[AnyRow]:
    conditions = [scope.conversations, *wanted.conditions(scope)]

    def matching(created_at: ColumnElement[float] = _row.created_at) -> Select[*tuple[Any, ...]]:
        """`created_at` is the column of whichever index is to give the order."""
        columns = (created_at.label(each.name) if each is _row.created_at else each for each in CONVERSATION)
        return select(*columns).select_from(conversations).where(*conditions, *wanted.started(created_at))

    if scope.user is not None or wanted.has_own_index:
        return await newest_first(database.read, matching(), paging)
    # Two common filters that are seldom true together can still cost much, so the other lists take turns.
    read = partial(database.report, scope.tenant)
    if wanted.words and (word := await rare_word(read, scope.tenant, wanted.words)):
        found = in_the_index(scope.tenant, word, is_sqlite=database.is_sqlite)
        return await newest_first(read, matching(_row.created_at + 0).where(found), paging)

    candidates, queries = matching(), []
    if wanted.label:
        candidates = matching(labels.c.created_at).join(labels, labels.c.number == _row.number)
        candidates = candidates.where(labels.c.tenant == scope.tenant, labels.c.label == wanted.label)
    if (since := wanted.changed_since) is not None:
        # What began well before then can only match if it was changed late.
        candidates = candidates.where(
            not_before(candidates.selected_columns.created_at, since - LATE_SECONDS)
        )
        late = matching(_log.created_at).join(reported_logs, _log.number == _row.number)
        is_older = _log.created_at < since - LATE_SECONDS
        queries.append(
            late.where(_log.tenant == scope.tenant, not_before(_log.late_change_at, since), is_older)
        )
    return await newest_of_all(read, [candidates, matching().where(IS_UNREPORTED), *queries], paging)
