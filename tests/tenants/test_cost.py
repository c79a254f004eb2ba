from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold.agents.config import read_config
from ninefold.domain.cost import total_cost
from ninefold.domain.entries import Prices, Tokens
from ninefold.errors import SetupError
from tests.support.client import ASYNC, at, eventually, problem
from tests.support.configs import write_config
from tests.support.databases import sql
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import Hold, calls, error, finishing, says
from tests.support.processes import ninefold
from tests.support.shop import Shop, read, refunding

# Each of the stand-in's replies has 100 prompt tokens, of which 4 are cached, and 10 completion tokens.
SMALL, SMALL_STEP = {"input": 0.15, "cached": 0.015, "output": 0.6}, Decimal("0.00002046")
MEDIUM, MEDIUM_STEP = {"input": 1, "output": "2.5"}, Decimal("0.000125")
UNNAMED = "'', '', '', '', false"  # The agent, provider, model, prices and key of the first release's usage.
PRICED = {"prices": {"small-2603": SMALL, "medium-2608": MEDIUM}}


def costs(api, by=None, **more):
    items = api.read("/usage", **({"by": by} if by else {}), **more)["items"]
    return {each[by or "runs"]: each["cost"] and Decimal(each["cost"]) for each in items}


def test_runs_fallbacks_summaries_and_reruns_add_up_to_the_bill(serve, model):
    agent = {"fallback": [{"provider": "mistral", "model": "medium-2608"}]}
    api = serve(provider=PRICED, agent=agent, agents={"brief": {"max_steps": 1, "final_summary": True}})
    model.will(calls(read()), error(401))
    run = api.ask(agent="support", user="alice")
    assert run["cost"] == "0.00014546"
    assert [step["cost"] for step in api.detail(run)["step_details"]] == ["0.00002046", "0.000125"]
    assert api.as_user("alice").read(at(run))["runs"][0]["cost"] is None
    model.will(calls(read()))
    assert problem(api.start(agent="brief"), 500, "step_limit")["cost"] == "0.00004092"
    assert api.replay(run, mode="rerun", model="medium-2608")["cost"] == "0.00025"
    api.tenant("globex").ask(agent="brief")
    api.delete("/users/alice").raise_for_status()

    assert costs(api) == {2: 3 * SMALL_STEP + 3 * MEDIUM_STEP}
    assert costs(api, "agent") == {"support": SMALL_STEP + 3 * MEDIUM_STEP, "brief": 2 * SMALL_STEP}
    assert costs(api, "model") == {"small-2603": 3 * SMALL_STEP, "medium-2608": 3 * MEDIUM_STEP}
    assert api.admin.read("/tenants/acme/usage", by="model") == api.read("/usage", by="model")
    problem(api.admin.get("/tenants/nobody/usage"), 404, "not_found")
    problem(api.get("/usage", params={"by": "user"}), 422, "invalid_request")
    assert api.metric("agent_cost_total", agent="support") == pytest.approx(0.00014546)


def test_a_cost_is_fixed_at_the_prices_of_its_time(serve, model):
    tools = Shop(approval="user").tools
    before, after = serve(tools, provider=PRICED), serve(tools, provider={"prices": {"small-2603": MEDIUM}})
    done = before.ask()
    model.will(refunding())
    assert Decimal(after.decide(before.ask()).json()["cost"]) == SMALL_STEP + MEDIUM_STEP
    assert after.detail(done)["cost"] == "0.00002046"
    assert costs(after, "model") == {"small-2603": 2 * SMALL_STEP + MEDIUM_STEP}


@on_one_database
def test_what_has_no_price_or_no_usage_is_unknown_and_never_zero(serve, model):
    agents = {"free": {"model": "local-1"}, "other": {"model": "large-2608"}}
    api = serve(
        provider={"prices": {"small-2603": SMALL, "local-1": {"input": 0, "output": 0}}}, agents=agents
    )
    assert [api.ask(agent=name)["cost"] for name in ("support", "free", "other")] == ["0.00002046", "0", None]
    assert costs(api, "agent") == {"support": SMALL_STEP, "free": 0, "other": None}
    assert costs(api) == {3: None}
    assert api.metric("agent_cost_total", agent="other") is None
    silent = finishing(says("Done."), "stop")
    del silent.body["usage"]
    model.will(calls(read()), silent)
    assert api.ask(agent="support")["cost"] is None
    assert costs(api, "model")["small-2603"] is None
    known = {each["model"]: each["known_cost"] for each in api.read("/usage", by="model")["items"]}
    assert known == {"small-2603": "0.00004092", "local-1": "0", "large-2608": None}
    model.will(error(400))
    (failing := api.tenant("failing")).start(agent="other")
    assert costs(failing) == {1: None}


def test_months_pages_and_what_an_older_release_counted(serve, database):
    api = serve(provider=PRICED, agents={"other": {}})
    for day in ("2026-02-01", "2026-01-31", "2026-01-01"):
        api.ask(agent="support"), api.ask(agent="other")
        sql(database, f"UPDATE usage_by_model SET day = '{day}' WHERE day > '2026-02-01'")
    sql(database, f"INSERT INTO usage_by_model VALUES ('acme', '2026-02-02', {UNNAMED}, 0, 5, 500, 50, 0)")
    items, cursor = [], ""
    while cursor is not None:
        page = api.read("/usage", by="agent", period="month", limit=2, cursor=cursor)
        items, cursor = items + page["items"], page["next"]
    assert [(each["day"], each["agent"], each["runs"], each["cost"]) for each in items] == [
        ("2026-02-01", None, 5, None),
        ("2026-02-01", "other", 1, "0.00002046"),
        ("2026-02-01", "support", 1, "0.00002046"),
        ("2026-01-01", "other", 2, "0.00004092"),
        ("2026-01-01", "support", 2, "0.00004092"),
    ]


def test_todays_tokens_from_an_older_release_count_for_the_quota(api, database):
    small = api.tenant("small", limits={"tokens_per_day": 200})
    small.ask()
    sql(
        database,
        f"INSERT INTO usage_by_model SELECT tenant, day, {UNNAMED}, 0, 1, 80, 10, 0 FROM usage_by_model",
    )
    problem(small.start(), 429, "quota_exceeded")


def test_the_part_that_the_tenants_own_key_paid_is_shown(serve):
    api = serve(provider=PRICED, settings={"encryption_keys": ["s" * 32]})
    api.ask()
    api.admin.put("/tenants/acme/providers/mistral", json={"api_key": "the-tenants-key"})
    api.ask(), api.ask()
    [day] = api.read("/usage")["items"]
    assert (day["cost"], day["own_key_cost"]) == ("0.00006138", "0.00004092")


@on_one_database
def test_a_reply_that_a_handoff_discards_is_in_the_bill(serve, model, database):
    api = serve(provider=PRICED)
    model.will(hold := Hold())
    run = api.start(headers=ASYNC).json()
    hold.reached()
    sql(database, "UPDATE conversations SET handler = 'staff'")  # The replica has not heard of it yet.
    hold.release()
    assert (api.settled(run)["steps"], eventually(lambda: costs(api))) == (0, {1: SMALL_STEP})


@on_one_database
def test_a_request_that_only_tested_a_guardrail_is_in_the_bill(serve, model):
    api = serve(provider=PRICED)
    run = api.ask()
    model.otherwise = lambda request: Raw(403, {"guardrails": []}) if "Bad" in str(request) else says("Done.")
    for _ in range(3):
        problem(api.say(run, "Bad"), 502, "filtered_reply")
    assert costs(api) == {4: 2 * SMALL_STEP}


PRICES = st.decimals(0, 10**12, places=30).map(lambda price: f"{price:f}")


@given(
    st.lists(st.tuples(*[st.integers(0, 2**62)] * 3, st.builds(Prices, PRICES, PRICES, PRICES)), max_size=5)
)
def test_sums_are_exact(lines):
    total = total_cost(
        (Tokens(fresh + cached, output, cached), prices) for fresh, cached, output, prices in lines
    )
    exact = sum(
        count * Fraction(price)
        for *counts, prices in lines
        for count, price in zip(counts, prices, strict=True)
    )
    assert (Fraction(total), "E" in total) == (Fraction(exact, 10**6), False)


@pytest.mark.slow
def test_prices_keep_every_digit_and_wrong_ones_are_named(tmp_path):
    def write(prices):
        write_config(tmp_path, "http://127.0.0.1:9", provider=f'[providers.mistral.prices."a.b"]\n{prices}')
        return tmp_path / "ninefold.toml"

    config = read_config(write("input = 0.1234567890123456789\noutput = 1e-7"))
    assert config.providers["mistral"].price_list == {"a.b": (*["0.1234567890123456789"] * 2, "0.0000001")}
    assert "small-2603 has no prices" in ninefold("check", cwd=tmp_path).stdout
    for wrong in (
        "input = 1",
        "input = 1\noutput = -1",
        'input = 1\noutput = "0,6"',
        "input = 1\noutput = nan",
    ):
        with pytest.raises(SetupError, match=r"prices\.a\.b\.output"):
            read_config(write(wrong))


@on_one_database
def test_cached_and_reasoning_tokens_are_billed_however_they_are_reported(serve, model):
    def reasoning(count):
        return {"completion_tokens_details": {"reasoning_tokens": count}}

    api = serve(provider={"prices": {"small-2603": {"input": 1000, "cached": 100, "output": 10_000}}})
    for more, (prompt, completion, cached) in [
        ({"num_cached_tokens": 80}, (100, 10, 80)),
        ({"prompt_token_details": {"cached_tokens": 80}}, (100, 10, 80)),
        ({"num_cached_tokens": 80, "prompt_tokens_details": {"cached_tokens": 0}}, (100, 10, 80)),
        ({"num_cached_tokens": 80, "prompt_tokens_details": {"cached_tokens": 80}}, (100, 10, 80)),
        ({"prompt_cache_hit_tokens": 80, "num_cached_tokens": None}, (100, 10, 80)),
        ({"num_cached_tokens": 80, "total_tokens": 190}, (180, 10, 80)),
        ({"prompt_tokens_details": {"audio_tokens": 375}, "total_tokens": 485}, (475, 10, 0)),
        (reasoning(7) | {"total_tokens": 110}, (100, 10, 0)),
        (reasoning(7) | {"total_tokens": 117}, (100, 17, 0)),
        (reasoning(80) | {"total_tokens": 190, "num_cached_tokens": 80}, (100, 90, 80)),
        (reasoning(7), (100, 10, 0)),
        (reasoning(50), (100, 60, 0)),
        ({"reasoning_tokens": 50}, (100, 60, 0)),
        ({"total_tokens": 160}, (100, 60, 0)),
    ]:
        reply = finishing(says("Done."), "stop")
        model.will(Raw(200, reply.body | {"usage": {"prompt_tokens": 100, "completion_tokens": 10} | more}))
        run = api.ask()
        assert Tokens(**run["usage"]) == (prompt, completion, cached), more
        assert Decimal(run["cost"]) * 10_000 == 10 * (prompt - cached) + cached + 100 * completion
