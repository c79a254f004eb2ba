"""Typing, stopping and asking for a person in the widget, and what it offers when something fails."""

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import field, only_run, say, shows, until
from tests.support.client import at
from tests.support.model import BLOCKED, Hold, echoes
from tests.support.shop import Shop, refunding

SHORTCUT = """([target, name, capture]) => {
    window.heard = [];
    window[target].addEventListener(name, (event) => {
        heard.push(event.key);
        if (event.key === "/") event.preventDefault(), document.activeElement.blur();
    }, capture);
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_pages_shortcuts_get_only_the_keys_that_a_dialog_needs(widget, page):
    widget()
    for target, name, capture in [
        ("document", "keydown", False),
        ("document", "keydown", True),
        ("document", "keypress", True),
        ("window", "keyup", False),
    ]:
        page.evaluate(SHORTCUT, [target, name, capture])
    field(page).press_sequentially("It came on 3/12 broken\n")
    shows(page, "It came on 3/12 broken", "Done.")
    page.keyboard.press("Escape")
    assert page.evaluate("() => [...new Set(heard)]") == ["Escape"]


def test_a_draft_and_feedback_outlive_a_reload_and_a_sent_draft_does_not(widget, page):
    widget()
    say(page, "First")
    press(page, "Unhelpful")
    expect(pressed := page.get_by_role("button", pressed=True)).to_have_text("Unhelpful")
    field(page).fill("Half typed")
    page.reload()
    expect(field(page)).to_have_value("Half typed")
    expect(pressed).to_have_text("Unhelpful")
    press(page, "Send")
    shows(page, "Half typed", "Done.")
    page.reload()
    shows(page, "Half typed", "Done.")
    expect(field(page)).to_have_value("")
    expect(pressed).to_have_count(0)


@pytest.mark.parametrize("comes", ["bob", None])
def test_a_draft_is_gone_once_somebody_else_has_been_there(widget, site, page, comes):
    widget()
    field(page).fill("Secret draft")
    for site.user in (comes, "alice"):
        page.reload()
        expect(page.get_by_text("How can we help?" if site.user else "Please sign in")).to_be_visible()
        expect(field(page)).to_have_value("")
        assert "Secret" not in page.evaluate("() => JSON.stringify([sessionStorage, localStorage])")


def test_equal_messages_that_are_sent_offline_all_arrive(widget, page, model):
    api, model.otherwise = widget(), echoes
    page.context.set_offline(True)
    texts = ["yes", "other", "yes", "yes"]
    for text in texts:
        say(page, text)
    expect(page.locator(".user .bubble")).to_have_text(texts)
    page.context.set_offline(False)
    expect(page.get_by_role("log").locator(".user .bubble")).to_have_text(texts)
    assert [line[6:] for line in api.spoken(only_run(api)) if line.startswith("user: ")] == texts


def test_a_message_that_timed_out_can_be_discarded_or_sent_again(widget, page):
    page.clock.install()
    api = widget()
    page.route("**/conversations", lambda route: route.abort())
    for text in ("Forget this", "Keep this"):
        say(page, text)
    expect(page.get_by_text("Not sent yet")).to_be_visible()
    page.clock.fast_forward(121_000)
    expect(page.get_by_role("alert")).to_contain_text(["could not be reached in time"] * 2)
    page.unroute_all(behavior="ignoreErrors")
    page.get_by_role("button", name="Discard").first.click()
    expect(page.get_by_role("alert")).to_have_count(1)
    page.reload()
    press(page, "Try again")
    shows(page, "Keep this", "Done.")
    assert api.spoken(only_run(api)) == ["user: Keep this", "agent: Done."]


@pytest.mark.parametrize("limit", ["tokens_per_day", "runs_per_minute"])
def test_a_used_up_quota_is_named_at_once_and_the_message_can_be_discarded(widget, page, limit):
    api = widget()
    api.admin.patch("/tenants/acme", json={"limits": {limit: 1}}).raise_for_status()
    say(page, "First")
    only_run(api)
    say(page, "Second")
    expect(page.get_by_role("alert")).to_contain_text("reached its limit")
    press(page, "Discard")
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["First", "Done."])


def test_a_message_that_the_provider_blocks_can_be_reworded(widget, page, model):
    widget()
    model.will(BLOCKED)
    say(page, "Rude")
    shows(page, "other words")
    press(page, "Edit")
    expect(field(page)).to_have_value("Rude")


@pytest.mark.parametrize("by", ["the customer", "staff"])
def test_a_run_that_is_stopped_pays_nothing_and_says_so(widget, page, model, shop, by):
    api = widget()
    model.will(hold := Hold(refunding()))
    say(page, "Refund it")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    hold.reached()
    if by == "staff":
        api.post(f"/conversations/{api.read('/conversations')['items'][0]['id']}/cancel").raise_for_status()
    else:
        press(page, "Stop")
    for _ in range(2):
        expect(page.get_by_text("was stopped")).to_be_visible()
        expect(page.get_by_role("button", name="Stop")).to_have_count(0)
        page.reload()
    hold.release()
    press(page, "Try again")
    shows(page, "Done.")
    assert ([run["status"] for run in api.read(at(only_run(api)))["runs"]], shop.refunds) == (
        ["cancelled", "completed"],
        [],
    )


def test_a_withdrawal_says_if_it_did_not_get_through(widget, page, model):
    api = widget(Shop(approval="staff").tools)
    model.will(refunding())
    say(page, "Refund it")
    shows(page, "staff must approve")
    page.route("**/withdraw", lambda route: route.abort())
    press(page, "Withdraw this request")
    expect(page.get_by_role("alert")).to_contain_text("did not reach us")
    page.unroute_all()
    press(page, "Withdraw this request")
    shows(page, "withdrawn")
    assert api.read("/approvals")["items"] == []


@pytest.mark.parametrize("has_written", [True, False])
def test_a_button_asks_for_a_person(widget, page, has_written):
    api = widget(agent={"handoff": True})
    if has_written:
        say(page, "Hi")
        shows(page, "Done.")
    press(page, "Talk to a person")
    shows(page, "You are now with our staff")
    expect(page.get_by_role("button", name="Talk to a person")).to_have_count(0)
    until(page, lambda: [each["handoff"]["cause"] for each in api.read("/desk")["items"]] == ["user"])


def test_an_agent_that_cannot_hand_off_offers_no_person(widget, page):
    with page.expect_response(lambda response: "/handoff-options" in response.url):
        widget()
    say(page, "Hi")
    shows(page, "Done.")
    expect(page.get_by_role("button", name="Talk to a person")).to_have_count(0)
