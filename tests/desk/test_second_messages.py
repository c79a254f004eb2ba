import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from ninefold import TransientError
from ninefold.store.runs.leases import Leases
from ninefold.store.runs.queue import Queue
from tests.support.client import ASYNC, STREAM, Client, at, eventually, outcomes, problem
from tests.support.configs import write_config
from tests.support.crashes import LONG_LEASE, let_leases_expire
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, calls, echoes, error, says, user
from tests.support.shop import Shop, read, refund, refunding


@pytest.fixture
def busy(model):
    """Starts a run that waits in its model call, until `run["hold"]` is released."""
    model.otherwise = echoes

    def start(api, then=echoes, **body):
        model.will(hold := Hold(then))
        run = api.start("one", headers=ASYNC, **body).json()
        hold.reached()
        return run | {"hold": hold}

    return start


def test_one_new_run_takes_all_that_was_queued_on_any_replica(serve, busy):
    first, second = serve(), serve()
    run = busy(first)
    problem(second.say(run), 409, "conversation_busy")

    answers = [second.say(run, "two", on_busy="queue"), first.say(run, "three", STREAM, on_busy="queue")]

    accepted = {"conversation_id": run["conversation_id"], "run_id": None, "status": "queued"}
    assert [(each.status_code, each.json()) for each in answers] == [(202, accepted)] * 2
    waiting = second.read(at(run))["messages"]
    assert [(each["content"], each["queued"]) for each in waiting] == [
        ("one", False),
        ("two", True),
        ("three", True),
    ]
    run["hold"].release()
    after = first.at_rest(run)
    assert first.spoken(run) == [
        "user: one",
        "agent: Re one",
        "user: two",
        "user: three",
        "agent: Re two + three",
    ]
    assert [each["id"] for each in after["messages"] if each["author"] == "user"] == [
        each["id"] for each in waiting
    ]
    assert [each["status"] for each in after["runs"]] == ["completed"] * 2
    assert first.detail(after["runs"][1])["input"] == [user("two"), user("three")]
    first.goes_on(run)


@on_one_database
@pytest.mark.parametrize("ending", ["failed", "cancelled", "expired"])
def test_the_queue_is_answered_however_the_run_ends(serve, busy, clock, ending):
    api = serve(Shop(approval="user").tools, agent={"on_busy": "queue"})
    run = busy(api, {"failed": error(400), "expired": refunding()}.get(ending))
    if ending == "expired":
        run["hold"].release()
        api.settled(run)
    assert api.say(run, "two").status_code == 202
    problem(api.say(run, on_busy="reject"), 409, "conversation_busy")
    if ending == "cancelled":
        assert api.post(at(run, "/cancel")).json()["status"] == "cancelled"
    if ending == "expired":
        clock.advance(api.server.settings.approval_seconds)
    run["hold"].release()
    eventually(lambda: len(api.at_rest(run)["runs"]) == 2)
    assert api.at_rest(run)["runs"][1]["reply"].endswith("two")


@on_one_database
def test_with_nothing_running_a_message_is_simply_answered(api):
    for mode in ("queue", "interrupt"):
        assert api.say(api.ask(), on_busy=mode).json()["status"] == "completed"


def test_many_senders_on_two_replicas_are_each_answered_once(serve, model):
    model.otherwise = echoes
    replicas = [serve(settings={"max_queued_messages": 60}) for _ in range(2)]
    run = replicas[0].ask("first")

    def send(number):  # Each is sent twice.
        text = f"m{number // 2}"
        return replicas[number % 2].say(run, text, {"Idempotency-Key": text} | ASYNC, on_busy="queue").json()

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(send, range(80)))
    assert {each.get("code") for each in answers} <= {None, "request_in_progress"}
    answered = [text for each in replicas[0].at_rest(run)["runs"] for text in each["reply"][3:].split(" + ")]
    assert sorted(answered) == sorted(["first", *(f"m{number}" for number in range(40))])


def test_an_interrupt_stops_a_write_before_its_replica_has_heard_of_it(serve, busy, shop, model, monkeypatch):
    owner, other = serve(), serve()
    monkeypatch.setattr(Leases, "cancelled", lambda _: asyncio.sleep(0, set()))
    run = busy(owner, refunding())

    assert other.say(run, "Wait, don't refund it", on_busy="interrupt").status_code == 202
    run["hold"].release()

    stopped, answered = other.at_rest(run)["runs"]
    assert (stopped["status"], outcomes(stopped), shop.refunds) == ("cancelled", ["cancelled"], [])
    assert (answered["status"], model.sent[-1]) == ("completed", user("Wait, don't refund it"))


@on_one_database
@pytest.mark.parametrize(("first_try", "outcome"), [(None, "ok"), (TransientError(), "cancelled")])
def test_a_write_under_way_is_recorded_but_not_retried_after_an_interrupt(
    api, model, shop, first_try, outcome
):
    hold = Hold()

    def refunds():
        hold()
        if first_try:
            raise first_try

    shop.during_refund = refunds
    model.will(calls(refund("A1"), refund("A2")))
    run = api.start(headers=ASYNC).json()
    hold.reached()
    api.say(run, on_busy="interrupt")
    hold.release()
    assert (outcomes(api.at_rest(run)["runs"][0]), shop.refunds) == ([outcome, "cancelled"], ["A1"])


@pytest.mark.parametrize(("mode", "is_withdrawn"), [("interrupt", True), ("queue", False)])
def test_only_an_interrupt_withdraws_a_request_for_consent(serve, model, mode, is_withdrawn):
    shop = Shop(approval="user")
    api = serve(shop.tools)
    model.will(refunding())
    run = api.ask()
    problem(api.say(run), 409, "conversation_busy")
    assert api.say(run, "two", on_busy=mode).json()["status"] == "queued"
    if is_withdrawn:
        eventually(lambda: api.read(at(run))["status"] == "completed")
        problem(api.decide(run), 409, "approval_withdrawn")
    else:
        assert [each["queued_messages"] for each in api.read("/approvals")["items"]] == [1]
        assert outcomes(api.decide(run).json()) == ["ok"]
    assert (len(api.at_rest(run)["runs"]), shop.refunds) == (2, [] if is_withdrawn else ["A1"])


@on_one_database
def test_the_queue_has_limits_and_a_refused_message_is_not_stored(serve, busy):
    api = serve(
        agent={"on_busy": "queue"}, settings={"max_queued_messages": 2, "max_conversation_bytes": 5000}
    )
    run = busy(api)
    api.say(run, "a" * 3000).raise_for_status()
    problem(api.say(run, "b" * 3000), 413, "conversation_too_large")
    problem(api.say(run, " "), 422, "invalid_history")
    problem(api.say(run, tool_choice={"function": {"name": "nothing"}}), 422, "invalid_tool_choice")
    api.say(run, "c").raise_for_status()
    full = api.say(run, "d")
    assert "limit of 2" in problem(full, 429, "queue_full")["detail"] and full.headers["retry-after"]
    assert [each[6] for each in api.spoken(run)] == ["o", "a", "c"]
    assert api.metric("agent_waiting_messages_total", status="queued") == 2
    problem(api.delete(at(run)), 409, "not_erasable")


@on_one_database
def test_the_queue_is_no_way_round_a_quota(api, busy):
    api.tenant("acme", limits={"runs_per_minute": 2, "concurrent_runs": 1})
    run = busy(api)
    assert api.say(run, on_busy="queue").status_code == 202
    run["hold"].release()
    api.at_rest(run)
    problem(api.say(run, on_busy="queue"), 429, "quota_exceeded")
    api.tenant("acme", limits={"runs_per_minute": 3, "concurrent_runs": None})
    problem(api.say(busy(api), on_busy="queue"), 429, "quota_exceeded")


@on_one_database
def test_a_queued_message_keeps_its_context_and_its_wait_is_not_the_runs_work(
    api, busy, model, shop, database
):
    api.tenant("acme", context={"currency": "EUR"})
    run = busy(api, user="alice", context={"shop": 1})
    api.as_user("alice", context={"tier": "gold"}).say(run, on_busy="queue")
    api.say(run, on_busy="queue", context={"currency": "USD", "page": 2}, tool_choice="any")
    sql(database, "UPDATE queued_entries SET at = at - 1000")
    model.will(calls(read()))
    run["hold"].release()
    last = api.at_rest(run)["runs"][1]
    assert shop.contexts[0].context == {"shop": 1, "tier": "gold", "currency": "EUR", "page": 2}
    assert (model.requests[1]["tool_choice"], api.detail(last)["seconds"] < 100) == ("required", True)


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_crash_beside_the_commit_that_empties_the_queue(serve, busy, monkeypatch, clock, side):
    real, crashes = Queue.move_to_log, [RuntimeError()]

    async def crashing(*arguments):
        if side == "after" or not crashes:
            await real(*arguments)
        if crashes:
            raise crashes.pop()

    monkeypatch.setattr(Queue, "move_to_log", crashing)
    api = serve()
    run = busy(api)
    api.say(run, "two", on_busy="queue")
    run["hold"].release()
    eventually(lambda: not crashes)
    problem(api.say(run, "It would overtake"), 409, "conversation_busy")
    let_leases_expire(api, clock)
    api.at_rest(run)
    assert api.spoken(run) == ["user: one", "agent: Re one", "user: two", "agent: Re two"]


def test_a_queued_message_and_its_key_outlive_kill_9(spawn, model, busy, database, tmp_path):
    write_config(tmp_path, model.url, agent='on_busy = "queue"')
    server = spawn(NINEFOLD_DATABASE_URL=database, NINEFOLD_LEASE_SECONDS=2).ready()
    api = Client(server.url).tenant("acme")
    run = busy(api, says("Never stored."))
    first = api.say(run, "two", {"Idempotency-Key": "k"})
    server.kill()
    server.launch()
    server.ready()
    api.at_rest(run)
    again = api.say(run, "two", {"Idempotency-Key": "k"})
    assert (again.status_code, again.json()) == (202, first.json())
    problem(api.say(run, "three", {"Idempotency-Key": "k"}), 422, "idempotency_key_reused")
    assert api.spoken(run) == ["user: one", "agent: Re one", "user: two", "agent: Re two"]


def test_the_run_from_the_queue_is_not_stopped_by_its_forerunners_cancel(api, busy, model, monkeypatch):
    move, cancelled, stale, answering = Queue.move_to_log, Leases.cancelled, [], Hold()

    async def slow_to_answer(leases):
        found = await cancelled(leases)
        if any(epoch == 2 for _, epoch in found):  # It is claimed, but its queue has not moved yet.
            stale.append("read")
            await asyncio.to_thread(answering.reached)
            stale.append("answered")
        return found

    async def after_that_read(*arguments):
        await asyncio.to_thread(eventually, lambda: stale)
        await move(*arguments)

    monkeypatch.setattr(Leases, "cancelled", slow_to_answer)
    monkeypatch.setattr(Queue, "move_to_log", after_that_read)
    busy(api)  # A replica asks for cancels only while it has a run.
    run = busy(api)
    model.will(answering)
    api.say(run, on_busy="interrupt")
    eventually(lambda: "answered" in stale)
    answering.release()
    assert [each["status"] for each in api.at_rest(run)["runs"]] == ["cancelled", "completed"]


@pytest.mark.parametrize("approve", [True, False])
@pytest.mark.parametrize("later", ["free", "user"])
def test_after_an_interrupt_behind_staff_only_what_they_approve_is_written(serve, model, approve, later):
    shop = Shop(approval=lambda order_id: None if order_id == "free" else order_id)
    api = serve(shop.tools)
    model.will(calls(refund("staff"), refund(later)), refunding("free"))
    run = api.ask()
    api.say(run, "Stop", on_busy="interrupt")
    api.decide(run, approve, messages_read=True)
    assert [outcomes(each) for each in api.at_rest(run)["runs"]] == [
        ["pending", "not_run"],
        ["ok"],  # This run has read the message, and is free.
        ["ok" if approve else "denied"],
    ]
    assert shop.refunds == ["free"] + ["staff"] * approve


def test_runs_from_the_queue_keep_to_their_users_share(serve, model, clock):
    api = serve(Shop(approval="user").tools, settings={"max_runs_per_user": 2} | LONG_LEASE)
    alice, model.otherwise = api.as_user("alice"), refunding()
    waiting = [alice.ask() for _ in range(5)]
    model.otherwise = hold = Hold()
    for run in waiting:
        assert alice.say(run, on_busy="interrupt").status_code == 202
    clock.advance_until(lambda: len(model.requests) >= 7 and len(api.server.logs("run_finished")) == 5)
    assert api.start(headers=ASYNC, user="bob").status_code == 202
    eventually(lambda: len(model.requests) >= 8)
    assert api.metric("agent_runs_active") == 3
    hold.release()
    clock.advance_until(lambda: len(api.server.logs("run_finished")) == 11)
    assert [api.at_rest(run)["runs"][1]["reply"] for run in waiting] == ["Done."] * 5
