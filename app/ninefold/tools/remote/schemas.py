"""Turns another party's schemas into strict ones that stand alone and that Mistral takes.

References are put in place, except recursive ones. `allOf` is merged, so that each object can then be closed
to fields that it does not name.
"""

import copy
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft7Validator, SchemaError

from ninefold.domain.jsontext import Json
from ninefold.tools.patterns import for_providers
from ninefold.tools.remote.hints import drop_unusable

MAX_NODES = 5000

_NOTES = ("description", "default")
_LIMITS = (
    *("type", "enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "dependentRequired"),
)
_CONDITIONS = ("not", "if", "then", "else", "contains", "propertyNames")
_NESTING = (
    "properties",
    "items",
    "prefixItems",
    "additionalProperties",
    "patternProperties",
    "anyOf",
    "oneOf",
)


class Unsupported(Exception):
    """Says why an operation cannot be a tool."""


def follow(document: Json, reference: str) -> Any:
    if not reference.startswith("#"):
        raise Unsupported(f"it refers to {reference}, which is outside the file and is never fetched")
    node: Any = document
    try:
        for part in unquote(reference).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
    except (LookupError, TypeError, ValueError):
        raise Unsupported(f"it refers to {reference}, which does not exist") from None
    return node


def resolved(document: Json, node: Json) -> Any:
    return resolved(document, follow(document, node["$ref"])) if "$ref" in node else node


class Translation:
    """For the schemas of one tool, which share their `$defs`."""

    def __init__(self, document: Json) -> None:
        self._document = document
        self._open: set[object] = set()
        self._recursive: dict[object, str] = {}
        self._definitions: Json = {}
        self._nodes = 0
        self.dropped: list[tuple[str, str]] = []  # The path and the fault of each hint that `whole` took out.

    def whole(self, schema: Json) -> Json:
        schema = schema | {"$defs": self._definitions} if self._definitions else schema
        self.dropped += drop_unusable(schema)
        try:
            Draft7Validator.check_schema(for_providers(schema | {"definitions": self._definitions}))
        except SchemaError as error:
            raise Unsupported(
                f"its schema is not valid at {error.json_path}: {error.message[:200]}"
            ) from None
        return schema

    def of(self, *parts: Any, closed: bool = True, spread: frozenset[int] = frozenset()) -> Json:
        """The schema that means all of `parts` at once. `spread` holds the unions dealt with so far."""
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise Unsupported(f"its schema has over {MAX_NODES} parts, which no model could use")
        leaves = list({id(leaf): leaf for part in parts for leaf in self._leaves(part, ())}.values())
        nesting = [id(leaf) for leaf in leaves if not leaf.keys().isdisjoint(_NESTING + _CONDITIONS)]
        if not nesting:
            return self._merge(leaves, closed, spread)
        key = (frozenset(nesting), closed, spread)
        if key in self._open:
            return {"$ref": f"#/$defs/{self._recursive.setdefault(key, f'node{len(self._recursive)}')}"}
        self._open.add(key)
        merged = self._merge(leaves, closed, spread)
        self._open.remove(key)
        if key in self._recursive:
            # It is copied, since the caller may still change `merged`, as by taking out bound fields.
            self._definitions.setdefault(self._recursive[key], copy.deepcopy(merged))
        return merged

    def _leaves(self, part: Any, within: tuple[int, ...]) -> Iterator[Json]:
        if isinstance(part, bool):
            yield from [] if part else [{"enum": []}]
        elif id(part) not in within:
            yield part
            referred = [follow(self._document, part["$ref"])] if "$ref" in part else []
            for each in (*referred, *part.get("allOf", ())):
                yield from self._leaves(each, (*within, id(part)))

    def _merge(self, leaves: list[Json], closed: bool, spread: frozenset[int]) -> Json:
        merged = {name: leaf[name] for leaf in reversed(leaves) for name in _NOTES if name in leaf}
        unions = [(leaf, kind) for leaf in leaves for kind in ("anyOf", "oneOf") if kind in leaf]
        unions = [(leaf, kind) for leaf, kind in unions if id(leaf[kind]) not in spread]
        if unions:
            # What the branches have in common goes into each, or closing one would shut those fields out.
            leaf, kind = unions[0]
            within = spread | {id(leaf[kind])}
            branches = [self.of(each, *leaves, closed=closed, spread=within) for each in leaf[kind]]
            merged["anyOf" if "discriminator" in leaf else kind] = [_less(each, merged) for each in branches]
        else:
            for rule in (*map(_limits, leaves), *(self._conditions(leaf) for leaf in leaves)):
                if any(merged.get(name, value) != value for name, value in rule.items()):
                    merged.setdefault("allOf", []).append(rule)
                else:
                    merged |= rule
            merged |= self._object(leaves, closed) | self._array(leaves, closed)
        if any(leaf.get("nullable") is True for leaf in leaves) and not spread:
            notes = {name: merged.pop(name) for name in _NOTES if name in merged}
            return notes | {"anyOf": [merged, {"type": "null"}]}
        return merged

    def _conditions(self, leaf: Json) -> Json:
        return {name: self.of(leaf[name], closed=False) for name in _CONDITIONS if name in leaf}

    def _object(self, leaves: list[Json], closed: bool) -> Json:
        fields, patterns = _by_name(leaves, "properties"), _by_name(leaves, "patternProperties")
        # The server sets these, and would refuse or ignore them in a request.
        theirs = {
            name
            for name, parts in fields.items()
            if any(leaf.get("readOnly") is True for part in parts for leaf in self._leaves(part, ()))
        }
        listed = (leaf["required"] for leaf in leaves if isinstance(leaf.get("required"), list))
        required = [name for names in listed for name in names if name not in theirs]
        merged: Json = {"required": list(dict.fromkeys(required))} if required else {}
        if fields:
            kept = {name: fields.get(name, []) for name in (*fields, *required) if name not in theirs}
            merged["properties"] = {name: self.of(*parts, closed=closed) for name, parts in kept.items()}
        if patterns:
            merged["patternProperties"] = {name: self.of(*parts) for name, parts in patterns.items()}
        others = [leaf["additionalProperties"] for leaf in leaves if "additionalProperties" in leaf]
        if False in others or (fields and closed and not others):
            merged["additionalProperties"] = False
        elif others:
            merged["additionalProperties"] = self.of(*others, closed=closed) or True
        return merged

    def _array(self, leaves: list[Json], closed: bool) -> Json:
        merged: Json = {}
        if items := [leaf["items"] for leaf in leaves if "items" in leaf]:
            if any(isinstance(each, list) for each in items):
                raise Unsupported("it gives `items` as a list, which is now written `prefixItems`")
            merged["items"] = self.of(*items, closed=closed)
        for leaf in leaves:
            if "prefixItems" in leaf:
                merged["prefixItems"] = [self.of(each, closed=closed) for each in leaf["prefixItems"]]
        return merged


def _by_name(leaves: list[Json], keyword: str) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for leaf in leaves:
        for name, part in leaf.get(keyword, {}).items():
            found.setdefault(name, []).append(part)
    return found


def _limits(leaf: Json) -> Json:
    limits = {name: leaf[name] for name in _LIMITS if name in leaf}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        # In OpenAPI 3.0, it is a flag on the bound beside it.
        if isinstance(limits.get(exclusive), bool) and limits.pop(exclusive) and bound in limits:
            limits[exclusive] = limits.pop(bound)
    return limits


def _less(branch: Json, notes: Json) -> Json:
    return {name: value for name, value in branch.items() if name not in notes or notes[name] != value}
