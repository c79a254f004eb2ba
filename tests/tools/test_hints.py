"""A vendor's hint that cannot be met or checked is left to its server."""

import json

import pytest

from tests.support.client import outcomes
from tests.support.loopback import Loopback
from tests.support.marks import on_one_database
from tests.support.model import call, calls
from tests.tools import bare_mcp
from tests.tools.described import accepts, describe

pytestmark = on_one_database

ID = {"type": "string", "format": "uuid", "minLength": 24, "maxLength": 24}
HEX, UUID = "5f1a" * 6, "3fa85f64-5717-4562-b3fc-2c963f66afa6"


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (ID, HEX, UUID),
        ({"allOf": [{"format": "uuid", "maxLength": 99}, {"maxLength": 24}]}, HEX, UUID),
        ({"format": "uuid", "pattern": "^[0-9a-f]{24}$"}, HEX, UUID),
        ({"format": "uuid", "enum": ["me", UUID]}, "me", "you"),
        ({"format": "date", "maxLength": 7}, "2026-10", "2026-10-05"),
        ({"format": "date", "pattern": r"^\d\d/\d\d$"}, "10/26", "1026"),
        ({"format": "date-time", "minLength": 8, "maxLength": 8}, "20261005", "2026"),
        ({"type": "array", "items": ID | {"nullable": True}}, [HEX], ["a"]),
        ({"type": "string", "pattern": "^(a"}, "b", 1),
        ({"type": "string", "pattern": "/^[a-z]+$/i"}, "b", 1),
        ({"type": "string", "minLength": 9, "maxLength": 3}, "abcd", 1),
        ({"type": "string", "maxLength": "24"}, "a", 1),
        ({"type": "number", "multipleOf": 0, "maximum": 5}, 1, 6),
        ({"type": "string", "enum": [1, 2]}, "1", 1),
        ({"type": "string", "not": {"pattern": "^(a"}}, "b", 1),
        ({"oneOf": [{"type": "string", "pattern": "^(a"}, {"const": "b"}]}, "b", 1),
        ({"oneOf": [{"type": "string", "format": "iban"}, {"type": "string", "format": "bban"}]}, "b", 1),
        ({"type": "object", "patternProperties": {"^(a": {}}, "additionalProperties": False}, {"a": 1}, 1),
        ({"anyOf": [{"type": "string", "enum": [1]}, {"type": "null"}]}, "1", 1),
        # These can be met, so they still hold.
        ({"enum": ["a"], "anyOf": [{"type": "string"}, {"type": "integer"}]}, "a", 1),
        ({"minimum": 0, "oneOf": [{"maximum": -1}, {"maximum": 5}]}, 1, 9),
        ({"format": "uuid", "minLength": 1, "maxLength": 36}, UUID, HEX),
        ({"format": "uuid", "pattern": "^[0-9A-F-]+$"}, UUID.upper(), HEX.upper()),
        ({"format": "date", "pattern": r"^[\d-]+$"}, "2026-10-05", "2026-13-45"),
        ({"oneOf": [{"type": "integer"}, {"minimum": 5}]}, 1, 6),
    ],
)
def test_a_call_can_pass_and_the_rest_of_the_schema_holds(schema, good, bad):
    whole = {"properties": {"id": schema}}
    assert (accepts(whole, {"id": good}), accepts(whole, {"id": bad})) == (True, False)


@pytest.mark.parametrize("kind", ["openapi", "mcp"])
def test_the_start_warns_and_the_model_is_not_misled(serve, model, stack, tmp_path, monkeypatch, kind):
    fields = {"card": ID, "count": {"type": "integer", "format": "int64"}}
    monkeypatch.setitem(bare_mcp.PAY, "inputSchema", {"type": "object", "properties": fields})
    stack.callback((server := Loopback(bare_mcp.over_http)).close)
    toolset = {"mcp": server.url, "operations": ["pay"], "shared": True}
    if kind == "openapi":
        parameters = [{"name": name, "in": "query", "schema": each} for name, each in fields.items()]
        toolset = describe(tmp_path, {"/x": {"get": {"operationId": "pay", "parameters": parameters}}})
        toolset["base_url"] = server.url
    api = serve([], toolsets={"api": toolset})
    [warning] = [each for each in map(json.dumps, api.server.logs()) if "unchecked_hint" in each]
    assert ("toolsets.api.tools.pay.card" in warning, "uuid" in warning) == (True, True)
    model.will(calls(call("pay", {"card": HEX}), call("pay", {"card": "short"})))
    assert outcomes(api.ask()) == ["ok", "invalid_params"]
    assert "uuid" not in model.texts[0]
