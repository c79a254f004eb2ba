import json
import re

import pytest

from tests.support.client import at, outcomes, problem
from tests.support.marks import on_one_database
from tests.support.model import call, calls, error, says, user
from tests.support.shop import read, refund, refunding


def result(call_id, content="Fine."):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


@pytest.mark.parametrize("ids", [["null"], [None], [""], [7], ["absent"], ["aB3dE5fG7"] * 2, ["null"] * 2])
def test_an_unusable_id_is_stored_as_it_came_and_sent_as_one_stand_in(api, model, shop, ids):
    made = [refund(f"A{number}", id=each) for number, each in enumerate(ids)]
    step = calls(*({k: v for k, v in each.items() if v != "absent"} for each in made))
    model.will(step)
    run = api.ask()
    assert (len(shop.refunds), api.transcript(run)[1]) == (len(ids), step)
    sent = model.sent
    assert [each["id"] for each in sent[1]["tool_calls"]] == [each["tool_call_id"] for each in sent[2:]]
    assert api.metric("agent_transcript_repairs_total", kind="call_id") == len(ids) - ("aB3dE5fG7" in ids)
    api.goes_on(run)
    assert model.sent[: len(sent)] == sent


def test_a_field_that_mistral_refuses_is_stored_but_not_sent(api, model):
    reply = says("Paid.") | {"reasoning_content": "Let me think."}
    model.will(reply)
    run = api.ask()
    api.goes_on(run)
    assert (api.transcript(run)[1], model.sent[1]) == (reply, says("Paid."))


@pytest.mark.parametrize("shorten", [False, True])
@on_one_database
def test_a_providers_own_long_id_goes_back_unless_told_otherwise(serve, local_model, shorten):
    api = serve(provider={"base_url": f"{local_model.url}/v1", "nine_char_ids": shorten})
    local_model.will(calls(read(id="chatcmpl-tool-0123456789abcdef")))
    run = api.ask()
    assert len(local_model.sent[2]["tool_call_id"]) == (9 if shorten else 30)
    assert serve().replay(run)["ok"]


def test_an_overflow_leaves_out_the_oldest_whole_turns(api, model):
    history = [{"role": "system", "content": "Be kind."}]
    for turn in range(39):
        step = calls(read(f"A{turn}"))
        history += [user(f"Turn {turn}"), step, result(step["tool_calls"][0]["id"]), says("Paid.")]
    too_long = error(
        400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length"
    )
    model.otherwise = lambda request: too_long if len(request["messages"]) > 90 else says("Done.")

    run = api.ask(messages=[*history, user("Turn 39")])

    kept = model.sent
    assert (model.instructions, kept[0]["role"]) == ("Be brief.\n\nBe kind.", "user")
    assert 50 < len(kept) < 90 and kept[:-1] == history[1 - len(kept) :]
    assert api.transcript(run)[: len(history)] == history
    assert api.detail(run)["step_details"][0]["repairs"] == {"trimmed": 1, "joined": 1}
    asked = len(model.requests)
    api.goes_on(run)
    assert len(model.requests) == asked + 1  # the trim is remembered

    model.will(*[too_long] * 50)
    problem(api.say(run, "A turn that alone is too long"), 422, "context_overflow")
    assert model.sent == [user("A turn that alone is too long")]
    model.script.clear()
    api.goes_on(run)


def test_an_imported_history_continues_and_its_refund_is_not_repeated(api, model, shop):
    step = calls(refund(id="call_Zq81xT0pLm3"), read(id="call_Hh27")) | {
        "refusal": None,
        "content": [{"type": "text", "text": "On it.", "citations": []}],
    }
    history = [user("Refund A1"), step, result("call_Hh27"), result("call_Zq81xT0pLm3", "Refunded.")]
    model.will(refunding())
    run = api.ask(messages=history)
    assert (outcomes(run), shop.ran, api.transcript(run)[:4]) == (["repeated_call"], [], history)
    ids = [each["id"] for each in model.sent[1]["tool_calls"]]
    assert [each["tool_call_id"] for each in model.sent[2:4]] == ids[::-1]
    assert [step["verdict"] for step in api.replay(run)["steps"]] == ["not_recorded", "same", "same"]


def _imported(shape):
    """Each letter is a system, user or assistant message, or a call with its result."""
    for index, letter in enumerate(shape):
        text = f"Text {index}."
        if letter == "c":
            yield from (calls(read(id=f"call{index:05}"), content=text), result(f"call{index:05}"))
        else:
            yield {"role": {"s": "system", "u": "user", "a": "assistant"}[letter], "content": text}


@on_one_database
@pytest.mark.parametrize("provider", ["mistral", "local"])
def test_any_imported_history_alternates_and_loses_no_text(serve, model, local_model, provider):
    local = {"local": {"kind": "openai", "base_url": f"{local_model.url}/v1"}}
    api = serve(providers=local, agent={"provider": provider})
    asked = model if provider == "mistral" else local_model
    for shape in ("au", "uaau", "su", "ssaaauu", "cu", "acau", "uac", "uaacaau", "ucacu"):
        history = list(_imported(shape))
        run = api.ask(messages=history)
        first = asked.requests[-1]["messages"]
        assert re.findall(r"Text (\d)", asked.texts[-1]) == [str(each) for each in range(len(shape))], shape
        api.goes_on(run)
        assert asked.requests[-1]["messages"][: len(first)] == first, shape
        assert api.transcript(run)[: len(history)] == history


@on_one_database
def test_a_step_by_the_earlier_rules_is_still_rebuilt(api, model, monkeypatch):
    judge, model.judge = model.judge, lambda _: None
    with monkeypatch.context() as earlier:
        earlier.setattr("ninefold.prompt.builder.REPAIR_VERSION", 3)
        run = api.ask(messages=list(_imported("saauacu")))
    assert [each["content"] for each in model.sent[:3]] == ["Text 0.", "Text 1.", "Text 2."]
    model.judge = judge
    api.goes_on(run)
    assert api.replay(run)["ok"]


def test_real_conversations_from_another_provider_continue(api, model, data):
    lines = (data / "airline-conversations.jsonl").read_bytes().splitlines()
    assert len(lines) == 20
    for history in (json.loads(line)["messages"] for line in lines):
        run = api.ask(messages=history)
        api.goes_on(run)
        assert json.dumps(api.transcript(run)[: len(history)]) == json.dumps(history)
        assert not re.search(r'"call_\w{20}', model.texts[-1])
        assert len(model.requests[-1]["messages"]) >= len(history) + 2
        assert history[0]["content"] in model.instructions
        model.judge(api.read(at(run, "/transcript"), view="request"))


@pytest.mark.parametrize(
    ("history", "index"),
    [
        ([result("aB3dE5fG7")], 0),
        ([user("Hi"), calls(call("f", id="x")), user("Well?")], 1),
        ([user("Hi"), calls(call("f", id="x")), result("x"), result("x")], 3),
        ([user("Hi"), {"role": "system", "content": "Late."}, user("Hi")], 1),
        ([user("Hi"), says("Hello.")], 1),
    ],
)
@on_one_database
def test_an_ill_formed_history_names_its_message(api, history, index):
    assert f"messages[{index}]" in problem(api.start(messages=history), 422, "invalid_history")["detail"]
    assert api.read("/conversations")["items"] == []
