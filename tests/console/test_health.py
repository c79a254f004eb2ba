"""The plot of steps on the Health page."""

import pytest
from playwright.sync_api import expect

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
