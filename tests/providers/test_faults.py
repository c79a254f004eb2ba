import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import STREAM, at, events_of, outcomes, problem
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import TOO_LONG, Hold, call, calls, error, finishing, says, stream
from tests.support.ports import free_port
from tests.support.shop import read, refunding

pytestmark = on_one_database

# what the provider answers every time, then: status, code, attempts made
FAULTS = [
    (error(401), 502, "provider_auth", 1),
    (error(403), 502, "provider_auth", 1),
    (error(400, {"detail": [{"msg": "Extra inputs"}]}), 502, "provider_rejected", 1),
    (Raw(422, {"detail": [{"loc": ["body"]}]}), 502, "provider_rejected", 1),
    (Raw(302, "", {"location": "/elsewhere"}), 502, "provider_rejected", 1),
    (TOO_LONG, 422, "context_overflow", 1),
    (error(429), 503, "provider_rate_limited", 3),
    (error(429, retry_after=3600), 503, "provider_rate_limited", 1),
    (error(429, retry_after="soon"), 503, "provider_rate_limited", 3),
    (error(500), 503, "provider_unavailable", 3),
    (Raw(502, b"<html>\xff Bad gateway</html>"), 503, "provider_unavailable", 3),
    (lambda _: None, 503, "provider_unavailable", 3),
    (finishing(refunding(), "error"), 502, "provider_error", 3),
    (finishing(says("Half a"), "abort"), 502, "provider_error", 3),
    (Raw(200, {"choices": []}), 502, "provider_error", 3),
    (Raw(200, "<html>Sign in</html>"), 502, "provider_error", 3),
    (Raw(200, {"choices": [{"message": {"content": 7}}]}), 502, "provider_error", 3),
]


def test_each_fault_has_its_code_and_the_conversation_goes_on(api, model, shop):
    for answer, status, code, attempts in FAULTS:
        before = len(model.requests), api.metric("agent_provider_errors_total", code=code)
        model.otherwise = answer
        response = api.start()
        run = problem(response, status, code)
        assert ("retry-after" in response.headers) == (status == 503)
        after = len(model.requests), api.metric("agent_provider_errors_total", code=code)
        assert after == (before[0] + attempts, before[1] + attempts), code
        model.otherwise = says("Done.")
        api.goes_on(run)
    assert (shop.ran, api.metric("agent_tool_errors_total")) == ([], 0)


def test_each_recorded_error_has_its_code(api, model, recordings):
    errors = [each for each in recordings if each["status"] != 200]
    assert [each["status"] for each in errors] == [401]
    model.will(Raw(401, errors[0]["body"]))
    assert "Invalid API Key" in problem(api.start(), 502, "provider_auth")["detail"]


def test_a_short_retry_after_is_waited_for(api, model, shop):
    moments = []

    def noting(reply):
        return lambda _: moments.append(time.monotonic()) or reply

    model.will(refunding(), noting(error(429, retry_after=1)), noting(says("Refunded.")))
    run = api.ask()
    assert (run["reply"], run["degraded"], shop.refunds) == ("Refunded.", False, ["A1"])
    assert moments[1] - moments[0] >= 0.99


def test_a_long_retry_after_is_passed_on(api, model):
    model.will(error(429, retry_after=3600))
    assert api.start().headers["retry-after"] == "3600"


def test_one_timeout_covers_silence_and_a_trickle(serve, model, stack):
    api, silence, over = serve(provider={"timeout": 0.2, "attempts": 1}), Hold(), threading.Event()
    stack.callback(over.set)
    never_done = {
        "Silence": silence,
        "Trickle": stream(iter(lambda: None if over.wait(0.02) else b" ", None)),
    }
    model.otherwise = lambda request: never_done.get(request["messages"][-1]["content"], says("Done."))
    patient = serve()  # a healthy call must not have to beat 0.2 s
    for text in never_done:
        run = problem(api.start(text), 503, "provider_unavailable")
        assert "0.2 s" in run["detail"]
        patient.goes_on(run)


def test_the_deadline_ends_a_model_call_but_lets_a_write_finish(serve, model, shop):
    api = serve(agent={"deadline": 2})
    shop.during_refund = paying = Hold({"refunded": 100})
    model.will(calls(*refunding()["tool_calls"], read()), Hold())
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(api.start)
        paying.reached()
        problem(api.start(), 504, "deadline_exceeded")  # It began later, so both deadlines have passed.
        paying.release()
    run = problem(writing.result(), 504, "deadline_exceeded")
    assert outcomes(run) == ["ok", "not_run"]
    serve().goes_on(run)


def test_the_token_budget_ends_a_run(serve, model):
    api = serve(agent={"token_budget": 200})
    model.will(calls(read("A1")), calls(read("A2")))
    run = problem(api.start(), 500, "token_limit")
    assert outcomes(run) == ["ok", "not_run"]
    api.goes_on(run)


@pytest.fixture
def with_fallback(serve, local_model):
    return serve(
        providers={"local": {"kind": "openai", "base_url": f"{local_model.url}/v1", "backoff": 0.001}},
        agent={"fallback": [{"provider": "local", "model": "tiny"}]},
    )


def test_a_conversation_moves_to_another_kind_of_provider_and_back(with_fallback, model, local_model, shop):
    api = with_fallback
    thinking = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]
    first = calls(
        call("refund", id="aB3dE5fG7") | {"function": {"name": "refund", "arguments": {"order_id": "A1"}}}
    )
    local_step = calls(read(id="call_Zq81abcd")) | {"reasoning": "Let me look."}
    model.will(first | {"content": thinking}, error(429, retry_after=3600))
    local_model.will(local_step, says("Refunded."))

    run = api.ask()

    assert (outcomes(run), run["degraded"], len(model.requests)) == (["ok", "ok"], True, 2)
    assert [step["model"] for step in api.detail(run)["step_details"]] == ["small-2603", "tiny", "tiny"]
    assert local_model.sent[3] == local_step
    assert "authorization" not in local_model.headers[0]
    assert "prompt_cache_key" not in local_model.requests[0]
    api.goes_on(run)
    assert model.sent[1]["content"] == thinking
    assert "call_Zq81abcd" not in model.texts[-1]
    assert (api.transcript(run)[3], shop.refunds) == (local_step, ["A1"])


def test_a_rejection_is_not_taken_to_a_fallback(with_fallback, model, local_model):
    model.will(error(400))
    problem(with_fallback.start(), 502, "provider_rejected")
    assert local_model.requests == []
    model.will(error(401))
    local_model.otherwise = error(500)
    assert "provider_unavailable" in problem(with_fallback.start(), 502, "provider_auth")["detail"]


def test_a_local_server_in_trouble_says_so(serve, model):
    api = serve(provider={"kind": "openai", "attempts": 1})
    for status, said, told in [
        (500, "model requires more system memory (9.1 GiB) than is available", "out of memory"),
        (500, "llama runner process has terminated: signal: killed", "has crashed"),
        (500, "unable to load model: /models/blobs/sha256-1", "cannot load the model"),
        (404, "model 'small-2603' not found", "cannot load the model"),
    ]:
        model.will(Raw(status, {"error": {"message": said, "type": "api_error"}}))
        run = api.start().json()
        assert told in run["detail"] and told in api.server.logs("provider_fault")[-1]["detail"]
    gone = serve(provider={"base_url": f"http://127.0.0.1:{free_port()}/v1"})
    assert "has crashed" in problem(gone.post(at(run, "/resume")), 503, "provider_unavailable")["detail"]


def test_an_error_inside_a_stream_keeps_its_meaning(serve, model):
    api = serve(provider={"attempts": 1})
    for said, code, told in [
        ("CUDA out of memory", "provider_error", "is out of memory"),
        ("over the maximum context length", "context_overflow", "does not fit"),
    ]:
        model.will(stream([f'data: {{"error": {{"message": "{said}"}}}}\n\n'.encode()]))
        run = events_of(api.start(headers=STREAM))[-1][1]
        assert (run["code"], told in run["detail"]) == (code, True)


def test_a_fallback_that_rejects_a_later_step_gives_way_to_the_agents_own_model(
    with_fallback, model, local_model
):
    model.will(error(401))
    local_model.will(calls(read()), error(400))
    assert with_fallback.ask()["reply"] == "Done."
