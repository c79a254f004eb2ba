"""What a write returns decides whether it is done, had no effect, or may have run."""

import json
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from ninefold import Context, tool
from ninefold.errors import SetupError
from tests.support.bank import cap, fate, obeys, order, payment, pays
from tests.support.client import outcomes
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says
from tests.support.shop import REFUND, Shop, refund, refunding
from tests.tools import bare_mcp
from tests.tools.described import read_and_write

BOUNCED = {"refunded": 90, "status": "succeeded", "error": "receipt_email_bounced"}
DECLINED = {"success": False, "status": "declined"}
DONE, DOUBTFUL, CLEAN = ("ok", "done"), ("tool_error", "may_have_run"), ("tool_error", "no_effect")


class Answer(BaseModel):
    refund_id: str | None = None
    error: str | None = None


@dataclass
class Flagged:
    ok: bool


def judged(sandbox, table, toml="", **options):
    shop = Shop(**options)
    opened = sandbox(tools=shop.tools, toolsets=toml)
    for value, expected in table:
        shop.during_refund = lambda value=value: value
        opened.model.add(REFUND, "Done.")
        [made] = opened.chat().send("Refund").step_details[0].calls
        assert (made.outcome, made.fate) == expected, str(value)[:200]


@pytest.mark.parametrize(("result", "code"), [(BOUNCED, "receipt_email_bounced"), (DECLINED, "tool_error")])
def test_a_doubtful_result_is_not_repeated_and_gives_no_room_back(serve, model, result, code):
    paid = []

    @tool(repeat_window=60)
    def pay(ctx: Context, amount: int):
        """Use to pay."""
        paid.append(dict(ctx.context))
        ctx.remember("paid", True)
        return result

    model.otherwise = obeys
    api = serve([pay], caps={"refunds": cap()})
    run = pays(api, 90)
    later = [api.say(run, order(payment(90))).json(), pays(api, 90), pays(api, 80)]
    assert [fate(each) for each in (run, *later)] == [code, "repeated_call", "repeated_call", "over_cap"]
    assert [each["fate"] for each in api.read("/writes")["items"]] == ["may_have_run"]
    api.say(run, order(payment(5)))
    assert paid == [{}, {}]


def test_an_error_is_clean_only_if_the_result_holds_nothing_else(sandbox):
    clean, doubtful = ("no", "no_effect"), ("no", "may_have_run")
    table = [
        ({"error": "no"}, clean),
        ({"error": "no", "message": "Over 500.", "detail": ["Too much."], "code": 422}, clean),
        ({"success": False, "status": "error", "error": "no"}, clean),
        (Answer(error="no"), clean),
        (Answer(error="no", refund_id="R1"), doubtful),
        (json.dumps({"error": "no", "refunded": 90}), doubtful),
        ({"error": "no", "success": True}, doubtful),
        ({"error": "no", "status": "succeeded"}, doubtful),
        ({"error": "no", "detail": {"refunded": 90}}, doubtful),
        ({"error": "no", "code": 504}, doubtful),
        ({"error": "no", "message": "The read operation timed out"}, doubtful),
        ({"error": "no", "message": "HTTP 500 Internal Server Error"}, doubtful),
        ({"error": "no", "message": "Bad Gateway"}, doubtful),
        ({"error": "no", "status_code": "502"}, doubtful),
        ({"error": "http_502"}, ("http_502", "may_have_run")),
        ({"error": "no", "message": "é" * 60_000}, ("result_too_large", "may_have_run")),
    ]
    judged(sandbox, table)


def test_a_result_that_reports_a_failure_is_not_done(sandbox):
    failures = [
        *(DECLINED, Flagged(False), {"success": "false"}, {"Success": False}, {"ok": 0}),
        *({"error": {"code": "declined"}}, {"error": True}, {"errors": [{"code": "DECLINED"}]}),
        *(json.dumps(DECLINED), json.dumps(DECLINED).encode(), '\ufeff{"ok": false, "fee": NaN}'),
    ]
    successes = [
        *(Flagged(True), Answer(refund_id="R1"), {"error": False}, {"error": ""}, {"errors": []}),
        *(
            {"error": {"code": 0, "message": ""}},
            {"receipt": {"ok": False}},
            {"status": "cancelled"},
            {"success": True, "errors": [{"code": "NO_RECEIPT"}]},
            "No error.",
        ),
    ]
    judged(sandbox, [*((each, DOUBTFUL) for each in failures), *((each, DONE) for each in successes)])


def test_a_read_may_answer_that_something_is_not_ok(sandbox):
    table = [(DECLINED, DONE), ({"error": {"code": 7}}, DONE), (BOUNCED, (BOUNCED["error"], "no_effect"))]
    judged(sandbox, table, effect="read")


@pytest.mark.parametrize(
    ("toml", "options"),
    [
        ("", {"succeeds_if": {"refund.status": ("succeeded", "pending")}}),
        ('tools.refund.succeeds_if = { "refund.status" = ["succeeded", "pending"] }', {}),
        ('tools.refund.succeeds_if = { refund.status = ["succeeded", "pending"] }', {}),
    ],
)
def test_succeeds_if_alone_says_what_is_done(sandbox, toml, options):
    table = [
        ({"refund": {"status": "pending"}}, DONE),
        ({"refund": {"status": "succeeded"}, "error": "receipt_email_bounced"}, DONE),
        *(
            (each, DOUBTFUL)
            for each in ({"refund": {"status": "failed"}}, {"status": "pending"}, "Paid.", "{}")
        ),
        ({"error": "no"}, ("no", "no_effect")),
    ]
    judged(sandbox, table, toml, **options)


def test_clean_errors_takes_every_reported_failure_for_no_effect(sandbox):
    judged(sandbox, [(DECLINED, CLEAN), (BOUNCED, (BOUNCED["error"], "no_effect"))], clean_errors=True)
    table = [({"status": "declined"}, CLEAN), ("Accepted.", DOUBTFUL)]
    judged(sandbox, table, clean_errors=True, succeeds_if={"status": ["paid"]})


@pytest.mark.parametrize(
    "given", [{}, {"status": []}, {"status": "paid"}, {"": ["paid"]}, {"a": {}}, {"a": [["b"]]}, ["status"]]
)
def test_a_mistake_in_succeeds_if_stops_the_start(sandbox, given):
    with pytest.raises(SetupError, match="succeeds_if"):
        sandbox(tools=Shop(succeeds_if=given).tools)


def last_call(api, model):
    model.will(calls(call("pay")), says("Done."))
    [made] = api.detail(api.ask())["step_details"][0]["calls"]
    return made["outcome"], made["fate"]


@on_one_database
def test_an_api_that_answers_200_may_have_declined(serve, model, upstream, tmp_path):
    toolset = read_and_write(tmp_path) | {"base_url": upstream.url}
    for options, body, expected in [
        ({}, DECLINED, DOUBTFUL),
        ({"clean_errors": True}, DECLINED, CLEAN),
        ({"succeeds_if": {"status": ["paid"]}}, {"status": "declined"}, DOUBTFUL),
        ({"succeeds_if": {"status": ["succeeded"]}}, BOUNCED, DONE),
    ]:
        upstream.script.append(Raw(200, body))
        api = serve([], toolsets={"api": toolset | {"tools": {"pay": options}}})
        assert last_call(api, model) == expected
    with pytest.raises(SetupError, match="clean_exceptions: is for Python tools"):
        serve([], toolsets={"api": toolset | {"tools": {"pay": {"clean_exceptions": ["ValueError"]}}}})


@on_one_database
@pytest.mark.parametrize("options", [{}, {"succeeds_if": {"status": ["paid"]}}])
def test_any_part_of_an_mcp_result_may_report_the_failure(serve, model, stack, options):
    answers = []

    def answer(request):
        if b"tools/call" not in request.body:
            return bare_mcp.over_http(request)
        return Raw(200, {"jsonrpc": "2.0", "id": json.loads(request.body)["id"]} | answers.pop())

    def result(*texts, **more):
        return {"result": {"content": [{"type": "text", "text": each} for each in texts]} | more}

    stack.callback((server := Loopback(answer)).close)
    toolset = {"mcp": server.url, "operations": ["pay"], "shared": True, "tools": {"pay": options}}
    api = serve([], toolsets={"bare": toolset})
    for given, expected in [
        (result("Handled.", structuredContent=DECLINED), DOUBTFUL),
        (result("Handled.", json.dumps(DECLINED)), DOUBTFUL),
        (result("Handled.", structuredContent={"status": "paid"}), DONE),
        ({"error": {"code": -32603, "message": "Internal error"}}, ("tool_failed", "may_have_run")),
    ]:
        answers.append(given)
        assert last_call(api, model) == expected
    assert len(api.read("/effects")["items"]) == 1


@on_one_database
def test_an_imported_result_is_read_by_the_same_rule(api, model):
    for result, then in [
        (BOUNCED, "repeated_call"),
        ({"error": "timeout"}, "repeated_call"),
        ({"error": "no"}, "ok"),
    ]:
        made = refund() | {"id": "abcdefghi"}
        history = [
            {"role": "user", "content": "Refund"},
            {"role": "assistant", "content": "", "tool_calls": [made]},
            {"role": "tool", "tool_call_id": made["id"], "content": json.dumps(result)},
            {"role": "assistant", "content": "That failed."},
            {"role": "user", "content": "Try again"},
        ]
        model.will(refunding(), says("Done."))
        assert outcomes(api.post("/conversations", json={"messages": history}).json()) == [then]
