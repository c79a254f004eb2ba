"""Reads an OpenAPI file, and finds an operation in it."""

import difflib
import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from ninefold.domain.jsontext import Json, as_object
from ninefold.errors import SetupError
from ninefold.tools.openapi.operations import Operation
from ninefold.tools.remote.schemas import Unsupported, resolved

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")


class _JsonTypes(SafeConstructor):
    """OpenAPI's YAML has only JSON's types: a date, `=` and `2024_01` are strings."""

    def construct_yaml_int(self, node: Any) -> Any:
        return node.value if "_" in node.value else super().construct_yaml_int(node)


_JsonTypes.add_constructor("tag:yaml.org,2002:int", _JsonTypes.construct_yaml_int)
_JsonTypes.add_constructor("tag:yaml.org,2002:timestamp", _JsonTypes.construct_yaml_str)
_JsonTypes.add_constructor("tag:yaml.org,2002:value", _JsonTypes.construct_yaml_str)


def read_document(key: str, path: Path) -> Json:
    yaml = YAML(typ="safe")
    yaml.Constructor = _JsonTypes
    try:
        text = path.read_bytes()
        # Through JSON either way, which makes every key a string.
        document = as_object(
            json.loads(text if path.suffix.lower() == ".json" else json.dumps(yaml.load(text)))
        )
    except OSError as error:
        raise SetupError(f"{key}: {path}: {error.strerror}") from None
    except (ValueError, TypeError, RecursionError, YAMLError) as error:
        raise SetupError(f"{key}: {path} is not valid JSON or YAML in UTF-8: {error}") from None
    if not str(document.get("openapi")).startswith(("3.0", "3.1")):
        advice = " Convert it from Swagger 2 first." if "swagger" in document else ""
        raise SetupError(f"{key}: {path} does not say that it is OpenAPI 3.0 or 3.1.{advice}")
    return document


def find_operation(document: Json, name: str) -> tuple[Operation, Json]:
    """The operation, not yet read, and its path's item. `name` is an operationId, or as "GET /path"."""
    every, unread = [], ""
    for path, given in as_object(document.get("paths")).items():
        try:
            item = resolved(document, as_object(given))
        except Unsupported as error:
            unread = f". The path {path} was not read: {error}"
            continue
        for each in (each for each in _METHODS if isinstance(item.get(each), dict)):
            every.append((str(item[each].get("operationId") or f"{each.upper()} {path}"), each, path, item))
    verb, _, rest = name.partition(" ")
    found = [each[1:] for each in every if each[0] == name]
    found = found or [each[1:] for each in every if each[1:3] == (verb.lower(), rest.strip())]
    if len(found) > 1:
        raise Unsupported('several operations have this operationId; name one as in "GET /path"')
    if not found:
        close = ", ".join(difflib.get_close_matches(name, [each[0] for each in every], cutoff=0))
        raise Unsupported(f"there is no such operation; the closest are {close or 'none'}{unread}")
    method, path, item = found[0]
    return Operation(method.upper(), path.partition("#")[0]), item  # a fragment only keeps paths distinct
