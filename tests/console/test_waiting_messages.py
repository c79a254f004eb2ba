"""Staff approve only what they have decided with the customer's waiting messages before them."""

import pytest
from playwright.sync_api import expect

from tests.console.staff import asks, card, desk, press
from tests.support.client import at
from tests.support.files import data_url, photo


def decisions_of(page, before_each=lambda: None):
    """Gives a list that gets the `messages_read` of each decision that the page posts."""
    posted = []

    def note(route):
        if route.request.method == "POST":
            posted.append(route.request.post_data_json.get("messages_read"))
            before_each()
        route.fallback()

    page.route("**/approvals/*", note)
    return posted


@pytest.mark.parametrize("view", ["desk", "timeline", "chat"])
def test_a_message_that_arrives_during_the_click_is_shown_and_staff_are_asked_again(
    api, model, shop, console, page, view
):
    run, late = asks(api, model, "A1", user="alice"), ["Wait, don't refund it"]
    api.say(run, "How long does it take?", on_busy="queue")
    console({"desk": desk(run), "timeline": at(run), "chat": f"/chat?id={run['conversation_id']}"}[view])
    place = page.get_by_role("log") if view == "chat" else card(page, "A1")
    expect(place).to_contain_text("How long does it take?")
    expect(place.get_by_text("How long does it take?")).to_have_count(1)
    posted = decisions_of(page, lambda: late and api.say(run, late.pop(), on_busy="queue"))

    press(page, "A1", "Approve")
    expect(page.get_by_role("alert")).to_contain_text("Not approved: the customer has written")
    expect(place).to_contain_text("Wait, don't refund it")
    assert shop.refunds == []
    press(page, "A1", "Approve")
    expect(page.locator("main")).to_contain_text("Refund A1 · Done" if view == "chat" else "It went through.")
    assert (posted, shop.refunds) == ([1, 2], ["A1"])


def test_messages_that_cannot_be_shown_are_not_called_read(api, model, shop, console, page):
    api.say(run := asks(api, model, "A1"), "Wait, don't refund it", on_busy="queue")
    page.route(f"**{at(run)}", lambda route: route.abort())
    posted = decisions_of(page)
    main = console(at(run))
    for _ in range(2):
        press(page, "A1", "Approve")
        expect(page.get_by_role("alert")).to_contain_text("Not approved: the customer has written")
    page.unroute(f"**{at(run)}")
    press(page, "A1", "Approve")
    expect(card(page, "A1")).to_contain_text("Wait, don't refund it")
    press(page, "A1", "Refuse")
    expect(main).to_contain_text("It was not run")
    assert (posted, shop.refunds) == ([1], [])


def test_a_key_that_is_pressed_as_a_photo_appears_approves_nothing(serve, model, shop, visit, page):
    api = serve(agent={"attachments": ["image"]})
    run = asks(api, model, "A1")
    visit(api, desk(run))
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector(".question .attachment")) return;
        observer.disconnect();
        document.querySelector("button[value=approve]").click();
    }).observe(document.body, { childList: true, subtree: true })""")
    api.say(run, [{"type": "image_url", "image_url": data_url(photo())}], on_busy="queue")
    expect(page.get_by_role("alert")).to_contain_text("Not approved: the customer has written")
    expect(card(page, "A1").get_by_role("img", name="Photo")).to_be_visible()
    assert shop.refunds == []
    expect(press(page, "A1", "Approve")).to_contain_text("It went through.")


def test_an_older_message_never_stands_in_for_one_that_is_counted_but_not_yet_listed(
    api, model, shop, console, page, hidden
):
    """The service counts a moment after it has read the messages, so one answer can have both."""
    api.say(run := asks(api, model, "A1", text="Refund it"), "Wait, don't"), api.at_rest(run)
    torn = api.read(at(run))
    torn["messages"] = torn["messages"][:1]
    page.route(f"**{at(run)}", lambda route: route.fulfill(json=torn))
    console(desk(run))
    expect(card(page, "A1")).to_contain_text("Refund it")
    hidden(True)
    page.unroute_all(behavior="wait")
    press(page, "A1", "Approve")
    expect(page.get_by_role("alert")).to_contain_text("Not approved: the customer has written")
    expect(card(page, "A1").locator(".user .text")).to_have_text(["Wait, don't"])
    assert shop.refunds == []
