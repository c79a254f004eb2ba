import asyncio
import json

import pytest

from ninefold import Handoff, testing, tool
from ninefold.errors import SetupError
from ninefold.features.desk import service as desk
from ninefold.store.runs.leases import Leases
from tests.support.client import ASYNC, STREAM, at, events_of, eventually, outcomes, problem
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls, echoes, says, user
from tests.support.shop import READ, REFUND, Shop, raising, read, refund, refunding

TRANSFER = testing.call("transfer_to_staff", reason="Wants a person")
NOTICE = "I am passing you to a member of our staff, who will answer you here."


def test_a_whole_exchange_with_staff(serve, model, shop):
    api = serve(agent={"handoff": True, "handoff_message": "One moment."})
    alice, other = api.as_user("alice"), api.ask()
    model.will(calls(call("transfer_to_staff", {"reason": "Sounds like fraud"}), read(), refund()))
    run = alice.ask("A person, please")
    assert (run["status"], run["reply"], run["handed_off"]) == ("completed", "One moment.", True)
    assert (outcomes(run), shop.ran) == (["handed_off", "not_run", "not_run"], [])
    for handler, expected in (("staff", run), ("agent", other)):
        listed = api.read("/conversations", handler=handler)["items"]
        assert [(each["id"], each["handler"]) for each in listed] == [(expected["conversation_id"], handler)]
    assert api.read(at(run))["handoff"]["reason"] == "Sounds like fraud"
    assert "fraud" not in alice.get(at(run)).text + alice.get(at(run, "/events")).text

    waiting = alice.say(run, "Hello?")
    assert (waiting.status_code, waiting.json()["status"], waiting.json()["run_id"]) == (
        202,
        "with_staff",
        None,
    )
    problem(alice.post(at(run, "/resume")), 409, "with_staff")
    written = [
        api.staff(run, text, {"Idempotency-Key": text}) for text in ("I am Kim.", "Sorted.", "Sorted.")
    ]
    assert [each.status_code for each in written] == [201] * 3
    assert written[1].json() == written[2].json() == api.read(at(run))["messages"][-1]
    problem(alice.post(at(run, "/messages"), json={"messages": [user("Hi")] * 21}), 429, "queue_full")
    alice.say(run, "And my parcel?")
    assert len(model.requests) == 2

    model.will(says("It is on its way."))
    assert api.post(at(run, "/release")).json()["handler"] == "agent"
    last = api.at_rest(run)["runs"][-1]
    assert alice.spoken(run) == [
        *(
            "user: A person, please",
            "agent: One moment.",
            "user: Hello?",
            "staff: I am Kim.",
            "staff: Sorted.",
        ),
        *("user: And my parcel?", "agent: It is on its way."),
    ]
    mark = "(A member of our staff wrote this, not the assistant:)"
    assert model.sent[-2:] == [
        {"role": "assistant", "content": f"{mark} I am Kim.\n\n{mark} Sorted."},
        user("And my parcel?"),
    ]
    assert api.detail(last)["input"] == [user("And my parcel?")]
    assert [each["content"] for each in api.detail(run)["messages_after"]] == [
        "Hello?",
        "I am Kim.",
        "Sorted.",
    ]
    assert api.metric("agent_handoffs_total", cause="model") == 1
    assert not api.metric("agent_tool_errors_total", tool="transfer_to_staff")
    assert "handed_off" not in api.get("/stats").text
    api.goes_on(run)
    assert api.replay(run, mode="rerun")["steps"]


@on_one_database
def test_a_stream_has_the_notice_and_the_handoff_before_its_last_event(serve, model):
    api = serve(agent={"handoff": True})
    model.will(calls(call("transfer_to_staff")))
    events = events_of(api.start(headers=STREAM))
    assert [name for name, _, _ in events[-4:]] == [
        "text.delta",
        "message",
        "handoff.started",
        "run.finished",
    ]
    assert events[-4][1]["text"] == events[-3][1]["content"] == events[-1][1]["reply"] == NOTICE


@pytest.mark.parametrize(
    "reply", [says("Too late."), calls(refund(), content="Too late."), calls(call("transfer_to_staff"))]
)
def test_the_agent_neither_speaks_nor_writes_after_staff_though_its_replica_has_not_heard(
    serve, model, shop, monkeypatch, reply
):
    monkeypatch.setattr(Leases, "cancelled", lambda _: asyncio.sleep(0, set()))
    monkeypatch.setattr(desk, "STOP_WAIT_SECONDS", 0.1)
    owner, other = (serve(agent={"handoff": True}) for _ in range(2))
    model.will(hold := Hold(reply))
    run = owner.start(headers=ASYNC).json()
    hold.reached()

    assert other.staff(run).json()["queued"]
    assert (other.read(at(run))["handler"], other.say(run).json()["status"]) == ("staff", "with_staff")
    problem(other.post(at(run, "/release")), 409, "conversation_busy")
    hold.release()

    eventually(lambda: other.read("/conversations", status="cancelled")["items"])
    assert other.spoken(run) == ["user: Hello", "staff: Staff here.", "user: And now?"]
    assert (shop.refunds, "Too late" in json.dumps(other.transcript(run))) == ([], False)
    assert (owner.metric("agent_runs_recovered_total"), owner.server.logs("lease_lost")) == (0, [])


def test_a_write_under_way_is_recorded_and_is_no_unknown_outcome(api, model, shop, monkeypatch):
    monkeypatch.setattr(desk, "STOP_WAIT_SECONDS", 0.1)
    shop.during_refund = hold = Hold({"refunded": 1})
    model.will(calls(refund("A1"), refund("A2")))
    run = api.start(headers=ASYNC).json()
    hold.reached()
    assert api.post(at(run, "/handoff"), json={"reason": "They phoned"}).json()["handler"] == "staff"
    hold.release()
    assert (outcomes(api.settled(run)), shop.refunds) == (["ok", "cancelled"], ["A1"])
    assert api.read("/effects")["items"] == []


def test_a_request_for_consent_is_withdrawn_and_what_staff_answered_is_not_resumed(serve, model):
    shop = Shop(approval="user")
    api = serve(shop.tools)
    model.will(refunding())
    run = api.ask()
    api.staff(run, "I have refunded it by hand.")
    assert api.read("/approvals")["items"] == []
    problem(api.decide(run), 409, "approval_withdrawn")
    released = api.post(at(run, "/release")).json()
    assert ([each["status"] for each in released["runs"]], shop.refunds) == (["cancelled"], [])
    problem(api.post(at(run, "/resume")), 409, "nothing_to_resume")
    api.goes_on(run)
    assert "refunded it by hand" in model.sent[-2]["content"]


@on_one_database
@pytest.mark.parametrize(
    ("before", "answer"),
    [("answered", None), ("running", "Re one"), ("cancelled by its user", None), ("queued", "Re one + two")],
)
def test_release_starts_a_run_only_for_what_nobody_answered(api, model, before, answer):
    model.otherwise, hold = echoes, Hold()
    if before == "answered":
        run = api.ask("one")
    else:
        model.will(hold)
        run = api.start("one", headers=ASYNC).json()
        hold.reached()
    if before == "cancelled by its user":
        api.post(at(run, "/cancel"))
    if before == "queued":
        api.say(run, "two", on_busy="queue")
    for move in ("handoff", "handoff", "release", "release"):
        api.post(at(run, f"/{move}")).raise_for_status()
    assert [each["reply"] for each in api.at_rest(run)["runs"][1:]] == ([answer] if answer else [])
    assert [len(api.server.logs(each)) for each in ("handoff_started", "handoff_ended")] == [1, 1]


@on_one_database
def test_a_message_that_was_queued_when_the_model_handed_off_waits_for_staff(serve, model):
    api = serve(agent={"handoff": True, "on_busy": "queue"})
    model.will(hold := Hold(calls(call("transfer_to_staff"))))
    run = api.start(headers=ASYNC).json()
    hold.reached()
    api.say(run, "Hurry")
    hold.release()
    eventually(lambda: api.read("/conversations", status="completed")["items"])
    assert (api.spoken(run)[1:], len(model.requests)) == ([f"agent: {NOTICE}", "user: Hurry"], 1)


@on_one_database
def test_without_handoff_a_token_cannot_ask_and_the_model_is_offered_nothing(api, model):
    alice = api.as_user("alice")
    model.will(calls(call("transfer_to_staff")))
    run = alice.ask()
    assert outcomes(run) == ["unknown_tool"]
    problem(alice.post(at(run, "/handoff")), 403, "forbidden")
    problem(api.staff(run, " \n"), 422, "invalid_request")
    assert api.read(at(run))["handler"] == "agent"


@on_one_database
def test_a_frontend_learns_whether_its_user_may_ask_for_staff(serve):
    alice = serve(agent={"handoff": True}, agents={"sales": {}}).as_user("alice")
    answers = [alice.read("/handoff-options", agent=each) for each in ("support", "sales")]
    assert answers == [{"may_ask_for_staff": True}, {"may_ask_for_staff": False}]


def test_a_write_that_raises_handoff_counts_as_having_run(sandbox, shop):
    shop.during_refund = raising(Handoff("Too large for me"))
    chat = sandbox([REFUND, READ], REFUND, "No.").chat()
    run = chat.send("Refund it")
    assert (run.reply, outcomes(run)) == (NOTICE, ["handed_off", "not_run"])
    with pytest.raises(AssertionError, match="Staff have this conversation"):
        chat.send("Hello?")
    chat.answer_as_staff("Done by hand.")
    assert (outcomes(chat.send("Again")), shop.refunds) == (["repeated_call"], ["A1"])


def test_a_read_or_an_approval_function_may_hand_off_and_a_result_may_not(sandbox):
    @tool(effect="read")
    def look(raises: bool):
        """Looks."""
        if raises:
            raise Handoff from TimeoutError()
        return {"error": "handed_off"}

    def ask_nobody():
        raise Handoff("A person must do this")

    guarded = Shop(approval=ask_nobody)
    steps = [testing.call("look", raises=False), [testing.call("look", raises=True), READ], REFUND]
    box = sandbox(*steps, tools=[look, *guarded.tools])
    assert outcomes(box.chat().send("Hi")) == ["tool_error", "handed_off", "not_run"]
    assert (outcomes(box.chat().send("Hi")), guarded.refunds) == (["handed_off"], [])


@pytest.mark.parametrize(
    ("agent", "script", "expected"),
    [
        (
            'handoff_on = ["outcome_unknown"]',
            [[REFUND, READ]],
            (None, NOTICE, ["outcome_unknown", "not_run"], True),
        ),
        ('handoff_on = ["step_limit"]\nmax_steps = 1', [READ], ("step_limit", None, ["step_limit"], True)),
        ('handoff_on = ["empty_reply"]', ["", ""], ("empty_reply", None, [], True)),
        (
            'handoff_on = ["order_not_found"]',
            [testing.call("read_order", order_id="missing")],
            (None, NOTICE, ["order_not_found"], True),
        ),
        ('handoff_on = ["step_limit"]', [REFUND, "Sorry."], (None, "Sorry.", ["outcome_unknown"], False)),
        (
            "handoff = true\nmax_steps = 1",
            [[READ, TRANSFER, REFUND]],
            (None, NOTICE, ["step_limit", "handed_off", "not_run"], True),
        ),
        ("handoff = true\nrouter = true", [TRANSFER], (None, NOTICE, ["handed_off"], True)),
    ],
)
def test_what_hands_off(sandbox, shop, agent, script, expected):
    shop.during_refund = raising(ConnectionError())
    box = sandbox(*script, agent=agent)
    box.tenant("test", tools=["read_order", "refund"])
    run = box.chat().send("Hi")
    assert (run.code, run.reply, outcomes(run), run.handed_off) == expected


@pytest.mark.parametrize("code", ["step_limt", "unknown_outcome", "Step-Limit"])
def test_a_misspelt_code_stops_the_start(sandbox, code):
    with pytest.raises(SetupError, match=r"handoff_on.*did you mean"):
        sandbox(agent=f'handoff_on = ["{code}"]')
