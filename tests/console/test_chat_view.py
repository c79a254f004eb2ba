"""What only the console's chat does. `tests/frontend/test_chat.py` has its client, and its reloads."""

from playwright.sync_api import expect

from tests.frontend.visitor import say, shows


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
    shows(page, "Well?", "I am a script")
    page.get_by_role("button", name="Approve").click()
    shows(page, "Well?", "I am a script", "I have refunded 150.00")
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_role("log")).to_contain_text("The tools are real")
    expect(page).to_have_url(f"{demo.url}/console/#/chat")  # An old chat says the same while it loads.


def test_the_chat_does_not_start_on_a_canary(serve, visit, page):
    visit(serve(agent={"canary": {"agent": "next", "share": 0}}, agents={"next": {}}), "/chat")
    expect(page.get_by_label("Agent")).to_have_value("support")


def test_a_refused_field_is_corrected_and_the_message_sent_again(api, console, page):
    console("/chat")
    page.get_by_label("As user").fill("u" * 1000)
    say(page, "Hello")
    expect(page.get_by_role("alert")).to_contain_text("user")
    page.get_by_label("As user").fill("alice")
    page.get_by_role("button", name="Send again").click()
    shows(page, "Hello", "Done.")
    assert [each["user"] for each in api.read("/conversations")["items"]] == ["alice"]


def test_a_chat_and_its_draft_outlast_a_reload_and_a_visit_to_the_desk(api, console, page):
    console("/chat")
    page.get_by_label("As user").fill("alice")
    (box := page.get_by_label("Message", exact=True)).fill("Hello")
    page.reload()
    expect(box).to_have_value("Hello")
    page.keyboard.press("Enter")
    shows(page, "Hello", "Done.")
    box.fill("Half a thought")
    page.get_by_role("link", name="Desk").click()
    expect(page.locator("h1")).to_have_text("Desk")
    page.reload()
    page.get_by_role("link", name="Chat", exact=True).click()
    shows(page, "Hello", "Done.")
    expect(box).to_have_value("Half a thought")
    expect(page.get_by_label("As user")).to_have_value("alice")
    page.get_by_role("link", name="New chat").click()
    shows(page, "The tools are real")
    expect(box).to_have_value("")
