"""What staff see of receipts, of the reply checks, and of writes that did not happen."""

import re
from typing import get_args

import pytest
from playwright.sync_api import expect

from ninefold import Handoff, reply_rule
from ninefold.domain.entries import Fate, HandoffCause
from ninefold.texts import CATALOGUES
from tests.console.staff import names
from tests.support.checkout import ROOT
from tests.support.client import STREAM, at, events_of
from tests.support.configs import ruled
from tests.support.model import says
from tests.support.shop import raising, refunding

LIE = "I have refunded your order."


def cut_off(api, model, shop):
    """Gives a run whose refund has an unknown outcome, and that outcome's path."""
    shop.during_refund = raising(ConnectionError())
    model.will(refunding(), says("Staff will check it."))
    api.decide(run := api.ask(user="alice"))
    return run, f"/effects/{api.read('/effects')['items'][0]['id']}"


@pytest.mark.parametrize("view", ["/chat?id=", "/desk/"])
def test_staff_see_the_customers_receipts_as_they_change(api, model, shop, console, view):
    run, effect = cut_off(api, model, shop)
    receipts = console(view + run["conversation_id"]).locator(".receipt")
    expect(receipts).to_contain_text(["Refund A1 · Not confirmed."])
    api.post(effect, json={"happened": False})
    expect(receipts).to_contain_text(["updatedRefund A1 · This did not go through."])

    model.will(refunding("<b>A2</b>"))
    waiting = api.say(run).json()
    expect(receipts.page.get_by_role("log").get_by_text("needs staff approval")).to_be_visible()
    expect(receipts).to_have_count(1)
    api.decide(waiting)
    expect(receipts).to_contain_text(["Refund A1", "Refund <b>A2</b> · Done"])


def test_the_console_has_the_widgets_words_for_each_fate_and_a_line_for_each_cause():
    web = ROOT / "app/ninefold/web"
    words = {name.removeprefix("receipt"): text for name, text in CATALOGUES["en"]["widget"].items()}
    shown = dict(re.findall(r'(\w+): \["\w+", "(.*)"', (web / "console/cards/receipts.js").read_text()))
    assert shown == {
        fate: words[fate.title().replace("_", "")] for fate in get_args(Fate) if fate != "waiting"
    }
    causes = re.findall(r'(\w+): "Handed off', (web / "console/cards/messages.js").read_text())
    assert set(causes) == set(get_args(HandoffCause))


def test_the_filter_leads_to_a_stopped_text_beside_its_reason(api, model, console, page):
    api.ask("Another")
    model.will(says("Hello."), says(f"<b>Good</b> news: {LIE}"), says("I cannot do that."))
    stopped = api.say(run := api.ask()).json()
    api.say(run)
    main = console("/conversations")
    page.get_by_label("Reply check").fill("false_claim")
    page.get_by_role("button", name="Filter").click()
    expect(main.locator("tbody a")).to_have_text([run["conversation_id"]])
    main.locator("tbody a").click()

    block = main.locator("[aria-current] .stopped")
    expect(block).to_contain_text("The customer was never shown this.")
    expect(block.locator("pre")).to_have_text(f"<b>Good</b> news: {LIE}")
    expect(block).to_contain_text(f"false_claim: stopped {stopped['checks'][0]['detail']}")
    expect(main.locator("[aria-current] article > p.text")).to_have_text(["I cannot do that."])
    expect(main).not_to_contain_text("The service")


def test_what_was_streamed_of_a_stopped_text_is_set_apart_from_the_rest(api, model, console):
    model.will(says("Hello."), says(f"Thank you for waiting. {LIE}"), says("I cannot do that."))
    events = events_of(api.say(run := api.ask(), headers=STREAM))
    assert "Thank you for waiting." in "".join(
        data["text"] for name, data, _ in events if name == "text.delta"
    )
    step = console(at(run)).locator("article:has(.stopped)")
    expect(step.locator("> p.text")).to_have_text("Thank you for waiting.")
    expect(step).to_contain_text("The customer was never shown the rest.")
    expect(step.locator(".stopped pre")).to_have_text(LIE)


def test_a_withheld_run_shows_what_the_service_said(api, model, console):
    model.will(says(LIE), says(LIE))
    run = api.settled(api.start().json())
    main = console(at(run))
    expect(main.locator("h2")).to_contain_text("reply_withheld")
    expect(main.locator(".stopped pre")).to_have_text([LIE, LIE])
    expect(main.locator("article.service .text")).to_have_text(run["reply"])


def test_an_observed_text_is_marked_as_shown_and_a_backtest_finds_it(serve, model, visit, page):
    api = serve(
        agent={"checks": {"false_claim": "observe"}}, agents={"lax": {"checks": {"false_claim": "off"}}}
    )
    model.will(says("Hello."), says(LIE))
    api.say(run := api.ask(agent="support"))
    main = visit(api, at(run))
    step = main.locator("article", has_text="false_claim: would_stop")
    expect(step.locator("> p.text")).to_have_text(LIE)
    expect(step).to_contain_text("Not stopped")
    expect(main).not_to_contain_text("never shown")

    page.get_by_role("link", name="Replay").click()
    page.get_by_role("button", name="Try today's checks").click()
    expect(main).to_contain_text("Today's checks would stop a text")
    expect(main.locator(".badge")).to_have_text(["passed", "would_stop", "false_claim"])
    expect(main.locator("article > p.text")).to_have_text(["Hello.", LIE])
    page.get_by_label("Agent").select_option("lax")
    page.get_by_role("button", name="Try today's checks").click()
    expect(main).to_contain_text("Every text passes")
    assert len(model.requests) == 2


def test_the_desk_says_that_a_reply_rule_handed_off(serve, model, visit):
    @reply_rule
    def no_lawyers(reply: str):
        raise Handoff("It is about a lawsuit.")

    api = serve(agent={"handoff": True} | ruled(no_lawyers))
    model.will(says("Sue us."))
    main = visit(api, f"/desk/{api.ask()['conversation_id']}")
    expect(main.locator("aside")).to_contain_text("Handed off by a reply rule · It is about a lawsuit.")
    expect(main.get_by_role("log")).to_contain_text("I am passing you")
    expect(main).not_to_contain_text("Sue us.")


def test_a_write_that_did_not_happen_waits_at_the_desk_until_it_is_followed_up(api, model, shop, visit, page):
    run, effect = cut_off(api, model, shop)
    main = visit(api.with_new_key(name="Dana", role="staff"), "/inbox")
    page.get_by_role("button", name="It did not happen").click()
    card = main.get_by_role("article", name="Follow-up")
    expect(card).to_contain_text("Resolved · Dana")
    expect(card.locator(".writes")).to_contain_text("did not happen Refund A1")
    expect(names(page, "Follow-ups")).to_have_text(["alice"])
    expect(page).to_have_url(f"{api.url}/console/#/desk/{run['conversation_id']}")

    visit(api.with_new_key(role="viewer"), "/inbox")
    expect(card).to_contain_text("You may only read.")
    visit(api.with_new_key(role="staff"), "/inbox")
    assert api.read(effect)["needs_follow_up"]
    card.get_by_role("button", name="Mark as followed up").click()
    expect(card.get_by_role("status")).to_have_text("Followed up.")
    assert not api.read(effect)["needs_follow_up"]
    expect(names(page, "Follow-ups")).to_have_count(0)


def test_a_follow_up_says_if_a_colleague_was_first(api, model, shop, console):
    _, effect = cut_off(api, model, shop)
    api.post(effect, json={"happened": False})
    card = console("/inbox").get_by_role("article", name="Follow-up")
    expect(card).to_contain_text("may still be waiting")
    api.post(f"{effect}/followed-up")
    expect(card).to_contain_text("Somebody else has followed it up.")
