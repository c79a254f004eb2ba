"""A customer asks for a refund in the widget, and takes it back at once."""

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import YES, only_run, say, shows, until
from tests.support.client import at
from tests.support.model import Hold, calls, says
from tests.support.shop import Shop, read, refund, refunding

ASKS, OBJECTS = "Refund 20.00 of T1001", "Wait, don't refund it"


def has_objected(api):
    return api.metric("agent_waiting_messages_total") == 1


def shows_also_after_a_reload(page, texts):
    for _ in range(2):
        expect(page.locator(".bubble")).to_have_text(texts)
        expect(page.get_by_role("status")).to_have_text("")
        expect(page.locator(".notice:visible, .state, [role=alert]")).to_have_count(0)
        page.reload()


@pytest.mark.parametrize("text", [None, "I will refund it now."])
def test_an_objection_typed_before_the_conversation_exists_stops_the_refund(
    widget, site, page, model, shop, text
):
    api, posts = widget(), []
    model.will(slow := Hold(calls(refund(), content=text)), says("Nothing was refunded."))
    page.route("**/conversations", lambda route: posts.append(route))
    say(page, ASKS)
    until(page, lambda: posts)
    with page.expect_response("**/token"):
        say(page, OBJECTS)
    site.token_answer = stuck = Hold()  # The objection must not wait for the shop again.
    posts[0].fallback()
    until(page, lambda: has_objected(api))
    site.token_answer = None
    slow.release(), stuck.release()

    shows_also_after_a_reload(page, [ASKS, OBJECTS, *[text] * bool(text), "Nothing was refunded."])
    runs = api.read(at(only_run(api)))["runs"]
    assert (shop.refunds, [run["status"] for run in runs]) == ([], ["cancelled", "completed"])


def test_an_objection_stands_between_what_the_agent_said_before_and_after_it(widget, page, model):
    api = widget()
    model.will(
        calls(read(), content="Let me look."), slow := Hold(says("It can be refunded.")), says("Fine.")
    )
    say(page, ASKS)
    shows(page, "Let me look.")
    say(page, OBJECTS)
    until(page, lambda: has_objected(api))
    page.reload()
    shows(page, ASKS, "Let me look.", OBJECTS, "Received.")
    slow.release()
    shows_also_after_a_reload(page, [ASKS, "Let me look.", OBJECTS, "It can be refunded.", "Fine."])


def test_a_yes_after_a_question_is_the_customers_last_word(chat, page, model):
    api = chat((shop := Shop(approval="user")).tools)
    model.will(refunding(), says("Refunded."), says("Three days."))
    say(page, ASKS)
    expect(page.get_by_role("button", name=YES)).to_be_visible()
    say(page, "How long does it take?")
    until(page, lambda: has_objected(api))
    expect(page.get_by_text("Received.").or_(page.get_by_text("queued"))).to_be_visible()
    page.get_by_role("button", name=YES).click()
    shows(page, "How long does it take?", "Refunded.", "Three days.")
    assert shop.refunds == ["A1"]
