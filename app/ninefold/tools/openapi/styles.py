"""How OpenAPI writes a value into a path, a query, a header, a cookie or a form.

For color = ["blue", "black"], and for color = {"R": 1, "G": 2}:

style             not exploded                           exploded
simple            blue,black           R,1,G,2           blue,black              R=1,G=2
label             .blue,black          .R,1,G,2          .blue.black             .R=1.G=2
matrix            ;color=blue,black    ;color=R,1,G,2    ;color=blue;color=black ;R=1;G=2
form              color=blue,black     color=R,1,G,2     color=blue&color=black  R=1&G=2
spaceDelimited    as form, with spaces for commas        as form
pipeDelimited     as form, with | for commas             as form
deepObject        color[0]=blue&color[1]=black           color[R]=1&color[G]=2, exploded or not
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote, quote_plus, unquote

from ninefold.domain.jsontext import Json, dump
from ninefold.tools.remote.exchange import fits_a_header
from ninefold.tools.remote.media import is_json, media_type
from ninefold.tools.remote.schemas import Unsupported

_IN_A_QUERY = ("form", "spaceDelimited", "pipeDelimited", "deepObject")
_STYLES = {  # The first is the default.
    "path": ("simple", "label", "matrix"),
    "query": _IN_A_QUERY,
    "form": _IN_A_QUERY,
    "header": ("simple",),
    "cookie": ("form",),
}
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_RESERVED = ":/?@!$'()*,"  # Those that `allowReserved` lets through. The others would change the query.


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    style: str = "simple"
    explode: bool = False
    as_json: bool = False
    allows_reserved: bool = False

    @classmethod
    def of(cls, raw: Json) -> Self:
        name, place = raw["name"], raw["in"]
        if place not in _STYLES:
            raise Unsupported(f"its parameter {name} goes in a {place}")
        style = raw.get("style", _STYLES[place][0])
        if style not in _STYLES[place]:
            if style not in ("simple", "form"):  # Real files mix these two up.
                raise Unsupported(f"its parameter {name} has the style {style}, which no {place} can have")
            style = _STYLES[place][0]
        as_json = any(is_json(media_type(each)) for each in raw.get("content", ()))
        explode = raw.get("explode", raw.get("style", style) == "form")
        return cls(name, place, style, explode, as_json, place != "path" and bool(raw.get("allowReserved")))

    @classmethod
    def of_field(cls, name: str, encoding: Json) -> Self:
        """A field of a form. Unless its `encoding` says otherwise, an object nests and a list repeats."""
        if not encoding.keys().isdisjoint(("style", "explode", "allowReserved")):
            return cls.of(encoding | {"name": name, "in": "form"})
        return cls(name, "form", "nested", as_json=is_json(media_type(encoding.get("contentType"))))

    def text(self, value: Any) -> str:
        """For a path, escaped, or for a header."""
        if self.style == "matrix":
            return "".join(f";{pair.removesuffix('=')}" for pair in self.pairs(value))
        value = dump(value) if self.as_json else value
        if self.explode and isinstance(value, dict):
            parts = [f"{self._escape(key)}={self._escape(_text(each))}" for key, each in _present(value)]
        else:
            parts = [self._escape(each) for each in _parts(value)]
        return f".{('.' if self.explode else ',').join(parts)}" if self.style == "label" else ",".join(parts)

    def pairs(self, value: Any) -> list[str]:
        """Each `name=value`, escaped, for a query, a form or a cookie."""
        value = dump(value) if self.as_json else value
        separator = _SEPARATORS.get(self.style)
        join = (self._escape(separator) if separator else ",").join
        return [
            f"{self._escape(name)}={join(map(self._escape, parts))}" for name, parts in self._named(value)
        ]

    def fault(self, value: Any, taken: Collection[str] = ()) -> str | None:
        """`taken` has the names, in lower case, that this value must not pose as."""
        parts = [dump(value)] if self.as_json else _parts(value)
        if self.place == "path":
            # A proxy may decode the slashes in a segment, and then follow its dots.
            pieces = re.split(r"[/\\;]", f"{','.join(parts)}/{unquote(self.text(value))}")
            if not "".join(parts).strip(" /") or not {".", ".."}.isdisjoint(pieces):
                return 'must not be empty, "." or ".."'
        if self.place == "header" and not fits_a_header(self.text(value)):
            return "must be one line of ASCII, without spaces around it"
        if self.as_json or not isinstance(value, dict | list):
            return None
        # These separators have no escape, so one item would arrive as two.
        separator = "," if self.place == "header" else None if self.explode else _SEPARATORS.get(self.style)
        if separator and any(separator in each for each in parts):
            return f"its items must not hold {separator!r}"
        for name in (name.lower() for name, _ in self._named(value) if self.place != "header"):
            # Some servers match a name whatever its case, and read `name[]` as `name`.
            if any(each in taken and each != self.name.lower() for each in (name, name.partition("[")[0])):
                return f"must not set {name[:64]}"
        return None

    def _named(self, value: Any) -> list[tuple[str, list[str]]]:
        if self.style in ("deepObject", "nested"):
            return list(_nested(self.name, value, numbers_all=self.style == "deepObject"))
        if not self.explode:
            return [] if value is None else [(self.name, _parts(value))]
        named = value.items() if isinstance(value, dict) else [(self.name, value)]
        return [pair for name, each in named for pair in _nested(name, each, numbers_all=False)]

    def _escape(self, text: str) -> str:
        if self.place == "header":
            return text
        escape = quote_plus if self.style == "nested" else quote
        return escape(text, safe=_RESERVED if self.allows_reserved else "")


def _nested(name: str, value: Any, *, numbers_all: bool) -> Iterator[tuple[str, list[str]]]:
    """An object's keys go in brackets. So does an item's number, where a bare repeat could not say it."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _nested(f"{name}[{key}]", each, numbers_all=numbers_all)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            is_numbered = numbers_all or isinstance(each, dict | list)
            yield from _nested(f"{name}[{index}]" if is_numbered else name, each, numbers_all=numbers_all)
    elif value is not None:
        yield name, [_text(value)]


def _parts(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [_text(part) for pair in _present(value) for part in pair]
    return [_text(each) for each in (value if isinstance(value, list) else [value]) if each is not None]


def _present(value: Json) -> list[tuple[str, Any]]:
    return [(key, each) for key, each in value.items() if each is not None]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else dump(value)
