import json

import pytest

from ninefold import ToolError
from tests.support.client import ADMIN_KEY, ASYNC, outcomes, problem
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, error, says
from tests.support.service import PROVIDER_KEY
from tests.support.shop import raising, read, refund, refunding


def test_the_metrics_show_what_happened(api, model):
    assert api.metric("agent_runs_total", status="failed", code="step_limit") == 0
    model.will(calls(read(), read("missing"), call("made_up_name")))
    api.ask(user="alice")

    assert api.metric("agent_steps_total", agent="support", model="small-2603") == 2
    assert api.metric("agent_runs_total", agent="support", status="completed") == 1
    assert api.metric("agent_run_steps_sum") == 2
    assert api.metric("agent_run_duration_seconds_count") == 1
    assert api.metric("agent_runs_active") == 0
    assert api.metric("agent_tool_calls_total", tool="read_order") == 2
    assert api.metric("agent_tool_duration_seconds_count", tool="read_order") == 2
    assert api.metric("agent_tool_errors_total", tool="read_order", code="order_not_found") == 1
    assert api.metric("agent_tool_errors_total", tool="unknown", code="unknown_tool") == 1
    assert api.metric("agent_provider_duration_seconds_count", provider="mistral") == 2
    assert api.metric("agent_tokens_total", kind="prompt") == 200
    assert not any(word in api.get("/metrics").text for word in ("made_up_name", "acme", "alice"))


@on_one_database
def test_a_tools_own_codes_are_capped(api, model, shop):
    shop.during_read = raising(*[ToolError(f"code_{n}", "No.") for n in range(30)])
    model.will(calls(*[read(f"A{n}") for n in range(30)]))
    api.ask()
    assert api.metric("agent_tool_errors_total", code="other") == 10


@on_one_database
def test_metrics_can_need_a_token(serve):
    api = serve(settings={"metrics_token": "for-prometheus"})
    problem(api.get("/metrics"), 401, "unauthorized")
    assert api.using("for-prometheus").get("/metrics").status_code == 200


@on_one_database
def test_a_call_is_logged_before_it_runs_and_again_after(api, model, shop):
    shop.during_refund = hold = Hold({"refunded": 1})
    model.will(calls(refund(id="aB3dE5fG7"), call("refund", {"cents": 1})))
    run = api.start(headers=ASYNC).json()
    hold.reached()
    [started] = api.server.logs("tool_call_started")
    assert (started["tool"], started["call_id"], started["run_id"]) == ("refund", "aB3dE5fG7", run["run_id"])
    assert (api.server.logs("tool_call_finished"), api.metric("agent_runs_active")) == ([], 1)
    hold.release()
    api.settled(run)
    api.server.stop()
    assert [line["outcome"] for line in api.server.logs("tool_call_finished")] == ["ok", "invalid_params"]
    assert api.server.logs("run_finished")[0]["tool_calls"] == [
        {"tool": "refund", "outcome": "ok"},
        {"tool": "refund", "outcome": "invalid_params"},
    ]


@pytest.mark.parametrize("log_content", [False, True])
@on_one_database
def test_content_is_logged_only_on_request(serve, model, shop, log_content):
    api = serve(settings={"log_content": log_content})
    shop.during_refund = lambda: "private-result"
    model.will(
        calls(refund("private-argument"), call("private_name")),
        error(503, "private-echo"),
        says("private-reply"),
    )
    api.ask("private-question")
    logged = json.dumps(api.server.logs())
    for text in ("-question", "-argument", "_name", "-result", "-echo", "-reply"):
        assert (f"private{text}" in logged) is log_content


def test_an_exception_is_logged_without_secrets_and_kept_from_the_model(serve, model, shop):
    api = serve(environment={"BANK_PASSWORD": 'hunter2"hunter2'})
    shop.during_refund = raising(KeyError(f'bad row; {PROVIDER_KEY} {ADMIN_KEY} {api.key} hunter2"hunter2'))
    shop.during_read = raising(PermissionError("row 7 is Bob's"))
    model.will(calls(refund(), read()))

    run = api.ask()

    assert outcomes(run) == ["tool_failed", "forbidden"]
    assert "may have taken effect" in api.results(run)[0]["message"]
    assert "row" not in model.texts[-1]
    line = api.server.logs("tool_exception")[0]
    assert (line["error_type"], line["tool"]) == ("KeyError", "refund")
    assert line["error_message"].count("[redacted]") == 4
    assert "in refund" in line["traceback"]
    assert not any(secret in json.dumps(line) for secret in (PROVIDER_KEY, ADMIN_KEY, api.key, "hunter2"))


@on_one_database
def test_a_secret_reaches_neither_the_model_nor_an_error(api, model, shop):
    shop.during_refund = lambda: f"Sent with {PROVIDER_KEY}"
    model.will(refunding(), error(401, f"{PROVIDER_KEY} is not valid"))
    response = api.start()
    assert "[redacted] is not valid" in problem(response, 502, "provider_auth")["detail"]
    assert model.sent[-1]["content"] == "Sent with [redacted]"
