"""A reasoning model whose chat template opens the thinking itself, so that only the closing tag arrives."""

import pytest

from tests.support.client import STREAM, at, events_of, problem
from tests.support.configs import write_config
from tests.support.marks import on_one_database
from tests.support.model import calls, chunk, finishing, says, stream
from tests.support.processes import ninefold
from tests.support.shop import read

pytestmark = on_one_database

PRIVATE = "The house rules cap goodwill at 15."
OFFER = "I can offer you 10."


def letter_by_letter(text, finish="stop"):
    return stream([*(chunk({"content": letter}) for letter in text), chunk({}, finish)])


def deltas(events):
    return [data["text"] for name, data, _ in events if name == "text.delta"]


@pytest.mark.parametrize("tag", ["</think>", "[/THINK]"])
def test_users_see_only_what_follows_a_closing_tag(api, model, tag):
    alice, reply = api.as_user("alice"), says(f"{PRIVATE} No <tool_call> is needed.{tag}\n\n{OFFER}")
    model.will(reply)
    run = alice.ask()
    assert (run["reply"], alice.spoken(run)[-1]) == (OFFER, f"agent: {OFFER}")
    assert PRIVATE not in alice.get(at(run, "/events")).text
    assert api.transcript(run)[-1] == reply
    api.goes_on(run)


def test_thinking_with_no_answer_after_it_is_an_empty_reply(api, model):
    model.will(says(f"{PRIVATE}</think>"), says(f"{PRIVATE}</think>\n"))
    assert problem(api.start(), 502, "empty_reply")["reply"] is None


def test_a_stream_takes_unannounced_thinking_back_says_so_and_holds_the_next_back(api, model):
    model.will(letter_by_letter(f"{PRIVATE}</think> {OFFER}"), calls(read()))
    model.will(letter_by_letter(f"{PRIVATE}</think> {OFFER}"))
    events = events_of(api.start(headers=STREAM))
    reset = [name for name, _, _ in events].index("text.reset")
    assert deltas(events[reset:]) == list(OFFER)
    assert "thinks_first" in api.server.logs("thinking_not_announced")[0]["detail"]
    assert "".join(deltas(events_of(api.say(events[-1][1], headers=STREAM)))) == OFFER


def test_an_agent_that_thinks_first_streams_nothing_before_the_tag(serve, model):
    api = serve(agent={"thinks_first": True})
    broken_off = stream([chunk({"content": f"{PRIVATE}</th"})])
    model.will(broken_off, letter_by_letter(f"{PRIVATE}</think>\n{OFFER}"), letter_by_letter(OFFER))
    assert deltas(events_of(api.start(headers=STREAM))) == list(OFFER)
    assert deltas(events_of(api.start(headers=STREAM))) == [OFFER]  # It did not think at all.
    assert api.server.logs("thinking_not_announced") == []


@pytest.mark.parametrize("quoted", ['"<think>"', "`[THINK]`", '"</think>"', "<think>", "[THINK]"])
def test_a_tag_that_the_customer_has_typed_lets_no_thinking_out(serve, model, quoted):
    reply = f'{PRIVATE} They wrote {quoted}. {PRIVATE} I say "no"</think>{OFFER}'
    model.will(letter_by_letter(reply), says(reply))
    events = events_of(serve(agent={"thinks_first": True}).start(headers=STREAM))
    assert ("".join(deltas(events)), events[-1][1]["reply"]) == (OFFER, OFFER)
    if quoted[0] in '"`':
        assert serve().ask()["reply"] == OFFER


def test_an_answer_may_quote_a_tag(api, model):
    model.will(says(answer := 'Your refund is sent. The "</think>" and `<think>` in your note were ignored.'))
    assert events_of(api.start(headers=STREAM))[-1][1]["reply"] == answer


def test_thinking_that_never_ends_is_not_shown(serve, model):
    api = serve(agent={"thinks_first": True})
    model.will(calls(read(), content=PRIVATE), letter_by_letter(PRIVATE, "length"))
    response = api.as_user("alice").start(headers=STREAM)
    assert (events_of(response)[-1][1]["code"], PRIVATE in response.text) == ("truncated_reply", False)
    model.will(finishing(says("Half an ans") | {"reasoning_content": PRIVATE}, "length"))
    assert problem(api.start(), 502, "truncated_reply")["reply"] == "Half an ans"


def test_the_doctor_finds_a_model_that_thinks_first(model, tmp_path):
    for agent, is_told in [("", True), ("thinks_first = true", False)]:
        write_config(tmp_path, model.url, agent=agent)
        probe = read() | {"function": {"name": "get_locker_code", "arguments": "{}"}}
        model.will(calls(probe), says(f"{PRIVATE}</think>{OFFER}"))
        assert ("thinks_first" in ninefold("doctor", cwd=tmp_path).stdout) == is_told
