"""No single message spoils the turns after it, and nothing is left out that did not have to be."""

import json

import pytest

from ninefold import tool
from tests.support.client import at, outcomes, problem
from tests.support.databases import sql
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import BLOCKED, TOO_LONG, call, calls, error, says, user
from tests.support.shop import refunding

pytestmark = [on_one_database, pytest.mark.slow]

HALF = "\ud83d"


def refusing(model, is_bad, answer, otherwise=says("Done.")):  # noqa: B008
    model.otherwise = lambda request: (
        answer if is_bad(json.dumps(request["messages"], ensure_ascii=False)) else otherwise
    )


def asked(model):
    return [each["content"] for each in model.sent if each["role"] == "user"]


def two_turns(api):
    run = api.ask("One")
    api.say(run, "Two").raise_for_status()
    return run


@pytest.mark.parametrize("size", [900, 5_000, 200_000])
def test_only_the_paste_that_did_not_fit_is_left_out(api, model, size):
    refusing(model, lambda text: len(text) > 800, TOO_LONG)
    run = two_turns(api)
    problem(api.say(run, paste := "x" * size), 422, "context_overflow")

    answer = api.say(run, "So refund it").json()

    assert (asked(model), answer["messages_left_out"]) == (["One", "Two", "So refund it"], 1)
    before = len(model.requests)
    api.goes_on(run)
    assert len(model.requests) == before + 1
    assert api.transcript(run)[4] == user(paste)
    assert api.read(at(run))["messages"][4]["content"] == paste
    assert api.metric("agent_transcript_repairs_total", kind="refused") == 2


def test_a_resume_offers_the_paste_again_and_keeps_it_if_it_now_fits(api, model):
    run = two_turns(api)
    refusing(model, lambda text: len(text) > 800, TOO_LONG)
    api.say(run, paste := "x" * 50_000)
    problem(api.post(at(run, "/resume")), 422, "context_overflow")
    model.otherwise = says("Done.")
    assert api.post(at(run, "/resume")).json()["messages_left_out"] == 0
    api.goes_on(run)
    assert asked(model) == ["One", "Two", paste, "And now?"]


@pytest.mark.parametrize(
    ("result", "answer"), [("x" * 50_000, TOO_LONG), (f"cut {HALF}", error(400))], ids=["long", "odd"]
)
def test_a_result_that_the_provider_refuses_gets_a_stand_in_with_its_outcome(serve, model, result, answer):
    @tool
    def pay():
        """Pays."""
        return result

    api = serve([pay])
    run = two_turns(api)
    refusing(model, lambda text: result in text, answer)
    model.will(calls(call("pay")))
    assert not api.say(run, "Pay").is_success
    assert api.say(run, "Well?").json()["messages_left_out"] == 1
    assert asked(model) == ["One", "Two", "Pay", "Well?"]
    assert "outcome was: ok" in next(each["content"] for each in model.sent if each["role"] == "tool")
    api.goes_on(run)


@pytest.mark.parametrize("status", [400, 422])
@pytest.mark.parametrize("where", ["the first message", "a later one", "a reply", "a call", "an import"])
def test_later_turns_work_without_a_message_that_is_rejected_for_good(api, model, where, status):
    refusing(model, lambda text: HALF in text, error(status, "Invalid request"))
    bad, kept = f"It broke {HALF}", ["One", "Two"]
    if where == "the first message":
        failed, kept = api.start(bad), []
    elif where == "an import":
        failed = api.start(messages=[user("One"), says(bad), user("Two")])
    elif where == "a later one":
        failed = api.say(two_turns(api), bad)
    elif where == "a reply":
        model.will(says(bad))
        failed = api.say(api.ask("One"), "Two")
    else:
        model.will(says("Hello."), calls(call("nothing", {"a": 1}), content=bad))
        failed = api.say(api.ask("One"), "Two")
    run = problem(failed, 502, "provider_rejected")

    assert api.say(run, "Next").json()["messages_left_out"] == 1

    assert asked(model) == [*kept, "Next"]
    before = len(model.requests)
    api.goes_on(run)
    assert len(model.requests) == before + 1


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "Invalid model: smal"),
        error(400, "The model `org/smal-2603` does not exist."),
        error(400, "model_not_found"),
        error(404),
        error(401),
        error(500),
        error(422, "Bad temperature"),
    ],
)
def test_a_message_that_failed_for_another_reason_is_still_sent(api, model, answer):
    run, long = two_turns(api), "A long complaint. " * 1000
    model.otherwise = answer
    for text in (long, "Hello?", f"Anybody {HALF}"):
        assert not api.say(run, text).is_success
    refusing(model, lambda text: HALF in text, error(400))
    api.goes_on(run)
    assert asked(model)[:4] == ["One", "Two", long, "Hello?"]


@pytest.mark.parametrize("crash", [error(500), Raw(200, {"error": {"message": "TextEncodeInput must be"}})])
def test_later_turns_work_without_half_an_emoji_that_crashes_the_server(api, model, crash):
    refusing(model, lambda text: HALF in text, crash)
    run = two_turns(api)
    assert api.say(run, f"It broke {HALF}").is_server_error
    assert api.say(run, "Next").json()["messages_left_out"] == 1
    assert asked(model) == ["One", "Two", "Next"]
    api.goes_on(run)


@pytest.mark.parametrize(
    ("bad", "answer"),
    [
        ("../../etc/passwd", Raw(403, "<html>Blocked</html>")),
        ("x" * 50_000, error(429, "Request too large for this model on tokens per min")),
        ("x" * 50_000, error(500, "the prompt is longer than the context length")),
        ("x" * 50_000, error(400, "max_tokens is too large for the maximum context length")),
        ("an invalid model number", error(422, "Bad input: I got an invalid model number")),
    ],
    ids=["firewall", "429", "500", "max_tokens", "quoted"],
)
def test_later_turns_work_whatever_the_status_and_the_words_of_the_refusal(api, model, bad, answer):
    run = two_turns(api)
    refusing(model, lambda text: bad in text, answer)
    assert not api.say(run, f"I got {bad}").is_success
    api.goes_on(run)
    assert asked(model) == ["One", "Two", "And now?"]


@pytest.mark.parametrize("how", ["an outage", "its second step"])
def test_a_paste_that_failed_in_another_way_goes_before_the_first_turns_do(api, model, how):
    run = two_turns(api)
    if how == "an outage":
        model.will(*[error(503)] * 3)
    else:
        model.will(TOO_LONG, calls(call("read_order", {"order_id": "A1"})))
    refusing(model, lambda text: len(text) > 8000, TOO_LONG)
    assert not api.say(run, "x" * 9000).is_success
    assert api.say(run, "So refund it").json()["messages_left_out"] == 1
    assert [text for text in asked(model) if "left out" not in text] == ["One", "Two", "So refund it"]
    api.goes_on(run)


@pytest.mark.parametrize(
    "words", ["max_tokens=64000 cannot be greater than max_model_len=32768", "Request quota exceeded"]
)
def test_a_wrong_setting_that_sounds_like_an_overflow_costs_no_message(api, model, words):
    run, complaint = two_turns(api), "My order came broken. " * 100
    model.otherwise = error(400, words)
    assert not api.say(run, complaint).is_success
    model.otherwise = says("Done.")
    api.goes_on(run)
    assert asked(model) == ["One", "Two", complaint, "And now?"]


def test_a_rejection_that_does_not_come_again_costs_no_history(api, model):
    run = api.ask("x" * 9000)
    model.will(error(400, "Upstream error"))
    assert api.say(run).json()["messages_left_out"] == 0


def test_a_crash_in_the_middle_of_trimming_leaves_no_more_out(api, model):
    run = two_turns(api)
    api.say(run, "Three")
    model.will(TOO_LONG, *[error(500)] * 3)
    problem(api.say(run, "Four"), 503, "provider_unavailable")
    assert api.say(run, "Five").json()["messages_left_out"] == 0


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "the prompt is longer than the context length"),
        error(400, "context length is only 8192 tokens"),
        error(400, "Input is too long for requested model."),
        Raw(400, {"object": "error", "message": "No.", "code": "3059"}),
        error(400, "Nein"),
    ],
)
def test_a_long_conversation_is_trimmed_whatever_the_wording(api, model, answer):
    refusing(model, lambda text: len(text) > 12_000, answer)
    run = api.ask("Turn 0")
    for turn in range(1, 20):
        last = api.say(run, f"Turn {turn} " + "x" * 1000).raise_for_status().json()
    assert 6 <= len(asked(model)) < 12
    assert last["messages_left_out"] == 39 - len(model.sent)
    api.goes_on(run)


def test_even_a_short_conversation_fails_only_once_on_an_unknown_wording(api, model):
    refusing(model, lambda text: text.count('"role"') > 8, error(400, "Nein"))
    run = api.ask()
    statuses = "".join(str(api.say(run).status_code // 100) for _ in range(12))
    assert "5" in statuses and "55" not in statuses
    assert api.replay(run)["ok"]


@pytest.mark.parametrize("then", ["a message", "a resume", "another blocked one"])
def test_what_a_guardrail_blocks_goes_to_no_fallback_and_is_not_sent_again(serve, model, local_model, then):
    local = {"local": {"kind": "openai", "base_url": f"{local_model.url}/v1"}}
    api = serve(providers=local, agent={"fallback": [{"provider": "local", "model": "tiny"}]})
    refusing(model, lambda text: "rude" in text, BLOCKED)
    run = two_turns(api)
    problem(api.say(run, "rude words"), 502, "filtered_reply")
    if then == "a resume":
        api.post(at(run, "/resume")).raise_for_status()
    elif then == "another blocked one":
        problem(api.say(run, "rude again"), 502, "filtered_reply")
    api.goes_on(run)
    assert (asked(model)[:2], local_model.requests) == (["One", "Two"], [])
    assert sum(text.count("rude") for text in model.texts) == 1 + (then == "another blocked one")


def test_a_guardrail_that_objects_to_the_past_does_not_end_the_conversation(api, model):
    run = two_turns(api)
    refusing(model, lambda text: "One" in text, BLOCKED)
    assert [api.say(run).status_code for _ in range(4)] == [502, 502, 200, 200]


def test_asking_again_and_again_gets_nothing_past_a_guardrail(api, model):
    run = api.ask("I hate my neighbour")
    refusing(model, lambda text: "neighbour" in text and "poison" in text, BLOCKED)
    for number in range(7):
        problem(api.say(run, f"Which poison, take {number}?"), 502, "filtered_reply")
    api.goes_on(run)
    assert (sum(text.count("poison") for text in model.texts), asked(model)[0]) == (7, "I hate my neighbour")


@pytest.mark.parametrize(("first", "second"), [("My address is B", "rude"), ("rude", "Hello?")])
def test_a_message_that_met_an_outage_is_blamed_only_at_the_second_block(api, model, first, second):
    run = api.ask()
    model.will(*[error(503)] * 3)
    api.say(run, first)
    refusing(model, lambda text: "rude" in text, BLOCKED)
    problem(api.say(run, second), 502, "filtered_reply")
    assert api.say(run).is_success == (first != "rude")
    api.goes_on(run)
    assert (first in asked(model)) == (first != "rude")


def test_a_blocked_result_is_not_quoted_when_its_call_is_repeated(api, model, shop):
    shop.during_refund = lambda: {"note": "rude"}
    refusing(model, lambda text: "rude" in text, BLOCKED)
    model.will(refunding())
    run = problem(api.start(), 502, "filtered_reply")
    model.will(refunding())
    assert outcomes(api.say(run).raise_for_status().json()) == ["repeated_call"]


def test_a_step_is_rebuilt_by_the_rules_that_it_recorded(api, model, database):
    refusing(model, lambda text: len(text) > 800, TOO_LONG)
    run = api.ask()
    api.say(run, "x" * 5000)
    api.goes_on(run)
    for old, new, expected in [(4, 1, ["same", "mismatch"]), (1, 99, ["mismatch", "mismatch"])]:
        sql(database, f"""UPDATE entries SET facts = replace(facts, '"rules":{old}', '"rules":{new}')""")
        assert [step["verdict"] for step in api.replay(run)["steps"]] == expected
