"""How lists are cut into pages and batches."""

import base64
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Executable, Select, literal, select, tuple_, union

from ninefold.domain.jsontext import dump, parse
from ninefold.errors import RequestError
from ninefold.store.db.database import AnyRow

_Item = TypeVar("_Item")
_Other = TypeVar("_Other")

# Times are shown rounded to a microsecond, and one that was rounded up must still find its own row.
ROUNDING = 0.5e-6

Read = Callable[[Executable], Awaitable[list[AnyRow]]]


@dataclass(frozen=True)
class Paging:
    limit: int = 50
    cursor: str | None = None

    def position(self, *kinds: type) -> list[Any] | None:
        if not self.cursor:
            return None
        try:
            found = parse(base64.urlsafe_b64decode(self.cursor + "=="))
        except ValueError:
            found = None
        if not isinstance(found, list) or tuple(map(type, found)) != kinds:
            raise RequestError("invalid_cursor", "The cursor is not one that this list gave.")
        return found

    def cut(self, items: list[_Item], position: Callable[[_Item], list[Any]]) -> "Page[_Item]":
        """The page for items that start after the cursor and may go on past the limit."""
        if len(items) <= self.limit:
            return Page(items, None)
        return Page(items[: self.limit], self.after(position(items[self.limit - 1])))

    def after(self, position: list[Any]) -> str:
        """The cursor of the page that follows this position."""
        return base64.urlsafe_b64encode(dump(position).encode()).decode().rstrip("=")

    def by_name(self, items: list[_Item], name: Callable[[_Item], str]) -> "Page[_Item]":
        """A page of a list that is short enough to hold whole."""
        [after] = self.position(str) or [""]
        later = sorted((item for item in items if name(item) > after), key=name)
        return self.cut(later, lambda item: [name(item)])


@dataclass(frozen=True)
class Page(Generic[_Item]):
    items: list[_Item]
    next: str | None

    def map(self, change: Callable[[_Item], _Other]) -> "Page[_Other]":
        return Page([change(item) for item in self.items], self.next)


def up_to_size(sizes: Mapping[_Item, int], limit: int) -> list[_Item]:
    """The first items, up to the one that reaches the limit. So one that is larger than it has its turn."""
    before = accumulate(sizes.values(), initial=0)
    return [item for item, size in zip(sizes, before, strict=False) if size < limit]


def not_before(column: ColumnElement[float], since: float) -> ColumnElement[bool]:
    return column >= since - ROUNDING


async def newest_first(read: Read, query: Select[*tuple[Any, ...]], paging: Paging) -> Page[AnyRow]:
    """A page of a query that selects `created_at` and `id`."""
    return paging.cut(await read(_from_cursor(query, paging)), lambda row: [row.created_at, row.id])


async def newest_of_all(
    read: Read, queries: Sequence[Select[*tuple[Any, ...]]], paging: Paging
) -> Page[AnyRow]:
    """Like `newest_first`, for the union of queries that each have an index of their own."""
    pages = (select(_from_cursor(each, paging).subquery()) for each in queries)
    return await newest_first(read, select(union(*pages).subquery()), paging)


def _from_cursor(query: Select[*tuple[Any, ...]], paging: Paging) -> Select[*tuple[Any, ...]]:
    created_at, row_id = query.selected_columns.created_at, query.selected_columns.id
    if after := paging.position(float, str):
        query = query.where(
            created_at <= after[0],
            tuple_(created_at, row_id) < tuple_(literal(after[0]), literal(after[1], row_id.type)),
        )
    return query.order_by(created_at.desc(), row_id.desc()).limit(paging.limit + 1)


async def oldest_first(
    read: Read, query: Select[*tuple[Any, ...]], moment: ColumnElement[float], paging: Paging
) -> Page[AnyRow]:
    """A page of a query that selects `id`, in the order of `moment`, which becomes each row's last column."""
    row_id, place = query.selected_columns.id, moment.label("place")
    if after := paging.position(float, str):
        query = query.where(
            tuple_(moment, row_id) > tuple_(literal(after[0]), literal(after[1], row_id.type))
        )
    rows = await read(query.add_columns(place).order_by(place, row_id).limit(paging.limit + 1))
    return paging.cut(rows, lambda row: [row.place, row.id])
