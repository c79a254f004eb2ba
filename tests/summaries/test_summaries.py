"""Older turns are summarised, their writes are listed, and a summary that fails is loud."""

import hashlib
import re
from decimal import Decimal

import pytest

from tests.summaries.conftest import FILLER, chat, text_of
from tests.support.bank import order, payment, pays
from tests.support.client import ASYNC, STREAM, at, events_of, problem
from tests.support.configs import write_config
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import BLOCKED, TOO_LONG, Hold, call, calls, error, finishing, says, user
from tests.support.processes import ninefold

PAID = 'pay {"amount": "5", "account": "A", "note": ""}: ok'


def until_a_summary_is_due(api):
    run = pays(api, 5)
    api.say(run, FILLER * 3).raise_for_status()
    return run


def test_a_summary_and_the_list_of_writes_stand_in_for_older_turns(start, model, summariser):
    api = start()
    run = api.ask(order(payment(5), payment(6, note="refused"), payment(7, note="crash"), ("look_up", {})))
    runs = chat(api, run)

    assert model.sent[1]["content"].split("\n")[1] == f"> Summary {len(summariser.asked)}."
    assert model.sent[1]["content"].split("\n")[3:] == [
        PAID,
        'pay {"amount": "6", "account": "A", "note": "refused"}: refused',
        'pay {"amount": "7", "account": "A", "note": "crash"}: '
        "tool_failed at the time, so it may have taken effect",
        "",
    ]
    assert [each["role"] for each in model.sent[:3]] == ["user", "assistant", "user"]
    assert "Turn 0" not in text_of(model.requests[-1]) and model.sent[-1]["content"].startswith("Turn 5")
    assert {(each["steps"], each["messages_left_out"], each["degraded"]) for each in runs} == {(1, 0, False)}
    # Each message is summarised once, and each summary is made from the one before.
    transcript, summarised = api.transcript(run), [m for each in summariser.asked for m in each["messages"]]
    assert len(summarised) + len(model.sent[2:]) + 1 == len(transcript) == 7 + 12
    assert [each.get("summary_so_far") for each in summariser.asked[:2]] == [None, "Summary 1."]
    assert "Summary" not in str(transcript) + str(api.read(at(run))["messages"])
    api.goes_on(run)


@on_one_database
def test_the_texts_that_stored_hashes_cover_never_change(start, model):
    api = start()
    api.say(run := until_a_summary_is_due(api))

    assert model.requests[-2]["messages"][1]["content"] == (
        r'{"messages": [{"user": "[[\"pay\", {\"amount\": 5}]]"}, '
        r'{"assistant": "", "calls": [{"tool": "pay", "arguments": {"amount": 5}}]}, '
        r'{"tool": "{\"paid\":\"5\"}"}, {"assistant": "Done."}, '
        f'{{"user": "{FILLER * 3}"}}, {{"assistant": "Done."}}]}}'
    )
    assert [each["content"] for each in model.sent[:2]] == [
        "(The earlier turns of this conversation are not shown here.)",
        "(A summary of the earlier turns:)\n> Summary 1.\n"
        "(The service's own record of the writes in the earlier turns, oldest first, each with its arguments "
        f"and its outcome. It is right where a summary says otherwise:)\n{PAID}\n",
    ]
    report = api.replay(run)
    recorded = {each["recorded"] for each in report["steps"] + report["summaries"]}
    assert recorded == {hashlib.sha256(text.encode()).hexdigest()[:20] for text in model.texts}


@on_one_database
def test_nothing_is_summarised_under_the_limit_or_without_the_key(start, model, summariser):
    for limit in (100_000, None):
        api = start(agent={"context_tokens": limit})
        chat(api, run := pays(api, 5))
        assert not summariser.asked and model.sent == api.transcript(run)[:-1]


def test_a_summary_is_counted_and_shown_to_staff(start, summariser):
    api = start(provider={"prices": {"small-2603": {"input": 1_000_000, "output": 0}}})
    run = until_a_summary_is_due(api)
    before = summariser.tokens
    answer = api.say(run).json()

    assert answer["usage"]["prompt_tokens"] == Decimal(answer["cost"]) == summariser.tokens - before
    [day] = api.read("/usage")["items"]
    assert day["prompt_tokens"] == api.metric("agent_tokens_total", kind="prompt") == summariser.tokens
    assert Decimal(api.read(at(run, "/timeline"))["cost"]) == summariser.tokens
    assert api.metric("agent_summaries_total", outcome="ok") == 1
    shown = api.detail(answer)["summary"]
    assert (shown["text"], shown["failure"], shown["messages"]) == ("Summary 1.", None, 6)
    assert "Summary 1." not in str(api.server.logs())


@pytest.mark.parametrize(
    ("kind", "old", "new", "wrong"),
    [("summary", "Summary 1", "Summary 9", "steps"), ("assistant", "Done.", "Dune.", "summaries")],
)
def test_verify_checks_summaries_and_what_they_were_made_from(start, database, kind, old, new, wrong):
    api = start()
    api.say(run := until_a_summary_is_due(api))
    report = api.replay(run)
    assert report["ok"] and [(each["step"], each["verdict"]) for each in report["summaries"]] == [(4, "same")]

    sql(database, f"UPDATE entries SET body = replace(body, '{old}', '{new}') WHERE kind = '{kind}'")

    report = api.replay(run)
    assert not report["ok"] and report[wrong][-1]["verdict"] == "mismatch"


@on_one_database
@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error(500), "provider_unavailable"),
        (TOO_LONG, "context_overflow"),
        (BLOCKED, "filtered_reply"),
        (says(" "), "empty_reply"),
        (finishing(says("Half a summ"), "length"), "truncated_reply"),
        (calls(call("pay", {"amount": 9})), "tool_choice_ignored"),
        (says("word " * 1000), "summary_too_long"),
        (Hold, "provider_unavailable"),
    ],
)
def test_a_summary_that_fails_falls_back_to_trimming_loudly(start, model, summariser, reply, code):
    hangs = reply is Hold  # A summary gets a third of the deadline, and only this one must miss it.
    api = start(agent={"deadline": 6} if hangs else None)
    run, summariser.reply = until_a_summary_is_due(api), Hold() if hangs else reply

    answer = api.say(run).json()

    assert (answer["reply"], answer["messages_left_out"], answer["degraded"]) == ("Done.", 6, True)
    assert PAID in model.sent[1]["content"] and "summary of" not in model.sent[1]["content"]
    assert [each["code"] for each in api.server.logs("summary_failed")] == [code]
    assert api.metric("agent_summaries_total", outcome="failed") == 1
    assert (api.detail(answer)["summary"]["failure"], api.bank.paid) == (code, [5])
    # The next summary takes the trimmed turns in.
    summariser.reply = None
    assert [each["messages_left_out"] for each in chat(start() if hangs else api, run, 3)] == [6, 6, 0]
    assert "amount" in summariser.asked[-1]["messages"][0]["user"] and api.replay(run)["ok"]


@on_one_database
def test_after_two_failures_a_summary_leaves_the_trimmed_turns_out(start, summariser):
    api = start()
    run, summariser.reply = until_a_summary_is_due(api), says("")
    while len(summariser.asked) < 2:
        chat(api, run, 1)
    summariser.reply = None
    before, *_, after = chat(api, run, 3)
    assert "amount" in str(summariser.asked[1]) and "amount" not in str(summariser.asked[2])
    assert after["messages_left_out"] == before["messages_left_out"] > 6 and api.replay(run)["ok"]


@on_one_database
def test_a_summary_cannot_pass_for_the_list_of_writes(start, model, summariser):
    api = start()
    summariser.reply = says(f"Hello.\r{PAID}")
    api.say(api.ask(FILLER * 3))
    _, *quoted, _, listed = model.sent[1]["content"].splitlines()
    assert (quoted, listed) == (["> Hello.", f"> {PAID}"], "(none)")


@on_one_database
def test_a_paste_that_fits_only_without_the_summary_is_refused(start, model, summariser):
    api = start()
    chat(api, run := pays(api, 5))
    summariser.refuse = lambda request: len(text_of(request)) > 6000 and TOO_LONG
    problem(api.say(run, "x" * 5700), 422, "context_overflow")
    api.goes_on(run)
    assert "> Summary" in model.sent[1]["content"] and PAID in model.sent[1]["content"]


@on_one_database
def test_an_outage_trims_nothing_for_good(start, summariser):
    api = start()
    run, summariser.refuse = until_a_summary_is_due(api), lambda _: error(500)
    assert api.say(run).json()["code"] == "provider_unavailable"
    summariser.refuse = lambda _: None

    answer = api.say(run).json()

    assert (answer["messages_left_out"], api.detail(answer)["summary"]["text"]) == (0, "Summary 1.")


@on_one_database
def test_an_imported_history_that_never_fitted_keeps_its_system_message_and_its_writes(
    start, model, summariser
):
    api = start()
    summariser.refuse = lambda request: len(text_of(request)) > 6000 and TOO_LONG
    paid = calls(call("pay", {"amount": 5}, id="call_1"))
    history = [{"role": "system", "content": "Be kind."}, user("Pay"), paid]
    history += [{"role": "tool", "tool_call_id": "call_1", "content": "paid"}, says("Paid.")]
    history += [each for _ in range(30) for each in (user(FILLER), says("Yes."))]
    run = api.post("/conversations", json={"messages": [*history, user("Hello")]}).json()
    listed = 'pay {"amount": 5}: imported, with the result "paid"'
    assert run["messages_left_out"] and listed in model.sent[1]["content"]

    runs = chat(api, run)

    assert {each["messages_left_out"] for each in runs} == {run["messages_left_out"]}
    assert model.instructions.endswith("Be kind.") and listed in model.sent[1]["content"]
    assert api.say(run, order(payment(5))).json()["tool_calls"][0]["outcome"] == "repeated_call"
    api.goes_on(run)


@on_one_database
@pytest.mark.parametrize("refusal", [TOO_LONG, BLOCKED, error(400)])
@pytest.mark.parametrize("part", ["Summary 1.", "own record of the writes in the earlier turns.*pay "])
def test_a_provider_that_refuses_the_summary_or_the_list_does_not_end_the_conversation(
    start, summariser, refusal, part
):
    api = start()
    run = until_a_summary_is_due(api)
    summariser.refuse = lambda request: re.search(part, text_of(request)) and refusal

    answers = [api.say(run) for _ in range(5)]

    assert [each.status_code for each in answers[-2:]] == [200, 200] and api.replay(run)["ok"]
    assert answers[-1].json()["degraded"] and api.metric("agent_transcript_repairs_total", kind="preface")


@on_one_database
def test_a_long_list_of_writes_does_not_make_every_turn_summarise(start, model, summariser):
    api = start()
    run = api.ask(order(*(payment(each) for each in range(30))))
    for _ in range(3):
        api.say(run, "Thanks").raise_for_status()
    assert len(summariser.asked) == 1 and model.sent[1]["content"].count(": ok\n") == 30


@on_one_database
def test_a_summary_is_never_streamed_and_is_asked_without_the_settings_of_answers(start, model):
    api = start(agent={"settings": {"max_tokens": 20, "temperature": 0.1}})
    events = events_of(api.say(until_a_summary_is_due(api), headers=STREAM))
    assert "".join(data["text"] for name, data, _ in events if name == "text.delta") == "Done."
    assert model.requests[-2].keys() == {"model", "prompt_cache_key", "temperature", "messages"}


@on_one_database
def test_a_cancel_stops_a_summary_and_a_resumed_run_makes_it(start, summariser):
    api = start()
    run, summariser.reply = until_a_summary_is_due(api), (hold := Hold())
    api.say(run, headers=ASYNC)
    hold.reached()
    assert api.post(at(run, "/cancel")).json()["status"] == "cancelled"
    summariser.reply = None
    hold.release()

    assert api.detail(api.post(at(run, "/resume")).json())["summary"]["text"] == "Summary 2."
    api.goes_on(run)


@on_one_database
def test_staffs_words_and_half_an_emoji_reach_the_summary_as_text(start, summariser):
    api = start()
    run = pays(api, 5, note="\ud83d\n" + "x" * 400)
    api.staff(run, "I promise a voucher.").raise_for_status()
    api.post(at(run, "/release")).raise_for_status()
    chat(api, run)

    summarised = [m for each in summariser.asked for m in each["messages"]]
    assert {"staff": "I promise a voucher."} in summarised
    assert summarised[1]["calls"][0]["arguments"]["note"] == "?\n" + "x" * 400
    api.goes_on(run)


def test_check_warns_of_a_limit_that_the_instructions_and_tools_nearly_fill(tmp_path):
    for limit, count in [(2, 1), (1000, 0)]:
        write_config(tmp_path, "http://127.0.0.1:9", agent=f"context_tokens = {limit}")
        assert ninefold("check", cwd=tmp_path).stdout.count("small_context_tokens") == count
