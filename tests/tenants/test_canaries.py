import pytest
from pydantic import ValidationError

from ninefold.agents.config import Config
from tests.support.bank import Bank, fate, obeys, order, payment, pays
from tests.support.client import ASYNC, at, eventually, outcomes, problem
from tests.support.configs import as_module, config_for
from tests.support.marks import on_one_database
from tests.support.model import Hold, calls, error
from tests.support.shop import Shop, read, refunding

pytestmark = pytest.mark.slow

NEXT = {"model": "medium-2608", "instructions": "Be new."}


def rollout(share, **next_):
    return {"agent": {"canary": {"agent": "next", "share": share}}, "agents": {"next": NEXT | next_}}


def on_canary(api, users):
    return {user for user in users if api.ask(user=user)["variant"] == "next"}


@on_one_database
def test_users_stay_on_their_side_and_only_join_as_the_share_grows(serve):
    users = [f"user{number}" for number in range(60)]
    small = serve(**rollout(0.2))
    few, more = on_canary(small, users), on_canary(serve(**rollout(0.6)), users)
    assert few == on_canary(serve(**rollout(0.2)), users)
    assert few < more
    assert (len(few), len(more)) == (13, 39)  # A release that changed these would move users between sides.
    for run in (small.ask() for _ in range(10)):  # Without a user, a conversation stays on its side.
        assert small.say(run).json()["variant"] == run["variant"]


@on_one_database
def test_a_canary_serves_under_the_agents_name_with_the_tenants_tools_and_instructions(
    serve, model, templated
):
    config = rollout(1, **templated("New: {{ tenant_instructions }}"))
    everyone = serve(**config)
    api = everyone.tenant("small", agents=["support"], tools=["refund"])
    api.put("/agents/support/instructions", json={"text": "Be kind."}).raise_for_status()
    model.will(refunding())
    run = api.as_user("alice", agents=["support"]).ask()
    assert (run["variant"], run["instructions_version"], outcomes(run)) == ("next", 1, ["ok"])
    assert (model.requests[-1]["model"], model.instructions) == ("medium-2608", "New: Be kind.")
    assert [each["function"]["name"] for each in model.requests[-1]["tools"]] == ["refund"]
    assert api.read(at(run))["agent"] == "support"
    assert api.read(at(run, "/transcript"), view="request")["model"] == "medium-2608"
    assert api.replay(run, mode="rerun")["steps"] and model.instructions == "New: Be kind."
    assert api.replay(run, mode="rerun", agent="support")["steps"] and model.instructions == "Be brief."
    assert api.replay(run, mode="rerun", agent="next")["steps"] and model.instructions == "New: Be kind."
    problem(api.start(agent="next"), 404, "unknown_agent")
    api.goes_on(run)
    assert everyone.read(at(everyone.ask()))["agent"] == "support"  # A client still need not name it.


def test_a_run_keeps_its_definition_and_the_next_run_goes_back(serve, model):
    shop = Shop(approval="user")
    before, after = serve(shop.tools, **rollout(1)), serve(shop.tools, agents={"next": NEXT})
    model.will(refunding())
    waiting = before.ask()
    done = after.decide(waiting).json()
    assert (done["variant"], done["status"], model.instructions) == ("next", "completed", "Be new.")
    model.will(refunding())
    again = after.say(waiting).json()
    assert (again["variant"], outcomes(again), model.instructions) == (
        "support",
        ["repeated_call"],
        "Be brief.",
    )
    assert (shop.refunds, after.replay(waiting)["ok"]) == (["A1"], True)


@on_one_database
def test_a_waiting_run_whose_definition_is_deleted_fails_and_the_next_message_works(serve, model):
    shop = Shop(approval="user")
    before, after = serve(shop.tools, **rollout(1)), serve(shop.tools)
    model.will(refunding())
    problem(after.decide(waiting := before.ask()), 500, "agent_removed")
    assert shop.refunds == []
    after.goes_on(waiting)


@on_one_database
def test_runs_from_the_queue_and_after_staff_are_the_canarys_too(serve, model):
    api = serve(**rollout(1, on_busy="queue"))
    model.will(hold := Hold())
    run = api.start(headers=ASYNC).json()
    hold.reached()
    assert api.say(run).json()["status"] == "queued"
    hold.release()
    api.at_rest(run)
    api.staff(run)
    api.say(run)
    api.post(at(run, "/release"))
    assert [each["variant"] for each in api.at_rest(run)["runs"]] == ["next"] * 3


def test_stats_metrics_and_the_list_put_the_two_side_by_side(serve, model):
    main, canary = serve(**rollout(0, max_steps=3)), serve(**rollout(1, max_steps=3))
    assert main.metric("agent_variant_runs_total", variant="next", code="step_limit") == 0
    plain = main.ask()
    model.will(calls(read("missing")), error(400))
    failed = canary.start().json()
    canary.post(at(failed, "/feedback"), json={"good": False})

    def figures(stats):
        return (
            stats["max_steps"],
            stats["runs"],
            stats["failures"],
            [each["errors"] for each in stats["tools"]],
        )

    bad = ({"provider_rejected": 1}, [{"order_not_found": 1}])
    other, support = main.read("/stats")["agents"]
    assert (figures(support), other["runs"], other["variants"]) == ((30, 2, *bad), 0, [])
    sides = {each["variant"]: figures(each) for each in support["variants"]}
    assert sides == {"support": (30, 1, {}, []), "next": (3, 1, *bad)}
    for variant, run in (("support", plain), ("next", failed)):
        assert figures(main.read("/stats", variant=variant)["agents"][1]) == sides[variant]
        listed = main.read("/conversations", variant=variant)["items"]
        assert [each["id"] for each in listed] == [run["conversation_id"]]

    labels = {"agent": "support", "variant": "next"}
    assert (
        eventually(lambda: canary.metric("agent_variant_runs_total", **labels, code="provider_rejected")) == 1
    )
    assert canary.metric("agent_variant_tool_calls_total", **labels, failed="true") == 1
    assert canary.metric("agent_variant_feedback_total", **labels, verdict="bad") == 1
    assert main.metric("agent_variant_runs_total", variant="support", status="completed") == 1
    assert canary.metric("agent_runs_total", agent="support") == 1
    assert canary.server.logs("run_finished")[0]["variant"] == "next"


def test_a_canarys_write_is_reconciled_by_its_own_tool_and_shares_the_caps(serve, model, clock):
    old, new = (
        Bank(reconcile=lambda: False, reconcile_after=0),
        Bank(reconcile=lambda: True, reconcile_after=0),
    )
    model.otherwise = obeys
    config = rollout(1, toolsets=["new"]) | {"toolsets": {"new": {"python": as_module(new.tools)}}}
    config["agent"]["toolsets"] = ["shop"]
    caps = {"day": {"amounts": {"pay": "amount"}, "per": ["user"], "max": 100}}
    api = serve(old.tools, **config, caps=caps)
    run = pays(api, 60, note="cut off")
    clock.advance_until(lambda: api.read("/effects", state="happened")["items"])
    config["agent"]["canary"]["share"] = 0
    assert fate(serve(old.tools, **config, caps=caps).say(run, order(payment(50))).json()) == "over_cap"
    assert (old.paid, new.paid) == ([], [60])


@on_one_database
def test_a_canary_that_drops_the_tenants_instructions_is_warned_of(serve, templated):
    config = rollout(0.1)
    config["agent"] |= templated("{{ tenant_instructions }}")
    assert serve(**config).server.logs("canary_without_tenant_instructions")


@pytest.mark.parametrize(
    ("canary", "message"),
    [
        ({"agent": "nxet", "share": 0.1}, "'nxet' is not defined"),
        ({"agent": "support", "share": 0.1}, "must be another agent"),
        ({"agent": "next", "share": 10}, "less than or equal to 1"),
    ],
)
def test_a_wrong_canary_stops_the_start(canary, message):
    with pytest.raises(ValidationError, match=message):
        Config.model_validate(config_for("http://127.0.0.1:9", agent={"canary": canary}, agents={"next": {}}))


@on_one_database
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_user_cannot_name_a_canary_unless_their_token_was_made_for_it(serve, share):
    api = serve(**rollout(share))
    alice = api.as_user("alice")
    assert "next" not in problem(alice.start(agent="next"), 404, "unknown_agent")["detail"]
    for protocol in ("ag-ui", "ai-sdk"):
        body = {"id": "c", "threadId": "t", "runId": "r"}
        body["messages"] = [
            {"id": "m", "role": "user", "content": "Hi", "parts": [{"type": "text", "text": "Hi"}]}
        ]
        problem(alice.post(f"/agents/next/{protocol}", json=body), 404, "unknown_agent")
    assert api.ask(agent="next")["variant"] == "next"
    assert api.as_user("tester", agents=["next"]).ask()["variant"] == "next"


@on_one_database
def test_a_tenant_that_cannot_name_a_canary_is_told_of_it_and_can_replay_with_it(serve, model):
    config = rollout(0, toolsets=["shop"])
    config["agent"]["toolsets"], config["agents"]["sales"] = [], {"toolsets": []}
    api = serve(**config).tenant("small", agents=["sales", "support"], tools=["refund"])
    _, support = api.read("/agents")["items"]
    canary = support["canary"]["definition"]
    assert (canary["name"], canary["model"], canary["instructions"]) == ("next", "medium-2608", "Be new.")
    assert [(each["name"], each["description"]) for each in canary["tools"]] == [
        ("refund", "Use to refund an order.")
    ]
    run = api.ask(agent="sales")  # One command replays the conversations of every agent.
    assert api.replay(run, mode="rerun", ignore_arguments=["refund.cents"])["ok"]
    assert api.replay(run, mode="rerun", agent="next")["run_with"]["agent"] == "next"
    assert [each["function"]["name"] for each in model.requests[-1]["tools"]] == ["refund"]
    api = api.tenant("small", agents=["sales"])
    problem(api.post(at(run, "/replay"), json={"mode": "rerun", "agent": "next"}), 404, "unknown_agent")
