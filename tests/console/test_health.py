"""The Health page: its plot of steps, its shares and its costs."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.databases import sql
from tests.support.model import calls, says
from tests.support.shop import read


@pytest.fixture
def health(api, model, console):
    """After three runs: one is done in six steps, one loops, and one goes on to the ceiling."""
    looks = [calls(read(f"A{number}")) for number in range(30)]
    for steps in ([*looks[:5], says("Done.")], [calls(read())] * 6, looks):
        model.will(*steps)
        api.start()
    return console("/health")


def test_the_ceiling_is_in_view_on_a_phone_and_a_loop_is_not_said_to_have_reached_it(health, page):
    page.set_viewport_size({"width": 380, "height": 700})
    expect(page.get_by_label("1 run of 30 steps, the ceiling")).to_be_in_viewport(ratio=0.9)
    expect(health.locator(".tick")).to_have_text(["…", "6", "…", "30"])
    expect(health).to_contain_text("Cut off, in red: 1 for making no progress, 1 at the ceiling")


def test_a_run_that_looped_is_told_apart_from_one_that_finished_in_as_many_steps(health, page):
    six = page.get_by_label("2 runs of 6 steps, 1 cut off")
    whole, cut = (six.locator(part).bounding_box()["height"] for part in (".bar", ".cut"))
    assert cut == pytest.approx(whole / 2, abs=1)
    expect(page.get_by_label("1 run of 30 steps, the ceiling, 1 cut off")).to_be_visible()


@pytest.mark.parametrize(
    ("part", "whole", "shown"),
    [
        (1, 211, "0.47%"),
        (0.004, 1, "0.4%"),
        (1, 10**6, "0.0001%"),
        (210, 211, "99.53%"),
        (0, 5, "0%"),
        (2, 3, "67%"),
    ],
)
def test_a_share_never_passes_for_none_or_all(console, page, part, whole, shown):
    console("/health")
    assert page.evaluate(f"import('./format.js').then(({{ percent }}) => percent({part}, {whole}))") == shown


def test_a_canary_has_its_own_ceiling_and_its_own_cost_for_each_run(serve, model, visit, page):
    prices = {"small-2603": {"input": 1, "output": 10}, "large": {"input": 25, "output": 250}}
    canary = {"next": {"model": "large", "max_steps": 2}}
    api, all_on_canary = (
        serve(agent={"canary": {"agent": "next", "share": share}}, agents=canary, provider={"prices": prices})
        for share in (0.004, 1)
    )
    api.ask(user="alice")
    model.will(calls(read("A")), calls(read("B")))
    all_on_canary.start(user="bob")
    main = visit(api, "/health")
    expect(page.get_by_label("1 run of 2 steps, the ceiling, 1 cut off")).to_be_visible()
    expect(main.get_by_role("row", name="canary, 0.4% of users")).to_contain_text("0.01 a run")
    expect(main.get_by_role("row", name="main")).to_contain_text("0.0002 a run")


def test_this_months_cost_and_last_months_are_given_in_all(serve, visit, database):
    api = serve(agents={"sales": {}}, provider={"prices": {"small-2603": {"input": 1, "output": 10}}})
    api.ask(agent="support")
    last_month = (datetime.now(UTC).replace(day=1) - timedelta(days=1)).date()
    sql(database, f"UPDATE usage_by_model SET day = '{last_month}'")
    api.ask(agent="support"), api.ask(agent="sales")
    main = visit(api, "/health")
    expect(main.get_by_role("row", name="This month")).to_contain_text("cost 0.0004")
    expect(main.get_by_role("row", name="Last month")).to_contain_text("cost 0.0002")
