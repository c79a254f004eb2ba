"""A number keeps its digits from the model to the tool, the remote API, the approver and the replay."""

import json
from decimal import Decimal
from typing import Annotated, Any

import pytest
from pydantic import BaseModel, BeforeValidator, Field

from ninefold import Context, tool
from tests.support.client import STREAM, at, outcomes
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says

LONG = [
    "99999999999999.99",
    "1.123456789012345678",
    "1234567890123456789",
    "12345678901234567890123456789012.5",
]


class Line(BaseModel):
    amount: Annotated[Decimal, Field(le=Decimal("1e40"))] | None = None


def exact(response):
    return json.loads(response.text, parse_float=Decimal)


def with_object_arguments(name, arguments):
    """A reply whose arguments are an object, and not a string that holds one."""
    step = calls(call(name) | {"function": {"name": name, "arguments": "HERE"}})
    return Raw(
        200,
        json.dumps({"choices": [{"message": step, "finish_reason": "tool_calls"}]}).replace(
            '"HERE"', arguments
        ),
    )


@pytest.mark.parametrize("as_object", [False, True])
def test_a_decimal_gets_the_number_that_the_model_wrote(serve, model, as_object):
    got = []

    @tool(approval="staff")
    def pay(amount: Decimal, lines: list[Line], rate: float, note: str = ""):
        """Pays."""
        got.append((amount, lines[0].amount, rate))

    api = serve([pay])
    for number in LONG:
        arguments = f'{{"amount":{number},"lines":[{{"amount":{number}}}],"rate":{number}}}'
        model.will(with_object_arguments("pay", arguments) if as_object else calls(call("pay", arguments)))
        waiting = api.ask()
        assert waiting["approvals"][0]["arguments"]["amount"] == number
        assert f'"amount":{number}' in api.decide(waiting, headers=STREAM).text
        assert got.pop() == (Decimal(number), Decimal(number), float(number))
        assert number in api.get(at(waiting, "/transcript")).text and number in model.texts[-1]
        replay = exact(api.post(at(waiting, "/replay"), json={"mode": "rerun"}))
        assert replay["steps"][0]["recorded"]["calls"][0]["arguments"]["amount"] == Decimal(number)
        api.goes_on(waiting)
    model.will(calls(call("pay", f'{{"amount":1,"lines":[],"rate":1,"note":{LONG[0]}}}')))
    assert outcomes(api.ask()) == ["invalid_params"]


@on_one_database
def test_amounts_that_differ_in_their_last_digit_are_different_and_none_is_rounded_in_silence(serve, model):
    @tool
    def pay(amount: Decimal):
        """Pays."""

    @tool
    def pay_own_way(amount: Annotated[Decimal, BeforeValidator(lambda given: Decimal(str(given)))]):
        """Makes its own Decimal."""

    @tool
    def pay_anything(order: dict[str, Any]):
        """Does not say what its numbers are."""

    amounts = ["99999999999999.98", "99999999999999.99", '"99999999999999.990"', "1e-999999999"]
    made = [call("pay", f'{{"amount":{each}}}') for each in amounts]
    made.append(call("pay_anything", f'{{"order":{{"amount":{LONG[0]}}}}}'))
    model.will(calls(*made, call("pay_own_way", f'{{"amount":{LONG[0]}}}')))
    expected = ["ok", "ok", "repeated_call", "invalid_arguments", "invalid_params", "invalid_params"]
    assert outcomes(serve([pay, pay_own_way, pay_anything]).ask()) == expected


@on_one_database
def test_a_remote_api_gets_it_in_its_query_and_its_body(serve, model, stack, tmp_path):
    seen = []
    upstream = Loopback(lambda request: seen.append((request.path, request.body.decode())) or Raw(503))
    stack.callback(upstream.close)
    (tmp_path / "api.yaml").write_text("""
        openapi: 3.1.0
        paths:
          /pay:
            post:
              operationId: pay
              parameters: [{ name: fee, in: query, schema: { type: number, minimum: 0.01 } }]
              requestBody:
                content: { application/json: { schema: { properties: { sum: { type: number } } } } }
    """)
    toolset = {"openapi": "api.yaml", "base_url": upstream.url, "operations": ["pay"], "shared": True}
    api = serve([], toolsets={"api": toolset | {"tools": {"pay": {"approval": "staff"}}}})
    for number in LONG:
        model.will(calls(call("pay", f'{{"fee":{number},"body":{{"sum":{number}}}}}')), says("Done."))
        waiting, written = api.ask(), {"fee": Decimal(number), "body": {"sum": Decimal(number)}}
        assert exact(api.get("/approvals"))["items"][0]["arguments"] == written
        api.decide(waiting)
        assert seen.pop() == (f"/pay?fee={number}", f'{{"sum":{number}}}')
        assert exact(api.get("/effects"))["items"][0]["arguments"] == written


@on_one_database
def test_a_remote_call_in_another_spelling_is_a_repeat(serve, model, stack, tmp_path):
    stack.callback((upstream := Loopback(lambda _: Raw(200, "{}"))).close)
    text = {"type": ["string", "null"]}
    fields = {"id": {"type": "number"}, "sum": {"maximum": 99999999999999.99}, "email": text, "phone": text}
    body = {"content": {"application/json": {"schema": {"properties": fields}}}}
    paths = {"/pay": {"post": {"operationId": "update", "requestBody": body}}}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    toolset = {"openapi": "api.json", "base_url": upstream.url, "operations": ["update"], "shared": True}
    expected = {
        '"id":1234567890123456789': "ok",
        '"id":1234567890123456789.0': "repeated_call",
        '"id":1234567890123456789,"email":null': "repeated_call",
        '"id":1234567890123456788': "ok",
        '"email":null': "ok",
        '"phone":null': "ok",
        '"sum":99999999999999.99': "ok",
        '"sum":100000000000000.01': "invalid_params",
    }
    model.will(calls(*(call("update", f'{{"body":{{{each}}}}}') for each in expected)))
    assert outcomes(serve([], toolsets={"api": toolset}).ask()) == list(expected.values())


def test_a_contexts_fractions_stay_floats(serve, model):
    @tool
    def rate(ctx: Context):
        """Reads the context."""
        return ctx.context["rate"] * 2.0

    api, body = serve([rate]), '{"user":"alice","context":{"rate":0.10000000000000001}}'
    model.will(calls(call("rate")))
    api.using(api.post("/tokens", content=body).json()["token"]).ask()
    assert model.sent[-1]["content"] == "0.2"
