"""Caps, repeats, summaries, rules and reconciling, on tools that come from OpenAPI and MCP."""

import json

import pytest

from tests.support.bank import fate, obeys, order
from tests.support.loopback import Raw
from tests.tools.samples import BILLING, COMMAND

CHECKS = """
from ninefold import ToolError, rule

@rule("refund")
def not_frozen(**arguments):
    if "frozen" in arguments.values():
        raise ToolError("frozen", "It is frozen.")

def was_invoice_refunded(ctx, body, invoice_id):
    return (invoice_id, body["cents"], ctx.user) != ("lost", 30, "alice")

async def was_order_refunded(order_id):
    return order_id != "fatal"
"""


@pytest.fixture
def guarded(serve, model, tmp_path):
    (tmp_path / "checks.py").write_text(CHECKS)
    model.otherwise = obeys

    def start(toolset, amount):
        caps = {"refunds": {"amounts": {"refund": amount}, "per": ["user"], "max": 60}}
        config = {"toolsets": {"remote": toolset}, "agent": {"rules": "checks.py"}, "caps": caps}
        return serve([], **config)

    return start


def passes_every_guard(api, clock, arguments, cut_off):
    def refund(name, **more):
        return api.ask(order(("refund", arguments(name, **more))), user="alice")

    first = refund("A1")
    assert (fate(first), first["tool_calls"][0]["summary"]) == ("ok", "Refund A1")
    assert [fate(refund(name)) for name in ("A1", "frozen", cut_off)] == [
        "repeated_call",
        "frozen",
        "outcome_unknown",
    ]
    clock.advance_until(lambda: api.read("/effects", state="not_happened")["items"])
    assert [fate(refund(name)) for name in ("A2", "A3")] == ["ok", "over_cap"]
    assert api.replay(first, mode="rules")["steps"][0]["verdict"] == "allowed"


def test_an_openapi_tool(guarded, upstream, clock):
    options = {
        "name": "refund",
        "same_by": ["invoice_id"],
        "repeat_window": 60,
        "summary": "Refund {invoice_id}",
    }
    options |= {"reconcile": "checks.py:was_invoice_refunded", "reconcile_after": 0}
    toolset = {"openapi": str(BILLING), "base_url": upstream.url, "operations": ["refundInvoice"]}
    api = guarded(
        toolset | {"bind": {"customer_id": "user"}, "tools": {"refundInvoice": options}}, "body.cents"
    )
    upstream.script += [Raw(200, {"status": "fine"}), None]
    notes = iter("abcdef")
    passes_every_guard(
        api, clock, lambda name: {"invoice_id": name, "body": {"cents": 30, "note": next(notes)}}, "lost"
    )
    assert [path for _, path, *_ in upstream.seen] == ["/invoices/A1", "/invoices/lost", "/invoices/A2"]


@pytest.mark.slow
def test_an_mcp_tool(guarded, tmp_path, clock):
    options = {"repeat_window": 60, "summary": "Refund {order_id}"}
    options |= {"reconcile": "checks.py:was_order_refunded", "reconcile_after": 0}
    toolset = {"mcp": COMMAND, "operations": ["refund"], "bind": {"tenant_id": "tenant"}}
    passes_every_guard(
        guarded(toolset | {"tools": {"refund": options}}, 30), clock, lambda name: {"order_id": name}, "fatal"
    )
    ledger = (tmp_path / "ledger").read_text().splitlines()
    assert [json.loads(line)[0] for line in ledger] == ["A1", "fatal", "A2"]
