"""How OpenAPI writes a value into a path, a query, a header or a form."""

import re
from dataclasses import dataclass
from typing import Any, Self

from ninefold.domain.jsontext import Json, dump
from ninefold.tools.remote.schemas import Unsupported

_SEPARATORS = {"simple": ",", "form": ",", "spaceDelimited": " ", "pipeDelimited": "|", "deepObject": ","}


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    separator: str = ","
    explode: bool = False
    as_json: bool = False

    @classmethod
    def of(cls, raw: Json, schema: Json) -> Self:
        name, place, as_json = raw["name"], raw["in"], "content" in raw
        style = raw.get("style", "form" if place == "query" else "simple")
        if place not in ("path", "query", "header"):
            raise Unsupported(f"its parameter {name} goes in a {place}")
        if style not in _SEPARATORS:
            raise Unsupported(f"its parameter {name} has the style {style}")
        is_object = any(each.get("type") == "object" for each in (schema, *schema.get("anyOf", ())))
        if is_object and not as_json and style != "deepObject":
            # Spread out, its keys would become parameters of their own, and could pose as bound ones.
            raise Unsupported(f"its parameter {name} is an object, but neither a deepObject nor JSON")
        explode = style == "deepObject" or raw.get("explode", style == "form")
        return cls(name, place, _SEPARATORS[style], explode, as_json)

    def text(self, value: Any) -> str:
        if self.as_json:
            return dump(value)
        return self.separator.join(map(_text, value)) if isinstance(value, list) else _text(value)

    def pairs(self, value: Any) -> list[tuple[str, str]]:
        return (
            as_pairs(self.name, value)
            if self.explode and not self.as_json
            else [(self.name, self.text(value))]
        )

    def fault(self, value: Any) -> str | None:
        text = "" if value is None else self.text(value)
        # A proxy may decode the slashes in a segment, and then follow its dots.
        if self.place == "path" and not (
            text.strip(" /") and {".", ".."}.isdisjoint(re.split(r"[/\\;]", text))
        ):
            return 'must not be empty, "." or ".."'
        if self.place == "header" and not (text.isascii() and text.isprintable() and text == text.strip()):
            return "must be one line of ASCII, without spaces around it"
        return None


def as_pairs(name: str, value: Any) -> list[tuple[str, str]]:
    """A list repeats its name, and an object nests it in brackets."""
    if isinstance(value, dict):
        return [pair for key, each in value.items() for pair in as_pairs(f"{name}[{key}]", each)]
    if isinstance(value, list):
        return [
            pair
            for index, each in enumerate(value)
            for pair in as_pairs(f"{name}[{index}]" if isinstance(each, dict | list) else name, each)
        ]
    return [] if value is None else [(name, _text(value))]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else dump(value)
