"""Agents with an `output_schema`."""

import json

import pytest

from ninefold import testing
from ninefold.errors import SetupError
from tests.support.client import ASYNC, STREAM, at, events_of, problem
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, error, finishing, says, user
from tests.support.shop import read, refunding

SCHEMA = {
    "type": "object",
    "properties": {
        "topic": {"$ref": "#/definitions/topic"},
        "order": {"type": "string", "pattern": r"^[A-Z]\d+$"},
        "amount": {"type": "number"},
    },
    "required": ["topic"],
    "additionalProperties": False,
    "definitions": {"topic": {"enum": ["refund", "other"]}},
}
TICKET = {"topic": "refund", "order": "A1"}
VALID = says(json.dumps(TICKET))


@pytest.fixture
def triage(serve, tmp_path):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#"} | SCHEMA
    (tmp_path / "ticket.json").write_text(json.dumps(schema, indent=2), "utf-8-sig")
    return lambda **agent: serve(agent={"output_schema": "ticket.json"} | agent)


@on_one_database
@pytest.mark.parametrize("text", ["{}", "```json\n{}\n```", "<think>Hm.</think>\n{}\n"])
def test_an_answer_that_fits_is_the_output_and_costs_no_further_step(triage, model, text):
    model.will(calls(read()), says(text.format(VALID["content"])))
    run = (api := triage()).ask()
    assert (run["output"], run["steps"], api.read(at(run))["runs"]) == (TICKET, 2, [run])
    assert json.loads(model.instructions.splitlines()[-1]) == SCHEMA


def test_any_other_answer_gets_one_step_without_tools_even_at_the_ceiling(triage, model, shop):
    api, model.otherwise = triage(max_steps=2), VALID
    model.will(refunding(), says("I have refunded it."))
    run = api.as_user("alice").ask()
    assert (run["output"], run["steps"], shop.refunds) == (TICKET, 3, ["A1"])
    assert ["response_format" in each for each in model.requests] == [False, False, True]
    assert model.requests[2].keys().isdisjoint(("tools", "tool_choice", "parallel_tool_calls"))
    wanted = {"name": "answer", "schema": SCHEMA, "strict": True}
    assert model.requests[2]["response_format"] == {"type": "json_schema", "json_schema": wanted}
    assert api.spoken(run) == ["user: Hello", f"agent: {VALID['content']}"]
    api.goes_on(run)
    api.replay(run, mode="rerun")
    assert ["response_format" in each for each in model.requests[-4:]] == [False, False, True, False]


@on_one_database
@pytest.mark.parametrize(
    ("refused", "refusal", "tries"),
    [
        ('"strict"', error(400, "Invalid schema: 'required' must list every property"), 2),
        ('"strict"', error(500, "Cannot make a grammar from this JSON schema"), 4),
        ('"response_format"', error(422, "Extra inputs are not permitted"), 3),
    ],
)
def test_a_schema_that_is_refused_is_asked_for_more_loosely(triage, model, refused, refusal, tries):
    api = triage()
    model.otherwise = lambda request: refusal if refused in json.dumps(request) else VALID
    for expected in (tries, 1):  # The replica remembers what the model took.
        before = len(model.requests)
        model.will(says("Prose."))
        run = api.ask()
        assert (run["output"], model.sent) == (TICKET, [user("Hello")])
        assert len(model.requests) - before == 1 + expected
        assert ("response_format" in model.requests[-1]) == (refused == '"strict"')
        assert api.replay(run)["ok"]
    model.will(says("Prose."), says('{"topic": "weather"}'))
    problem(api.start(), 502, "invalid_output")


@on_one_database
def test_a_second_failure_is_loud_and_runs_nothing(triage, model, shop):
    api, model.otherwise = triage(), VALID
    for again, why in [
        (says("Sorry."), "it is not JSON"),
        (says('{"topic": "weather"}'), "topic: 'weather' is not one of"),
        (says('{"topic": "other", "order": "a1"}'), "order: 'a1' does not match"),
        (says('{"topic": "other", "amount": NaN}'), "it is not JSON"),
        (says(""), "empty_reply"),
        (finishing(says('{"topic": "ref'), "length"), "cut off"),
        (refunding(), "tool_choice_ignored"),
    ]:
        model.will(says("Prose."), again)
        run = problem(api.start(), 502, "invalid_output")
        assert (why in run["detail"], run["output"], run["reply"], run["steps"]) == (True, None, None, 2), run
        api.goes_on(run)
    assert (api.metric("agent_runs_total", code="invalid_output"), shop.ran) == (7, [])


@on_one_database
def test_a_stream_has_only_the_answer_that_fits_with_all_its_digits(triage, model):
    exact = '{"topic":"refund","amount":99999999999999.99}'
    model.will(says("Some prose."), says(exact))
    response = triage().start(headers=STREAM)
    assert [data["text"] for name, data, _ in events_of(response) if name == "text.delta"] == [exact]
    assert f'"output":{exact}' in response.text and "prose" not in response.text


@on_one_database
def test_a_handoff_has_no_output_and_an_invalid_one_can_hand_off(triage, model):
    api = triage(handoff=True, handoff_on=["invalid_output"])
    model.will(calls(call("transfer_to_staff")))
    assert (run := api.ask())["handed_off"] and run["output"] is None
    assert problem(api.start(), 502, "invalid_output")["handed_off"]


def test_another_replica_takes_the_extra_step_up(triage, model):
    first, hold = triage(), Hold()
    model.will(says("Prose."), hold, VALID)
    run = first.start(headers=ASYNC).json()
    hold.reached()
    first.server.stop()
    assert triage().settled(run)["output"] == TICKET
    assert "response_format" in model.requests[-1]


@on_one_database
def test_an_answer_may_quote_what_looks_like_a_tag_or_a_call(serve, model, tmp_path):
    (tmp_path / "any.json").write_text('{"type": "object"}')
    api = serve(agent={"output_schema": "any.json"})
    for pasted in ("a </think> b", "<think>", "<tool_call>"):
        model.will(says(json.dumps({"pasted": pasted})))
        assert api.ask()["output"] == {"pasted": pasted}


def test_the_sandbox_gives_the_output(sandbox, tmp_path):
    (tmp_path / "ids.json").write_text('{"type": "array", "items": {"type": "integer"}}')
    opened = sandbox(testing.call("read_order", order_id="A1"), "[1, 2]", agent='output_schema = "ids.json"')
    assert opened.chat().send("Hello").output == [1, 2]


@on_one_database
def test_a_schema_that_cannot_be_applied_stops_the_start(serve, tmp_path):
    for text, told in [
        ('{"type": "object",}', "is not valid JSON"),
        ('{"name": "ticket", "schema": {"type": "object"}}', "is no JSON Schema"),
        ('{"$ref": "#"}', "leads back to itself"),
        ('{"type": "text"}', "type: 'text'"),
        ('{"items": {"$ref": "other.json"}}', "'other.json' is not in this file"),
        ('{"items": {"$ref": "#/$defs/gone"}}', "is not in this file"),
        (r'{"items": {"pattern": "\\p{L}"}}', "items.pattern"),
        ('{"type": "object", "dependencies": {"a": ["b"]}}', "dependentRequired"),
    ]:
        (tmp_path / "bad.json").write_text(text)
        with pytest.raises(SetupError, match=r"agents\.support\.output_schema") as raised:
            serve(agent={"output_schema": "bad.json"})
        assert told in str(raised.value)
