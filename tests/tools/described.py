"""Small OpenAPI descriptions, and what a described schema accepts."""

import json

from ninefold.tools.definition import InvalidParams
from ninefold.tools.patterns import time_limit
from ninefold.tools.remote.schemas import Translation
from ninefold.tools.schemas import remote_validator

STRINGS = {"type": "array", "items": {"type": "string"}}


def describe(folder, paths, **more):
    """Writes a description, and gives a toolset with all its operations that have an id."""
    (folder / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths} | more))
    given = [each for item in paths.values() for each in item.values() if isinstance(each, dict)]
    names = [each["operationId"] for each in given if "operationId" in each]
    quick = {name: {"backoff": 0.001} for name in names}
    return {"openapi": "api.json", "operations": names, "shared": True, "tools": quick}


def read_and_write(folder, **more):
    paths = {"/things": {"get": {"operationId": "look"}, "post": {"operationId": "pay"}}}
    return describe(folder, paths, **more)


def accepts(schema, value):
    translation = Translation({})
    try:
        with time_limit(5):  # Each call has a limit of its own. Without one, all tests would use up the same.
            return bool(remote_validator(translation.whole(translation.of(schema)))(value))
    except InvalidParams:
        return False
