"""A write's parameters that are idempotency keys. The service fills them in, and the model never sees them.

A model makes up a new key for each call. Left to it, the key would make every repeat look like a new call,
both to the repeat guard and to the server.
"""

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from ninefold.domain.jsontext import Json, as_object, digest
from ninefold.tools.paths import branches_of
from ninefold.tools.patterns import compile_pattern

STAND_IN = "0123456789abcdef" * 2  # It takes the key's place while a call is only being checked.

_KEY = re.compile(r".*(idempoten(cy|ce|t)(key|token|id)|(paypal|repeatability)requestid)|x?idempotency")
_PART_OF_A_KEY = re.compile(r"idempoten|request")
_OF_ANOTHER_CALL = re.compile(r"original|previous|prior|parent|target")
_KEY_IF_SAID = re.compile(r"x?((client)?request(id|token|key)|(client|unique|dedup[a-z]*)(token|key)|nonce)")
_SAYS_SO = re.compile(
    r"idempotenc[ey]|idempotent (key|token|id)|(ensure|make)[^.]* idempotent"
    r"|(prevent|detect|avoid)\w* duplicat",
    re.IGNORECASE,
)
_IS_CALLED_SO = re.compile(
    r"\W*((an?|the|your|optional|unique) )*idempotency[ _-](key|token)\b(?! of)", re.IGNORECASE
)


@dataclass(frozen=True)
class KeyParameters:
    schema: Json  # The tool's own, with the keys in it.

    def hidden(self) -> Json:
        """The schema for the model. Raises ValueError if no key would fit one of the parameters."""
        schema = copy.deepcopy(self.schema)
        for node in list(_nodes(schema)):
            for name, field in self._keys(node).items():
                if self._spelled(STAND_IN, field) is None:
                    raise ValueError(
                        f"{name} is an idempotency key, but its schema takes none that Ninefold makes"
                    )
                del node["properties"][name]
                if name in node.get("required", ()):
                    node["required"] = [each for each in node["required"] if each != name]
        return schema

    def filled(self, arguments: Json, key: str | None) -> Json:
        """With this key, or with none, in place of any that the model sent."""
        if not self.concern(arguments):
            return arguments
        return as_object(self._rewritten(self.schema, arguments, key))

    def without(self, arguments: Json) -> Json:
        return self.filled(arguments, None)

    def respelled(self, arguments: Json, key: str) -> str | None:
        """What the parameters get in place of this key, if none takes it as it is. Spaces part several."""
        if not self.concern(arguments):
            return None
        spellings = dict.fromkeys(_differences(self.filled(arguments, key), self.filled(arguments, STAND_IN)))
        return None if key in spellings else " ".join(spellings) or None

    def concern(self, arguments: Json) -> bool:
        """Most writes have no key, and nothing then needs to be rewritten."""
        return self._is_declared or bool(_PART_OF_A_KEY.search(str(arguments).lower()))

    @cached_property
    def _is_declared(self) -> bool:
        return any(map(self._keys, _nodes(self.schema)))

    def _rewritten(self, schema: Any, value: Any, key: str | None) -> Any:
        if not isinstance(value, dict | list):
            return value
        branches = self._branches(schema)
        if isinstance(value, list):
            # Each item of a batch is a write of its own, which the server must not take for a repeat.
            items = {"anyOf": [each["items"] for each in branches if "items" in each]}
            return [self._rewritten(items, each, key and digest(key, n)) for n, each in enumerate(value)]
        objects = [each for each in branches if "properties" in each or "additionalProperties" in each]
        own = {name for each in objects for name in self._keys(each)}
        rest = {name: each for name, each in value.items() if name not in own}
        branch = next((each for each in objects if self._fits(each, rest)), objects[0] if objects else {})
        fields, others = as_object(branch.get("properties")), branch.get("additionalProperties")
        keys = self._keys(branch)
        if others is not False:  # An object that takes any field also takes a key that it does not name.
            keys |= {name: {} for name in rest if name not in fields and _is_key_name(name)}
        # Whether the model leaves out an object or sends only a key in it, the call is the same.
        rest |= {
            name: {} for name in fields if rest.get(name) is None and self._needs_only_a_key(fields[name])
        }
        rest = {name: self._rewritten(fields.get(name, others), each, key) for name, each in rest.items()}
        if key is None:
            return {name: each for name, each in rest.items() if name not in keys}
        return rest | {name: self._spelled(key, field) for name, field in keys.items()}

    def _branches(self, schema: Any) -> list[Json]:
        return list(branches_of(self.schema, schema))

    def _keys(self, branch: Json) -> dict[str, Json]:
        return {
            name: each
            for name, each in as_object(branch.get("properties")).items()
            if self._is_key(name, each)
        }

    def _is_key(self, name: str, field: Any) -> bool:
        limits = self._limits(field)
        description = str(limits.get("description", ""))
        is_said = _KEY_IF_SAID.fullmatch(_plain(name)) and _SAYS_SO.search(description)
        is_called_so = _IS_CALLED_SO.match(description) and not _OF_ANOTHER_CALL.match(_plain(name))
        is_key = _is_key_name(name) or is_said or is_called_so
        return bool(is_key) and limits.get("type") not in ("boolean", "object", "array")

    def _limits(self, field: Any) -> Json:
        branches = (each for each in self._branches(field) if each.get("type") != "null")
        return {name: value for each in reversed(list(branches)) for name, value in each.items()}

    def _fits(self, branch: Json, value: Json) -> bool:
        """Is this the branch of a union that the value is meant for?"""
        fields = as_object(branch.get("properties"))
        choices = {
            name: [each["const"]] if "const" in each else each.get("enum") for name, each in fields.items()
        }
        return (
            set(branch.get("required", ())) <= {*value, *self._keys(branch)}
            and (branch.get("additionalProperties") is not False or value.keys() <= fields.keys())
            and all(each in listed for name, each in value.items() if (listed := choices.get(name)))
        )

    def _needs_only_a_key(self, schema: Any) -> bool:
        has_key = any(self._keys(each) and self._fits(each, {}) for each in self._branches(schema))
        return has_key and "$ref" not in str(schema)  # There would be no end to filling a recursive one.

    def _spelled(self, key: str, field: Any) -> str | int | None:
        """The key itself if the field takes it, or else the nearest thing that it does take."""
        limits = self._limits(field)
        if limits.get("type") in ("integer", "number"):
            highest = 2**31 - 1 if limits.get("format") == "int32" else 2**53
            return int(key, 16) % int(min(limits.get("maximum", highest), highest)) + 1
        dashed, random = str(UUID(key)), str(UUID(key, version=4))
        if limits.get("format") == "uuid4" or re.search(
            r"\b(uuid ?)?v4\b", limits.get("description", ""), re.I
        ):
            spellings = [random, key]
        else:
            spellings = [dashed, random] if limits.get("format") == "uuid" else [key, dashed, random]
        least, most = limits.get("minLength", 0), limits.get("maxLength")
        whole = [each for each in spellings if least <= len(each) <= (most or len(each))]
        sized = [each.ljust(least, "0")[:most] for each in (key, key[:16])]
        tried = [case(each) for each in (*whole, *sized) for case in (str.lower, str.upper)]
        digits = str(int(key, 16)).ljust(least, "0")[:most]
        return next(filter(compile_pattern(limits.get("pattern", "")).search, (*tried, digits)), None)


def _differences(ours: Any, other: Any) -> Iterator[str]:
    """The values in which two documents of one shape differ."""
    if isinstance(ours, dict):
        ours, other = list(ours.values()), list(other.values())
    if isinstance(ours, list):
        for pair in zip(ours, other, strict=True):
            yield from _differences(*pair)
    elif ours != other:
        yield str(ours)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _is_key_name(name: object) -> bool:
    plain = _plain(name) if isinstance(name, str) and len(name) < 100 else ""
    return bool(_KEY.fullmatch(plain)) and not _OF_ANOTHER_CALL.match(plain)


def _nodes(schema: Any) -> Iterator[Json]:
    """Each schema within this one that `filled` can reach."""
    yield (schema := as_object(schema))
    named = [each for kind in ("properties", "$defs") for each in as_object(schema.get(kind)).values()]
    listed = [each for kind in ("anyOf", "oneOf", "allOf") for each in schema.get(kind, ())]
    for each in (*named, *listed, schema.get("items"), schema.get("additionalProperties")):
        if isinstance(each, dict):
            yield from _nodes(each)
