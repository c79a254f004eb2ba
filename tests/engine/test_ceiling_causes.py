"""The ceiling ends a run that makes no progress, and lets a long one finish."""

from itertools import count, cycle

import pytest

from ninefold import testing, tool
from tests.support.client import at, outcomes, problem
from tests.support.databases import sql
from tests.support.model import call, calls, error, says
from tests.support.shop import READ, REFUND, Shop, read

pytestmark = pytest.mark.slow


def reads(*order_ids):
    return [testing.call("read_order", order_id=str(each)) for each in order_ids]


def ending(run):
    return run.code, run.cause, run.steps


def test_a_turn_that_looks_up_much_before_it_writes_finishes(sandbox, shop):
    """Two look-ups fail on the way, and one is made again after the write."""
    script = [*reads("missing", *range(9), "missing", *range(9, 18)), REFUND, *reads(0), "Done."]
    run = sandbox(*script).chat().send("Refund the order with the blue lamp")
    assert (run.status, run.steps, shop.refunds) == ("completed", 23, ["A1"])


def test_calls_that_had_to_wait_for_a_later_step_are_progress_when_they_run(sandbox):
    script = [reads(*range(first, 8)) for first in range(8)]
    run = sandbox(*script, "Done.", agent="parallel_tool_calls = false").chat().send("Hello")
    assert (run.status, run.steps) == ("completed", 9)


@pytest.mark.parametrize(
    ("script", "agent", "expected"),
    [
        ([READ] * 40, "", ("looping", 6)),
        ([REFUND] * 40, "", ("looping", 6)),
        ([testing.call("select_tool_group", group="shop")] * 40, "router = true", ("looping", 6)),
        (reads("A", "B") * 20, "", ("looping", 7)),
        ([testing.call("read_order", order_id=each) for each in range(40)], "", ("looping", 5)),
        ([*reads(*range(10)), *[READ] * 30], "", ("looping", 16)),
        ([READ] * 40, "max_stalled_steps = 1", ("looping", 3)),
        ([READ] * 40, "max_stalled_steps = 99", ("looping", 30)),
        (reads(*range(40)), "", ("progressing", 30)),
        (reads("missing", "missing", 1, 1, *range(2, 40)), "", ("progressing", 30)),
        ([*[READ] * 6, "It is paid."], "final_summary = true", ("looping", 7)),
    ],
)
def test_where_a_run_that_never_answers_ends(sandbox, script, agent, expected):
    assert ending(sandbox(*script, agent=agent).chat().send("Hello")) == ("step_limit", *expected)


def test_a_call_that_may_always_repeat_is_no_progress_however_it_is_spelt(serve, model):
    polls = count()

    @tool(effect="read", repeat="always")
    def poll(job: str, seconds: float, verbose: bool = False) -> int:
        """Use to wait for a job."""
        return next(polls)

    spellings = cycle(
        [
            '{"job":"a","seconds":5}',
            '{"seconds": 5.0,\n "job": "a"}',
            '{"job":"\\u0061","seconds":5e0}',
            '{"job":"a","seconds":5,"verbose":false}',
        ]
    )
    model.otherwise = lambda _: calls(call("poll", next(spellings)))
    run = problem(serve(tools=[poll]).start(), 500, "step_limit")
    assert (outcomes(run), run["cause"]) == ([*["ok"] * 5, "step_limit"], "looping")


def test_waiting_for_approval_does_not_start_the_count_again(sandbox):
    shop = Shop(approval="user", repeat="always")
    chat = sandbox(*[REFUND] * 40, tools=shop.tools).chat()
    run = chat.send("Refund A1")
    while run.status == "awaiting_approval":
        run = chat.approve()
    assert (ending(run), len(shop.refunds)) == (("step_limit", "looping", 6), 5)


def test_a_model_that_has_stalled_may_still_answer_or_ask_for_staff(sandbox):
    transfer = testing.call("transfer_to_staff", reason="stuck")
    chat = sandbox(*[READ] * 5, "It is paid.", *[READ] * 5, transfer, agent="handoff = true").chat()
    assert ending(chat.send("Hello")) == (None, None, 6)
    run = chat.send("And now?")
    assert (ending(run), outcomes(run)[-1]) == ((None, None, 6), "handed_off")


def test_the_run_the_stats_the_metrics_and_the_logs_give_the_same_cause(serve, model):
    api = serve(agent={"max_steps": 7, "final_summary": True})
    bad = [call("read_order", {"order_id": number}) for number in range(4)]
    table = [
        (list(map(read, "ABCDEF")), "progressing"),
        (list(map(read, "AAAAA")), "looping"),
        ([*bad[:2], *map(read, "AABC")], "progressing"),
        (list(map(read, "ABCABC")), "looping"),
        (list(map(read, "ABCDEA")), "progressing"),
        (bad, "looping"),
    ]
    first = api.ask()
    for summary in (says("So far, so good."), error(400)):
        for made, cause in table:
            model.will(*map(calls, made), calls(read("Y"), read("Z")), summary)
            assert problem(api.say(first), 500, "step_limit")["cause"] == cause, made
    causes = [cause for _, cause in table] * 2
    assert [run["cause"] for run in api.read(at(first))["runs"]] == [None, *causes]
    assert [line["cause"] for line in api.server.logs("step_ceiling_hit")] == causes
    assert [line.get("cause") for line in api.server.logs("run_finished")] == [None, *causes]
    assert api.read("/stats")["agents"][0]["causes"] == {"looping": 6, "progressing": 6}
    assert api.metric("agent_step_ceiling_causes_total", cause="looping") == 6


def test_an_ending_that_was_stored_without_its_cause_is_judged_by_its_errors(serve, model, database):
    api = serve(agent={"max_steps": 3})
    first = api.ask()
    for order_ids in ("AAA", "ABC", "DEF"):
        model.will(*(calls(read(each)) for each in order_ids))
        api.say(first)
    facts = '{"status":"failed","code":"step_limit","steps":3}'
    sql(database, f"UPDATE entries SET facts = '{facts}' WHERE kind = 'run_ended' AND code = 'step_limit'")
    causes = [run["cause"] for run in api.read(at(first))["runs"]]
    assert causes == [None, "looping", "progressing", "progressing"]
    assert api.read("/stats")["agents"][0]["causes"] == {"looping": 1, "progressing": 2}
