"""The list of conversations, and the counts in Health that lead to it."""

import re

from playwright.sync_api import expect

from tests.support.client import at
from tests.support.databases import sql
from tests.support.model import calls, error, says
from tests.support.shop import read


def test_a_ceiling_hit_is_followed_from_health_to_its_run_in_a_long_conversation(api, model, console, page):
    run = api.ask()
    api.say(run)
    model.will(*[calls(read())] * 6, says("Done."))
    hit = api.say(run, "Look again and again").json()
    for _ in range(21):
        api.say(run)
    console("/health").get_by_role("link", name="step_limit 1").first.click()
    page.get_by_role("link", name=run["conversation_id"]).click()
    marked = page.locator("section[aria-current]")
    expect(marked).to_have_id(hit["run_id"])
    expect(marked.locator("h2")).to_be_in_viewport()
    assert marked.bounding_box()["y"] < 50
    page.get_by_role("link", name="Show 2 earlier runs").click()
    expect(page.locator("section.run")).to_have_count(24)


def test_failed_finds_a_failure_that_other_runs_have_followed_and_feedback_its_run(api, model, console, page):
    api.ask("All is well")
    model.will(error(400))
    failed = api.start("Refund my kettle").json()
    later = api.say(failed, "Hello again").json()
    api.post(at(failed, "/feedback"), json={"good": False})
    main = console("/conversations")
    page.get_by_label("Status").select_option("failed")
    page.get_by_role("button", name="Filter").click()
    expect(main.locator("tbody tr")).to_have_count(1)
    expect(main.locator("tbody tr")).to_contain_text("Refund my kettle")
    page.get_by_role("link", name="provider_rejected").click()
    expect(page.locator("section[aria-current]")).to_have_id(failed["run_id"])
    console("/conversations")
    page.get_by_label("Feedback").select_option("bad")
    page.get_by_role("button", name="Filter").click()
    expect(main.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=failed["conversation_id"]).click()
    expect(page.locator("section[aria-current]")).to_have_id(later["run_id"])


def test_each_count_in_health_agrees_with_its_list(serve, model, visit, page, database):
    prices = {"prices": {"small-2603": {"input": 1, "cached": 1, "output": 2}}}
    api = serve(agent={"canary": {"agent": "next", "share": 0.5}}, agents={"next": {}}, provider=prices)
    model.will(calls(read("missing")), error(400))
    old = api.start(user="old").json()
    sql(database, "UPDATE entries SET at = at - 10 * 86400")
    api.say(old)
    for name in "01234":
        model.will(calls(read("missing")), error(400), calls(read("missing")), says("Not found."))
        api.say(api.start(user=name).json())
    main = visit(api, "/health")
    expect(main.get_by_role("row", name="canary, 50% of users")).to_contain_text("next")
    expect(main.locator("table:visible", has_text="AgentTokens")).to_contain_text("0.00204")
    links = main.locator("a[href*=ended_since]")
    counted = [(each.get_attribute("href"), each.inner_text()) for each in links.all()]
    numbers = [(href, word) for href, text in counted for word in text.split() if word.isdigit()]
    assert [number for _, number in numbers[:2]] == ["11", "5"] and len(numbers) == 9
    for href, number in numbers:
        page.evaluate("(hash) => (location.hash = hash)", href)
        expect(main.locator("p.muted", has_text="that ended since")).to_have_text(re.compile(f"^{number} "))
        page.go_back()
        expect(page.locator("h1")).to_have_text("Health")


def test_going_back_returns_to_the_same_row_although_newer_ones_have_come(api, console, page):
    runs = [api.ask() for _ in range(60)]
    main = console("/conversations")
    page.get_by_role("button", name="Show more").click()
    opening = page.get_by_role("link", name=runs[4]["conversation_id"])
    opening.scroll_into_view_if_needed()
    before = opening.bounding_box()["y"]
    opening.click()
    expect(page.locator("h2")).to_contain_text("Run 1")
    api.ask(), api.ask()
    page.go_back()
    expect(main.locator("tbody tr")).to_have_count(62)
    assert abs(opening.bounding_box()["y"] - before) < 2
    console("/desk")
    page.get_by_role("link", name="Conversations").click()
    expect(main.locator("tbody tr")).to_have_count(50)
    assert page.evaluate("() => scrollY") == 0


def test_filters_are_in_the_address_and_lists_page(api, model, console, page):
    model.will(error(400))
    api.start(user="a&b")
    for _ in range(50):
        api.ask()
    main = console("/conversations")
    page.get_by_role("button", name="Show more").click()
    expect(main.locator("tbody tr")).to_have_count(51)
    page.get_by_label("Status").select_option("failed")
    page.get_by_label("User").fill("a&b ")
    page.keyboard.press("Enter")
    expect(main.locator("tbody tr")).to_have_count(1)
    page.reload()
    expect(page.get_by_label("User")).to_have_value("a&b")
    expect(console("/conversations?code=step_limit")).to_contain_text("No conversation matches")
