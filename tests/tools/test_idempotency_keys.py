"""A parameter that is an idempotency key is filled in by the service, and never by the model."""

import json
import re
from typing import Annotated, Literal
from urllib.parse import parse_qsl
from uuid import UUID

import pytest
from pydantic import UUID4, BaseModel, Field

from ninefold import Context, testing, tool
from ninefold.errors import SetupError
from tests.support.bank import fate, obeys, order
from tests.support.client import eventually, outcomes
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.tools import bare_mcp
from tests.tools.described import describe

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
FORM = "application/x-www-form-urlencoded"
CHECKS = """
from pathlib import Path

def was_paid(body):
    Path(__file__).with_name("asked").write_text(body["idempotency_key"])
    return True
"""


def fields(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def body(schema, kind="application/json"):
    return {"requestBody": {"required": True, "content": {kind: {"schema": schema}}}}


def parameter(name, place, schema=TEXT, **more):
    return {"name": name, "in": place, "required": True, "schema": schema} | more


@pytest.fixture
def paying(serve, model, upstream, tmp_path):
    def start(operation, options=None, **config):
        toolset = describe(tmp_path, {"/refunds": {"post": {"operationId": "pay"} | operation}})
        toolset |= {"base_url": upstream.url, "tools": {"pay": options or {}}}
        return serve([], toolsets={"api": toolset}, **config)

    model.otherwise = obeys
    return start


def offered(model):
    return json.dumps(model.requests[-1]["tools"])


def test_the_models_own_keys_do_not_make_a_second_payment(paying, model, upstream):
    api = paying(body(fields(idempotency_key=TEXT | {"maxLength": 45}, cents=NUMBER)))
    tries = [{"idempotency_key": "first"}, {"idempotency_key": "second"}, {}, {"cents": 5}]
    run = api.ask(order(*(("pay", {"body": {"cents": 90} | each}) for each in tries)))
    assert outcomes(run) == ["ok", "repeated_call", "repeated_call", "ok"]
    keys = [line["idempotency_key"] for line in api.server.logs("tool_call_started")]
    assert [json.loads(each[3]) for each in upstream.seen] == [
        {"cents": 90, "idempotency_key": keys[0]},
        {"cents": 5, "idempotency_key": keys[1]},
    ]
    assert "idempotency_key" not in offered(model)
    assert not any(key in text for key in keys for text in model.texts)


@on_one_database
def test_a_key_is_filled_in_wherever_it_goes_and_as_its_schema_asks(paying, model, upstream):
    listed = [
        parameter("Idempotency-Key", "header"),
        parameter("PayPal-Request-Id", "header", TEXT | {"format": "uuid"}),
        parameter("X-Idempotency-Key", "header", TEXT | {"pattern": "^[A-F0-9]+$"}),
        parameter("idempotencyKey", "query", TEXT | {"maxLength": 20}),
        parameter("client_token", "query", description="A value that ensures idempotency."),
    ]
    options = {"type": "object", "properties": {"options": fields(idempotence_key=TEXT)}}
    api = paying({"parameters": listed} | body(options, FORM))
    run = api.ask(order(("pay", {"body": {}}), ("pay", {"body": {"options": {"idempotence_key": "mine"}}})))
    assert outcomes(run) == ["ok", "repeated_call"]
    [(_, path, headers, form)], key = (
        upstream.seen,
        api.server.logs("tool_call_started")[0]["idempotency_key"],
    )
    assert [headers[each["name"]] for each in listed[:3]] == [key, str(UUID(key)), key.upper()]
    assert dict(parse_qsl(path.partition("?")[2])) == {"idempotencyKey": key[:20], "client_token": key}
    assert parse_qsl(form) == [("options[idempotence_key]", key)]
    assert not re.search("idempoten|PayPal|client_token", offered(model), re.IGNORECASE)


@on_one_database
def test_paypals_request_id_is_filled_in_with_nothing_configured(serve, model, upstream, data):
    paypal = {"openapi": str(data / "paypal-payments.openapi.json"), "operations": ["captures.refund"]}
    api = serve([], toolsets={"paypal": paypal | {"base_url": upstream.url, "shared": True}})
    model.otherwise = obeys
    made = [("captures_refund", {"capture_id": "C1", "PayPal-Request-Id": each}) for each in "ab"]
    assert outcomes(api.ask(order(*made))) == ["ok", "repeated_call"]
    assert (len(upstream.seen[0][2]["PayPal-Request-Id"]), "Request-Id" in offered(model)) == (32, False)


@on_one_database
def test_a_key_is_known_by_its_description(paying, upstream):
    described = {
        "key": TEXT | {"description": "A unique idempotency key."},
        "reference_id": TEXT | {"description": "Idempotency token for this refund."},
        "dedupe_key": TEXT | {"description": "Prevents duplicate refunds."},
    }
    api = paying(body(fields(**described)))
    run = api.ask(order(*(("pay", {"body": dict.fromkeys(described, each)}) for each in "ab")))
    assert outcomes(run) == ["ok", "repeated_call"]
    key = api.server.logs("tool_call_started")[0]["idempotency_key"]
    assert json.loads(upstream.seen[0][3]) == dict.fromkeys(described, key)


@on_one_database
def test_other_parameters_stay_the_models(paying, upstream):
    given = {"client_token": "t", "request_id": "r", "original_idempotency_key": "k", "idempotent": "yes"}
    described = dict.fromkeys(given, TEXT) | {
        "request_id": TEXT | {"description": "This call is idempotent."}
    }
    assert fate(paying(body(fields(**described))).ask(order(("pay", {"body": given})))) == "ok"
    assert json.loads(upstream.seen[0][3]) == given


@on_one_database
def test_a_body_that_takes_any_field_does_not_take_the_models_key(paying, upstream):
    made = [("pay", {"body": {"cents": 5, "idempotency_key": each}}) for each in "ab"]
    assert outcomes(paying(body({"type": "object"})).ask(order(*made))) == ["ok", "repeated_call"]
    assert len(json.loads(upstream.seen[0][3])["idempotency_key"]) == 32


@on_one_database
def test_staff_and_reconcile_get_the_key_as_it_was_sent(paying, upstream, tmp_path, clock):
    (tmp_path / "checks.py").write_text(CHECKS)
    options = {"reconcile": "checks.py:was_paid", "reconcile_after": 0}
    schema = fields(idempotency_key=TEXT | {"format": "uuid"}, cents=NUMBER)
    api = paying(body(schema), options)
    upstream.script.append(Raw(503))
    assert fate(api.ask(order(("pay", {"body": {"cents": 5}})))) == "outcome_unknown"
    [effect] = clock.advance_until(lambda: api.read("/effects", state="happened")["items"])
    [sent] = [json.loads(each[3]) for each in upstream.seen]  # A key does not make the write one to retry.
    assert (effect["arguments"], (tmp_path / "asked").read_text()) == (
        {"body": sent},
        sent["idempotency_key"],
    )
    assert UUID(sent["idempotency_key"]).hex == effect["idempotency_key"]


@on_one_database
def test_a_stored_call_with_the_models_key_is_the_same_call_and_is_looked_up_by_it(serve, model, monkeypatch):
    asked, model.otherwise = [], obeys

    def was_paid(idempotency_key):
        asked.append(idempotency_key)
        return True

    def pay(cents: int, idempotency_key: str):
        """Use to pay."""
        raise ConnectionError

    with monkeypatch.context() as patch:  # This replica leaves keys to the model.
        patch.setattr("ninefold.agents.tool_options._with_hidden_keys", lambda _, tool: tool)
        old = serve([tool(pay)])
    run = old.ask(order(("pay", {"cents": 5, "idempotency_key": "mine"})))
    api = serve([tool(reconcile=was_paid, reconcile_after=0)(pay)])
    eventually(lambda: api.read("/effects", state="happened")["items"])
    assert (asked, fate(api.say(run, order(("pay", {"cents": 5}))).json())) == (["mine"], "repeated_call")


class Card(BaseModel):
    kind: Literal["card"]
    key: Annotated[UUID4, Field(alias="idempotencyKey")]


class Cash(BaseModel):
    kind: Literal["cash"]


def test_a_python_write_gets_its_keys_and_a_read_keeps_its_parameter(sandbox):
    got = []

    @tool
    def pay(ctx: Context, parts: list[Cash | Card], idempotency_key: str | None = None):
        """Use to pay."""
        got.append((ctx.idempotency_key, idempotency_key, parts))

    @tool(effect="read")
    def find(idempotency_key: str):
        """Use to find a payment."""
        return idempotency_key

    parts = [{"kind": "card"}, {"kind": "card", "idempotencyKey": "mine"}, {"kind": "cash"}]
    script = [testing.call("pay", parts=parts, idempotency_key=each) for each in "ab"]
    opened = sandbox(*script, testing.call("find", idempotency_key="a"), "Done.", tools=[pay, find])
    assert outcomes(opened.chat().send("Pay")) == ["ok", "repeated_call", "ok"]
    [(ours, given, (first, second, _))] = got
    assert (given, first.key != second.key) == (ours, True)
    assert opened.model.requests[-1]["messages"][-1]["content"] == "a"
    assert json.dumps(opened.model.requests[0]["tools"]).count("dempotency") == 2  # Both are the read's.


@on_one_database
def test_an_mcp_write_gets_its_key(serve, model, stack, monkeypatch):
    monkeypatch.setitem(bare_mcp.PAY, "inputSchema", fields(amount=NUMBER, idempotency_key=TEXT))
    stack.callback((server := Loopback(bare_mcp.over_http)).close)
    model.otherwise = obeys
    api = serve([], toolsets={"bare": {"mcp": server.url, "operations": ["pay"], "shared": True}})
    run = api.ask(order(*(("pay", {"amount": 5, "idempotency_key": each}) for each in "ab")))
    sent = json.loads(next(each["content"] for each in model.sent if each["role"] == "tool"))["params"]
    assert outcomes(run) == ["ok", "repeated_call"]
    assert sent["arguments"] == {"amount": 5, "idempotency_key": sent["_meta"]["ninefold/idempotency_key"]}


@on_one_database
def test_a_key_that_cannot_be_made_or_that_an_option_names_stops_the_start(paying):
    with pytest.raises(SetupError, match="idempotency_key is an idempotency key"):
        paying(body(fields(idempotency_key=TEXT | {"pattern": "^req_"})))
    with pytest.raises(SetupError, match="same_by"):
        paying(body(fields(idempotency_key=TEXT, cents=NUMBER)), {"same_by": ["body.idempotency_key"]})
