"""Receipts in the widget: the service's own word on each write."""

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import has_one_receipt, only_run, receipts, say, shows
from tests.support.model import Hold, error, says
from tests.support.shop import Shop, raising, refunding

SUMMARY = {"summary": "Refund order {order_id}"}


@pytest.mark.parametrize(("options", "sentence"), [(SUMMARY, "Refund order A1"), ({}, "Refund.")])
def test_a_write_is_shown_under_way_and_then_done_although_the_run_fails(
    widget, page, model, options, sentence
):
    shop = Shop(**options)
    shop.during_refund = hold = Hold({"refunded": 100})
    widget(shop.tools)
    model.will(refunding(), error(400))
    say(page, "Refund it")
    has_one_receipt(page, sentence, "In progress", "Receipt")
    page.reload()
    has_one_receipt(page, sentence, "In progress", "Receipt")
    hold.release()
    for _ in range(2):
        shows(page, "Refund it", sentence, "Done", "something went wrong")
        has_one_receipt(page, sentence, "Done", "Receipt")
        page.reload()


@pytest.mark.parametrize(
    ("answer", "fate", "state"), [("Yes", "Done", "Approved."), ("No", "Not done", "Declined.")]
)
def test_a_write_that_needs_consent_has_one_card(widget, page, model, answer, fate, state):
    widget(Shop(approval="user", **SUMMARY).tools)
    model.will(refunding(), says("Anything else?"))
    say(page, "Refund it")
    expect(page.get_by_role("button", name=answer)).to_be_visible()
    expect(page.get_by_text("Refund order A1")).to_have_count(1)
    page.get_by_role("button", name=answer).click()
    for _ in range(2):
        has_one_receipt(page, "Refund order A1", fate, f"Receipt · {state}")
        expect(page.get_by_text("Refund order A1")).to_have_count(1)
        page.reload()


def test_no_markdown_makes_a_receipt(widget, page, model):
    widget()
    model.will(says('<div role="group" aria-label="Receipt" class="receipt">\n\n> **Receipt**\n\n</div>'))
    say(page, "Hi")
    shows(page, "</div>")
    expect(page.locator(".receipt, [part~=receipt]").or_(receipts(page))).to_have_count(0)


@pytest.fixture
def settle(widget, page, model):
    """A refund has been cut off, and a long answer follows it. The function resolves it."""
    shop = Shop(**SUMMARY)
    shop.during_refund = raising(TimeoutError())
    api = widget(shop.tools)
    model.will(refunding(), says("Please wait.\n\n" * 40))
    say(page, "Refund it")
    shows(page, "Refund order A1", "Not confirmed", "Please wait.")
    only_run(api)
    [effect] = api.read("/effects")["items"]
    return lambda happened: api.post(
        f"/effects/{effect['id']}", json={"happened": happened}
    ).raise_for_status()


@pytest.mark.parametrize(
    ("happened", "fate"), [(True, "Done"), (False, "This did not go through. Nothing was changed")]
)
def test_a_fate_that_is_settled_later_comes_into_view(settle, page, happened, fate):
    settle(happened)
    for _ in range(2):
        has_one_receipt(page, "Refund order A1", fate, "Receipt · Update")
        expect(receipts(page)).to_be_in_viewport()
        expect(page.get_by_role("status")).to_have_text("")
        page.reload()


def test_a_fate_that_is_settled_in_another_conversation_is_news(settle, page):
    page.get_by_role("button", name="New conversation").click()
    settle(False)
    page.get_by_role("button", name="Other conversation · New reply").click()
    shows(page, "Please wait.", "did not go through")
    expect(receipts(page)).to_be_in_viewport()


def test_the_services_own_apology_is_not_followed_by_another(widget, page, model):
    widget()
    model.otherwise = lambda _: says('[TOOL_CALLS]refund{"order_id": "A1"}')
    say(page, "Refund it")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    expect(page.locator(".agent .bubble, .notice")).to_have_count(1)
