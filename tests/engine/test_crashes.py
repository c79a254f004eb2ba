import asyncio
import itertools
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from ninefold import Context, tool
from ninefold.domain.codec import encode
from ninefold.domain.entries import CallResult
from ninefold.store.runs.leases import Leases
from tests.support.client import ASYNC, Client, eventually, outcomes
from tests.support.configs import write_config
from tests.support.crashes import crash, let_leases_expire
from tests.support.databases import sql
from tests.support.model import Hold, call, calls, says
from tests.support.shop import Shop, read, refund, refunding


def by_step(*steps):
    """A model without a memory, so that a step that is asked again gets the same reply."""
    return lambda request: [*steps, *[says("Done.")] * 9][
        sum(m["role"] == "assistant" for m in request["messages"])
    ]


def test_a_crash_on_either_side_of_every_commit(serve, model, shop, around_commits, clock):
    ledger, commits, crashed_on = [], {}, {}

    def recording(name, **options):
        def write(ctx: Context):
            """Changes something."""
            ledger.append((ctx.user, name, ctx.idempotency_key))

        write.__name__ = name
        return tool(**options)(write)

    async def hook(append, side):
        if not append.added:  # On a slow machine, a run may also confirm its lease.
            return
        user = append.lease.conversation.user
        commits[user] = commits.get(user, 0) + 1
        if user == str(commits[user]):  # each user's name is the boundary at which their run crashes
            last = encode(append.added[-1])
            crashed_on[user] = (side, last.kind, getattr(append.added[-1], "tool", None))
            crash()

    around_commits(hook)
    writes = [recording("hold", effect="idempotent"), recording("charge"), recording("pay", approval="staff")]
    api = serve([shop.tools[0], *writes])
    model.otherwise = by_step(calls(read("A1"), read("A2"), call("hold")), calls(call("charge"), call("pay")))

    def converse(users):
        runs = [api.start(user=user, headers=ASYNC).json() for user in users]
        let_leases_expire(api, clock)
        for run in runs:
            api.decide(api.settled(run), headers=ASYNC).raise_for_status()
        let_leases_expire(api, clock)
        return [api.settled(run) for run in runs]

    converse(["unharmed"])
    users = [str(boundary + 1) for boundary in range(commits["unharmed"])]
    for user, run in zip(users, converse(users), strict=True):
        expected, times = ["ok"] * 5, {"hold": 1, "charge": 1, "pay": 1}
        match crashed_on[user]:
            case ("before", "tool", "hold"):
                times["hold"] = 2
            case ("after", "call_started", "charge" | "pay" as name):
                expected[3 + (name == "pay")], times[name] = "outcome_unknown", 0
            case ("before", "tool", "charge" | "pay" as name):
                expected[3 + (name == "pay")] = "outcome_unknown"
        assert (run["status"], outcomes(run)) == ("completed", expected), crashed_on[user]
        for name, count in times.items():
            keys = [key for who, what, key in ledger if (who, what) == (user, name)]
            assert (len(keys), len(set(keys))) == (count, min(count, 1)), crashed_on[user]
        assert api.replay(run)["ok"]
    kinds = {kind for _, kind, _ in crashed_on.values()}
    assert kinds == {"call_started", "tool", "approval_requested", "run_ended"}
    assert len(api.read("/effects")["items"]) == 4
    # After its request for approval, or its ending, a run needs no owner.
    assert api.metric("agent_runs_recovered_total") >= len(users) - 2


@pytest.mark.parametrize("has_staff", [False, True])
def test_a_crash_on_either_side_of_every_commit_of_a_pending_approval(
    serve, model, around_commits, clock, has_staff
):
    commits, crashed_on, shop = Counter(), {}, Shop(approval="staff")

    async def hook(append, side):
        """A handoff races with the end of a run, so the commits are counted by their kinds."""
        if append.added:
            user, kind = append.lease.conversation.user, encode(append.added[-1]).kind
            commits[user, side, kind] += 1
            if user == f"{side}-{kind}-{commits[user, side, kind]}":
                crashed_on[user] = side, kind
                crash()

    around_commits(hook)
    api = serve(shop.tools)
    model.otherwise = by_step(refunding())

    def converse(users):
        runs = [api.start(user=user, headers=ASYNC).json() for user in users]
        let_leases_expire(api, clock)
        asked = [api.settled(run) for run in runs]
        with ThreadPoolExecutor(len(runs)) as pool:  # A request waits for the run that it has ended.
            writing = [pool.submit(api.using(api.key).staff if has_staff else api.say, run) for run in runs]
            clock.advance_until(lambda: let_leases_expire(api, clock) or all(each.done() for each in writing))
        for run in asked:
            api.at_rest(run)
            api.decide(run, headers=ASYNC, messages_read=True).raise_for_status()
        let_leases_expire(api, clock)
        return [api.at_rest(run) for run in runs]

    converse(["unharmed"])
    users = [
        f"{side}-{kind}-{each + 1}" for (_, side, kind), count in commits.items() for each in range(count)
    ]
    for user, found in zip(users, converse(users), strict=True):
        expected = {("after", "call_started"): ("may_have_run", 0), ("before", "tool"): ("may_have_run", 1)}
        paid = sum(each.user == user for each in shop.contexts)
        assert (found["receipts"][0]["fate"], paid) == expected.get(crashed_on.get(user), ("done", 1))
        assert outcomes(found["runs"][0]) == ["pending"] and api.replay(found["runs"][0])["ok"]
    assert {kind for _, kind in crashed_on.values()} == {
        "approval_requested",
        "call_started",
        "tool",
        "run_ended",
    }


def test_a_run_that_keeps_killing_its_owner_ends(serve, model, around_commits, clock):
    crashes = threading.Semaphore(0)

    async def hook(append, side):
        if any(isinstance(entry, CallResult) and entry.outcome == "ok" for entry in append.added):
            crashes.release()
            crash()

    around_commits(hook)
    api = serve()
    model.will(calls(read()))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.start)
        for _ in range(4):
            assert crashes.acquire(timeout=20)
            let_leases_expire(api, clock)
    run = waiting.result().json()
    assert (run["status"], run["code"], outcomes(run)) == (500, "crash_loop", ["not_run"])
    assert api.metric("agent_runs_recovered_total") == 4
    api.goes_on(run)


@pytest.mark.parametrize("taker", ["another replica", "the same replica"])
def test_a_stale_owner_can_append_nothing_and_start_no_write(
    serve, model, shop, clock, around_commits, monkeypatch, taker
):
    stalled, going_on = Hold(), Hold()

    async def hook(append, side):
        if append.lease.epoch == 1 and side == "before":
            await asyncio.to_thread(stalled)

    async def silent(leases, conversation_ids):
        return set(itertools.product(conversation_ids, range(9)))

    around_commits(hook)
    monkeypatch.setattr(Leases, "renew", silent)
    first = serve()
    model.will(refunding("stale"), refunding("fresh"), going_on)
    run = first.start(headers=ASYNC).json()
    stalled.reached()
    if taker == "another replica":
        first.server.service.live.draining = True  # so that it does not claim the run itself
        serve()
    clock.advance(first.server.settings.lease_seconds + 1)
    going_on.reached()

    stalled.release()
    eventually(lambda: first.server.logs("lease_lost") or "stale" in shop.refunds)
    going_on.release()

    assert (outcomes(first.settled(run)), shop.refunds) == (["ok"], ["fresh"])
    assert "stale" not in json.dumps(first.transcript(run))


def test_a_tool_that_takes_three_leases_runs_once(serve, model, shop, database, clock):
    replicas = [serve(settings={"lease_seconds": 40}) for _ in range(2)]
    shop.during_refund = paying = Hold({"refunded": 100})
    model.will(refunding())
    run = replicas[0].start(headers=ASYNC).json()
    paying.reached()
    for _ in range(6):
        clock.advance(20)
        eventually(lambda: sql(database, "SELECT expires_at FROM conversations")[0][0] > clock.now() + 30)
    paying.release()
    assert (outcomes(replicas[0].settled(run)), shop.refunds) == (["ok"], ["A1"])
    assert [each.metric("agent_runs_recovered_total") for each in replicas] == [0, 0]


def test_after_kill_9_in_a_write_a_restart_finishes_the_run_unasked(spawn, model, database, tmp_path):
    tools = (
        "import os, ninefold\n@ninefold.tool\ndef refund(order_id: str):\n"
        '    "Refunds."\n    print(order_id, file=open("ledger", "a"), flush=True)\n'
        "    os.kill(os.getpid(), 9)"
    )
    write_config(tmp_path, model.url, tools)
    server = spawn(NINEFOLD_DATABASE_URL=database, NINEFOLD_LEASE_SECONDS=2).ready()
    api = Client(server.url).tenant("acme")
    held = Hold(then=calls(refund()))
    model.will(held, refunding())
    run = api.start(headers=ASYNC).json()
    held.release()
    assert server.process.wait(30) == -9

    server.launch()
    eventually(lambda: len(model.requests) == 3, 60)

    server.ready()
    assert outcomes(api.settled(run)) == ["outcome_unknown"] * 2
    assert (tmp_path / "ledger").read_text() == "A1\n"
    assert api.detail(run)["recoveries"] == 1
    api.goes_on(run)
