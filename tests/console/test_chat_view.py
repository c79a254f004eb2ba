"""What only the console's chat does. `tests/frontend/test_chat.py` has its client, and its reloads."""

import re

from playwright.sync_api import expect

from tests.frontend.visitor import say


def test_a_chat_outlives_a_visit_to_its_timeline_and_marks_a_recovery(demo, visit, page):
    visit(demo.acme, "/chat")
    say(page, "Show me a recovery")
    expect(page.locator(".badge")).to_have_text(["ok", "retry"])
    say(page, "Refund 150 of T1003")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator("h1")).to_have_text("Conversation")
    page.go_back()
    expect(page.get_by_role("log")).to_contain_text("Show me a recovery")
    say(page, "Well?")
    expect(page.locator(".user", has_text="Well?")).to_contain_text("queued")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("log")).to_contain_text(
        re.compile(r"Well\?I have refunded 150\.00.*I am a script")
    )
    expect(page.get_by_text("queued")).to_have_count(0)
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_role("log")).to_contain_text("The tools are real")
    expect(page).to_have_url(f"{demo.url}/console/#/chat")  # An old chat says the same while it loads.


def test_the_chat_does_not_start_on_a_canary(serve, visit, page):
    visit(serve(agent={"canary": {"agent": "next", "share": 0}}, agents={"next": {}}), "/chat")
    expect(page.get_by_label("Agent")).to_have_value("support")
