import asyncio
import json
import urllib.error

import aiohttp
import httpx
import httpx2
import pytest

from ninefold import AbortRun, Context, ToolError, TransientError, testing, tool
from tests.support.client import at, outcomes, problem
from tests.support.crashes import LONG_LEASE
from tests.support.databases import sql
from tests.support.model import call, calls, says
from tests.support.shop import REFUND, Shop, raising, read, refund, refunding

BUSY, LOST = TransientError("busy"), ConnectionResetError("lost")
UNPARSED = json.JSONDecodeError("Expecting value", "<html>", 0)
WRAPPED = RuntimeError("the refund failed")
WRAPPED.__cause__ = httpx.ReadTimeout("x")

# effect, what the attempts raise, then: outcome, attempts made, strategies used, degraded
TABLE = [
    *((effect, [BUSY], "ok", 2, ["retry"], False) for effect in ("read", "idempotent", "write")),
    ("read", [LOST, TimeoutError()], "ok", 3, ["retry"] * 2, False),
    ("idempotent", [LOST], "ok", 2, ["retry"], False),
    ("write", [LOST], "outcome_unknown", 1, [], True),
    ("write", [BUSY, TimeoutError()], "outcome_unknown", 2, ["retry"], True),
    ("read", [LOST] * 3, "service_unavailable", 3, ["retry", "retry", "skip"], True),
    ("write", [BUSY] * 3, "service_unavailable", 3, ["retry", "retry", "skip"], True),
    ("idempotent", [LOST] * 3, "outcome_unknown", 3, ["retry"] * 2, True),
    ("idempotent", [LOST, BUSY, BUSY], "outcome_unknown", 3, ["retry"] * 2, True),
    ("read", [UNPARSED], "malformed_response", 1, ["skip"], True),
    ("read", [ToolError("no_order", "None.")], "no_order", 1, [], False),
    ("read", [PermissionError()], "forbidden", 1, [], False),
    ("write", [KeyError("x")], "tool_failed", 1, [], True),
    ("write", [SystemExit(1)], "tool_failed", 1, [], True),
    *(
        ("write", [error], "outcome_unknown", 1, [], True)
        for error in (
            httpx.ConnectError("x"),
            httpx2.ReadTimeout("x"),
            aiohttp.ServerDisconnectedError(),
            urllib.error.URLError(TimeoutError()),
            ExceptionGroup("x", [LOST]),
            WRAPPED,
        )
    ),
]


def test_the_effect_decides_what_is_tried_again(serve, model):
    shops = {effect: Shop(effect=effect) for effect in ("read", "idempotent", "write")}
    for effect, shop in shops.items():
        shop.tools[1].__name__ = effect
    api = serve([shop.tools[1] for shop in shops.values()])
    for effect, errors, outcome, attempts, strategies, degraded in TABLE:
        shop = shops[effect]
        shop.contexts.clear()
        shop.during_refund = raising(*errors)
        model.will(calls(call(effect, {"order_id": "A1"})))
        run = api.ask()
        logged = [
            line for line in api.server.logs("tool_recovery_triggered") if line["run_id"] == run["run_id"]
        ]
        found = (outcomes(run), len(shop.contexts), [line["strategy"] for line in logged], run["degraded"])
        assert found == ([outcome], attempts, strategies, degraded), (effect, errors)
        assert len({ctx.idempotency_key for ctx in shop.contexts}) == 1
        api.goes_on(run)
    first = api.server.logs("tool_recovery_triggered")[0]
    assert (first["tool"], first["error_type"], first["error_message"], first["attempt"]) == (
        "read",
        "TransientError",
        "busy",
        1,
    )
    for strategy in ("retry", "skip"):
        used = sum(row[4].count(strategy) for row in TABLE)
        assert api.metric("agent_tool_recoveries_total", strategy=strategy) == used
    assert api.metric("agent_provider_errors_total") == 0


def test_a_timeout_cuts_off_an_attempt(sandbox):
    started = []

    @tool(timeout=0.05)
    async def hang():
        """Never returns."""
        started.append(1)
        await asyncio.Event().wait()

    run = sandbox(testing.call("hang"), "Done.", tools=[hang]).chat().send("Hello")
    assert (outcomes(run), started) == (["outcome_unknown"], [1])


@pytest.mark.parametrize(("error", "outcome"), [(BUSY, "ok"), (LOST, "outcome_unknown")])
def test_a_fallback_runs_only_if_nothing_can_have_happened(sandbox, error, outcome):
    queued = []

    def queue(ctx: Context, order_id: str, cents: int):
        queued.append((ctx.tenant, order_id, cents))

    shop = Shop(effect="idempotent", fallback=queue)
    shop.during_refund = raising(error, BUSY, BUSY)
    run = sandbox(REFUND, "Done.", tools=shop.tools).chat("acme").send("Refund")
    assert (outcomes(run), run.degraded) == ([outcome], True)
    assert queued == [("acme", "A1", 100)] * (outcome == "ok")


@pytest.mark.parametrize("error", [AbortRun("no credentials"), FileNotFoundError("key.pem")])
def test_an_abort_fails_the_run_and_leaves_the_writes_outcome_unknown(api, model, shop, error):
    shop.during_refund = raising(error)
    model.will(calls(refund(), read()), refunding())
    run = problem(api.start(), 500, "tool_aborted")
    assert outcomes(run) == ["tool_aborted", "not_run"]
    assert str(error) not in json.dumps([run, api.transcript(run)])
    [effect] = api.read("/effects")["items"]
    api.post(f"/effects/{effect['id']}", json={"happened": True})
    assert outcomes(api.post(at(run, "/resume")).json()) == ["repeated_call"]
    assert api.metric("agent_tool_recoveries_total", strategy="abort") == 1


@pytest.mark.parametrize(("happened", "then"), [(True, "repeated_call"), (False, "ok")])
def test_an_unknown_outcome_blocks_the_tool_for_that_user_until_resolved(api, model, shop, happened, then):
    def attempt(order_id, ask):
        model.will(refunding(order_id), says("Done."))
        return outcomes(ask())

    shop.during_refund = raising(LOST)
    model.will(refunding(), says("Done."))
    run = api.ask(user="alice")
    [effect] = api.read("/effects", state="unknown")["items"]
    assert (effect["conversation_id"], effect["tool"], effect["arguments"], effect["idempotency_key"]) == (
        run["conversation_id"],
        "refund",
        {"order_id": "A1", "cents": 100},
        shop.contexts[0].idempotency_key,
    )
    assert attempt("A2", lambda: api.say(run).json()) == ["outcome_unknown"]
    assert attempt("A3", lambda: api.ask(user="alice")) == ["outcome_unknown"]
    assert attempt("B1", lambda: api.ask(user="bob")) == ["ok"]
    assert attempt("C1", lambda: api.tenant("globex").ask(user="alice")) == ["ok"]
    assert (shop.refunds, api.read("/effects")["items"]) == (["A1", "B1", "C1"], [effect])

    for _ in range(2):
        assert api.post(f"/effects/{effect['id']}", json={"happened": happened}).status_code == 200
    problem(api.post(f"/effects/{effect['id']}", json={"happened": not happened}), 409, "already_resolved")
    assert api.read("/effects")["items"] == []
    assert attempt("A1", lambda: api.say(run).json()) == [then]
    assert attempt("A1", lambda: api.say(run).json()) == ["repeated_call"]
    assert attempt("A2", lambda: api.say(run).json()) == ["ok"]


def test_without_a_user_an_unknown_outcome_blocks_only_its_conversation(api, model, shop):
    shop.during_refund = raising(LOST)
    model.will(calls(refund("A1"), refund("A2")), says("Done."), refunding("A3"))
    assert outcomes(api.ask()) == ["outcome_unknown"] * 2
    assert outcomes(api.ask()) == ["ok"]
    assert shop.refunds == ["A1", "A3"]


@pytest.mark.parametrize("excuse", [BUSY, ToolError("failed", "It failed."), KeyError(), None])
def test_a_write_that_was_cut_off_is_unknown_whatever_it_then_says(sandbox, excuse):
    started = []

    @tool(timeout=0.05, backoff=0.001)
    async def pay():
        """Catches too much."""
        started.append(1)
        try:
            await asyncio.Event().wait()
        except BaseException:
            if excuse:
                raise excuse from None

    run = sandbox(testing.call("pay"), "Done.", tools=[pay]).chat().send("Hello")
    assert (outcomes(run), started) == (["outcome_unknown"], [1])


@pytest.mark.parametrize(
    ("event", "outcome"), [("cancel", "cancelled"), ("withdrawal", "unknown_tool"), ("deadline", "not_run")]
)
def test_a_write_that_has_done_nothing_yet_is_not_retried_past(
    serve, model, shop, database, clock, event, outcome
):
    api = serve(agent={"deadline": 300}, settings=LONG_LEASE)

    def turned_away():
        match event:
            case "cancel":
                sql(database, "UPDATE conversations SET cancel = true")
            case "withdrawal":
                api.tenant("acme", tools=[])
            case "deadline":
                clock.advance(300)
        raise BUSY

    shop.during_refund = turned_away
    model.will(refunding())
    assert (outcomes(api.start().json()), shop.refunds) == ([outcome], ["A1"])


def test_each_attempt_gets_the_arguments_afresh(sandbox):
    seen = []

    @tool(backoff=0.001)
    def pay(cents: list[int]):
        """Changes its argument."""
        seen.append(list(cents))
        cents.append(500)
        raise BUSY

    sandbox(testing.call("pay", cents=[1]), "Done.", tools=[pay]).chat().send("Pay")
    assert seen == [[1]] * 3
