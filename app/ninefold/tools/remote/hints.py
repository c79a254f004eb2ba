"""Takes out of another party's schema the hints that no value could meet, or that cannot be checked.

One such hint would refuse every call, although the server takes them. The server checks its own arguments
anyway, so the hint is left to it. Everything else in the schema still holds.
"""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from jsonschema import Draft7Validator

from ninefold.domain.jsontext import Json
from ninefold.tools.patterns import TooSlow, compile_pattern, matches, time_limit
from ninefold.tools.schemas import FORMATS

_UUIDS = [f"3fa85f64-5717-{version}562-b3fc-2c963f66afa6" for version in "41357"]
_TIMES = [
    f"2026-10-05T10:20:30{part}{zone}" for part in ("", ".123", ".123456") for zone in ("Z", "+02:00", "")
]
# For each format that is checked: its least and greatest length, and values to try a pattern on.
_FORMATS: dict[str, tuple[int, float, list[str]]] = {
    "uuid": (36, 36, [*_UUIDS, *map(str.upper, _UUIDS)]),
    "date": (10, 10, ["2026-10-05"]),
    "date-time": (10, math.inf, [*_TIMES, "2026-10-05 10:20:30", "2026-10-05T10:20", "2026-10-05"]),
    "email": (3, math.inf, ["ann@example.com"]),
    "ipv4": (7, 15, ["192.0.2.1", "10.0.0.1"]),
    "ipv6": (2, 45, ["2001:db8::1", "2001:0db8:0000:0000:0000:0000:0000:0001"]),
}
_RANGES = [(f"min{each}", f"max{each}") for each in ("imum", "Length", "Items", "Properties")]
_PLAIN = {
    "type",
    "format",
    "pattern",
    "multipleOf",
    "uniqueItems",
    "exclusiveMinimum",
    "exclusiveMaximum",
}
_WELL_FORMED = Draft7Validator(Draft7Validator.META_SCHEMA)
_BETWEEN_SLASHES = re.compile(r"/\^.*|/.*(?<!\\)\$/[a-z]*", re.DOTALL)


def drop_unusable(schema: Json, path: str = "", *, is_spare: bool = False) -> list[tuple[str, str]]:
    """Changes a translated schema in place. Gives the path and the fault of each hint that it took out.

    A schema `is_spare` if it is one branch of a union, and a value can meet another.
    """
    rules = _rules(schema)
    faults = [fault for rule in rules for fault in _unreadable(rule)]
    for fault, names in [] if is_spare else list(_contradictions(rules)):
        faults.append(fault)
        for rule, name in product(rules, names):
            rule.pop(name, None)
    dropped = [(path, fault) for fault in (*faults, *_misfit_formats(rules))]
    dropped += _drop_in_union(schema.get("anyOf", []), path)
    for name, inner in (*schema.get("properties", {}).items(), *schema.get("$defs", {}).items()):
        dropped += drop_unusable(inner, f"{path}.{name}")
    for inner in _other_parts(schema):
        dropped += drop_unusable(inner, path)
    for rule in rules:
        # Under these, a wider schema would refuse more.
        for keyword, *dependent in (("not",), ("if", "then", "else")):
            if keyword in rule and (within := drop_unusable(rule[keyword], path)):
                dropped += within
                for name in (keyword, *dependent):
                    rule.pop(name, None)
    if branches := schema.get("oneOf"):
        within = _drop_in_union(branches, path)
        checked = [_checked_part(branch) for branch in branches]
        if any(checked.count(each) > 1 for each in checked):
            within.append((path, "Its oneOf has branches that cannot be told apart"))
        if within:
            dropped += within
            schema["anyOf"] = schema.pop("oneOf")
    return dropped


def _drop_in_union(branches: list[Json], path: str) -> list[tuple[str, str]]:
    """A union's own limits were copied into each branch, and may rule some of them out on purpose."""
    dropped = [(path, fault) for each in branches for rule in _rules(each) for fault in _unreadable(rule)]
    can_be_met = any(
        each.get("type") != "null" and not any(_contradictions(_rules(each))) for each in branches
    )
    for each in branches:
        dropped += drop_unusable(each, path, is_spare=can_be_met or each.get("type") == "null")
    return dropped


def _rules(schema: Json) -> list[Json]:
    return [schema, *schema.get("allOf", ())]


def _every(rules: list[Json], name: str) -> list[Any]:
    return [rule[name] for rule in rules if name in rule]


def _other_parts(schema: Json) -> Iterator[Json]:
    for rule in _rules(schema):
        for name in ("items", "additionalProperties", "contains", "propertyNames", "then", "else"):
            if isinstance(rule.get(name), dict):
                yield rule[name]
    yield from schema.get("prefixItems", ())
    yield from schema.get("patternProperties", {}).values()


def _unreadable(rule: Json) -> Iterator[str]:
    for name in sorted(rule.keys() & _PLAIN.union(*_RANGES)):
        if not _WELL_FORMED.is_valid({name: rule[name]}):
            yield f"Its {name} of {rule.pop(name)!r} is not valid"
    if "pattern" in rule and (fault := _pattern_fault(rule["pattern"])):
        yield f"Its pattern {rule.pop('pattern')} {fault}"
    for pattern in list(rule.get("patternProperties", ())):
        if fault := _pattern_fault(pattern):
            del rule["patternProperties"][pattern]
            rule["additionalProperties"] = True
            yield f"Its pattern for keys {pattern} {fault}"


def _pattern_fault(pattern: str) -> str | None:
    try:
        compile_pattern(pattern)
    except ValueError as error:
        return f"cannot be read ({error})"
    return "is written between slashes, and matches nothing" if _BETWEEN_SLASHES.fullmatch(pattern) else None


def _contradictions(rules: list[Json]) -> Iterator[tuple[str, list[str]]]:
    """Each one's description, and the keywords that it rules out."""
    for low, high in _RANGES:
        if max(_every(rules, low), default=-math.inf) > min(_every(rules, high), default=math.inf):
            yield f"Its {low} is over its {high}", [low, high]
    for kind, choices in product(_every(rules, "type"), _every(rules, "enum")):
        if choices and not any(map(Draft7Validator({"type": kind}).is_valid, choices)):
            yield f"Its enum has no value of its type, {kind}", ["enum"]


def _misfit_formats(rules: list[Json]) -> Iterator[str]:
    choices = [*_every(rules, "const"), *(each for listed in _every(rules, "enum") for each in listed)]
    least = max(_every(rules, "minLength"), default=0)
    most = min(_every(rules, "maxLength"), default=math.inf)
    for rule in (rule for rule in rules if rule.get("format") in _FORMATS):
        shortest, longest, samples = _FORMATS[name := rule["format"]]
        patterns = [each for each in _every(rules, "pattern") if not (name == "email" and "@" in each)]
        if most < shortest or least > longest:
            yield f"Its format {rule.pop('format')} does not fit its length"
        elif not all(FORMATS.conforms(each, name) for each in choices):
            yield f"Its format {rule.pop('format')} does not fit its listed values"
        elif not all(_admits(each, samples) for each in patterns):
            yield f"Its format {rule.pop('format')} does not seem to fit its pattern"


def _admits(pattern: str, samples: list[str]) -> bool:
    try:
        with time_limit(0.05):
            return any(matches(pattern, each) for each in samples)
    except TooSlow:
        return True


def _checked_part(branch: Json) -> Json:
    ignored = ("description", "default", *([] if branch.get("format") in _FORMATS else ["format"]))
    return {name: each for name, each in branch.items() if name not in ignored}
