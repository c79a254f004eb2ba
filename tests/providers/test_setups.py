"""Fallbacks, addresses and error bodies, as providers other than Mistral's own API have them."""

import json
import re
import tomllib

import pytest

from ninefold.errors import SetupError
from tests.support.checkout import ROOT
from tests.support.client import STREAM, events_of, outcomes, problem
from tests.support.files import image
from tests.support.judge import attachments_in, judge_mistral
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import call, calls, chunk, error, finishing, says, stream, user
from tests.support.shop import read

pytestmark = [on_one_database, pytest.mark.slow]

AZURES_FIELDS = {"model", "messages", "tools", "tool_choice", "stream"}
MISTRALS = {"temperature": 0.2, "random_seed": 7, "safe_prompt": True}


def local(model, **more):
    return {"local": {"kind": "openai", "base_url": f"{model.url}/v1", "backoff": 0.001} | more}


@pytest.mark.parametrize(
    "refusal",
    [
        error(402, "Payment required"),
        Raw(404, {"error": {"message": "model 'small-2603' not found"}}),
        Raw(404, "<html>Not here</html>"),
        error(400, "Invalid model: small-2603"),
        Raw(400, {"object": "error", "message": "No.", "type": "invalid_model", "code": "1500"}),
        Raw(400, {"error": {"message": "The model `small-2603` has been decommissioned."}}),
        Raw(400, {"error": {"message": "Your credit balance is too low."}}),
        error(410, "Gone"),
    ],
)
def test_a_fallback_answers_loudly_for_a_model_that_cannot_be_had(serve, model, local_model, refusal):
    fallback = [{"provider": "local", "model": "tiny"}]
    api = serve(providers=local(local_model), agent={"fallback": fallback, "settings": MISTRALS})
    model.will(refusal)
    run = api.ask()
    assert (run["reply"], run["degraded"], len(model.requests)) == ("Done.", True, 1)
    assert api.metric("agent_provider_errors_total", provider="mistral", code="provider_rejected") == 1
    assert api.server.logs("provider_fallback")[0]["code"] == "provider_rejected"
    assert local_model.requests[0].keys() & MISTRALS.keys() == {"temperature"}
    api.goes_on(run)
    assert MISTRALS.items() <= model.requests[-1].items()


def test_a_customer_cannot_bring_the_fallback_on_by_being_quoted(serve, model, local_model):
    api = serve(providers=local(local_model), agent={"fallback": [{"provider": "local", "model": "tiny"}]})
    model.will(error(400, "Bad text: Invalid model"))
    problem(api.start("Invalid model"), 502, "provider_rejected")


def test_a_fallback_at_mistral_gets_what_mistral_takes_or_its_own_settings(serve, model, local_model):
    fallback = [
        {"provider": "mistral", "model": "small-2603"},
        {"provider": "mistral", "model": "large-2512", "settings": {"max_tokens": 50}},
    ]
    agent = {
        "provider": "local",
        "fallback": fallback,
        "settings": {"repeat_penalty": 20, "temperature": 0.2},
    }
    api = serve(providers=local(local_model), agent=agent)
    local_model.will(error(402))
    model.will(error(404))
    run = api.ask()
    sent = [each.keys() & {"repeat_penalty", "temperature", "max_tokens"} for each in model.requests]
    assert sent == [{"temperature"}, {"max_tokens"}]
    api.goes_on(run)
    fallback[1]["settings"] = {"repeat_penalty": 1}
    with pytest.raises(SetupError, match=r"agents\.support\.fallback\.1\.settings\.repeat_penalty"):
        serve(providers=local(local_model), agent=agent)


def test_the_detail_quotes_any_body(serve, model):
    api = serve(provider={"attempts": 1})
    for status, body, code in [
        (400, [{"error": {"code": 400, "message": "Billing is off"}}], "provider_rejected"),
        (400, {"errors": [{"title": "Billing is off"}]}, "provider_rejected"),
        (400, '"Billing is off"', "provider_rejected"),
        (400, ["Billing is off", "Sorry"], "provider_rejected"),
        (200, [{"error": {"message": "Billing is off"}}], "provider_error"),
        (200, {"Message": "Billing is off"}, "provider_error"),
        (200, "<html>Billing is off</html>", "provider_error"),
    ]:
        model.will(Raw(status, body))
        assert "Billing is off" in problem(api.start(), 502, code)["detail"], body
    model.will(Raw(400, [{"error": {"message": "Too much", "code": "context_length_exceeded"}}]))
    problem(api.start(), 422, "context_overflow")


def test_a_404_names_the_address_but_not_its_query(serve, stack):
    server = Loopback(lambda request: Raw(404, f"Cannot POST {request.path}"))
    stack.callback(server.close)
    api = serve(provider={"base_url": f"{server.url}/?code=a-secret%2Bin-the-address%3D"})
    detail = problem(api.start(), 502, "provider_rejected")["detail"]
    assert f"{server.url}/chat/completions" in detail and "/v1" in detail
    assert "a-secret" not in detail + json.dumps(api.server.logs())
    assert server.url not in api.as_user("alice").start().text


@pytest.mark.parametrize("path", ["/models", "/models/chat/completions"])
@pytest.mark.parametrize("kind", ["mistral", "openai"])
def test_an_address_keeps_its_query_and_listed_fields_are_omitted(serve, stack, path, kind):
    def azure(request):
        body = json.loads(request.body)
        if request.path != "/models/chat/completions?api-version=2024-05-01-preview":
            return Raw(404)
        if unknown := body.keys() - AZURES_FIELDS:
            return error(422, f"Extra inputs are not permitted: {unknown}")
        judge_mistral(body)
        return stream([chunk(says("Hi."), "stop")]) if body.get("stream") else finishing(says("Hi."), "stop")

    stack.callback((server := Loopback(azure)).close)
    omit = ["prompt_cache_key", "stream_options", "parallel_tool_calls", "random_seed"]
    provider = {"kind": kind, "base_url": f"{server.url}{path}?api-version=2024-05-01-preview", "omit": omit}
    api = serve(provider=provider, agent={"settings": {"random_seed": 1}})
    run = events_of(api.start(headers=STREAM))[-1][1]
    assert run["reply"] == "Hi."
    api.goes_on(run)
    assert serve().replay(run)["ok"]  # It is rebuilt by what it omitted then.


def test_the_manuals_recipe_for_azure_sends_only_what_azure_takes(serve, model):
    def azure(body):
        judge_mistral(body)
        assert body.keys() <= AZURES_FIELDS
        assert [list(each["image_url"]) for each in attachments_in(body)] == [["url"]]

    [row] = re.findall(r"\| Mistral on Azure .*", (ROOT / "docs/providers.md").read_text())
    recipe = tomllib.loads("\n".join(re.findall(r"`(\w+ = [^`]+)`", row)))
    model.judge = azure
    model.will(calls(read()))
    api = serve(provider=recipe | {"base_url": f"{model.url}/v1"}, agent={"attachments": ["image"]})
    run = events_of(api.start([image()], headers=STREAM))[-1][1]
    assert (run["reply"], outcomes(run)) == ("Done.", ["ok"])
    api.goes_on(run)


def test_what_a_request_cannot_do_without_cannot_be_omitted(serve):
    with pytest.raises(ValueError, match="messages cannot be omitted"):
        serve(provider={"omit": ["messages"]})


@pytest.mark.parametrize("repeats_its_head", [True, False])
@pytest.mark.parametrize("first", ["{}", {}, "{ }"])
def test_streamed_empty_arguments_give_way_to_the_real_ones(api, model, shop, first, repeats_its_head):
    head = call("refund", id="aB3dE5fG7", index=0)
    pieces = [head | {"function": {"name": "refund", "arguments": first}}]
    pieces += [{"index": 0, "function": {"arguments": each}} for each in ('{"order_id"', ':"A7"}')]
    if repeats_its_head:
        pieces[1] = head | {"function": {"name": "refund", "arguments": '{"order_id"'}}
    model.will(stream([*(chunk({"tool_calls": [each]}) for each in pieces), chunk({}, "tool_calls")]))
    run = events_of(api.start(headers=STREAM))[-1][1]
    assert (outcomes(run), shop.refunds) == (["ok"], ["A7"])
    api.goes_on(run)


@pytest.mark.parametrize("provider", ["mistral", "local"])
def test_a_history_from_another_vendor_is_stored_as_given_and_repaired(serve, model, local_model, provider):
    def cached(text):
        return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]

    history = [
        {"role": "developer", "content": cached("Be kind.")},
        {"role": "system", "content": "Be quick."},
        user(cached("Is A1 paid?")),
        calls(call("read_order", {"order_id": "A1"}, id="toolu_01"), content=cached("I will look.")),
        {"role": "tool", "tool_call_id": "toolu_01", "content": cached("paid")},
        {"role": "assistant", "content": "It is."},
        user(cached("Thanks")),
    ]
    api = serve(providers=local(local_model), agent={"provider": provider})
    run = api.post("/conversations", json={"messages": history}).raise_for_status().json()
    assert api.transcript(run)[:-1] == history
    asked = model if provider == "mistral" else local_model
    assert asked.instructions == "Be brief.\n\nBe kind.\n\nBe quick."
    api.goes_on(run)
    assert not any("cache_control" in text or "developer" in text for text in asked.texts)
    problem(api.post("/conversations", json={"messages": history[::-1]}), 422, "invalid_history")
    problem(api.as_user("alice").post("/conversations", json={"messages": history[:3]}), 403, "forbidden")
