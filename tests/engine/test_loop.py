import json
import threading

import pytest

from ninefold import testing, tool
from tests.support.client import ASYNC, at, outcomes, problem
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, error, says, user
from tests.support.service import PROVIDER_KEY
from tests.support.shop import READ, REFUND, Shop, read, refund, refunding


def test_a_question_is_answered_through_a_tool(api, model):
    step = calls(read(id="D681PevKs"))
    model.will(step, says("A1 is paid."))

    run = api.ask("Is A1 paid?")

    assert run == {
        "conversation_id": run["conversation_id"],
        "run_id": run["run_id"],
        "status": "completed",
        "reply": "A1 is paid.",
        "code": None,
        "cause": None,
        "steps": 2,
        "messages_left_out": 0,
        "degraded": False,
        "usage": {"prompt_tokens": 200, "completion_tokens": 20, "cached_tokens": 8},
        "tool_calls": [{"id": "D681PevKs", "name": "read_order", "outcome": "ok", "summary": None}],
        "approvals": [],
        "handed_off": False,
        "variant": "support",
        "instructions_version": None,
        "cost": None,
        "output": None,
        "receipts": [],
        "sources": [],
        "checks": [],
        "locale": "en",
        "disclosure": "You are talking to an AI assistant.",
    }
    content = '{"order_id":"A1","status":"paid"}'
    result = {"role": "tool", "tool_call_id": "D681PevKs", "name": "read_order", "content": content}
    history = [user("Is A1 paid?"), step, result]
    assert model.requests[1]["messages"] == [{"role": "system", "content": "Be brief."}, *history]
    assert api.transcript(run) == [*history, says("A1 is paid.")]
    assert model.headers[0]["authorization"] == f"Bearer {PROVIDER_KEY}"
    assert {request["prompt_cache_key"] for request in model.requests} == {run["conversation_id"]}


def test_one_id_on_two_writes_gives_two_idempotency_keys(api, model, shop):
    model.will(calls(refund("A1", id="aB3dE5fG7")), calls(refund("A2", id="aB3dE5fG7")))
    run = api.ask()
    assert shop.refunds == ["A1", "A2"]
    assert len({ctx.idempotency_key for ctx in shop.contexts}) == 2
    api.goes_on(run)


@pytest.mark.parametrize(
    ("bad", "code", "named"),
    [
        (call("refund", '{"order_id": "A1", "cents": }'), "invalid_arguments", "JSON"),
        (call("refund", '["A1"]'), "invalid_arguments", "object"),
        (call("refund", '{"order_id": "A1", "cents": NaN}'), "invalid_arguments", "JSON"),
        (call("refund", {"order_id": "A1", "tenant_id": "other"}), "invalid_params", "tenant_id"),
        (call("refund", {"order_id": "A1", "ctx": {"tenant": "other"}}), "invalid_params", "ctx"),
        (call("refund", ""), "invalid_params", "order_id"),
        (call("", {}), "unknown_tool", "read_order, refund"),
        (call("orders.look up", {}), "unknown_tool", "read_order, refund"),
    ],
)
@on_one_database
def test_a_bad_call_goes_back_as_data_and_the_model_corrects_itself(api, model, shop, bad, code, named):
    model.will(calls(bad), refunding("A2"))
    run = api.ask()
    assert outcomes(run) == [code, "ok"]
    assert shop.refunds == ["A2"]
    told = json.loads(model.requests[1]["messages"][-1]["content"])
    assert told["error"] == code
    assert named in told["message"]
    assert api.transcript(run)[1] == calls(bad)
    api.goes_on(run)


@on_one_database
def test_null_content_beside_a_call_and_arguments_as_an_object(api, model, shop):
    step = calls(
        {"id": "abcdefghi", "function": {"name": "refund", "arguments": {"order_id": "A1"}}}, content=None
    )
    model.will(step)
    run = api.ask()
    assert shop.refunds == ["A1"]
    assert model.sent[1] == step
    api.goes_on(run)


@on_one_database
def test_chunks_go_back_whole_and_only_their_text_is_shown(api, model):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    reference = {"type": "reference", "reference_ids": [1]}
    answer = says(
        [thinking, {"type": "text", "text": "It is "}, reference, {"type": "text", "text": "paid."}]
    )
    model.will(answer)
    run = api.ask()
    assert run["reply"] == "It is paid."
    api.goes_on(run)
    assert model.sent[1] == answer


def test_a_model_that_refunds_for_ever_refunds_once_and_hits_the_ceiling(api, model, shop):
    model.will(*[refunding() for _ in range(6)])

    run = problem(api.start(), 500, "step_limit")

    assert shop.refunds == ["A1"]
    assert outcomes(run) == ["ok", *["repeated_call"] * 4, "step_limit"]
    assert len(model.requests) == 6
    assert run["tool_calls"][0]["id"] in api.results(run)[1]["message"]
    assert api.metric("agent_step_ceiling_hits_total", agent="support", model="small-2603") == 1
    assert api.metric("agent_repeated_calls_total", tool="refund") == 4
    [line] = api.server.logs("run_finished")
    assert (line["level"], line["ceiling_hit"], line["repeats_refused"], line["steps"]) == (
        "error",
        True,
        4,
        6,
    )
    api.goes_on(run)


@on_one_database
def test_an_answer_in_the_last_step_is_no_incident(serve, model):
    api = serve(agent={"max_steps": 6})
    model.will(*[calls(read(f"A{n}")) for n in range(5)])
    assert api.ask()["steps"] == 6
    assert api.metric("agent_step_ceiling_hits_total") == 0


@on_one_database
def test_the_same_refund_twice_in_one_reply_runs_once(api, model, shop):
    spellings = ['{"order_id":"A1","cents":100}', '{"cents": 100, "order_id": "A1"}', '{"order_id":"A1"}']
    model.will(calls(*[call("refund", each) for each in spellings], read(), read()))
    run = api.ask()
    assert outcomes(run) == ["ok", "repeated_call", "repeated_call", "ok", "repeated_call"]
    assert shop.ran == [("refund", "A1"), ("read", "A1")]
    api.goes_on(run)


@on_one_database
def test_a_read_may_be_repeated_after_a_write(api, model):
    model.will(calls(read()), refunding(), calls(read()), calls(read()))
    run = api.ask()
    assert outcomes(run) == ["ok", "ok", "ok", "repeated_call"]
    api.goes_on(run)


@pytest.mark.parametrize(
    ("repeat", "same_turn", "next_turn"),
    [(None, "repeated_call", "repeated_call"), ("next_turn", "repeated_call", "ok"), ("always", "ok", "ok")],
)
def test_the_repeat_option(sandbox, repeat, same_turn, next_turn):
    chat = sandbox(REFUND, REFUND, "Done.", [REFUND, READ], "Done.", tools=Shop(repeat=repeat).tools).chat()
    assert outcomes(chat.send("Refund")) == ["ok", same_turn]
    assert outcomes(chat.send("Again")) == [next_turn, "ok"]


def test_a_write_that_ended_in_its_own_error_may_be_tried_next_turn(sandbox, shop):
    shop.during_refund = lambda: {"error": "card_expired"}
    chat = sandbox(REFUND, REFUND, "Sorry.", REFUND, "Done.").chat()
    assert outcomes(chat.send("Refund")) == ["card_expired", "repeated_call"]
    shop.during_refund = lambda: None
    assert outcomes(chat.send("Again")) == ["ok"]


def test_neighbouring_reads_run_together_and_each_write_alone(api, model, shop):
    shop.during_read = threading.Barrier(2, timeout=10).wait  # a read that is alone fails
    made = [read("A"), call("nope"), read("B"), refund("C"), refund("D"), read("E"), read("F")]
    model.will(calls(*made))
    run = api.ask()
    assert outcomes(run) == ["ok", "unknown_tool", *["ok"] * 5]
    orders = [order for _, order in shop.ran]
    assert (set(orders[:2]), orders[2:4], set(orders[4:])) == ({"A", "B"}, ["C", "D"], {"E", "F"})
    assert [message["tool_call_id"] for message in model.sent[2:]] == [each["id"] for each in made]


@pytest.mark.parametrize("nothing", [None, "", [], {}])
@on_one_database
def test_no_result_is_empty(serve, model, nothing):
    @tool(effect="read")
    def find():
        """Finds."""
        return nothing

    @tool
    async def save():
        """Saves."""
        return nothing

    api = serve([find, save])
    model.will(calls(call("find", ""), call("save", "null")))
    assert api.results(api.ask()) == [{"result": None, "message": "Nothing was found."}, {"status": "ok"}]


NAMED = {"type": "function", "function": {"name": "read_order"}}


@pytest.mark.parametrize(("choice", "sent"), [("any", "required"), ("required", "required"), (NAMED, NAMED)])
def test_tool_choice_holds_for_the_first_step_only(sandbox, choice, sent):
    opened = sandbox(READ, "Done.")
    opened.chat().send("Hello", tool_choice=choice)
    assert [request["tool_choice"] for request in opened.model.requests] == [sent, "auto"]


@on_one_database
def test_an_agents_tool_choice_is_for_each_turn_and_is_not_forced_again_on_resume(serve, model):
    api = serve(agent={"tool_choice": "any", "settings": {"temperature": 0.2}})
    model.will(error(400), calls(read()), error(400), says("Paid."), calls(read()))
    run = api.start().json()
    api.post(at(run, "/resume"))
    assert api.post(at(run, "/resume")).json()["reply"] == "Paid."
    api.say(run)
    api.say(run, tool_choice="none")
    choices = [request["tool_choice"] for request in model.requests]
    assert choices == ["required", "required", "auto", "auto", "required", "auto", "none"]
    assert model.requests[0]["temperature"] == 0.2


def test_without_parallel_calls_only_the_first_runs(sandbox):
    other = testing.call("refund", order_id="A2")
    opened = sandbox([REFUND, other], other, "Done.", agent="parallel_tool_calls = false")
    assert outcomes(opened.chat().send("Refund both")) == ["ok", "too_many_calls", "ok"]
    assert opened.model.requests[0]["parallel_tool_calls"] is False


@pytest.mark.parametrize(
    ("summary", "reply"), [(says("I got stuck."), "I got stuck."), (refunding(), None), (error(400), None)]
)
@on_one_database
def test_a_final_summary_fills_the_reply_and_the_run_still_fails(serve, model, shop, summary, reply):
    api = serve(agent={"max_steps": 2, "final_summary": True})
    model.will(calls(read("A")), calls(read("B")), summary)
    run = problem(api.start(), 500, "step_limit")
    assert (run["reply"], model.requests[-1]["tool_choice"], shop.ran) == (reply, "none", [("read", "A")])
    assert api.post(at(run, "/resume")).json()["status"] == "completed"
    api.goes_on(run)


@pytest.mark.parametrize("how", ["resume", "ask again"])
def test_a_provider_failure_after_a_refund_does_not_repeat_it(api, model, shop, how):
    step = refunding()
    model.will(step, *[error(500)] * 3)
    failed = problem(api.start(), 503, "provider_unavailable")
    assert outcomes(failed) == ["ok"]

    model.will(refunding())
    response = api.post(at(failed, "/resume")) if how == "resume" else api.say(failed, "Did it work?")

    assert outcomes(response.json()) == ["repeated_call"]
    assert shop.refunds == ["A1"]
    assert model.sent[1] == step
    problem(api.post(at(failed, "/resume")), 409, "nothing_to_resume")
    api.goes_on(failed)


def test_a_second_message_cannot_land_between_a_call_and_its_result(api, model, shop):
    shop.during_refund = hold = Hold({"refunded": 1})
    model.will(refunding())
    run = api.start(headers=ASYNC).json()
    hold.reached()

    assert problem(api.say(run), 409, "conversation_busy")["run_id"] == run["run_id"]

    hold.release()
    api.settled(run)
    assert [message["role"] for message in api.transcript(run)] == ["user", "assistant", "tool", "assistant"]
    api.goes_on(run)
