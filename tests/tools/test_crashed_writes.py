"""A write that raises may have happened, unless the exception says that it did not."""

import json
import socket

import httpx
import pytest

from ninefold import AbortRun, Handoff, ToolError, TransientError, testing
from ninefold.errors import SetupError
from tests.support.bank import cap, fate, pays
from tests.support.client import outcomes
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import calls, says
from tests.support.shop import READ, REFUND, Shop, raising, refunding
from tests.tools import samples

UNPARSED = json.JSONDecodeError("Expecting value", "<html>", 0)


class Declined(ValueError):
    pass


def answered(status, method="POST"):
    request = httpx.Request(method, "http://127.0.0.1/refunds")
    return httpx.HTTPStatusError("refused", request=request, response=httpx.Response(status, request=request))


def handling(fault, error):
    """The error, as `except ...: raise error from None` leaves it."""
    error.__context__, error.__suppress_context__ = fault, True
    return error


def ends(opened, shop, error):
    """The outcome and the fate of a refund that raises this."""
    shop.during_refund = raising(error)
    opened.model.add(REFUND, *[] if isinstance(error, AbortRun | Handoff | FileNotFoundError) else ["Done."])
    [made] = opened.chat().send("Refund").step_details[0].calls
    return made.outcome, made.fate


def test_a_write_whose_client_raises_on_a_504_is_listed_and_blocks_its_tool(bank, upstream):
    api = bank(caps={"refunds": cap()})
    upstream.script.append(Raw(504))
    api.bank.during = lambda ctx: httpx.post(upstream.url, trust_env=False).raise_for_status() and None
    run = pays(api, 90)
    [effect] = api.read("/effects")["items"]
    assert (fate(run), run["degraded"]) == ("tool_failed", True)
    assert effect["idempotency_key"] == api.bank.contexts[0].idempotency_key
    assert (fate(pays(api, 5)), len(upstream.seen)) == ("outcome_unknown", 1)
    api.post(f"/effects/{effect['id']}", json={"happened": False})
    assert fate(pays(api, 90)) == "ok"


@on_one_database
def test_a_crash_is_reconciled_and_hands_off_as_an_unknown_outcome(bank, clock):
    options = {"reconcile": lambda: True, "reconcile_after": 0}
    api = bank(options, agent={"handoff_on": ["outcome_unknown"]})
    run = pays(api, 90, note="crash")
    assert (fate(run), len(api.read("/desk")["items"])) == ("tool_failed", 1)
    assert clock.advance_until(lambda: api.read("/effects", state="happened")["items"])


@on_one_database
@pytest.mark.parametrize("effect", ["write", "idempotent"])
def test_every_crash_keeps_its_code_and_is_listed(serve, model, effect):
    shop = Shop(effect=effect)
    api = serve(shop.tools)
    table = [
        (KeyError("id"), "tool_failed"),
        (SystemExit(1), "tool_failed"),
        (PermissionError(13, "Permission denied"), "tool_failed"),
        (ExceptionGroup("two", [ToolError("no", "No.")]), "tool_failed"),
        (BaseExceptionGroup("two", [SystemExit(1)]), "tool_failed"),
        (UNPARSED, "malformed_response"),
        (ToolError("outcome_unknown", "The bank does not know yet."), "outcome_unknown"),
        (FileNotFoundError("receipt.html"), "tool_aborted"),
        (AbortRun("no credentials"), "tool_aborted"),
    ]
    for count, (error, code) in enumerate(table, 1):
        shop.during_refund = raising(error)
        model.will(refunding())
        run = api.start().json()
        assert (outcomes(run), run["degraded"], len(shop.refunds)) == ([code], True, count), error
        assert len(api.read("/effects")["items"]) == count, error


@on_one_database
def test_a_fallback_that_crashes_is_listed(serve, model):
    shop = Shop(attempts=1, fallback=lambda order_id, cents: 1 / 0)
    shop.during_refund = raising(TransientError())
    api = serve(shop.tools)
    model.will(refunding(), says("Done."))
    assert (outcomes(api.ask()), len(api.read("/effects")["items"])) == (["tool_failed"], 1)


@on_one_database
@pytest.mark.parametrize(
    ("answer", "code"), [(Raw(303, "", {"location": "/"}), "http_303"), (Raw(200, "{"), "malformed_response")]
)
def test_a_remote_write_whose_answer_says_nothing_is_listed(serve, model, upstream, answer, code):
    toolset = {"openapi": str(samples.BILLING), "base_url": upstream.url, "bind": {"customer_id": "user"}}
    api = serve([], toolsets={"billing": toolset | {"operations": ["getInvoice", "refundInvoice"]}})
    upstream.script += [answer, answer]
    model.will(calls(samples.GET, samples.REFUND), says("Done."))
    assert outcomes(api.ask(user="alice")) == [code, code]
    assert [each["tool"] for each in api.read("/effects")["items"]] == ["refundInvoice"]


def test_no_word_of_the_tools_makes_a_lost_answer_clean(sandbox):
    shop = Shop(clean_exceptions=[ValueError])
    opened = sandbox(tools=shop.tools)
    for fault in (httpx.ReadTimeout("x"), TimeoutError(), ConnectionResetError(), answered(504)):
        for error in (ToolError("later", "Try later."), TransientError(), PermissionError(), ValueError()):
            shop.ran.clear()
            found = ends(opened, shop, handling(fault, error))
            assert (found, shop.refunds) == (("outcome_unknown", "may_have_run"), ["A1"]), (fault, error)
    assert ends(opened, shop, handling(TimeoutError(), Handoff())) == ("outcome_unknown", "may_have_run")
    second_try = handling(handling(httpx.ReadTimeout("x"), httpx.ConnectError("x")), TransientError())
    assert ends(opened, shop, second_try) == ("outcome_unknown", "may_have_run")


def test_a_tools_word_holds_after_a_refusal_or_a_failure_to_connect(sandbox, shop):
    with socket.socket() as closed, pytest.raises(httpx.ConnectError) as refused:
        closed.bind(("127.0.0.1", 0))
        httpx.post(f"http://127.0.0.1:{closed.getsockname()[1]}", trust_env=False)
    opened = sandbox()
    unconnected = handling(TimeoutError(), httpx.ConnectTimeout("x"))
    for fault in (refused.value, unconnected, answered(429), answered(503, "GET")):
        assert ends(opened, shop, handling(fault, TransientError())) == ("ok", "done")
        assert ends(opened, shop, handling(fault, ToolError("no", "No."))) == ("no", "no_effect")
    shop.during_read = raising(handling(TimeoutError(), ToolError("slow", "It is slow.")))
    opened.model.add(READ, "Done.")
    assert outcomes(opened.chat().send("Look")) == ["slow"]


@pytest.mark.parametrize(
    ("options", "toml"),
    [
        ({"clean_exceptions": [ValueError]}, ""),
        ({}, 'tools.refund.clean_exceptions = ["ValueError"]'),
        ({}, f'tools.refund.clean_exceptions = ["{__name__}.Declined"]'),
    ],
)
def test_a_clean_exception_changed_nothing_and_the_model_reads_it(sandbox, options, toml):
    shop = Shop(**options)
    opened = sandbox(tools=shop.tools, toolsets=toml)
    assert ends(opened, shop, Declined("The card has expired.")) == ("tool_failed", "no_effect")
    assert "The card has expired." in opened.model.requests[-1]["messages"][-1]["content"]
    assert ends(opened, shop, KeyError("secret")) == ("tool_failed", "may_have_run")
    assert "secret" not in opened.model.requests[-1]["messages"][-1]["content"]
    assert ends(opened, shop, UNPARSED) == ("malformed_response", "may_have_run")


def test_an_exception_may_be_named_as_the_toolsets_file_knows_it(sandbox, tmp_path):
    source = "from ninefold import tool\nclass Closed(Exception): ...\n@tool\ndef pay():\n    'Pays.'\n"
    (tmp_path / "till.py").write_text(f"{source}    raise Closed('The till is closed.')\n")
    toml = '[toolsets.till]\npython = "till.py"\ntools.pay.clean_exceptions = ["Closed"]'
    run = sandbox(testing.call("pay"), "Done.", toolsets=toml).chat().send("Pay")
    assert (run.step_details[0].calls[0].fate, run.degraded) == ("no_effect", False)


@pytest.mark.parametrize(
    "given",
    [["ValueEror"], ["print"], ["no.such.Error"], [""], [int], [ValueError()], [SystemExit], ValueError],
)
def test_a_mistake_in_clean_exceptions_stops_the_start(sandbox, given):
    with pytest.raises(SetupError, match="clean_exceptions"):
        sandbox(tools=Shop(clean_exceptions=given).tools)
