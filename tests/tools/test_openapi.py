import asyncio
import json
import re

import pytest
from pydantic import ValidationError

from ninefold.errors import SetupError
from ninefold.providers.sdk import request_faults
from ninefold.tools.definition import InvalidParams
from ninefold.tools.openapi import toolset as openapi
from ninefold.tools.remote.schemas import Translation
from ninefold.tools.schemas import remote_validator
from ninefold.tools.toolsets import ToolsetConfig
from tests.support.client import outcomes, problem
from tests.support.judge import judge_mistral
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says, user
from tests.support.ports import free_port
from tests.tools.samples import BILLING, GET, REFUND

pytestmark = [on_one_database, pytest.mark.slow]


@pytest.fixture
def billing(serve, upstream):
    def start(**changes):
        toolset = {
            "openapi": str(BILLING),
            "base_url": f"{upstream.url}/v1/",
            "operations": ["getInvoice", "refundInvoice", "add note"],
            "headers_env": {"Authorization": "COMMON"},
            "bind": {"customer_id": "user", "X-Tenant": "tenant"},
            "tools": {name: {"backoff": 0.001} for name in ("getInvoice", "refundInvoice")},
        }
        secrets = {"COMMON": "Bearer common-secret", "OWN": "Bearer own-secret"}
        return serve([], toolsets={"billing": toolset | changes}, environment=secrets)

    return start


def load(path, operations, **changes):
    async def tools():
        given = {
            "openapi": path.name,
            "base_url": "http://127.0.0.1:1",
            "operations": operations,
            "shared": True,
        }
        async with openapi.open_openapi("api", ToolsetConfig(**given | changes), path.parent, None) as opened:
            return opened

    return asyncio.run(tools())


def test_arguments_go_to_their_places_and_identity_comes_from_the_credential(billing, model, upstream):
    query = {"invoice_id": "a/b?x=1", "Locale": "fr", "country": ["NO", "SE"], "since": "2026-10-05"}
    body = {"cents": 5, "note": None, "reason": {"because": {"because": {"text": "é"}}}}
    model.will(
        calls(
            call("getInvoice", query),
            call("refundInvoice", {"invoice_id": "%2e%2e", "body": body}),
            call("add_note", {"body": {"text": "a&customer_id=bob", "meta": {"k": 1}}}),
        )
    )
    assert outcomes(billing().ask(user="al&ice")) == ["ok"] * 3
    get, put, post = upstream.seen
    assert get[:2] == (
        "GET",
        "/v1/invoices/a%2Fb%3Fx%3D1?country=NO&country=SE&since=2026-10-05&customer_id=al%26ice",
    )
    assert (get[2]["locale"], get[2]["authorization"]) == ("fr", "Bearer common-secret")
    assert (put[1], json.loads(put[3])) == ("/v1/invoices/%252e%252e", body | {"customer_id": "al&ice"})
    assert post[3] == "text=a%26customer_id%3Dbob&meta%5Bk%5D=1&customer_id=al%26ice"
    assert [each[2].get_all("x-tenant") for each in upstream.seen] == [["acme"]] * 3
    assert not re.search("customer_id|tenant|authorization|secret", model.texts[0], re.IGNORECASE)


def test_no_argument_leaves_its_place_and_a_missing_identity_widens_nothing(billing, model, upstream):
    api = billing()
    bodies = [
        {"cents": 0},
        {"cents": 5.0},
        {"cents": 5, "id": "x"},
        {"cents": 5, "reason": {"because": {"x": 1}}},
    ]
    bad = [
        *(call("getInvoice", {"invoice_id": each}) for each in ("..", "", ".", "a/../../admin", 7, "\ud83d")),
        *(
            call("getInvoice", {"invoice_id": "I1"} | each)
            for each in (
                {"customer_id": "bob"},
                {"Locale": "a\r\nHost: b"},
                {"since": "today"},
                {"lines": "3"},
            )
        ),
        *(call("refundInvoice", {"invoice_id": "I1", "body": each}) for each in bodies),
        *(
            call("add_note", {"body": {each: "bob"}})
            for each in ("customer_id", "Customer_ID", "customer_id[]")
        ),
    ]
    model.will(calls(*bad), says("Done."), calls(GET, REFUND))
    assert outcomes(api.ask(user="alice")) == ["invalid_params"] * len(bad)
    assert outcomes(api.ask()) == ["forbidden"] * 2
    assert upstream.seen == []


def test_what_each_answer_means_for_a_read_and_for_a_write(billing, model, upstream):
    api, moved = billing(), Raw(307, "", {"location": f"{upstream.url}/elsewhere"})
    table = [
        (Raw(204), ("ok", 1), ("ok", 1)),
        (Raw(404, {"detail": "No such invoice"}), ("http_404", 1), ("http_404", 1)),
        (Raw(403), ("forbidden", 1), ("forbidden", 1)),
        (Raw(401), ("tool_aborted", 1), ("tool_aborted", 1)),
        (Raw(429), ("service_unavailable", 3), ("service_unavailable", 3)),
        (Raw(503), ("service_unavailable", 3), ("outcome_unknown", 1)),
        (Raw(408), ("service_unavailable", 3), ("outcome_unknown", 1)),
        (None, ("service_unavailable", 3), ("outcome_unknown", 1)),
        (moved, ("http_307", 1), ("http_307", 1)),
        (Raw(200, "<html>"), ("malformed_response", 1), ("malformed_response", 1)),
        (Raw(200, ["x"] * 250_000), ("result_too_large", 1), ("result_too_large", 1)),
    ]
    for number, (answer, *expected) in enumerate(table):
        for made, (outcome, sent) in zip((GET, REFUND), expected, strict=True):
            upstream.seen, upstream.script = [], [answer] * 9
            model.will(calls(made))
            run = api.start(user=f"user{number}").json()
            assert (outcomes(run), len(upstream.seen)) == ([outcome], sent), answer
            assert api.replay(run)["ok"]
    assert api.metric("agent_tool_errors_total", code="http_404") == 2
    assert any("No such invoice" in text for text in model.texts)


@pytest.mark.parametrize(("status", "outcome"), [(409, "outcome_unknown"), (422, "http_422")])
def test_a_refusal_after_an_attempt_in_doubt_does_not_free_the_call(
    billing, model, upstream, status, outcome
):
    api, upstream.script = billing(idempotency_header="Key"), [None, Raw(status), Raw(status)]
    model.will(calls(REFUND), says("Done."), calls(REFUND))
    run = api.ask(user="alice")
    sent = len(upstream.seen)
    api.say(run)
    assert (outcomes(run), len(upstream.seen)) == ([outcome], sent)


@pytest.mark.parametrize(("status", "sent"), [(200, 1), (400, 2)])
def test_an_error_inside_a_2xx_counts_as_having_run(billing, model, upstream, status, sent):
    api, upstream.script = billing(), [Raw(status, {"error": "receipt_not_sent"})]
    model.will(calls(REFUND), says("Done."), calls(REFUND))
    api.say(api.ask(user="alice"))
    assert len(upstream.seen) == sent


def test_a_file_is_read_as_its_author_meant_it(serve, model, upstream, tmp_path):
    (tmp_path / "api.yaml").write_text("""
        openapi: 3.1.0
        paths: { /pay: { $ref: "#/components/pathItems/pay" } }
        components:
          pathItems:
            pay:
              post:
                operationId: pay
                parameters:
                  - { name: euros, in: query, schema: { multipleOf: 0.01 }, example: { 0000-00-00: 1 } }
                  - { name: op, in: query, schema: { enum: [=, 2024_01, 2023-10-16T00:00:00Z] } }
                requestBody: { content: { application/json: { schema: { type: object, required: [why] } } } }
    """)
    toolset = {
        "openapi": "api.yaml",
        "base_url": upstream.url,
        "operations": ["pay"],
        "bind": {"X-Who": "tenant"},
    }
    given = [{"euros": 19.99, "op": each} for each in ("=", "2024_01", "2023-10-16T00:00:00Z")]
    model.will(
        calls(*(call("pay", each) for each in [*given, {"euros": 0.001}, {"body": {"why": 1, "x-who": 2}}]))
    )
    assert outcomes(serve([], toolsets={"api": toolset}).ask()) == ["ok"] * 3 + ["invalid_params"] * 2
    assert [body for _, _, _, body in upstream.seen] == [""] * 3


def test_a_write_that_could_not_connect_is_not_in_doubt(billing, model):
    model.will(calls(REFUND))
    run = billing(base_url=f"http://127.0.0.1:{free_port()}").ask(user="alice")
    assert outcomes(run) == ["service_unavailable"]


def test_overrides_approvals_and_repeats_work_as_for_any_tool(billing, model, upstream):
    api = billing(tools={"refundInvoice": {"name": "give_back", "approval": "staff"}})
    refund = call("give_back", REFUND["function"]["arguments"])
    model.will(calls(GET, call("getInvoice", {"lines": 10, "invoice_id": "I1"}), refund), calls(refund))
    waiting = api.ask(user="alice")
    assert len(upstream.seen) == 1
    assert outcomes(api.decide(waiting).json()) == ["ok", "repeated_call"] * 2


def test_a_tenant_has_its_own_address_and_credentials_or_else_no_tool(billing, model, upstream):
    own = {"base_url": f"{upstream.url}/acme", "headers_env": {"authorization": "OWN"}}
    api = billing(bind={}, tenants={"acme": own})
    model.will(calls(GET), says("Done."), calls(GET))
    api.ask()
    globex = api.tenant("globex")
    assert (outcomes(globex.ask()), globex.read("/agents")["items"][0]["tools"]) == (["unknown_tool"], [])
    [(_, path, headers, _)] = upstream.seen
    assert (path, headers.get_all("authorization")) == ("/acme/invoices/I1", ["Bearer own-secret"])
    problem(globex.start(tool_choice="any"), 422, "invalid_tool_choice")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"operations": ["remote"]}, "remote cannot be a tool: .*never fetched"),
        ({"operations": ["upload"]}, "multipart/form-data"),
        ({"operations": ["getinvoice"]}, "closest are getInvoice"),
        ({"operations": []}, "needs operations"),
        ({"shared": False}, "every tenant the same data"),
        ({"bind": {"custmer_id": "user"}}, "bind.custmer_id"),
        ({"bind": {"customer_id": "customer"}}, "context.KEY"),
        ({"base_url": None}, "needs a base_url"),
        ({"openapi": "gone.yaml"}, "gone.yaml"),
        ({"mcp": "http://127.0.0.1:1"}, "exactly one"),
    ],
)
def test_what_cannot_work_stops_the_start_and_says_why(changes, cause):
    with pytest.raises((SetupError, ValidationError), match=cause):
        load(BILLING, **{"operations": ["getInvoice"]} | changes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads_the_same(tmp_path, encoding):
    as_json = json.dumps(openapi.read_document("", BILLING), indent="\t")
    for name, text in [("api.yml", BILLING.read_text()), ("API.JSON", as_json)]:
        (tmp_path / name).write_text(text, encoding, newline="\r\n")
        assert (
            load(tmp_path / name, ["getInvoice"])[0].parameters == load(BILLING, ["getInvoice"])[0].parameters
        )


def test_fields_beside_a_union_belong_to_each_of_its_branches():
    def pet(name):
        return {"allOf": [{"$ref": "#/Pet"}, {"properties": {name: {"type": "boolean"}}, "required": [name]}]}

    union = {"properties": {"name": {"type": "string"}}, "oneOf": [{"$ref": "#/Cat"}, {"$ref": "#/Dog"}]}
    translation = Translation({"Pet": union, "Cat": pet("purrs"), "Dog": pet("barks")})
    validate = remote_validator(translation.whole(translation.of({"$ref": "#/Pet"})))
    validate({"name": "Tom", "purrs": True})
    for wrong in ({"name": "Tom"}, {"purrs": True, "barks": True}, {"purrs": True, "age": 3}):
        with pytest.raises(InvalidParams):
            validate(wrong)


def test_a_paypal_refund_keeps_its_request_id_across_retries(serve, model, upstream, data):
    paypal = {
        "openapi": str(data / "paypal-payments.openapi.json"),
        "base_url": upstream.url,
        "operations": ["captures.get", "captures.refund"],
        "idempotency_header": "PayPal-Request-Id",
        "bind": {"PayPal-Auth-Assertion": "context.merchant"},
        "tools": {"captures.refund": {"backoff": 0.001}},
    }
    body = {"amount": {"currency_code": "EUR", "value": "10.00"}}
    refunds = [call("captures_refund", {"capture_id": each, "body": body}) for each in ("C1", "C2")]
    model.will(calls(call("captures_get", {"capture_id": "C1"}), *refunds))
    upstream.script = [Raw(200, {"status": "COMPLETED"}), Raw(500), None]

    assert outcomes(serve([], toolsets={"paypal": paypal}).ask(context={"merchant": "m1"})) == ["ok"] * 3

    paths = [path.removeprefix("/v2/payments/captures/") for _, path, _, _ in upstream.seen]
    assert paths == ["C1", *["C1/refund"] * 3, "C2/refund"]
    keys = [headers["PayPal-Request-Id"] for _, _, headers, _ in upstream.seen]
    assert keys[0] is None and keys[1] == keys[2] == keys[3] != keys[4]
    assert json.loads(upstream.seen[1][3]) == body and "PayPal-Request-Id" not in model.texts[0]


@pytest.mark.parametrize(
    ("name", "loads", "refusals"), [("paypal-payments.openapi.json", 7, 0), ("mistral.openapi.yaml", 169, 4)]
)
def test_every_operation_of_a_real_api_loads_or_says_why_not(data, monkeypatch, name, loads, refusals):
    document = openapi.read_document("", data / name)
    # Parsing it for each operation would take minutes.
    monkeypatch.setattr(openapi, "read_document", lambda *_: document)
    loaded, refused = [], []
    for item in document["paths"].values():
        for operation in item.values():
            try:
                loaded += load(data / name, [operation["operationId"]])
            except SetupError as error:
                refused.append(str(error))
    assert all("multipart/form-data" in reason for reason in refused), refused
    assert (len(loaded), len(refused)) == (loads, refusals)
    for tool in loaded:
        definition = tool.definition
        definition["function"]["name"] = "tool"
        judge_mistral({"model": "m", "messages": [user("Hi")], "tools": [definition]})
        assert request_faults({}, [definition], 1) == []
        assert "#/components" not in json.dumps(definition)
