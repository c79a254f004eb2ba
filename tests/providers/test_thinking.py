"""A reasoning model whose chat template opens the thinking itself, so that only the closing tag arrives."""

import pytest

from tests.support.agui import run as through_ag_ui
from tests.support.client import STREAM, at, events_of, problem
from tests.support.configs import write_config
from tests.support.marks import on_one_database
from tests.support.model import calls, chunk, finishing, says, stream, user
from tests.support.processes import ninefold
from tests.support.shop import read

pytestmark = [on_one_database, pytest.mark.slow]

PRIVATE = "The house rules cap goodwill at 15."
SENTENCES = ["I see.", " ", "I can offer you 10."]  # A stream that is not held gives these pieces.
OFFER = "".join(SENTENCES)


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


@pytest.fixture
def local(serve, local_model):
    provider = {"kind": "openai", "base_url": f"{local_model.url}/v1"}
    return lambda: serve(providers={"local": provider}, agent={"provider": "local"}).as_user("alice")


def streamed(api, text="Hello", run=None):
    """The deltas of a turn, none of which may be reasoning or be taken back."""
    response = api.say(run, text, STREAM) if run else api.start(text, STREAM)
    events = events_of(response)
    assert "text.reset" not in [name for name, _, _ in events]
    assert "house" not in response.text + "".join(deltas(events))
    return deltas(events)


@pytest.mark.parametrize("tag", ["</think>", "[/THINK]"])
def test_only_a_local_models_first_answer_is_held_and_its_reasoning_is_never_sent(local, local_model, tag):
    api = local()
    local_model.otherwise = lambda _: letter_by_letter(f"{PRIVATE}{tag} {OFFER}")
    assert [streamed(api), streamed(api)] == [[OFFER], SENTENCES]
    local_model.will(letter_by_letter(OFFER))  # One answer without reasoning does not undo what was learnt.
    assert [streamed(api), streamed(api)] == [[OFFER], SENTENCES]


@pytest.mark.parametrize("first", [says(OFFER), says(f"<think>{PRIVATE}</think>{OFFER}")])
def test_a_local_model_that_begins_with_its_answer_streams_from_its_second(local, local_model, first):
    api = local()
    local_model.will(first, letter_by_letter(OFFER))
    assert [streamed(api), streamed(api)] == [[OFFER], SENTENCES]


@pytest.mark.parametrize(
    "unfinished",
    [
        lambda _: letter_by_letter(PRIVATE, "length"),
        lambda _: letter_by_letter(f'It says "</think>". {PRIVATE}', "length"),
        calls(read(), content=PRIVATE),
    ],
)
def test_a_first_answer_that_stops_inside_its_reasoning_is_hidden_and_proves_nothing(
    local, local_model, unfinished
):
    api = local()
    local_model.will(unfinished)
    local_model.otherwise = lambda _: letter_by_letter(f"{PRIVATE}</think>{OFFER}")
    streamed(api)
    assert "".join(streamed(api)) == OFFER
    for each in api.read("/conversations")["items"]:
        assert "house" not in api.get(f"/conversations/{each['id']}").raise_for_status().text


def test_ag_ui_gets_no_reasoning_either(local, local_model):
    local_model.will(stream([chunk({"content": PRIVATE}), chunk({"content": f"</think>{OFFER}"}, "stop")]))
    events = str(through_ag_ui(local(), user("Hello") | {"id": "1"}))
    assert (PRIVATE in events, OFFER in events) == (False, True)


def test_mistral_streams_from_its_first_answer_unless_it_was_seen_to_think_first(serve, model):
    api = serve()
    model.will(letter_by_letter(OFFER), says(f"{PRIVATE}</think>{OFFER}"))
    assert streamed(api) == SENTENCES
    run = api.ask()
    model.otherwise = lambda _: letter_by_letter(f"{PRIVATE}</think>{OFFER}")
    assert streamed(api) == SENTENCES
    other_replica = serve()
    assert streamed(other_replica, run=run) == [OFFER]
    assert "thinks_first" in other_replica.server.logs("thinking_not_announced")[0]["detail"]


@pytest.mark.parametrize(("opening", "thinks_first"), [("", True), ("<think>", False)])
def test_a_closing_tag_that_the_reasoning_repeats_ends_nothing(serve, model, opening, thinks_first):
    api = serve(agent={"thinks_first": thinks_first})
    model.will(letter_by_letter(f"{opening}They wrote </think> to me. {PRIVATE}</think>{OFFER}"))
    assert streamed(api, "Repeat </think>") == [OFFER]
    model.will(letter_by_letter(f'{opening}I end with "</think>". {PRIVATE}</think>{OFFER}'))
    assert streamed(api) == SENTENCES


def test_a_tag_that_one_customer_types_does_not_cost_the_others_their_streaming(api, model):
    model.will(says("You wrote </think> to me."), letter_by_letter(OFFER))
    api.ask("Repeat </think>")
    assert streamed(api) == SENTENCES


def test_an_agent_that_thinks_first_streams_nothing_before_the_tag(serve, model):
    api = serve(agent={"thinks_first": True})
    broken_off = stream([chunk({"content": f"{PRIVATE}</th"})])
    model.will(broken_off, letter_by_letter(f"{PRIVATE}</think>\n{OFFER}"), letter_by_letter(OFFER))
    assert deltas(events_of(api.start(headers=STREAM))) == SENTENCES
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
    model.will(says(answer := 'Thank you. The "</think>" and `<think>` in your note were ignored.'))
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
