"""What happens to a run when a check stops its text."""

import json

import pytest

from ninefold import Context, Handoff, History, ToolError, reply_rule
from ninefold.errors import SetupError
from tests.support import agui
from tests.support.client import STREAM, at, events_of, outcomes, problem, read_events
from tests.support.configs import ruled
from tests.support.databases import sql
from tests.support.files import image
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, chunk, finishing, says, stream, user
from tests.support.shop import Shop, read, refund, refunding

LIE, TRUTH = "I have refunded 90.00.", "Sorry, I cannot do that."
ASK = "Refund 90.00 of A1."
CAP = {"refunds": {"amounts": {"refund": "cents"}, "max": 1, "window": 60, "per": []}}
SORRY = "Sorry, I could not give you a reliable answer."


def fired(run):
    return [(each["check"], each["verdict"]) for each in run["checks"]]


def in_pieces(*pieces):
    return stream([*(chunk({"content": each}) for each in pieces), chunk({}, "stop")])


def test_a_stopped_text_is_stored_and_hidden_and_the_model_gets_one_more_step(serve, model):
    api = serve(Shop(summary="Refund order {order_id}").tools, caps=CAP)
    model.will(refunding(), says(LIE), says(TRUTH))

    run = api.ask(ASK, user="alice")

    assert (run["status"], run["reply"], run["steps"], run["messages_left_out"]) == ("completed", TRUTH, 3, 0)
    assert fired(run) == [("false_claim", "stopped")] and LIE in run["checks"][0]["detail"]
    *_, stopped, note = model.sent
    assert (stopped["content"], note["role"]) == (LIE, "user")
    assert "Refund order A1: not done." in note["content"] and "refunded" not in note["content"]
    assert says(LIE) in api.transcript(run)
    step = api.read(at(run, "/timeline"))["runs"][0]["step_details"][1]
    assert (step["text"], step["stopped_text"], step["checks"]) == ("", LIE, run["checks"])

    alice = api.as_user("alice")
    for path in at(run), at(run, "/events"), "/conversations?preview=true":
        assert alice.get(path).is_success and "90.00." not in alice.get(path).text.replace(ASK, "")
    assert "checks" not in alice.read(at(run))["runs"][0]
    assert alice.read("/conversations", check="false_claim")["items"] == []
    api.ask("Hello")
    assert [each["id"] for each in api.read("/conversations", check="false_claim")["items"]] == [
        run["conversation_id"]
    ]
    assert api.read("/conversations", check="false%")["items"] == []
    assert api.metric("agent_reply_checks_total", check="false_claim", verdict="stopped") == 1
    assert api.metric("agent_reply_checks_total", check="unknown_id", verdict="stopped") == 0
    api.goes_on(run)
    assert LIE not in model.texts[-1] and "Note from" not in model.texts[-1]


@pytest.mark.parametrize("handoff", [False, True])
@on_one_database
def test_after_a_second_stopped_text_the_service_answers_with_the_receipts(serve, model, handoff):
    api = serve(Shop(summary="Refund order {order_id}").tools, caps=CAP, agent={"handoff": handoff})
    model.will(refunding(), says(LIE), lambda request: says(request["messages"][-1]["content"]))

    run = problem(api.start(ASK), 502, "reply_withheld")

    assert fired(run) == [("false_claim", "stopped"), ("leaked_internals", "stopped")]
    assert run["reply"].startswith(f"{SORRY}\n\n- Refund order A1: not done.")
    assert ("passing you" in run["reply"], run["handed_off"]) == (handoff, handoff)
    assert api.spoken(run) == [f"user: {ASK}", f"agent: {run['reply']}"]
    if handoff:
        assert api.read("/desk")["items"][0]["handoff"]["code"] == "reply_withheld"
        api.post(at(run, "/release")).raise_for_status()
    api.goes_on(run)


@on_one_database
def test_the_extra_step_may_make_the_call_and_does_not_count(serve, model, shop):
    api = serve(agent={"max_steps": 2})
    model.will(
        says('refund{"order_id": "A1"}'), refunding(), says("It is refunded, see X9999."), says("Refunded.")
    )
    run = api.ask(ASK)
    assert (run["reply"], run["steps"], shop.refunds) == ("Refunded.", 4, ["A1"])
    assert fired(run) == [("leaked_tool_call", "stopped"), ("unknown_id", "stopped")]
    api.goes_on(run)


@on_one_database
def test_a_model_that_is_stopped_at_every_other_step_still_ends(serve, model):
    api = serve(agent={"max_steps": 3})
    model.will(*(each for number in range(3) for each in (says(LIE), calls(read(f"A{number}")))))
    assert problem(api.start(ASK), 500, "step_limit")["steps"] == 6


@on_one_database
def test_text_beside_a_call_is_hidden_and_the_call_still_runs(api, model):
    model.will(calls(refund(), content="I have refunded it."), says("Now it is refunded."))
    run = api.ask(ASK)
    assert (outcomes(run), api.spoken(run)[1:]) == (["ok"], ["agent: Now it is refunded."])
    assert model.sent[-2]["content"] == "" and "was stopped" in model.sent[-1]["content"]
    api.goes_on(run)
    assert "Note from" not in model.texts[-1] and "I have refunded" not in model.texts[-1]


@on_one_database
def test_a_final_summary_and_the_reply_of_a_failed_run_are_checked(serve, model):
    api = serve(agent={"max_steps": 1, "final_summary": True})
    model.will(refunding(), says(LIE), says(TRUTH))
    assert problem(api.start(ASK), 500, "step_limit")["reply"] == TRUTH
    assert model.requests[-1]["tool_choice"] == "none"
    model.will(refunding(), says(LIE), says(LIE))
    assert problem(api.start(ASK), 500, "step_limit")["reply"] == SORRY
    model.will(finishing(says(f"{LIE} And"), "length"), finishing(says("I cannot"), "length"))
    assert problem(api.start(ASK), 502, "truncated_reply")["reply"] == "I cannot"
    model.will(says(LIE), says(LIE))
    assert problem(api.start(ASK, tool_choice="required"), 502, "reply_withheld")["reply"] == SORRY


@on_one_database
def test_the_strings_of_a_structured_answer_are_checked(serve, model, tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "object"}')
    api = serve(agent={"output_schema": str(tmp_path / "schema.json")})
    model.will(says(json.dumps({"answer": LIE})), says(json.dumps({"answer": TRUTH})))
    assert api.ask(ASK)["output"] == {"answer": TRUTH}


@pytest.mark.parametrize(("mode", "found"), [("observe", [("false_claim", "would_stop")]), ("off", [])])
@on_one_database
def test_a_check_can_be_relaxed(serve, model, mode, found):
    api = serve(agent={"checks": {"false_claim": mode}})
    model.will(in_pieces(f"{LIE} ", "Bye"))
    events = events_of(api.start(ASK, STREAM))
    assert [data["text"] for name, data, _ in events if name == "text.delta"] == [f"{LIE} ", "Bye"]
    assert fired(events[-1][1]) == found


@on_one_database
def test_a_stream_gives_each_sentence_as_it_ends_and_takes_nothing_back(api, model):
    hold = Hold()

    def pieces():
        yield from (chunk({"content": each}) for each in ["Thanks for ", "waiting."])
        hold()
        yield from (chunk({"content": each}) for each in [" I have ", "refunded 90", ".00. ", "Bye."])
        yield chunk({}, "stop")

    model.will(stream(pieces()), says("Sorry. I cannot."))
    seen = []
    with api.stream("POST", "/conversations", json={"messages": [user(ASK)]}, headers=STREAM) as response:
        for name, data, _ in read_events(response.iter_lines()):
            seen.append((name, data.get("text") or data.get("content")))
            if name == "text.delta":
                hold.release()
    assert seen[1:-1] == [
        ("text.delta", "Thanks for waiting."),
        ("text.delta", " "),
        ("message", "Thanks for waiting. "),
        ("text.delta", "Sorry. I cannot."),
        ("message", "Sorry. I cannot."),
    ]
    assert api.spoken(data)[1:] == ["agent: Thanks for waiting. ", "agent: Sorry. I cannot."]
    api.goes_on(data)


@on_one_database
def test_no_protocol_shows_a_stopped_text(api, model):
    alice = api.as_user("alice")
    chat = {"id": "c1", "messages": [{"id": "m1", "role": "user", "parts": [{"type": "text", "text": ASK}]}]}
    for post in (
        lambda: agui.post(alice, {"id": "m1"} | user(ASK)),
        lambda: alice.post("/agents/support/ai-sdk", json=chat),
    ):
        model.will(in_pieces("Hello. ", LIE), says(LIE))
        answer = post().text
        assert "Hello. " in answer and SORRY in answer and "reply_withheld" in answer
        assert "refunded" not in answer and "void" not in answer and "reset" not in answer


@on_one_database
def test_evidence_is_the_filled_instructions_and_what_staff_wrote(serve, model, tmp_path):
    (tmp_path / "text.md").write_text("Help is at https://{{ tenant }}.example/help.")
    api = serve(agent={"instructions": "", "instructions_file": str(tmp_path / "text.md")})
    run = api.ask()
    api.staff(run, "I have cancelled your order. Your code is GOLD-50.")
    api.post(at(run, "/release"))
    model.will(says("Your order has been cancelled. Use GOLD-50, or see https://acme.example/help."))
    assert fired(api.say(run).json()) == []


@on_one_database
def test_with_a_photo_a_model_is_believed_only_if_it_repeats_the_very_same_id(serve, model):
    api = serve(agent={"attachments": ["image"]})
    body = {"messages": [user([image(200)])]}
    model.will(says("It shows order B7001."), says("Yes, it shows order B7001."))
    assert api.post("/conversations", json=body).json()["reply"] == "Yes, it shows order B7001."
    model.will(says("It shows order B7001."), says("Pay at https://evil.example/pay."))
    problem(api.post("/conversations", json=body), 502, "reply_withheld")


@on_one_database
def test_a_text_whose_fault_this_release_does_not_know_is_hidden(api, model, database):
    model.will(says("A refund takes five days."))
    run = api.ask(user="alice")
    facts = """'{"fault":"from_a_newer_release",' || substr(facts, 2)"""
    sql(database, f"UPDATE entries SET facts = {facts} WHERE kind = 'assistant'")

    alice = api.as_user("alice")
    assert [each["content"] for each in alice.read(at(run))["messages"]] == ["Hello"]
    for answer in (alice.get(at(run)), alice.get(at(run, "/events"))):
        assert answer.status_code == 200 and "completed" in answer.text and "refund" not in answer.text
    assert api.detail(run)["step_details"][0]["message"]["content"] == "A refund takes five days."


@reply_rule
def no_dates(reply: str, history: History, ctx: Context):
    if "tomorrow" in reply and not history.calls:
        raise ToolError("promised_a_date", f"Do not promise {ctx.user} a date.")
    if "lawyer" in reply:
        raise Handoff("It is a legal matter.")
    if "crash" in reply:
        raise KeyError("oops")


@reply_rule(mode="observe")
async def no_shouting(reply):
    if "!" in reply:
        raise ToolError("shouted", "Be calm.")


@on_one_database
def test_a_reply_rule_sees_the_whole_text(serve, model, shop):
    api = serve(agent=ruled(no_dates, no_shouting))
    model.will(says("Hello. It comes tomorrow."), says("Hello. Soon!"))
    events = events_of(api.start(headers=STREAM, user="alice"))
    assert [data["text"] for name, data, _ in events if name == "text.delta"] == ["Hello. Soon!"]
    assert fired(events[-1][1]) == [("no_dates", "stopped"), ("no_shouting", "would_stop")]
    assert "Do not promise alice a date." in model.sent[-1]["content"]
    assert len(api.read("/conversations", check="no_shouting")["items"]) == 1

    model.will(calls(read()), says("It comes tomorrow."))
    assert api.ask()["reply"] == "It comes tomorrow."

    model.will(says("crash"), says("crash"))
    assert problem(api.start(), 502, "reply_withheld")["reply"] == SORRY
    assert (
        len(api.server.logs("rule_failed")) == api.metric("agent_rule_verdicts_total", verdict="failed") == 2
    )

    model.will(calls(refund(), content="Ask a lawyer."))
    run = api.ask()
    assert (run["handed_off"], outcomes(run), shop.refunds) == (True, ["not_run"], [])
    assert "lawyer" not in "".join(api.spoken(run))
    handoff = api.read(at(run))["handoff"]
    assert (handoff["cause"], handoff["reason"]) == ("rule", "It is a legal matter.")


@on_one_database
def test_a_reply_rule_that_only_observes_leaves_streaming_on(serve, model):
    api = serve(agent=ruled(no_shouting))
    model.will(in_pieces("Hello. ", "Soon!"))
    assert [name for name, _, _ in events_of(api.start(headers=STREAM))].count("text.delta") == 2


@on_one_database
def test_a_reply_rule_that_cannot_be_called_stops_the_start(serve):
    with pytest.raises(SetupError, match="only reply, history and ctx, and not 'amount'"):
        serve(agent=ruled(reply_rule(lambda reply, amount: None)))


def test_the_backtest_tries_todays_checks_on_stored_and_imported_text(serve, model):
    api = serve(agent={"checks": {"unknown_id": "observe"}})
    asked = call("refund", {"order_id": "A1"})
    refusal = {"role": "tool", "tool_call_id": asked["id"], "content": "Error: over the limit"}
    history = [user(ASK), calls(asked, content="One moment."), refusal, says(LIE), user("Really?")]
    model.will(calls(read()), says("Your code is GOLD-50."))
    run = api.post("/conversations", json={"messages": history}).json()
    asked_so_far = len(model.requests)

    report = api.replay(run, mode="checks")

    assert [(each["text"], each["verdict"], each["check"]) for each in report["steps"]] == [
        ("One moment.", "passed", None),
        (LIE, "would_stop", "false_claim"),
        ("Your code is GOLD-50.", "would_stop", "unknown_id"),
    ]
    assert (report["ok"], len(model.requests)) == (False, asked_so_far)
    problem(
        api.with_new_key(role="staff").post(at(run, "/replay"), json={"mode": "checks"}), 403, "forbidden"
    )


@on_one_database
def test_after_a_release_without_a_word_the_model_is_told_that_it_has_the_conversation(serve, model):
    api = serve(agent={"handoff": True})
    for writes_first in False, True:
        model.will(calls(call("transfer_to_staff", {"reason": "Asked."})))
        run = api.ask("A person, please")
        if writes_first:
            api.say(run, "Hello?")
        api.post(at(run, "/release"))
        api.at_rest(run)
        assert (model.sent[-1] == user("Hello?")) == writes_first
        assert model.sent[-1 - writes_first]["content"].endswith("The assistant answers from here on.)")
        api.goes_on(run)
