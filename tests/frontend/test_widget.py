"""What only the widget does, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import YES, field, only_run, say, shows, until
from tests.support.client import at
from tests.support.model import Hold, call, calls, error, says
from tests.support.shop import Shop, refunding


def test_a_page_that_comes_back_from_the_cache_keeps_the_conversation_that_it_shows(widget, page):
    """Playwright turns the back/forward cache off, so the test does what another page and Back would do."""
    widget()
    say(page, "Elsewhere")
    shows(page, "Done.")
    left_by_another_page = page.evaluate("() => ({ ...sessionStorage })")
    page.get_by_role("button", name="New conversation").click()
    say(page, "Here")
    shows(page, "Here", "Done.")
    page.evaluate("kept => { Object.assign(sessionStorage, kept); }", left_by_another_page)
    page.evaluate("() => dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["Here", "Done."])


def test_a_message_that_is_refused_is_offered_again_in_plain_words(widget, page):
    widget(settings={"max_body_bytes": 500})
    say(page, "x" * 600)
    expect(page.get_by_role("alert")).to_have_text("This message is too long to send.")
    page.get_by_role("button", name="Edit").click()
    expect(field(page)).to_have_value("x" * 600)
    say(page, "Shorter")
    expect(page.locator(".bubble")).to_have_text(["Shorter", "Done."])


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"summary": "Refund order {order_id}"}, "Refund order A1"),
        ({}, "Refund (order id: A1, cents: 1234567890123456789)."),
    ],
)
def test_consent_is_asked_in_a_sentence_and_given_by_keyboard(widget, page, model, options, sentence):
    widget(Shop(approval="user", **options).tools)
    model.will(calls(call("refund", {"order_id": "A1", "cents": 1234567890123456789})))
    for _ in range(2):  # the conversation, and the field
        page.keyboard.press("Tab")
    page.keyboard.type("Refund")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("it\n")
    question = page.get_by_role("log").get_by_role("group", name="Shall we go ahead with this?")
    expect(question.locator(".summary")).to_have_text(sentence)
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    shows(page, sentence, "Approved.", "Done.")
    expect(field(page)).to_be_focused()
    assert model.sent[0]["content"] == "Refund\nit"


def test_on_a_phone_a_reply_has_paragraphs_and_every_control_can_be_tapped(widget, page, model):
    page.set_viewport_size({"width": 360, "height": 700})
    widget(Shop(approval="user").tools)
    model.will(says("One\nTwo\n\nThree"), refunding())

    def smallest_side():
        boxes = [each.bounding_box() for each in page.locator("button:visible, textarea").all()]
        return len(boxes), min(min(box["width"], box["height"]) for box in boxes)

    say(page, "Hi")
    expect(page.get_by_role("button", name="Unhelpful")).to_be_visible()
    two_lines, one_line = (each.bounding_box()["height"] for each in page.locator(".agent p").all())
    assert (two_lines, smallest_side()) == (pytest.approx(2 * one_line, abs=1), (6, 44))
    say(page, "Refund")
    expect(page.get_by_role("button", name=YES)).to_be_in_viewport()
    assert smallest_side() == (6, 44)
    say(page, "Yes, please")
    expect(page.get_by_role("status")).to_contain_text("Please choose first")


def test_a_screen_reader_hears_whole_new_messages_with_their_authors(widget, page):
    api = widget()
    say(page, "Hi")
    shows(page, "Done.")
    page.reload()
    expect(page.get_by_role("log")).to_have_attribute("aria-live", "polite")
    shown = page.locator(".message.agent").element_handle()
    api.staff(only_run(api), "I am Kim.")
    expect(page.get_by_role("log", name="Conversation")).to_match_aria_snapshot("""
        - log:
          - text: You
          - paragraph: Hi
          - text: Assistant
          - paragraph: Done.
          - paragraph: You are now with our staff.
          - text: Staff
          - paragraph: I am Kim.
    """)
    assert shown.evaluate("element => element.isConnected")  # Drawn again, it would be read again.


@pytest.fixture
def expire_token(site, page, clock, monkeypatch):
    """Moves the service's clock and the browser's. The open stream then ends with its next keep-alive."""
    for module in ("engine.feed", "service.following", "service.subscription"):
        monkeypatch.setattr(f"ninefold.{module}.IDLE_SECONDS", 0.3)

    def expire():
        only_run(site.api)  # It has come to rest, so it has no lease to lose.
        clock.advance(site.ttl)
        page.clock.set_system_time(clock.now())

    return expire


def test_the_token_is_renewed_while_it_waits_and_never_used_for_the_next_user(
    widget, site, page, expire_token
):
    api = widget()
    say(page, "Mine")
    shows(page, "Done.")
    for text in ("Still there?", "Are you?"):
        before = site.tokens
        expire_token()
        until(page, lambda before=before: site.tokens > before)
        api.staff(only_run(api), text)
        shows(page, text)

    site.user = "bob"
    expire_token()
    expect(page.get_by_text("How can we help?")).to_be_visible()
    say(page, "Bob here")
    expect(page.locator(".bubble")).to_have_text(["Bob here", "Done."])
    assert [each["user"] for each in api.read("/conversations")["items"]] == ["bob", "alice"]


def test_it_catches_up_after_the_stream_was_cut(widget, page, expire_token):
    api = widget()
    say(page, "Hi")
    shows(page, "Done.")
    page.route("**/events*", lambda route: route.abort())
    expire_token()
    expect(page.get_by_role("status")).to_have_text("No connection. Trying again…")
    api.staff(only_run(api), "While you were away")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator(".bubble")).to_have_text(["Hi", "Done.", "While you were away"])
    expect(page.get_by_role("status")).to_have_text("")


def test_feedback_a_new_conversation_and_an_erased_one(widget, page):
    api = widget()
    say(page, "First")
    page.get_by_role("button", name="Unhelpful").click()
    expect(page.get_by_role("button", name="Unhelpful")).to_have_attribute("aria-pressed", "true")
    assert len(api.read("/conversations", feedback="bad")["items"]) == 1
    page.get_by_role("button", name="New conversation").click()
    say(page, "Second")
    expect(page.locator(".bubble")).to_have_text(["Second", "Done."])
    assert len(api.read("/conversations", status="completed")["items"]) == 2
    api.delete("/users/alice")
    expect(page.locator(".bubble")).to_have_count(0)
    say(page, "Third")
    expect(page.locator(".bubble")).to_have_text(["Third", "Done."])


def test_it_is_themed_and_translated_and_may_interrupt(widget, site, page, model):
    site.script_attributes = 'type="module"'
    site.attributes = """on-busy="interrupt" words='{"send": "Senden", "agent": "Assistentin"}'"""
    widget()
    model.will(hold := Hold())
    element = page.locator("ninefold-chat")
    element.evaluate("element => element.style.setProperty('--ninefold-accent', 'rgb(1, 2, 3)')")
    expect(page.get_by_role("button", name="Senden")).to_have_css("background-color", "rgb(1, 2, 3)")
    say(page, "Erstatten")
    shows(page, "Erstatten")
    hold.reached()
    say(page, "Halt")
    shows(page, "Halt", "AssistentinDone.")
    field(page).fill("Half typed")
    element.evaluate("element => { element.words = { message: 'Nachricht' }; }")
    expect(page.get_by_label("Nachricht")).to_have_value("Half typed")
    shows(page, "Halt", "AssistentinDone.")


def test_a_conversation_that_staff_still_owe_an_answer_is_not_lost(widget, site, page, browser, stack):
    api = widget()
    say(page, "First")
    shows(page, "Done.")
    api.post(at(first := only_run(api), "/handoff"))
    api.ask("The backend's own", user="alice")
    stack.callback((other_device := browser.new_page()).close)
    other_device.goto(site.url)
    shows(other_device, "First", "You are now with our staff")

    page.get_by_role("button", name="New conversation").click()
    page.reload()
    expect(page.get_by_text("How can we help?")).to_be_visible()
    say(page, "Second")
    shows(page, "Second", "Done.")
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["Second", "Done."])
    api.staff(first, "At last")
    page.get_by_role("button", name="Other conversation").click()
    shows(page, "First", "At last")


def test_a_message_typed_before_the_service_has_ever_answered_outlives_a_reload(widget, page):
    widget()
    page.route("**/conversations*", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("No connection")
    say(page, "Early")
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    shows(page, "Early", "Done.")


def test_after_signing_out_nothing_of_the_user_is_left_on_the_page(widget, site, page, expire_token):
    widget()
    say(page, "Mine")
    shows(page, "Done.")
    site.user = None
    expire_token()
    expect(page.get_by_role("status")).to_have_text("Please sign in to chat.")
    expect(page.locator(".bubble")).to_have_count(0)


def test_a_failure_that_hands_off_ends_on_the_handoff(widget, page, model):
    widget(agent={"handoff_on": ["provider_rejected"]})
    model.will(error(400))
    say(page, "Hi")
    shows(page, "something went wrong", "You are now with our staff")
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
